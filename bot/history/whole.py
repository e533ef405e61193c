"""A record of every monorepo commit since the mirror began. `read_history` reads only the last few."""

from collections.abc import Container, Mapping, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from bot.engine import cherry_pick
from bot.git import Change, Graph, Link, mainline
from bot.history.later import AuthorDates, LaterRecords
from bot.history.reworks import OwnCommit
from bot.history.walk import Visit, Walk
from bot.provenance import ROOT, SOURCE, STATE, Chain, Kind, Marker, Position, read_checkpoints, read_markers
from bot.repos import Repos
from bot.rules import Rules, mirror_roots


class CommitRecord(Struct, frozen=True, gc=False):
    """What one monorepo commit did to a mirror's position."""

    commit: str
    previous: str | None
    before: Position
    after: Position
    confirmed: Sequence[Marker] = ()  # The markers whose change it has.
    unconfirmed: Sequence[Marker] = ()  # Markers that stand as its own trailers, though it has none of their change.
    merged: Sequence["CommitRecord"] = ()  # The commits of the branch that it merges.
    inner_merges: Sequence[str] = ()  # The merges on that branch, which have no records.
    parts: tuple[str, ...] = ()  # The parts before it, inside an unfolded merge.
    looks_bot_written: bool = False  # It is no merge, and has one marker and upstream's date. Only for `verify`.
    is_as_written: bool = False  # The checksum in its one marker shows that nobody has amended it.
    has_jumped: bool = False  # The position moved with no pick: it was adopted, or recognised.
    is_restated: bool = False  # `before` comes from a checkpoint that is ahead of the markers up to here.

    def sorted_markers(self) -> tuple[list[Marker], list[Marker]]:
        """The confirmed markers that are in order, and the rest."""
        return Chain(self.before, self.parts).sort(self.confirmed)


