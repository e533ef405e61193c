"""Echoes that have lost their markers, as in a squash with a new message.

Where a mirror runs in the other direction too, each side has changes that the other has yet to get. Going through both
histories by date, an unmarked commit that repeats the next such changes to a file looks like their copy. It is taken
for one once the other direction has gone on from those changes.
"""

import heapq
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from bot.git.graph import Link, mainline
from bot.git.history import History
from bot.git.objects import Change, Entry
from bot.git.tree import Tree
from bot.provenance.trailers import SOURCE, mirrors_named, read_checkpoints, read_markers
from bot.replay.context import Context
from bot.replay.merge import Clash
from bot.replay.step import Step, compose
from bot.replay.view import View
from bot.rules.paths import translate

Readable = Tree | dict[bytes, Entry | None]


class Export(NamedTuple):
    """A change of the monorepo's that upstream has taken."""

    commit: str
    before: Readable
    after: Readable
    base: str | None = None  # Where it starts from, if it is a range of commits.


class Version(NamedTuple):
    """One side's own change to a file."""

    rank: int
    commit: str
    old: Entry | None
    new: Entry | None


class Copy(NamedTuple):
    place: bytes
    originals: list[Version]
    is_confirmed: bool


class _Span(NamedTuple):
    """From where to where a marked commit goes in the other side."""

    start: str
    end: str


class _Side:
    """`name` is the mirror that writes to it, if that is known. `is_others` tells the other side's commits."""

    def __init__(self, history: History, tip: str, name: str | None, is_others: Callable[[str], bool]) -> None:
        self.history = history
        self.line: list[Link] = []
        self.ranks: dict[str, int] = {}  # Where in the line each commit is, or is merged.
        self.spans: dict[str, _Span] = {}
        self.messages: list[bytes] = []  # Of the commits with a span, as far as they were read.
        self.resolved: set[str] = set()  # The other side's commits that a person has brought.
        self.unsent: defaultdict[bytes, deque[Version]] = defaultdict(deque)
        self._merges: set[str] = set()
        self._tip = tip
        self._name = name
        self._is_others = is_others

    def position_at(self, commit: str | None) -> str | None:
        """How far the markers up to `commit` have come in the other side."""
        return next((span.end for _, span in self._spans(commit, None)), None) if commit else None

    def read(self, start: str | None) -> None:
        graph = self.history.graph(self._tip, beyond=start)
        self._merges = {commit for commit, parents in graph.items() if len(parents) > 1}
        self.line = mainline(graph, self._tip, start) or []
        self.ranks = {commit: rank for rank, link in enumerate(self.line) for commit in (*link.merged, link.commit)}
        self.spans = dict(self._spans(self._tip, start))

    def unmarked(self, other: "_Side", within: list[bytes]) -> Iterator[tuple[str, list[Change], int]]:
        """Each such commit with its changes, and the rank up to which markers had brought the other side by then."""
        pairs: list[tuple[str, str | None]] = []
        brought, rank = {}, -1
        for link in self.line:
            spans = self._spans_in(link)
            own = [(each, None) for each in link.merged if each not in self.spans and each not in self._merges]
            rank = max([rank, *(other.ranks.get(span.end, -1) for span in spans)])
            for pair in own if spans else [(link.commit, link.previous)]:
                pairs.append(pair)
                brought[pair[0]] = rank
        return ((commit.id, commit.changes, brought[commit.id]) for commit in self.history.commits(pairs, within))

    def next_start(self, commit: str, other: "_Side") -> int:
        """The rank in the other side that the first marked commit after `commit` went on from."""
        later = (self._spans_in(self.line[rank]) for rank in range(self.ranks[commit] + 1, len(self.line)))
        return min((other.ranks.get(span.start, -1) for span in next(filter(None, later), [])), default=-1)

    def _spans_in(self, link: Link) -> list[_Span]:
        return [self.spans[each] for each in (*link.merged, link.commit) if each in self.spans]

    def _spans(self, tip: str, beyond: str | None) -> Iterator[tuple[str, _Span]]:
        for carrier, message in self.history.search(f"{SOURCE}: {self._name or ''}", tip, beyond):
            markers = read_markers(message, self._name)
            self.resolved.update(marker.rev for marker in markers if marker.note == "resolved")
            links = {marker.target: marker.after for marker in markers if marker.after}
            passed = {after for target, after in links.items() if after != target}
            if end := next((each for each in links if each not in passed and self._is_others(each)), None):
                start = end
                while start in links:
                    start = links.pop(start)
                self.messages.append(message)
                yield carrier, _Span(start, end)


