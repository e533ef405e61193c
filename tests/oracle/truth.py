"""What the monorepo's files have to be, worked out with plain git.

`files` is a twin of the monorepo in which nothing was replayed out of order: a sync has to end with the twin's files,
whatever was replayed first. A local edit on top of a replayed change joins the twin once that change is there.
"""

from dataclasses import dataclass, field

from tests.oracle.content import moved
from tests.oracle.plain_git import changed, overlaid
from tests.oracle.store import Files
from tests.oracle.table import Table
from tests.oracle.upstream import NOTHING, Commit
from tests.oracle.view import Change, Picked, View, cherry_pick


@dataclass
class Ahead:
    """A commit that was replayed out of order, the files that it touches, and the local edits on top of it."""

    commit: Commit
    paths: set[str]
    edits: list[Change] = field(default_factory=list)
    is_by_hand: bool = False  # The monorepo made the same change in a commit of its own.


@dataclass
class Truth:
    """The twin, and all that the monorepo has been told or has done."""

    table: Table
    view: View
    files: Files
    position: Commit = NOTHING
    skipped: set[Commit] = field(default_factory=set)
    ahead: list[Ahead] = field(default_factory=list)
    own: set[str] = field(default_factory=set)  # The files that never came from upstream.
    unjudged: set[str] = field(default_factory=set)  # The files with no single right content after the next sync.
    taken_whole: set[str] = field(default_factory=set)  # A replay's conflict was settled with upstream's file.
    confirmed: set[str] = field(default_factory=set)  # The paths that are confirmed as deleted.
    reverted: set[Commit] = field(default_factory=set)
    is_blind: bool = False  # Not even the place of each file has a single right answer any more.
    questions: set[str] = field(default_factory=set)  # What the monorepo's history gives cause to ask about.
    own_changes: list[Change] = field(default_factory=list)

    def pick(self, change: Change, ours: Files | None = None) -> Picked:
        return cherry_pick(self.table.git, change, self.files if ours is None else ours, self.own)

    def go_blind(self, reason: str) -> None:
        if not self.is_blind:
            self.table.say(f"From here on the files have no single right answer: {reason}")
            self.table.note(f"(files not judged to the end: {reason})")
        self.is_blind = True

    @property
    def replayed_paths(self) -> set[str]:
        return {path for each in self.ahead for path in each.paths}

    def local_change(self, before: Files, after: Files) -> None:
        paths = changed(before, after)
        self.own_changes.append(Change(before, after))
        for each in reversed(self.ahead):
            if on_top := paths & each.paths:
                each.edits.append(Change(overlaid({}, before, on_top), overlaid({}, after, on_top)))
                paths -= on_top
        self.files = overlaid(self.files, after, paths)

    def move(self, old: str, new: str) -> None:
        def all_moved(paths: set[str]) -> set[str]:
            return {moved(path, old, new) for path in paths}

        self.view.move(old, new)
        self.files = {moved(path, old, new): text for path, text in self.files.items()}
        self.own, self.unjudged = all_moved(self.own), all_moved(self.unjudged | self.taken_whole)
        for each in self.ahead:
            each.paths = all_moved(each.paths)

    def reach(self, commits: list[Commit]) -> None:
        """The twin now has these commits, so it gets the edits that were made on top of their replays."""
        for each in [each for each in self.ahead if each.commit in commits]:
            self.ahead.remove(each)
            # A replay brings the change of a skipped commit, or of its duplicate, which a sync alone does not.
            if each.commit in self.skipped or each.commit.copy_of in self.skipped:
                self.unjudged |= each.paths
            for edit in each.edits:
                picked = self.pick(edit)
                self.files = picked.files
                self.unjudged |= picked.conflicts | picked.doubts

    def settle(self, actual: Files, when: str) -> None:
        """Compares the monorepo with the twin, which then goes on from the monorepo's files."""
        if self.is_blind:
            self.unjudged = (self.files.keys() | actual.keys()) - self.own
        elif changed(self.files, actual) & self.unjudged:
            self.table.note("(a file not judged)")
        self.table.require_files(self.files, actual, self.unjudged, when)
        self.files, self.unjudged, self.taken_whole = actual, set(), set()