class WholeHistory:
    """The result of walking the monorepo from its first commit, for `audit` and `verify`."""

    def __init__(self, repos: Repos, rules: Rules) -> None:
        self.mainline: list[CommitRecord] = []
        self.unmarked_past: Sequence[Link] = []  # The mainline before the first marker.
        self.start = Position.initial(rules)  # Under the first checkpoint's rules, if there is one.
        self.stated_by: dict[str | None, str] = {}  # The commit with the checkpoint, by the commit that it describes.
        self.own_commits: list[OwnCommit] = []
        tip, self._name = repos.monorepo_tip, rules.name
        repos.monorepo.unshallow()
        self._graph = repos.monorepo.graph(tip) if tip else {}
        self.messages = dict(repos.monorepo.search("Mirror-S", tip)) if tip else {}
        self._markers = {id: found for id, text in self.messages.items() if (found := read_markers(text, rules.name))}
        checkpoints: dict[str | None, Position] = {}
        for commit, message in reversed(self.messages.items()):
            for on, stated in read_checkpoints(message, rules.name) if STATE.encode() in message else ():
                if (on is None or on in self._graph) and checkpoints.get(on) != stated:
                    self.start = self.start if checkpoints else Position(stated.rules, stated.paths)
                    checkpoints[on], self.stated_by[on] = stated, commit
        # What was replayed or skipped may lie outside upstream's branch, as a pull request's commits do.
        outside = {c for found in self._markers.values() for m in found if not m.after for c in (m.rev, m.to) if c}
        repos.upstream.fetch_commits(*sorted(outside))
        self.dates = AuthorDates(repos, self._markers)
        self._walk = partial(Walk, repos, rules, later=LaterRecords(repos, rules, checkpoints, self.dates))
        if tip:
            self._read_mainline(mainline(self._graph, tip, None) or [], tip)
        self.records = [each for record in self.mainline for each in (*record.merged, record)]

    def can_read(self, commit: str) -> bool:
        """Whether a commit that a marker names is still there."""
        return commit == ROOT or commit in self.dates

    def branch_of(self, merge: Link) -> list[Link]:
        """The commits that a merge brings, other merges aside."""
        return [Link(commit, self._graph[commit][0], ()) for commit in merge.merged if len(self._graph[commit]) == 1]

    def mirror_roots(self) -> set[bytes]:
        """Every path that has ever held the mirror's files."""
        distinct = {(id(each.after.paths), id(each.after.moves)): each.after for each in self.records}
        positions = *distinct.values(), *(record.before for record in self.mainline[:1])
        return {root for position in positions for root in mirror_roots(position.paths, position.moves)}

    def _read_mainline(self, line: list[Link], tip: str) -> None:
        markers = {}
        for link in line:
            if found := [marker for commit in link.commits for marker in self._markers.get(commit, ())]:
                # A merge's message may repeat the messages that it merges.
                markers[link.commit] = list({repr(each): each for each in found}.values()) if link.merged else found
        position, walk = self.start, self._walk(self.start)
        self.unmarked_past, visits = walk.from_the_beginning(line, markers, tip), walk.visits
        self.own_commits = walk.own_commits
        for link in self.unmarked_past:  # The walk starts at Copybara's last commit, which may lie inside a merge.
            if inner := [visits[each] for each in link.merged if each in visits]:
                visits[link.commit] = Visit(inner[0].before, visits.get(link.commit, inner[-1]).after, [])
        positions: dict[str | None, Position] = {}
        for link in line:
            if self.mainline or link.commit in visits:
                record = self._record(link, visits.get(link.commit), position)
                if link.merged:
                    inner_merges = [commit for commit in link.merged if len(self._graph[commit]) > 1]
                    merged = self._read_branch(link, positions, record.before)
                    record = replace(record, merged=merged, inner_merges=inner_merges)
                self.mainline.append(record)
                position = record.after
            positions[link.commit] = position

    def _read_branch(
        self, merge: Link, positions: Mapping[str | None, Position], before: Position
    ) -> list[CommitRecord]:
        """The commits that a merge brings, read from the position where they branched off."""
        links, records = self.branch_of(merge), list[CommitRecord]()
        if not any(link.commit in self._markers for link in links):
            return [CommitRecord(link.commit, link.previous, before, before) for link in links]
        for start, run in _runs(links, self._graph, positions).items():
            if start in positions:  # What the branch has brought so far comes on top of the mainline's position.
                before = Chain(positions[start]).follow(x for record in records for x in record.confirmed).position
            walk = self._walk(before)
            walk.over(run, self._markers)
            for link in run:
                records.append(self._record(link, walk.visits.get(link.commit), before))
                before = records[-1].after
        return records

    def _record(self, link: Link, visit: Visit | None, position: Position) -> CommitRecord:
        if not visit:
            return CommitRecord(link.commit, link.previous, position, position)
        own, before, after = self._markers.get(link.commit, []), visit.before.position, visit.after
        unconfirmed = [marker for marker in own if marker not in visit.confirmed]
        if unconfirmed and f"\n{SOURCE}: {self._name} ".encode() not in self.messages[link.commit]:
            unconfirmed = []  # They are indented, or inside a line, and so plainly quoted.
        has_jumped = after.at not in (None, visit.before.follow(visit.confirmed).position.at)
        picked = set() if before is position else {*before.cherry_picked} - {*position.cherry_picked}
        gained = picked or before.at != position.at
        return CommitRecord(
            link.commit,
            link.previous,
            before,
            after,
            visit.confirmed,
            unconfirmed,
            parts=visit.before.parts,
            looks_bot_written=not link.merged and len(own) == 1 and self.dates.date_fits(link.commit, own[0]),
            is_as_written=visit.is_as_written,
            has_jumped=has_jumped or any(marker.kind == Kind.ADOPT for marker in visit.confirmed),
            is_restated=bool(gained),
        )


def _runs(links: list[Link], graph: Graph, main: Container[str | None]) -> dict[str | None, list[Link]]:
    """Splits a branch wherever it has merged the mainline. Each run is under the mainline commit that it builds on."""
    start = links[0].previous
    runs: dict[str | None, list[Link]] = {}
    for link in links:
        parents = graph[link.previous] if link.previous and link.previous not in main else []
        start = next((x for x in parents if parents[1:] and x in main and x not in runs), start)
        runs.setdefault(start, []).append(link)
    return runs


def own_changes(repos: Repos, merge: CommitRecord, changes: list[Change], branch: list[Change]) -> list[Change]:
    """What a merge changed by itself, given its diff from its first parent, and its branch's changes in order.

    Where the branch changed a file too, the result starts from what a clean merge gives, or else from the branch's.
    """
    if not branch:
        return changes
    before, after, last = repos.tree(merge.previous), repos.tree(merge.commit), {x.path: x.new for x in branch}
    differing = [change for change in branch if last[change.path] != after.get(change.path)]
    repos.monorepo.prefetch(entry for x in differing for entry in (x.old, x.new, before.get(x.path)))
    merged = cherry_pick(repos, differing, before, repos.monorepo, force=True).files
    own = [Change(path, entry, after.get(path)) for path, entry in merged.items() if entry != after.get(path)]
    return [change for change in changes if change.path not in last] + own