class UnmarkedEchoes:
    """Among upstream's commits after `start`. `is_ours` tells the monorepo's commits."""

    def __init__(self, context: Context, view: View, start: str | None, is_ours: Callable[[str], bool]) -> None:
        assert context.monorepo_tip
        self.view = view
        self.imported: dict[str, dict[bytes, Entry | None]] = {}  # By our commit: its files, with only what it copied.
        self._context = context
        self._copies: dict[str, list[Copy]] = {}
        theirs = self._theirs = _Side(context.upstream, context.upstream_tip, None, is_ours)
        ours = _Side(context.monorepo, context.monorepo_tip, context.mirror.name, lambda commit: True)
        # Whether one of ours is its own work depends in turn on what upstream had yet to send at that time.
        earlier = ours.position_at(theirs.position_at(start))
        self._start = earlier if earlier and context.upstream.reaches(context.upstream_tip, earlier) else None
        theirs.read(self._start)
        self.peers = {name for message in theirs.messages for name in mirrors_named(message)}  # Mirrors of ours.
        if self.peers:
            ours.read(theirs.position_at(self._start))
            self._match(theirs, ours)

    def covers(self, step: Step) -> bool:
        return not self._start or step.reaches in self._theirs.ranks

    def copies_in(self, step: Step) -> list[Copy]:
        commits, ranks = [step.commit.id], self._theirs.ranks
        if step.shape != "commit" and step.reaches in ranks:
            links = self._theirs.line[ranks.get(step.previous or "", -1) + 1 : ranks[step.reaches] + 1]
            commits = [commit for link in links for commit in (*link.merged, link.commit)]
        return [copy for commit in commits for copy in self._copies.get(commit, ())]

    def exports_in(self, step: Step) -> list[Export]:
        originals: dict[str, dict[bytes, Version]] = {}
        for copy in self.copies_in(step):
            for version in copy.originals if copy.is_confirmed else ():
                originals.setdefault(version.commit, {})[copy.place] = version
        return [
            Export(commit, {p: each.old for p, each in files.items()}, {p: each.new for p, each in files.items()})
            for commit, files in originals.items()
        ]

    def _match(self, theirs: _Side, ours: _Side) -> None:
        layout, header, homes = self.view.layout, self._context.objects.header, self._earlier_homes(ours)
        for side, other, commit, changes, brought in heapq.merge(
            ((ours, theirs, *each) for each in ours.unmarked(theirs, [*layout.homes, *homes])),
            ((theirs, ours, *each) for each in theirs.unmarked(ours, layout.sources)),
            key=lambda event: header(event[2]).commit_time,
        ):
            if side is ours:  # Deletions first, so that a move between two homes is no change.
                changes = compose(
                    [[(translate(homes, c[0]), *c[1:]) for c in sorted(changes, key=lambda c: bool(c[2]))]]
                )
            for place, old, new in changes if side is ours else [edit[1:] for edit in self.view.edits(changes)]:
                waiting = other.unsent[place]
                while waiting and waiting[0].rank <= brought:
                    waiting.popleft()
                is_original = side is ours and commit in other.resolved
                count, copied = (0, old) if is_original else self._longest_run(side, other, waiting, old, new)
                taken = [waiting.popleft() for _ in range(count)]
                if taken and side is theirs:
                    is_confirmed = commit not in ours.resolved and theirs.next_start(commit, ours) >= taken[-1].rank
                    self._copies.setdefault(commit, []).append(Copy(place, taken, is_confirmed))
                elif taken:
                    self.imported.setdefault(commit, {})[place] = copied
                if copied != new:
                    side.unsent[place].append(Version(side.ranks[commit], commit, copied, new))

    def _earlier_homes(self, ours: _Side) -> dict[bytes, bytes]:
        """Where the files of each place that a checkpoint names are now."""
        layout, name = self.view.layout, self._context.mirror.name
        tables = [position.paths for message in ours.messages for _, position in read_checkpoints(message, name)]
        places = {
            place: layout.folder_place(source) for table in (*tables, layout.table) for source, place in table.items()
        }
        return {old: new for old, new in places.items() if new is not None} | {
            home: home for home in layout.moves.values() if home
        }

    def _longest_run(
        self, side: _Side, other: _Side, waiting: deque[Version], old: Entry | None, new: Entry | None
    ) -> tuple[int, Entry | None]:
        """How many of `waiting` the edit from `old` to `new` holds, and the file with just those."""
        if not waiting or waiting[0][2:] == (old, new):
            return (1, new) if waiting else (0, old)
        merger, expected, best = self._context.merger, old, (0, old)
        other.history.need(entry for version in waiting for entry in version[2:])
        side.history.need([old, new])
        last = max((n for n, each in enumerate(waiting, 1) if merger.may_contain(each.old, new, each.new)), default=0)
        for count, version in enumerate(islice(waiting, last), 1):
            merged = merger.merge(version.old, expected, version.new, side.history)
            if not isinstance(merged, Clash) and merged != expected:
                expected = merged
                if expected == new:
                    return count, new
                if expected != old and merger.contains(old, new, expected, side.history):
                    best = count, expected
        return best
