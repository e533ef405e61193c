"""Echoes that have lost their markers, as in a squash merge with a new message.

With a mirror in each direction, each side has changes that the other has yet to get. Both histories are read in order
of commit date. An unmarked commit that repeats the other side's next unsent changes to a file may be a copy of them.
It is confirmed as one once the other direction's markers go on from those changes.
"""

import heapq
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from bot.engine import Export, Pick, Shape, View, cherry_pick
from bot.git import Change, Commit, Entry, Graph, History, Link, deletions_first, mainline, net_changes, translate
from bot.provenance import SOURCE, mirrors_named, read_checkpoints, read_markers
from bot.repos import Repos
from bot.rules import Rules


class Unsent(Struct, frozen=True):
    """One side's own change to a file, which the other side has yet to get."""

    rank: int
    commit: str
    change: Change


class UnmarkedEcho(Struct, frozen=True):
    """An upstream change to a file that repeats changes of the monorepo's."""

    path: bytes
    originals: list[Unsent]
    is_confirmed: bool


class _Advance(Struct, frozen=True):
    """The positions, in the other side, before and after a marked commit."""

    start: str
    end: str


class _Side:
    """One repository's recent mainline. `name` is the mirror that writes to it, if that is known."""

    def __init__(self, history: History, tip: str, name: str | None, is_in_other_side: Callable[[str], bool]) -> None:
        self.history, self._tip, self._name, self._is_in_other_side = history, tip, name, is_in_other_side
        self.line: list[Link] = []
        self.ranks: dict[str, int] = {}  # The index in the line of each commit, or of the merge that brings it.
        self.messages: list[bytes] = []  # Of the marked commits that were read.
        self.resolved: set[str] = set()  # The other side's commits that a person brought, by resolving a conflict.
        self.unsent: defaultdict[bytes, deque[Unsent]] = defaultdict(deque)
        self._advances: dict[str, _Advance] = {}
        self._graph: Graph = {}

    def position_at(self, commit: str | None) -> str | None:
        """How far into the other side the markers up to `commit` have come."""
        return next((advance.end for _, advance in self._read_advances(commit, None)), None) if commit else None

    def read(self, start: str | None) -> None:
        self._graph = self.history.graph(self._tip, beyond=start)
        self.line = mainline(self._graph, self._tip, start) or []
        self.ranks = {commit: rank for rank, link in enumerate(self.line) for commit in link.commits}
        self._advances = dict(self._read_advances(self._tip, start))

    def unmarked(self, other: "_Side", within: list[bytes]) -> Iterator[tuple[Commit, int]]:
        """Each commit with no marker, and how many of the other side's commits had been mirrored by then."""
        pairs: dict[str, str | None] = {}
        brought, rank = {}, -1
        for link in self.line:
            advances = self._advances_in(link)
            rank = max([rank, *(other.ranks.get(advance.end, -1) for advance in advances)])
            own = [each for each in link.merged if each not in self._advances and len(self._graph[each]) < 2]
            for commit in own if advances else [link.commit]:
                pairs[commit], brought[commit] = None if advances else link.previous, rank
        return ((commit, brought[commit.id]) for commit in self.history.diffs(pairs.items(), within))

    def next_start(self, commit: str, other: "_Side") -> int:
        """The rank in the other side that the first marked commit after `commit` went on from."""
        later = (self._advances_in(self.line[rank]) for rank in range(self.ranks[commit] + 1, len(self.line)))
        return min((other.ranks.get(advance.start, -1) for advance in next(filter(None, later), [])), default=-1)

    def _advances_in(self, link: Link) -> list[_Advance]:
        return [self._advances[each] for each in link.commits if each in self._advances]

    def _read_advances(self, tip: str, beyond: str | None) -> Iterator[tuple[str, _Advance]]:
        for commit, message in self.history.search(f"{SOURCE}: {self._name or ''}", tip, beyond):
            markers = read_markers(message, self._name)
            self.resolved.update(marker.rev for marker in markers if marker.is_resolved)
            links = {marker.target: marker.after for marker in markers if marker.after}
            passed = {after for target, after in links.items() if after != target}
            if end := next((each for each in links if each not in passed and self._is_in_other_side(each)), None):
                start = end
                while start in links:
                    start = links.pop(start)
                self.messages.append(message)
                yield commit, _Advance(start, end)


