"""Echoes that have lost their markers, as in a squash with a new message.

Where a mirror runs in the other direction too, upstream's markers tell which of the monorepo's commits it has yet to
get. An unmarked upstream commit that repeats the next changes to a file among those is their copy, and no new work.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from bot.git.graph import Link, mainline
from bot.git.objects import Entry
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
    """One of the monorepo's own changes to a file."""

    rank: int
    commit: str
    old: Entry | None
    new: Entry | None


class UnmarkedEchoes:
    """Among upstream's commits after `start`. `is_ours` tells the monorepo's commits."""

    def __init__(self, context: Context, view: View, start: str | None, is_ours: Callable[[str], bool]) -> None:
        self.view = view
        self._context = context
        self._is_ours = is_ours
        self._copies: dict[str, list[tuple[bytes, _Version]]] = {}
        upstream, tip = context.upstream, context.upstream_tip
        last = next(self._positions(start, None), None) if start else None
        self._anchor: str | None = last and last[0]
        given = last and last[1]
        self._graph = upstream.graph(tip, beyond=self._anchor)
        line = mainline(self._graph, tip, self._anchor) or []
        self._order = [link.commit for link in line]
        self._ranks = {commit: rank for rank, commit in enumerate(self._order)}
        positions = dict(self._positions(tip, self._anchor))
        if given or positions:
            self._match(line, given, positions)

    def covers(self, step: Step) -> bool:
        return not self._anchor or step.reaches in self._graph

    def in_step(self, step: Step) -> list[Export]:
        commits = [step.commit.id]
        if step.shape in ("squash", "fold") and step.reaches in self._ranks:
            commits = self._order[self._ranks.get(step.previous or "", -1) + 1 : self._ranks[step.reaches] + 1]
        originals: dict[str, dict[bytes, _Version]] = {}
        for commit in commits:
            for place, version in self._copies.get(commit, ()):
                originals.setdefault(version.commit, {})[place] = version
        return [
            Export(commit, {p: each.old for p, each in files.items()}, {p: each.new for p, each in files.items()})
            for commit, files in originals.items()
        ]

    def _positions(self, tip: str, beyond: str | None) -> Iterator[tuple[str, str]]:
        """Upstream's commits that say how far they have come in the monorepo, newest first."""
        for carrier, message in self._context.upstream.search(f"{SOURCE}: ", tip, beyond):
            markers = [marker for marker in read_markers(message, None) if marker.after]
            passed = {marker.after for marker in markers if marker.after != marker.target}
            if ends := [each.target for each in markers if each.target not in passed and self._is_ours(each.target)]:
                yield carrier, ends[0]

    def _match(self, line: list[Link], given: str | None, positions: dict[str, str]) -> None:
        context, view = self._context, self.view
        ranks, versions = self._own_versions(given)
        marks = [
            max((ranks.get(positions[each], -1) for each in _commits(link) if each in positions), default=None)
            for link in line
        ]
        # Nothing was copied from beyond the place that the next marker names.
        horizons, horizon = [], len(ranks)
        for mark in reversed(marks):
            horizon = horizon if mark is None else mark
            horizons.append(horizon)
        pairs = [(link.commit, link.previous) for link in line]
        changes = {commit.id: commit.changes for commit in context.upstream.commits(pairs, view.layout.sources)}
        floor = -1
        for link, mark, horizon in zip(line, marks, reversed(horizons), strict=True):
            if mark is not None:
                floor = mark
                continue
            for source, old, new in changes.get(link.commit, ()):
                waiting = versions.get(view.layout.place(source) or b"", deque())
                while waiting and waiting[0].rank <= floor:
                    waiting.popleft()
                if waiting and waiting[0].rank <= horizon:
                    for _, place, before, after in view.edits([(source, old, new)]):
                        self._take(link.commit, place, before, after, waiting, horizon)

    def _own_versions(self, given: str | None) -> tuple[dict[str, int], dict[bytes, deque[_Version]]]:
        """The monorepo's line after `given`, and the changes in it that this mirror did not make."""
        monorepo, tip = self._context.monorepo, self._context.monorepo_tip
        assert tip
        line = mainline(monorepo.graph(tip, beyond=given), tip, given) or []
        ranks = {commit: rank for rank, link in enumerate(line) for commit in _commits(link)}
        mirrored = {commit for commit, _ in monorepo.search(f"{SOURCE}: {self._context.mirror.name} ", tip, given)}
        own = [(link.commit, link.previous) for link in line if mirrored.isdisjoint(_commits(link))]
        versions: dict[bytes, deque[_Version]] = {}
        for commit in monorepo.commits(own, self.view.layout.homes):
            for place, old, new in commit.changes:
                versions.setdefault(place, deque()).append(_Version(ranks[commit.id], commit.id, old, new))
        return ranks, versions

    def _take(
        self, commit: str, place: bytes, old: Entry | None, new: Entry | None, waiting: deque[_Version], horizon: int
    ) -> None:
        """Takes from `waiting` the longest run that the edit from `old` to `new` holds."""
        context, expected, count, copied = self._context, old, 0, old
        for index, version in enumerate(waiting):
            if version.rank > horizon or copied == new:
                break
            if expected not in (version.old, version.new):
                context.monorepo.need([version.old, version.new])
            merged = context.merger.merge(version.old, expected, version.new, context.upstream)
            if isinstance(merged, Clash) or merged == expected:
                continue
            expected = merged
            if expected != new:
                context.monorepo.need([version.new])
            if expected != old and context.merger.contains(old, new, expected, context.upstream):
                count, copied = index + 1, expected
        taken = [waiting.popleft() for _ in range(count)]
        # If the monorepo's commit is the later one, that is the copy.
        header = context.objects.header
        if taken and header(taken[-1].commit).commit_time <= header(commit).commit_time:
            self._copies.setdefault(commit, []).extend((place, version) for version in taken)


def _commits(link: Link) -> Iterable[str]:
    return *link.merged, link.commit
