"""Where upstream's files belong in the monorepo, and git's cherry-pick of an upstream change onto them."""

from dataclasses import dataclass, field

from tests.oracle.content import is_within, moved
from tests.oracle.plain_git import Merged, PlainGit, changed, overlaid, renamed
from tests.oracle.rules import Rules, relocated
from tests.oracle.store import Files
from tests.oracle.upstream import Commit


@dataclass
class View:
    """The rules, and what the monorepo did that they do not say. With no rules, it shows upstream as it is."""

    rules: Rules | None = None
    moves: dict[str, str] = field(default_factory=dict)  # From where the rules put a file or folder to where it is.
    gone: set[int] = field(default_factory=set)  # The identities of the files that are confirmed as deleted.

    def ruled(self, upstream_path: str) -> str | None:
        return self.rules.path(upstream_path) if self.rules else upstream_path

    def path(self, upstream_path: str) -> str | None:
        ruled = self.ruled(upstream_path)
        moved = ruled and relocated(ruled, self.moves)
        return "".join(moved) if moved else ruled

    def move(self, old: str, new: str) -> None:
        """The monorepo moves a file or folder, which may have moved before."""
        earlier = {moved(old, place, ruled): new for ruled, place in self.moves.items() if is_within(old, place)}
        self.moves = {ruled: moved(place, old, new) for ruled, place in self.moves.items()} | (earlier or {old: new})

    def places(self, commit: Commit) -> dict[int, str]:
        """The monorepo's path of each file, by identity."""
        kept = {path: number for path, number in commit.identities.items() if number not in self.gone}
        return {number: place for path, number in kept.items() if (place := self.path(path))}

    def files(self, commit: Commit) -> Files:
        text = self.rules.text if self.rules else str
        kept = {path: x for path, x in commit.files.items() if commit.identities.get(path) not in self.gone}
        return {place: text(x) for path, x in kept.items() if (place := self.path(path))}


@dataclass
class Change:
    """A change in the monorepo's terms. `renames` are the true ones, which git can only guess at."""

    base: Files
    theirs: Files
    renames: dict[str, str] = field(default_factory=dict)

    @classmethod
    def between(cls, before: Commit, after: Commit, view: View, later_view: View | None = None) -> "Change":
        later_view = later_view or view
        old, new = view.places(before), later_view.places(after)
        base, theirs = view.files(before), later_view.files(after)
        pairs = {old[number]: new[number] for number in old.keys() & new.keys()}
        return cls(base, theirs, {x: y for x, y in sorted(pairs.items()) if x not in theirs and y not in base})

    @property
    def paths(self) -> set[str]:
        return changed(self.base, self.theirs)

    def with_partners(self, paths: set[str]) -> set[str]:
        """`paths`, and the other name of each that is renamed."""
        return paths | {path for pair in self.renames.items() if paths.intersection(pair) for path in pair}


@dataclass
class Picked(Merged):
    """`doubts` are the files that git pairs otherwise than upstream meant: the result is as meant, or a stop."""

    doubts: set[str] = field(default_factory=set)


def cherry_pick(git: PlainGit, change: Change, ours: Files, own: set[str] = frozenset()) -> Picked:
    """The monorepo's `own` files are hidden from git, which would take a look-alike among them for a move."""
    hidden = set(own) - change.base.keys() - change.theirs.keys()
    shown = overlaid(ours, {}, hidden)
    plain = meant = git.merge(change.base, shown, change.theirs)
    if any(shown.get(path) != change.base.get(path) for path in change.renames):
        present = {old: new for old, new in change.renames.items() if old in shown and new not in shown}
        # Git also stops where upstream only renames a file that our side lacks. To pass over that loses nothing.
        unchanged = [pair for pair in change.renames.items() if change.base[pair[0]] == change.theirs[pair[1]]]
        lacking = {path for pair in unchanged if not shown.keys() & set(pair) for path in pair}
        base, theirs = (overlaid(files, {}, lacking) for files in (change.base, change.theirs))
        meant = git.merge(renamed(base, present), renamed(shown, present), theirs)
    doubts = changed(plain.files, meant.files) | plain.conflicts
    return Picked(overlaid(meant.files, ours, hidden), meant.conflicts, doubts)
