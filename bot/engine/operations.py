"""The operations: all that the bot can do to the monorepo. Each knows its marker, and the position after it.

`audit/verify/markers.py` goes the other way, from a marker to its operation.
"""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import reduce

from msgspec import Struct
from msgspec.structs import replace

from bot.git import Change, Commit, Entry, decode, shown
from bot.provenance import ROOT, Chain, CherryPicked, Kind, Marker, Position
from bot.rules import Rules


class Edit(Struct, frozen=True, gc=False):
    """A change to one file, with both of its paths. For upstream's changes, the rules have rewritten the content."""

    upstream_path: bytes
    path: bytes  # In the monorepo.
    old: Entry | None
    new: Entry | None

    @property
    def change(self) -> Change:
        return Change(self.path, self.old, self.new)


class Shape(Enum):
    """What a pick is made of."""

    COMMIT = auto()
    MERGE = auto()  # A merge commit or a pull request, with the commits of its branch.
    FOLD = auto()  # Several commits that apply only together, because a cherry-picked change overlaps them.
    SQUASH = auto()  # Several commits that the user wants as one.
    SNAPSHOT = auto()  # All files at the commit that `since` names.


class Pick(Struct, frozen=True, gc=False):
    """Brings an upstream change, as `git cherry-pick` does. It applies whole or not at all."""

    commit: Commit  # Gives the new commit its author and message.
    changes: list[Change]  # In upstream's paths, less what was skipped or is cherry-picked already.
    start: str | None  # The upstream commit that the change starts from,
    end: str  # and the one that it leads to.
    shape: Shape = Shape.COMMIT
    members: Sequence[Commit] = ()  # The other commits in it that change mirrored files, oldest first.
    merged: Sequence[str] = ()  # All the other commits in it, whatever they change.
    reached: Sequence[str] = ()  # Commits that were cherry-picked earlier, and that `end` accounts for.
    pull: int | None = None
    out_of_order: CherryPicked | None = None  # None: it is next in line, and moves the position to `end`.
    is_unmerged: bool = False  # It is a pull request that upstream has not merged.
    is_present: bool = False  # The monorepo has the change already, so it only gets an empty commit, as a record.
    conflicts: Mapping[bytes, str] = {}  # The upstream paths where it cannot do without a skipped commit, and why.
    deleted: tuple[bytes, ...] = ()  # The upstream paths of deleted files that it renames. `apply` finds them.
    is_named: bool = False  # A person asked for this very commit, which answers the question whether to bring it.

    @classmethod
    def bare(cls, commit: str, changes: list[Change]) -> "Pick":
        """One with no author or message, to find out what the changes do to a tree."""
        return cls(Commit(commit), changes, None, commit)

    @property
    def originals(self) -> Sequence[Commit]:
        """The upstream commits whose work this is. A merge commit that only joins them is left out."""
        return (*self.members, self.commit) if self.shape is Shape.FOLD else self.members or (self.commit,)

    @property
    def can_unfold(self) -> bool:
        """Whether it is a merge whose branch commits may each get a commit of their own."""
        has_parts = self.shape is Shape.MERGE and self.members and not self.conflicts
        return bool(has_parts and (not self.out_of_order or self.out_of_order.base))

    def after(self, position: Position) -> Position:
        picked, position = self.out_of_order, position.with_deleted(self.deleted)
        return position.with_cherry_picked(picked) if picked else position.advanced(self.end, self.reached)

    def marker(self, position: Position) -> Marker:
        """The marker of its commit, if it is applied at `position` and not unfolded."""
        if picked := self.out_of_order:
            marker = Marker(Kind.REPLAY, picked.commit, position.rules, base=picked.base, pull=picked.pull)
            return replace(
                marker, note="unmerged" if self.is_unmerged else None, is_due=picked.is_due, deleted=self.deleted
            )
        # Ancestry does not show that a squashed or rebased pull request was reached, so the marker has to.
        pulls = [x.commit for x in position.cherry_picked if x.pull and x.base and x.commit in self.reached]
        return Marker(
            Kind.SYNC,
            self.commit.id,
            position.rules,
            after=position.at or ROOT,
            to=None if self.end == self.commit.id else self.end,
            base=None if self.shape is Shape.COMMIT else self.start or ROOT,
            pull=self.pull,
            reached=tuple(pulls),
            deleted=self.deleted,
        )


class Decision(Struct, frozen=True, kw_only=True):
    """An operation that makes one commit of the bot's own. Its marker alone says how the position changes."""

    edits: Sequence[Edit] = ()  # Merged into the monorepo's files, like those of a pick.
    renames: Mapping[bytes, bytes] | None = None  # Among `edits`. None: they are detected.
    ambiguities: Mapping[bytes, str] = {}  # The paths that it may change only on a person's word, and why.
    direct_changes: Sequence[Change] = ()  # Written to the tree without a merge, before `edits`.

    def after(self, position: Position) -> Position:
        return Chain(position).follow([self.marker(position)]).position

    def marker(self, position: Position) -> Marker:
        raise NotImplementedError

    def message(self, rules: Rules) -> str:
        raise NotImplementedError


