"""Finding the position: one walk over the monorepo's commits since the last checkpoint.

Each commit is explained in turn by its markers, then by pending upstream commits, then as a move. What is left of it
is a local edit.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby, pairwise

from msgspec import Struct
from msgspec.structs import replace

from bot.git.cache import Note, digest
from bot.git.graph import Link, mainline
from bot.git.objects import Entry
from bot.provenance.position import ROOT, Chain, Marker, Position
from bot.provenance.trail import Lent, read_trail
from bot.provenance.trailers import COPYBARA_TRAILER, SOURCE, read_checkpoints, read_origins, state_line
from bot.replay.adoption import Pending
from bot.replay.context import Context
from bot.replay.copies import Copies
from bot.replay.explain import Explanation
from bot.replay.view import View
from bot.rules.paths import longest_match

CHECKPOINT_EVERY = 100
LONG_WALK = 1000  # Commits. The end of a longer walk is worth caching.


class Doubt(Struct, frozen=True):
    """The monorepo has upstream's files at `place`, but at no commit that can be told."""

    commit: str
    place: bytes


class Located(Struct):
    position: Position
    doubt: Doubt | None = None
    age: int = CHECKPOINT_EVERY  # Commits since the last checkpoint, or the full measure if one is due.
    is_found: bool = False  # Only content or Copybara's trailer tells the position, and no marker has yet.


class Visit(Struct, frozen=True, gc=False):
    """What the walk made of one commit."""

    before: Chain
    after: Position
    held: list[Marker]  # The markers that count, in the order in which they apply.


def locate(context: Context, lent: Lent | None = None) -> Located:
    tip, monorepo, name = context.monorepo_tip, context.monorepo, context.mirror.name
    if not tip:
        return Located(context.fresh)
    lent = lent or {}
    note = Note(bytes, f"position {monorepo.repository.branch} {name}", [monorepo.repository.label])
    inputs, _, recalled = (note.read() or b"").partition(b"\n")
    is_current = inputs.decode(errors="replace") in (
        digest(context.mirror),
        digest(context.mirror, context.upstream_tip),
    )
    recalled = recalled if is_current and not lent else b""
    trail = read_trail(monorepo, context.objects, name, tip, lent, recalled)
    if trail and trail.start:
        walk = Walk(context, trail.start)
        walk.over(trail.line, trail.markers)
        is_recalled = any(position == trail.start for _, position in read_checkpoints(recalled, name))
        # What was judged by content is restated, or a later run could judge it otherwise.
        must_restate = walk.inferred or walk.has_compared or lent or is_recalled
        located = walk.result(CHECKPOINT_EVERY if must_restate else len(trail.line))
        if len(trail.line) > LONG_WALK and not (located.doubt or located.is_found or lent):
            # A quiet mirror writes no checkpoint. What a local edit means may change with upstream's next commit.
            on_upstream = walk.has_compared or (is_recalled and inputs.decode() != digest(context.mirror))
            basis = digest(context.mirror, context.upstream_tip) if on_upstream else digest(context.mirror)
            note.write(basis.encode() + b"\n" + state_line(name, tip, located.position))
        return located
    line, markers = (trail.line, trail.markers) if trail else ([], {})
    first = next((index for index, link in enumerate(line) if link.commit in markers), len(line))
    stated = trail and trail.stated
    walk = Walk(context, Position(stated.rules, stated.paths) if stated else context.fresh)
    walk.over_unmarked_past(line[first].previous if first < len(line) else tip)
    walk.over(line[first:], markers)
    return walk.result(CHECKPOINT_EVERY)


