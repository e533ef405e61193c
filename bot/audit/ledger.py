"""The engine's reading of every monorepo commit since a mirror began, where `locate` reads only the last few."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.git.bulk import author_times
from bot.git.graph import Link, mainline
from bot.provenance.position import ROOT, Ahead, Chain, Marker, Position
from bot.provenance.trailers import SOURCE, STATE, read_checkpoints, read_markers, read_origins
from bot.replay.adoption import Pending
from bot.replay.ahead import changes_of
from bot.replay.apply import Applier
from bot.replay.context import Context
from bot.replay.locate import Visit, Walk


class Line(Struct, gc=False):
    """One monorepo commit."""

    commit: str
    previous: str | None
    before: Position
    after: Position
    held: Sequence[Marker] = ()
    unheld: Sequence[Marker] = ()  # Stated as its own trailers, yet it has none of their change.
    merged: Sequence["Line"] = ()
    is_original: bool = False  # As the bot wrote it, or a cherry-pick of that: no squash, and no merge.
    parts: tuple[str, ...] = ()  # Those before it, inside an unfolded merge.
    is_adopted: bool = False  # The position moved by content, by Copybara's trailer, or on a person's word.
    is_restated: bool = False  # A checkpoint knows of more than the commits before it show.

    def in_order(self) -> tuple[list[Marker], list[Marker]]:
        """The markers that go on from the position, in their order, and the rest."""
        return Chain(self.before, self.parts).follow(self.held)[1:]


class Ledger:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.lines: list[Line] = []  # Along first parents.
        self.unmarked_past: list[Link] = []  # Likewise, all that came before the first marker.
        self.start = context.fresh  # Under the first checkpoint's rules.
        self.stated_by: dict[str | None, str] = {}  # The commit whose checkpoint counts, by the one that it describes.
        tip, name = context.monorepo_tip, context.mirror.name
        if not tip:
            return
        context.monorepo.complete()
        self._graph = context.monorepo.graph(tip)
        self._messages = dict(context.monorepo.search("Mirror-S", tip))
        self._markers = {
            commit: found for commit, message in self._messages.items() if (found := read_markers(message, name))
        }
        self._checkpoints: dict[str | None, Position] = {}
        for commit, message in reversed(self._messages.items()):
            for on, stated in read_checkpoints(message, name) if STATE.encode() in message else ():
                if (on is None or on in self._graph) and self._checkpoints.get(on) != stated:
                    self.start = self.start if self._checkpoints else Position(stated.rules, stated.paths)
                    self._checkpoints[on], self.stated_by[on] = stated, commit
        self._times = self._read_times()
        self._walk_all(mainline(self._graph, tip, None) or [])

    def all_lines(self) -> Iterator[Line]:
        """With the commits of a merged branch before their merge."""
        for line in self.lines:
            yield from line.merged
            yield line

    def has(self, commit: str) -> bool:
        """Whether this commit, which a marker names, can be read."""
        return commit == ROOT or commit in self._times

    def has_own_date(self, commit: str, marker: Marker) -> bool:
        return _has_own_date(commit, marker, self._times)

    def branch_of(self, merge: Link) -> list[Link]:
        """The commits that a merge brings, less other merges."""
        return [Link(commit, self._graph[commit][0], ()) for commit in merge.merged if len(self._graph[commit]) == 1]

    def origins(self, commit: str) -> list[str]:
        """What a marked commit tells people and other tools, in `GitOrigin-RevId`."""
        return read_origins(self._messages[commit], self._context.mirror.trailer)

    def homes(self) -> set[bytes]:
        """Every place that has ever held the mirror's files."""
        positions = {(id(line.after.paths), id(line.after.moves)): line.after for line in self.all_lines()}
        return {
            place
            for position in (*positions.values(), *(line.before for line in self.lines[:1]))
            for place in (*position.paths.values(), *position.moves.values())
            if place is not None
        }

    def _read_times(self) -> dict[str, bytes]:
        context = self._context
        markers = [marker for found in self._markers.values() for marker in found]
        named = {
            commit for m in markers for commit in (m.rev, m.to, m.merge, m.base, m.after) if commit and commit != ROOT
        }
        times = author_times(context.bench, named | self._markers.keys())
        # What was replayed or skipped may lie outside the branch, as a pull request's commits do.
        missing = sorted({commit for m in markers if not m.after for commit in (m.rev, m.to) if commit} - times.keys())
        context.upstream.obtain(*missing)
        return times | author_times(context.bench, named - times.keys() if missing else ())

    def _walk_all(self, links: list[Link]) -> None:
        markers = {
            link.commit: found
            for link in links
            if (found := [m for commit in (*link.merged, link.commit) for m in self._markers.get(commit, ())])
        }
        for link in links:
            if link.merged and link.commit in markers:  # A merge's message may repeat those that it merges.
                markers[link.commit] = list({repr(marker): marker for marker in markers[link.commit]}.values())
        first = next((index for index, link in enumerate(links) if link.commit in markers), len(links))
        self.unmarked_past, position = links[:first], self.start
        walk = _Retrospect(self._context, position, self._checkpoints, self._times)
        walk.over_unmarked_past(links[first].previous if first < len(links) else links[-1].commit)
        for link in self.unmarked_past:  # The walk starts at Copybara's last commit, which may lie inside a merge.
            if inner := [walk.visits[each] for each in link.merged if each in walk.visits]:
                walk.visits[link.commit] = Visit(inner[0].before, walk.visits.get(link.commit, inner[-1]).after, [])
        walk.over(links[first:], markers)
        positions: dict[str | None, Position] = {}
        for link in links:
            if self.lines or link.commit in walk.visits:
                line = self._line(link, walk.visits.get(link.commit), position)
                line.merged = self._branch(link, positions, line.before) if link.merged else ()
                self.lines.append(line)
                position = line.after
            positions[link.commit] = position

    def _branch(self, merge: Link, positions: Mapping[str | None, Position], before: Position) -> list[Line]:
        """The commits that a merge brings, read from the position where they branched off."""
        links = self.branch_of(merge)
        visits: dict[str, Visit] = {}
        if any(link.commit in self._markers for link in links):
            before = positions.get(links[0].previous, before)
            walk = _Retrospect(self._context, before, self._checkpoints, self._times)
            walk.over(links, self._markers)
            visits = walk.visits
        lines = []
        for link in links:
            lines.append(self._line(link, visits.get(link.commit), before))
            before = lines[-1].after
        return lines

    def _line(self, link: Link, visit: Visit | None, position: Position) -> Line:
        if not visit:
            return Line(link.commit, link.previous, position, position)
        own = self._markers.get(link.commit, [])
        unheld = [marker for marker in own if marker not in visit.held]
        if unheld and f"\n{SOURCE}: {self._context.mirror.name} ".encode() not in self._messages[link.commit]:
            unheld = []
        is_original = not link.merged and len(own) == 1 and self.has_own_date(link.commit, own[0])
        before, after = visit.before.position, visit.after
        is_adopted = any(marker.kind == "adopt" for marker in visit.held)
        is_adopted |= after.base not in (None, visit.before.follow(visit.held)[0].position.base)
        is_restated = before is not position and (
            before.base != position.base or bool({*before.ahead} - {*position.ahead})
        )
        facts = is_original, visit.before.parts, is_adopted, is_restated
        return Line(link.commit, link.previous, before, after, visit.held, unheld, (), *facts)