class Skip(Decision, frozen=True):
    """Makes later syncs leave out a pending commit."""

    commit: str
    reason: str
    dropped: tuple[str, ...] = ()  # The skipped commit whose new id this is.

    def marker(self, position: Position) -> Marker:
        return Marker(Kind.SKIP, self.commit, position.rules, reason=self.reason, dropped=self.dropped)

    def message(self, rules: Rules) -> str:
        return f"Skip {rules.label} commit {self.commit[:12]}\n\n{self.reason}"


class Adopt(Decision, frozen=True):
    """Sets the position to an upstream commit, on a person's word that the monorepo matches it."""

    commit: str
    dropped: tuple[str, ...]  # Skipped or cherry-picked commits that upstream no longer has.
    mapping: Position | None = None  # Has the rules afterwards, if they change.

    def marker(self, position: Position) -> Marker:
        marker = Marker(Kind.ADOPT, self.commit, position.rules, after=position.at or ROOT, dropped=self.dropped)
        return _with_mapping(marker, self.mapping)

    def message(self, rules: Rules) -> str:
        return f"Adopt {rules.label} at {self.commit[:12]}"


class Record(Decision, frozen=True):
    """Writes down a position that was found from file content or from Copybara's trailer."""

    commit: str

    def marker(self, position: Position) -> Marker:
        return Marker(Kind.FOUND, self.commit, position.rules, after=position.at or ROOT)

    def message(self, rules: Rules) -> str:
        body = "The monorepo has upstream's changes up to there, and no marker said so."
        return f"Record that {rules.name} is at {self.commit[:12]}\n\n{body}"


class ConfirmMove(Decision, frozen=True):
    """Makes later changes follow a move, on a person's word that it was one."""

    old: bytes
    new: bytes
    moves: dict[bytes, bytes | None]  # The entries that it adds to the table.

    def marker(self, position: Position) -> Marker:
        return Marker(Kind.MOVED, position.at or ROOT, position.rules, moves=self.moves)

    def message(self, rules: Rules) -> str:
        return f"Confirm that {shown(self.old)} moved to {shown(self.new)}"


class ConfirmDeletion(Decision, frozen=True):
    """Makes later syncs leave out the changes to files that the monorepo has deleted."""

    paths: tuple[bytes, ...]  # As the person named them.
    upstream_paths: tuple[bytes, ...]
    refuted: tuple[bytes, ...]  # The possible moves that this ends.
    moves: dict[bytes, bytes | None]  # The followed moves that this ends, each leading back to its start.

    def marker(self, position: Position) -> Marker:
        marker = Marker(Kind.DELETED, position.at or ROOT, position.rules, moves=self.moves or None)
        return replace(marker, deleted=self.upstream_paths, refuted=self.refuted)

    def message(self, rules: Rules) -> str:
        more = f" and {len(self.paths) - 1} more" if self.paths[1:] else ""
        return f"Confirm the deletion of {shown(self.paths[0])}{more}"


class ChangeRules(Decision, frozen=True):
    """Brings, removes, moves and rewrites files, so that they follow the rules of `target`."""

    target: Position
    dropped: tuple[str, ...] = ()  # Skips that end here.

    def marker(self, position: Position) -> Marker:
        marker = Marker(Kind.RULES, self.target.at or ROOT, position.rules, after=position.at or ROOT)
        return _with_mapping(replace(marker, dropped=self.dropped), self.target)

    def message(self, rules: Rules) -> str:
        return f"Apply the changed rules of {rules.name}"


class Move(ChangeRules, frozen=True):
    """A change of rules that moves files as they are, the monorepo's own included."""

    old: bytes = b""
    new: bytes = b""

    def message(self, rules: Rules) -> str:
        return f"Move {decode(self.old)} to {decode(self.new)}"


class Rewind(Decision, frozen=True):
    """Undoes the commits that upstream dropped in a force-push."""

    at: str | None  # The position afterwards.
    lost: str | None = None  # The position before, if upstream dropped that commit.
    dropped: tuple[str, ...] = ()  # Skipped or cherry-picked commits that upstream dropped.
    reached: tuple[str, ...] = ()  # Cherry-picked commits that `at` accounts for.
    mapping: Position | None = None  # Has the rules afterwards, if they change.

    def marker(self, position: Position) -> Marker:
        marker = Marker(Kind.REWIND, self.at or ROOT, position.rules, after=position.at or ROOT)
        return _with_mapping(replace(marker, reached=self.reached, dropped=self.dropped), self.mapping)

    def message(self, rules: Rules) -> str:
        gone = ", ".join(filter(None, [self.lost, *self.dropped]))
        subject = f"Undo the commits that upstream dropped from {rules.name}"
        return f"{subject}\n\nUpstream was rewritten, and no longer has {gone}."


class Recall(Struct, frozen=True):
    """Counts pull requests as cherry-picked when a squash merge has lost their markers. It makes no commit."""

    cherry_picked: Sequence[CherryPicked]

    def after(self, position: Position) -> Position:
        return reduce(Position.with_cherry_picked, self.cherry_picked, position)


Operation = Pick | Decision | Recall


def _with_mapping(marker: Marker, position: Position | None) -> Marker:
    return replace(marker, rules=position.rules, paths=position.paths, moves=position.moves) if position else marker