class Walk:
    def __init__(self, context: Context, start: Position) -> None:
        self.visits: dict[str, Visit] = {}
        self._context = context
        self._chain = Chain(start)
        self._doubt: Doubt | None = None
        self._pending: tuple[Position, Pending] | None = None
        self._copies: tuple[View, Copies] | None = None
        self._is_found = False
        self.inferred = False

    @property
    def has_compared(self) -> bool:
        """Whether any commit was compared with the pending ones."""
        return self._pending is not None

    def result(self, age: int) -> Located:
        position, upstream = self._chain.position, self._context.upstream
        known = [ahead.commit for ahead in position.ahead if self._context.objects.has_commit(ahead.commit)]
        if known and position.base and self._context.objects.has_commit(position.base):
            position = position.advanced(
                position.base, set(known) - upstream.graph(*known, beyond=position.base).keys()
            )
        return Located(position, self._doubt, age, self._is_found)

    def over_unmarked_past(self, end: str | None) -> None:
        """Looks at what filled the mirror's places up to `end`, before its first marker: Copybara, or a copy."""
        context, position = self._context, self._chain.position
        tree = context.tree(end)
        if not end or not any(not home or tree.has(home) for home in position.paths.values()):
            return
        if start := self._copybara_commit(end):
            self.visits[start] = Visit(Chain(position), self._chain.position, [])
        taken = None if start else next((p for p in self._pending_at(position).new_places() if tree.get(p)), None)
        if start or taken or self._pending_at(position).has_copies:
            line = mainline(context.monorepo.graph(end, beyond=start), end, start) or []
            self.over(line, {}, is_copy=bool(taken))
        if taken and not self._chain.position.base:
            self._chain = Chain(self._settle_doubt(Doubt(end, taken), self._chain.position))

    def _copybara_commit(self, end: str) -> str | None:
        """Takes the position from the Copybara commit that names the latest upstream commit, and returns it."""
        context = self._context
        homes = list(self._chain.position.paths.values())
        carriers = {
            origin: carrier
            for trailer in {context.mirror.trailer, COPYBARA_TRAILER}
            for carrier, message in reversed(list(context.monorepo.search(trailer, end, within=homes)))
            if SOURCE.encode() not in message
            for origin in read_origins(message, trailer)
        }
        origins = context.upstream.newest_first(context.upstream_tip) if carriers else ()
        origin = next((commit for commit in origins if commit in carriers), None)
        if origin:
            self._chain, self._is_found = Chain(self._chain.position.advanced(origin)), True
        return origin and carriers[origin]

    def over(self, line: Sequence[Link], markers: Mapping[str, list[Marker]], *, is_copy: bool = False) -> None:
        settled = self._settled([link for link in line if link.commit in markers], markers)
        homes: dict[bytes, None] = {}
        touched: dict[str, dict[bytes, Entry | None]] = {}
        for index, link in enumerate(line):
            before = self._chain_before(link)
            self._is_found = self._is_found and link.commit not in markers
            if link.commit in settled:
                self._chain = self._taken(markers[link.commit])
                self.visits[link.commit] = Visit(before, self._chain.position, markers[link.commit])
                continue
            position = before.position
            tables = [table for each in markers.get(link.commit, ()) for table in (each.paths, each.moves)]
            tables += [position.paths, position.moves]
            places = [place for table in tables if table for place in table.values() if place is not None]
            if any(longest_match(homes, place) is None for place in places):
                homes |= dict.fromkeys(places)
                pairs = [(later.commit, later.previous) for later in line[index:] if later.commit not in settled]
                touched = {
                    commit.id: {path: new for path, _, new in commit.changes}
                    for commit in self._context.monorepo.commits(pairs, list(homes))
                }
            if link.commit in markers or link.commit in touched:
                held = self._explain(link, markers.get(link.commit, []), touched.get(link.commit, {}), is_copy)
                self.visits[link.commit] = Visit(before, self._chain.position, held)

    def _chain_before(self, link: Link) -> Chain:
        return self._chain

    def _settled(self, carriers: list[Link], markers: Mapping[str, list[Marker]]) -> set[str]:
        """The commits that are plainly the bot's own, and that a later run has built on. They need no second look."""
        return {
            link.commit
            for link, following in pairwise(carriers)
            if self._looks_original(link, markers[link.commit])
            and markers[following.commit][0].after in (None, markers[link.commit][0].target)
        }

    def _looks_original(self, link: Link, markers: list[Marker]) -> bool:
        if link.merged or len(markers) != 1:
            return False
        objects, rev = self._context.objects, markers[0].rev
        if not markers[0].carries_change or rev == ROOT or not objects.has_commit(rev):
            return True
        return objects.header(rev).author_time == objects.header(link.commit).author_time

    def _taken(self, markers: list[Marker]) -> Chain:
        chain, _, loose = self._chain.follow(markers)
        for marker in loose:
            chain = chain.loose(marker)
        self._doubt = None
        return chain

    def _explain(
        self, link: Link, markers: list[Marker], touched: dict[bytes, Entry | None], is_copy: bool
    ) -> list[Marker]:
        """Returns the markers that hold."""
        commit = Explanation(self._context, link, touched, self._looks_original(link, markers))
        held, is_declared = self._take_markers(commit, markers)
        if is_declared:
            return held
        marked = self._chain.position
        # After a copy from a branch, the next one may not descend from it.
        if self._copies and self._is_found and (copied := self._exact_copy(link.commit, marked)):
            self._chain, self.inferred = Chain(copied), True
            return held
        position = self._adopt(link, commit, marked)
        if (moves := commit.follow_moves(position, partial(self._is_upstreams_rename, position))) is not None:
            position = self._adopt(link, commit, replace(position, moves=moves))
        if unexplained := commit.unexplained():
            added = commit.added() if is_copy else ()
            place = self._pending_at(position).doubt(
                link.commit, unexplained, added, partly_adopted=position.base != marked.base
            )
            position = self._settle_doubt(Doubt(link.commit, place), position) if place else position
        if position != marked:
            self._chain, self.inferred = Chain(position), True
        return held

    def _take_markers(self, commit: Explanation, markers: list[Marker]) -> tuple[list[Marker], bool]:
        """Follows and returns those that the commit bears out. With them: whether a person declared its files."""
        _, linked, loose = self._chain.follow(markers)
        if any(marker.kind in ("adopt", "rewind") for marker in linked):
            self._chain = self._taken(markers)
            return linked + loose, True
        held: list[Marker] = []
        for changes_rules, run in groupby(linked, lambda marker: marker.kind == "rules"):
            group, before = list(run), self._chain.position
            chain = self._chain.follow(group)[0]
            if not (commit.holds_rules(before, chain.position) if changes_rules else commit.holds(before, group)):
                self.inferred = True
                break
            self._chain, self._doubt = chain, None
            held += group
        for marker in loose:
            if not marker.carries_change or commit.holds(self._chain.position, [marker]):
                self._chain = self._chain.loose(marker)
                held.append(marker)
            else:
                self.inferred = True
        return held, False

    def _adopt(self, link: Link, commit: Explanation, position: Position) -> Position:
        if not (unexplained := commit.unexplained()):
            return position
        pending = self._pending_at(position)
        adopted = pending.adopt(position, link.commit, commit.expected, unexplained)
        self._pending = adopted, pending
        if adopted != position:
            self._doubt, self._is_found = None, True
        return adopted

    def _settle_doubt(self, doubt: Doubt, position: Position) -> Position:
        copied = self._exact_copy(doubt.commit, position)
        self._doubt = self._doubt or (None if copied else doubt)
        return copied or position

    def _exact_copy(self, commit: str, position: Position) -> Position | None:
        """A copy may equal no prefix of the line, and yet a commit, such as a release on a branch that was merged."""
        context, view = self._context, self._context.view(position)
        if context.upstream.cut:
            return None
        if not self._copies or self._copies[0] is not view:
            self._copies = view, Copies(context, position)
        nearest = self._copies[1].nearest(context.tree(commit), position.base)
        if not nearest or nearest.differences:
            return None
        self._doubt, self._is_found = None, True
        return position.advanced(nearest.commit)

    def _is_upstreams_rename(self, position: Position, old: bytes, new: bytes | None) -> bool:
        return self._pending_at(position).renames(old, new)

    def _pending_at(self, position: Position) -> Pending:
        if not self._pending or self._pending[0] != position:
            self._pending = position, Pending(self._context, position)
        return self._pending[1]