class UnmarkedEchoes:
    """Finds the unmarked echoes in upstream's commits after `start`. `is_ours` knows the monorepo's commits."""

    def __init__(
        self, repos: Repos, rules: Rules, view: View, start: str | None, is_ours: Callable[[str], bool]
    ) -> None:
        assert repos.monorepo_tip
        self._repos, self.view = repos, view
        self.imported: dict[str, dict[bytes, Entry | None]] = {}  # By monorepo commit: what it copied from upstream.
        self._echoes: dict[str, list[UnmarkedEcho]] = {}
        theirs = self._theirs = _Side(repos.upstream, repos.upstream_tip, None, is_ours)
        ours = _Side(repos.monorepo, repos.monorepo_tip, rules.name, lambda commit: True)
        # Start at the upstream commit that the monorepo had when it last exported. Later ones may have been copied.
        earlier = ours.position_at(theirs.position_at(start))
        self._start = earlier if earlier and repos.upstream.is_ancestor(earlier, repos.upstream_tip) else None
        theirs.read(self._start)
        self.peers = {name for text in theirs.messages for name in mirrors_named(text)}  # They export to upstream.
        if self.peers:
            ours.read(theirs.position_at(self._start))
            self._match(theirs, ours, self._earlier_roots(ours, rules.name))

    def covers(self, pick: Pick) -> bool:
        return not self._start or pick.end in self._theirs.ranks

    def echoes_in(self, pick: Pick) -> list[UnmarkedEcho]:
        commits, ranks = [pick.commit.id], self._theirs.ranks
        if pick.shape is not Shape.COMMIT and pick.end in ranks:
            links = self._theirs.line[ranks.get(pick.start or "", -1) + 1 : ranks[pick.end] + 1]
            commits = [commit for link in links for commit in link.commits]
        return [echo for commit in commits for echo in self._echoes.get(commit, ())]

    def exports_in(self, pick: Pick) -> list[Export]:
        originals: dict[str, list[Change]] = {}
        for unsent in (each for echo in self.echoes_in(pick) if echo.is_confirmed for each in echo.originals):
            originals.setdefault(unsent.commit, []).append(unsent.change)
        return [
            Export(commit, {each.path: each.old for each in changes}, {each.path: each.new for each in changes})
            for commit, changes in originals.items()
        ]

    def _match(self, theirs: _Side, ours: _Side, roots: dict[bytes, bytes]) -> None:
        layout, header = self.view.layout, self._repos.objects.header
        for side, other, commit, brought in heapq.merge(
            ((ours, theirs, *each) for each in ours.unmarked(theirs, [*layout.mirror_roots, *roots])),
            ((theirs, ours, *each) for each in theirs.unmarked(ours, layout.upstream_roots)),
            key=lambda event: header(event[2].id).commit_time,
        ):
            if side is ours:  # In today's paths, so that a move from one root to the next is no change.
                ordered = deletions_first(commit.changes)
                changes = net_changes(replace(each, path=translate(roots, each.path)) for each in ordered)
            else:
                changes = [edit.change for edit in self.view.edits(commit.changes)]
            for change in changes:
                waiting = other.unsent[change.path]
                while waiting and waiting[0].rank <= brought:
                    waiting.popleft()
                is_resolved = side is ours and commit.id in other.resolved
                count, copied = (0, change.old) if is_resolved else self._longest_run(side, other, waiting, change)
                taken = [waiting.popleft() for _ in range(count)]
                if taken and side is theirs:
                    has_gone_on = theirs.next_start(commit.id, ours) >= taken[-1].rank
                    is_confirmed = has_gone_on and commit.id not in ours.resolved
                    self._echoes.setdefault(commit.id, []).append(UnmarkedEcho(change.path, taken, is_confirmed))
                elif taken:
                    self.imported.setdefault(commit.id, {})[change.path] = copied
                if copied != change.new:
                    own = Unsent(side.ranks[commit.id], commit.id, replace(change, old=copied))
                    side.unsent[change.path].append(own)

    def _earlier_roots(self, ours: _Side, name: str) -> dict[bytes, bytes]:
        """Where each mirror root that a checkpoint names is now."""
        layout = self.view.layout
        tables = [position.paths for message in ours.messages for _, position in read_checkpoints(message, name)]
        now = {root: layout.folder_of(key) for table in (*tables, layout.table) for key, root in table.items()}
        return {old: new for old, new in now.items() if new is not None} | {x: x for x in layout.moves.values() if x}

    def _longest_run(
        self, side: _Side, other: _Side, waiting: deque[Unsent], change: Change
    ) -> tuple[int, Entry | None]:
        """How many of the `waiting` changes `change` contains, and the file with just those."""
        if not waiting or waiting[0].change == change:
            return (1, change.new) if waiting else (0, change.old)
        repos, path, entry, best = self._repos, change.path, change.old, (0, change.old)
        other.history.prefetch_changes(each.change for each in waiting)
        side.history.prefetch_changes([change])
        last = max((n for n, x in enumerate(waiting, 1) if repos.merger.may_contain(change.new, x.change)), default=0)
        for count, unsent in enumerate(islice(waiting, last), 1):
            for merged in cherry_pick(repos, [unsent.change], {path: entry}, side.history).changes:
                entry = merged.new
                if entry == change.new:
                    return count, entry
                if entry != change.old and repos.merger.contains(change.new, replace(change, new=entry), side.history):
                    best = count, entry
        return best
