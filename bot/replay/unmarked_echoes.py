"""Echoes that have lost their markers, as in a squash with a new message.

Where a mirror runs in the other direction too, each side has changes that the other has yet to get. Going through both
histories by date, an unmarked commit that repeats the next such changes to a file is their copy, and no new work.
"""

import heapq
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bot.git.graph import Link, mainline
from bot.git.history import History
from bot.git.objects import Change, Entry
from bot.git.tree import Tree
from bot.provenance.trailers import SOURCE, read_markers
from bot.replay.context import Context
from bot.replay.merge import Clash
from bot.replay.step import Step
from bot.replay.view import View

Readable = Tree | dict[bytes, Entry | None]


class Export(NamedTuple):
    """A change of the monorepo's that upstream has taken."""

    commit: str
    before: Readable
    after: Readable
    base: str | None = None  # Where it starts from, if it is a range of commits.


class _Version(NamedTuple):
    """One side's own change to a file."""

    rank: int
    commit: str
    old: Entry | None
    new: Entry | None


class _Side:
    """`name` is the mirror that writes to it, if that is known. `is_others` tells the other side's commits."""

    def __init__(self, history: History, tip: str, name: str | None, is_others: Callable[[str], bool]) -> None:
        self.history = history
        self.line: list[Link] = []
        self.ranks: dict[str, int] = {}  # Where in the line each commit is, or is merged.
        self.positions: dict[str, str] = {}  # How far each marked commit has come in the other side.
        self.unsent: defaultdict[bytes, deque[_Version]] = defaultdict(deque)
        self._tip = tip
        self._name = name
        self._is_others = is_others

    def position_at(self, commit: str | None) -> tuple[str | None, str | None]:
        """The last marked commit up to `commit`, and how far it has come in the other side."""
        return next(self._positions(commit, None), (None, None)) if commit else (None, None)

    def read(self, start: str | None) -> None:
        self.line = mainline(self.history.graph(self._tip, beyond=start), self._tip, start) or []
        self.ranks = {commit: rank for rank, link in enumerate(self.line) for commit in (*link.merged, link.commit)}
        self.positions = dict(self._positions(self._tip, start))

    def unmarked(self, other: "_Side", within: list[bytes]) -> Iterator[tuple[str, list[Change], int]]:
        """Each such commit with its changes, and the last of the other's commits that markers had brought by then."""
        floors, floor = {}, -1
        for link in self.line:
            if marked := [self.positions[each] for each in (*link.merged, link.commit) if each in self.positions]:
                floor = max(floor, *(other.ranks.get(target, -1) for target in marked))
            else:
                floors[link.commit] = floor
        pairs = [(link.commit, link.previous) for link in self.line if link.commit in floors]
        return ((commit.id, commit.changes, floors[commit.id]) for commit in self.history.commits(pairs, within))

    def _positions(self, tip: str, beyond: str | None) -> Iterator[tuple[str, str]]:
        for carrier, message in self.history.search(f"{SOURCE}: {self._name or ''}", tip, beyond):
            markers = [marker for marker in read_markers(message, self._name) if marker.after]
            passed = {marker.after for marker in markers if marker.after != marker.target}
            if ends := [each.target for each in markers if each.target not in passed and self._is_others(each.target)]:
                yield carrier, ends[0]


class UnmarkedEchoes:
    """Among upstream's commits after `start`. `is_ours` tells the monorepo's commits."""

    def __init__(self, context: Context, view: View, start: str | None, is_ours: Callable[[str], bool]) -> None:
        assert context.monorepo_tip
        self.view = view
        self._context = context
        self._copies: dict[str, list[tuple[bytes, _Version]]] = {}
        self.imported: dict[tuple[str, bytes], Entry | None] = {}  # By our commit and path: with only what it copied.
        theirs = self._theirs = _Side(context.upstream, context.upstream_tip, None, is_ours)
        ours = _Side(context.monorepo, context.monorepo_tip, context.mirror.name, context.objects.has_commit)
        # Whether one of ours is its own work depends in turn on what upstream had yet to send at that time.
        anchor, given = theirs.position_at(start)
        self._start = ours.position_at(given)[1] if anchor else None
        theirs.read(self._start)
        self.is_two_way = bool(anchor or theirs.positions)
        if self.is_two_way:
            ours.read(theirs.position_at(self._start)[1])
            self._match(theirs, ours)

    def covers(self, step: Step) -> bool:
        return not self._start or step.reaches in self._theirs.ranks

    def in_step(self, step: Step) -> list[Export]:
        commits, ranks = [step.commit.id], self._theirs.ranks
        if step.shape in ("squash", "fold") and step.reaches in ranks:
            links = self._theirs.line[ranks.get(step.previous or "", -1) + 1 : ranks[step.reaches] + 1]
            commits = [link.commit for link in links]
        originals: dict[str, dict[bytes, _Version]] = {}
        for commit in commits:
            for place, version in self._copies.get(commit, ()):
                originals.setdefault(version.commit, {})[place] = version
        return [
            Export(commit, {p: each.old for p, each in files.items()}, {p: each.new for p, each in files.items()})
            for commit, files in originals.items()
        ]

    def _match(self, theirs: _Side, ours: _Side) -> None:
        layout, header = self.view.layout, self._context.objects.header
        for side, other, commit, changes, floor in heapq.merge(
            ((ours, theirs, *each) for each in ours.unmarked(theirs, layout.homes)),
            ((theirs, ours, *each) for each in theirs.unmarked(ours, layout.sources)),
            key=lambda event: header(event[2]).commit_time,
        ):
            for place, old, new in changes if side is ours else [edit[1:] for edit in self.view.edits(changes)]:
                waiting = other.unsent[place]
                while waiting and waiting[0].rank <= floor:
                    waiting.popleft()
                count, copied = self._longest_run(side, other, waiting, old, new)
                taken = [waiting.popleft() for _ in range(count)]
                if taken and side is theirs:
                    self._copies.setdefault(commit, []).extend((place, version) for version in taken)
                elif taken:
                    self.imported[commit, place] = copied
                if copied != new:
                    side.unsent[place].append(_Version(side.ranks[commit], commit, copied, new))

    def _longest_run(
        self, side: _Side, other: _Side, waiting: deque[_Version], old: Entry | None, new: Entry | None
    ) -> tuple[int, Entry | None]:
        """How many of `waiting` the edit from `old` to `new` holds, and the file with just those."""
        merger, expected, best = self._context.merger, old, (0, old)
        for count, version in enumerate(waiting, 1):
            if (version.old, version.new) != (expected, new):
                other.history.need([version.old, version.new])
                side.history.need([old, new])
            merged = merger.merge(version.old, expected, version.new, side.history)
            if not isinstance(merged, Clash) and merged != expected:
                expected = merged
                if expected == new:
                    return count, new
                if expected != old and merger.contains(old, new, expected, side.history):
                    best = count, expected
        return best