class _Retrospect(Walk):
    """The walk, knowing what later runs went on to record."""

    def __init__(
        self, context: Context, start: Position, checkpoints: Mapping[str | None, Position], times: Mapping[str, bytes]
    ) -> None:
        super().__init__(context, start)
        self._checkpoints = checkpoints
        self._times = times
        self._markers: Mapping[str, list[Marker]] = {}
        self._horizons: dict[str, str | None] = {}
        self._horizon: str | None = None

    def over(self, line: Sequence[Link], markers: Mapping[str, list[Marker]], *, is_copy: bool = False) -> None:
        # Content was never adopted past the position that the next run went on from. Looking no further keeps
        # the cost of a local edit from growing with all the history after it.
        self._markers, horizon = markers, None
        for link in reversed(line):
            self._horizons[link.commit] = horizon
            if starts := {marker.after for marker in markers.get(link.commit, ()) if marker.after}:
                starts -= {marker.target for marker in markers[link.commit] if marker.target != marker.after}
                horizon = starts.pop() if len(starts) == 1 else None
        super().over(line, markers, is_copy=is_copy)

    def _chain_before(self, link: Link) -> Chain:
        if stated := self._checkpoints.get(link.previous):
            # A checkpoint alone is no evidence that a commit was replayed.
            seen = {ahead.commit for ahead in self._chain.position.ahead}
            ahead = tuple(each for each in stated.ahead if each.commit in seen or self._is_in(link, stated, each))
            self._chain = Chain(replace(stated, ahead=ahead))
            self.visits[link.commit] = Visit(self._chain, self._chain.position, [])
        for marker in self._markers.get(link.commit, ()):
            for head in marker.reached:
                self._recall(link, head, marker.pull)
        if (horizon := self._horizons.get(link.commit)) != self._horizon:
            self._horizon, self._pending = horizon, None
        return self._chain

    def _recall(self, link: Link, head: str, pull: int | None) -> None:
        """Takes in a pull request that came ahead in a squash merge with a new message. Only `reached` names it."""
        position, upstream = self._chain.position, self._context.upstream
        if not pull or not position.base or any(head == each.commit for each in position.ahead):
            return
        if upstream.obtain(head, position.base) and (base := upstream.merge_base(position.base, head)):
            ahead = Ahead(head, base, pull)
            if self._is_in(link, position, ahead):
                self._chain = Chain(position.with_ahead(ahead), self._chain.parts)

    def _is_in(self, link: Link, position: Position, ahead: Ahead) -> bool:
        """Whether the commit before `link` has that change."""
        context = self._context
        if not context.upstream.obtain(*{ahead.commit, ahead.base or ahead.commit} - {ROOT}):
            return False
        view, tree = context.view(position), context.tree(link.previous)
        edits = view.edits(changes_of(context, view, [ahead])[ahead.commit])
        Applier(context, tree).apply(view.layout, edits)
        return not tree.changed_since(0)

    def _pending_at(self, position: Position) -> Pending:
        is_known = self._pending and self._pending[0] == position
        if position.base and self._horizon and self._horizon in self._times and not is_known:
            self._pending = position, Pending(self._context.as_of(self._horizon), position)
        return super()._pending_at(position)

    def _looks_original(self, link: Link, markers: list[Marker]) -> bool:
        # No date tells a change of rules from a squash merge of it, so each of those few gets a second look.
        is_alone = not link.merged and len(markers) == 1 and markers[0].kind != "rules"
        return is_alone and _has_own_date(link.commit, markers[0], self._times)


def _has_own_date(commit: str, marker: Marker, times: Mapping[str, bytes]) -> bool:
    """The bot keeps upstream's author date, and a squash merge does not."""
    return not marker.carries_change or marker.rev not in times or times[marker.rev] == times.get(commit)
