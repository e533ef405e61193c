"""The one walk over the monorepo's commits.

Each commit is explained first by its markers, then by pending upstream commits, then as a move. What is left of it is
a local edit.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise

from msgspec import Struct
from msgspec.structs import replace

from bot.engine import CHECKPOINT_EVERY, expected_paths, has_mirrored_files, view_at
from bot.git import Change, Link, is_under, is_under_any, longest_match
from bot.history.copies import HandCopies, Nearest
from bot.history.echoes import Echoes
from bot.history.explain import Explanation
from bot.history.later import LaterRecords
from bot.history.reworks import OwnCommit
from bot.history.trail import copybara_messages
from bot.history.undone import Recognised, with_own_past
from bot.history.unmarked import PendingEdits
from bot.provenance import Chain, Kind, Marker, Position, Rework, checksum_of, read_origins, stated_checksum
from bot.repos import Repos
from bot.rules import Rules, mirror_roots


class Ambiguity(Struct, frozen=True):
    """A monorepo commit has upstream's file at `path`, and nothing tells which upstream commit it matches."""

    commit: str
    path: bytes
    nearest: Nearest | None = None


class Reading(Struct, frozen=True):
    """Where a mirror stands at the monorepo's tip."""

    position: Position
    ambiguity: Ambiguity | None = None
    age: int = CHECKPOINT_EVERY  # Commits since the last checkpoint. CHECKPOINT_EVERY if a new one is due.
    is_found: bool = False  # The position comes from content or from Copybara's trailer, and no marker has it yet.


class Visit(Struct, frozen=True, gc=False):
    """What the walk made of one commit."""

    before: Chain
    after: Position
    confirmed: list[Marker]  # The markers whose change the commit really has, in the order in which they apply.
    is_as_written: bool = False  # The checksum in its one marker shows that nobody has amended it.


class Walk:
    """Follows the position through the monorepo's commits, oldest first. `audit` and `verify` also give it `later`."""

    def __init__(self, repos: Repos, rules: Rules, start: Position, later: LaterRecords | None = None) -> None:
        self._repos, self._rules, self._later = repos, rules, later
        self._chain = Chain(start)
        self._ambiguity: Ambiguity | None = None
        self._horizon: str | None = None
        self._pending: tuple[Position, PendingEdits] | None = None
        self._copies: HandCopies | None = None
        self._is_found = False
        self._echoes = Echoes(repos, rules)
        self._recognised: list[Recognised] = []
        self.own_commits: list[OwnCommit] = []
        self.visits: dict[str, Visit] = {}
        self.has_inferred = False  # The position is not what the markers alone say.

    @property
    def has_compared(self) -> bool:
        """Whether any commit was compared with upstream's pending ones."""
        return self._pending is not None

    def reading(self, age: int) -> Reading:
        repos, position, ambiguity = self._repos, self._chain.position, self._ambiguity
        known = list(filter(repos.objects.has_commit, position.picked_commits))
        if known and position.at and repos.objects.has_commit(position.at):
            reached = set(known) - repos.upstream.graph(*known, beyond=position.at).keys()
            position = position.advanced(position.at, reached)
        if ambiguity:
            ambiguity = replace(ambiguity, nearest=self._nearest(repos.monorepo_tip, position))
        if self.own_commits:
            position = with_own_past(repos, self._rules, self._echoes, position, self.own_commits, self._recognised)
            if position.reworks and self._echoes.is_two_way():
                position = replace(position, reworks=self._still_of_use(position))
        if position.moves and self._echoes.is_two_way():
            position = self._without_exported_moves(position)
        return Reading(position, ambiguity, age, self._is_found)

    def from_the_beginning(self, line: Sequence[Link], markers: Mapping[str, list[Marker]], tip: str) -> Sequence[Link]:
        """Walks all of history, and returns the part of `line` before the first marker."""
        first = next((index for index, link in enumerate(line) if link.commit in markers), len(line))
        end = line[first].previous if first < len(line) else tip
        if end and has_mirrored_files(self._repos.tree(end), self._chain.position):
            self._over_unmarked_past(end)
        self.over(line[first:], markers)
        return line[:first]

    def over(self, line: Sequence[Link], markers: Mapping[str, list[Marker]], *, is_hand_copy: bool = False) -> None:
        """Walks `line`. `is_hand_copy` says that a person first filled the mirror's paths with upstream's files."""
        horizons = _horizons(line, markers) if self._later else {}
        marked = [link for link in line if link.commit in markers]
        as_written = self._as_written(marked, markers)
        # The bot's own commits that a later run has built on are taken at their word.
        trusted = {
            link.commit
            for link, following in pairwise(marked)
            if link.commit in as_written
            and not markers[link.commit][0].is_resolved
            and markers[following.commit][0].after in (None, markers[link.commit][0].target)
        }
        roots: dict[bytes, None] = {}
        touched: dict[str, list[Change]] = {}
        for index, link in enumerate(line):
            own = markers.get(link.commit, [])
            if self._later:
                self._look_ahead(self._later, link, own, horizons[link.commit])
            before = self._chain
            if any(marker.after for marker in own):  # A run has built on what was recognised.
                self._recognised = []
            self._is_found = self._is_found and not own
            if link.commit in trusted:
                self._chain, self._ambiguity = before.follow(own), None
                self.visits[link.commit] = Visit(before, self._chain.position, own, is_as_written=True)
                continue
            positions = before.position, *(before.position.with_mapping_of(marker) for marker in own if marker.paths)
            paths = [path for each in positions for path in mirror_roots(each.paths, each.moves)]
            paths += before.position.possible_moves.values()
            if any(longest_match(roots, path) is None for path in paths):
                roots |= dict.fromkeys(paths)
                rest = [(each.commit, each.previous) for each in line[index:] if each.commit not in trusted]
                touched = {commit.id: commit.changes for commit in self._repos.monorepo.diffs(rest, list(roots))}
            if own or link.commit in touched:
                changes = touched.get(link.commit, [])
                commit = Explanation(self._repos, self._rules, link, changes, link.commit in as_written)
                confirmed = self._explain(link, commit, own, is_hand_copy)
                self.visits[link.commit] = Visit(before, self._chain.position, confirmed, link.commit in as_written)

    def _without_exported_moves(self, position: Position) -> Position:
        """Ends each move within the mapped folders that upstream has made too. The old name is then free again."""
        roots = position.paths.values()
        inside = [old for old, new in position.moves.items() if new is not None and is_under_any(new, roots)]
        if not inside or not self._repos.upstream.is_ancestor(position.at, self._repos.upstream_tip):
            return position
        reached = self._pending_at(position).reached()
        used = expected_paths(self._repos, self._rules, replace(reached, moves={})).values()
        ended = {old for old in inside if not any(is_under(path, old) for path in used)}
        moves = {old: new for old, new in position.moves.items() if old not in ended}
        return replace(reached, moves=moves) if ended and reached.at else position

    def _still_of_use(self, position: Position) -> tuple[Rework, ...]:
        """Drops the reworks that the other direction has passed, unless a pending commit may be a copy of one."""
        coming = self._pending_at(position).upstream_paths()
        unpassed = self._echoes.other.unpassed(position.reworks, self._repos.upstream_tip)
        return tuple(each for each in position.reworks if each.change.path in coming or each in unpassed)

    def _over_unmarked_past(self, end: str) -> None:
        """Finds out what filled the mirror's paths before its first marker: Copybara, or a copy by hand."""
        repos, position, tree = self._repos, self._chain.position, self._repos.tree(end)
        messages = reversed(copybara_messages(repos, self._rules, position, end).items())
        by_origin = {x: commit for commit, text in messages for x in read_origins(text, self._rules.mirror.trailer)}
        newest_first = repos.upstream.newest_first(repos.upstream_tip) if by_origin else ()
        origin = next((commit for commit in newest_first if commit in by_origin), None)
        if start := origin and by_origin[origin]:
            self._chain, self._is_found = Chain(position.advanced(origin)), True
            self.visits[start] = Visit(Chain(position), self._chain.position, [])
        copied = None if start else next(filter(tree.get, self._pending_at(position).new_paths()), None)
        if start or copied or self._echoes.is_two_way():
            self.over(repos.monorepo.mainline(end, start), {}, is_hand_copy=bool(copied))
        if copied and not self._chain.position.at:
            self._chain = Chain(self._copied_or_ambiguous(Ambiguity(end, copied), self._chain.position))

    def _as_written(self, marked: list[Link], markers: Mapping[str, list[Marker]]) -> set[str]:
        """The commits that are no merge, and have one marker whose checksum shows that nobody has amended them."""
        alone = [(link.commit, link.previous) for link in marked if not link.merged and len(markers[link.commit]) == 1]
        commits = self._repos.monorepo.diffs(alone, empty_too=True) if alone else ()
        return {x.id for x in commits if stated_checksum(x.message) == checksum_of({c.path: c for c in x.changes})}

    def _look_ahead(self, later: LaterRecords, link: Link, markers: list[Marker], horizon: str | None) -> None:
        if stated := later.stated_before(link, self._chain.position):
            self._chain = Chain(stated)
            self.visits[link.commit] = Visit(self._chain, stated, [])
        for marker in markers:
            if marker.reached:
                self._chain = Chain(later.with_reached(link, self._chain.position, marker), self._chain.parts)
        if horizon != self._horizon:
            self._horizon, self._pending = horizon, None

    def _explain(self, link: Link, commit: Explanation, markers: list[Marker], is_hand_copy: bool) -> list[Marker]:
        """Moves the position past one commit, and returns its confirmed markers."""
        at_before, (in_order, rest) = self._chain.position.at, self._chain.sort(markers)
        if any(marker.resets_position for marker in in_order):
            self._chain, self._ambiguity = self._chain.follow(markers), None
            return in_order + rest
        confirmed = self._confirm(commit, in_order, rest)
        marked = self._chain.position
        # Hand copies may come from unrelated branches of upstream, so the next need not descend from the last.
        if self._copies and self._is_found and (copied := self._exact_copy(link.commit, marked)):
            self._chain, self.has_inferred = Chain(copied), True
            return confirmed
        # Moves go first, or a file that has moved could be taken for upstream's deletion of it.
        position = commit.follow_moves(marked, lambda: self._pending_at(marked))
        # Beyond its moves, what `mirror resolve` wrote is a person's word, and no copy of anything.
        position = position if commit.is_as_written else self._recognise(link, commit, position)
        if changes := [] if commit.is_as_written else commit.own_changes():
            explained = {x.path: entry for x in changes if (entry := commit.expected.get(x.path)) != x.old}
            self.own_commits.append(OwnCommit(link.commit, at_before, position, changes, explained))
            added, pending = commit.added() if is_hand_copy else (), self._pending_at(position)
            if path := pending.ambiguous_path(changes, added, position.at != marked.at):
                position = self._copied_or_ambiguous(Ambiguity(link.commit, path), position)
        if position != marked:
            self._chain, self.has_inferred = Chain(position), True
        return confirmed

    def _confirm(self, commit: Explanation, in_order: list[Marker], rest: list[Marker]) -> list[Marker]:
        """Follows the markers whose change the commit has. The others are quotations."""
        confirmed: list[Marker] = []
        for changes_rules, run in groupby(in_order, lambda marker: marker.kind == Kind.RULES):
            group, before = list(run), self._chain.position
            after = self._chain.follow(group)
            if not (commit.has_rules(before, after.position) if changes_rules else commit.has_change(before, group)):
                break
            self._chain, self._ambiguity = after, None
            confirmed += group
        for marker in rest:
            if not marker.is_pick or commit.has_change(self._chain.position, [marker]):
                self._chain = self._chain.add_loose(marker)
                confirmed.append(marker)
        self.has_inferred |= len(confirmed) < len(in_order) + len(rest)
        return confirmed

    def _recognise(self, link: Link, commit: Explanation, position: Position) -> Position:
        """Advances the position past the pending commits whose changes the commit has without a marker."""
        if not (unexplained := commit.unexplained()):
            return position
        pending = self._pending_at(position)
        recognised = position
        picks = pending.recognise(link.commit, commit.expected, unexplained)
        # What comes after a first copy are plain local edits. Files that began here and came back are no such copy.
        is_first_copy = not position.at and next((pending.edits_by_end[x.end] for x in picks if x.changes), None)
        for pick in picks:
            recognised = recognised.advanced(pick.end, pick.reached)
            if not is_first_copy:
                self._recognised.append(Recognised(pick, pending.edits_by_end[pick.end], len(self.own_commits)))
        self._pending = recognised, pending
        if recognised != position:
            self._ambiguity, self._is_found = None, True
        return recognised

    def _copied_or_ambiguous(self, ambiguity: Ambiguity, position: Position) -> Position:
        copied = self._exact_copy(ambiguity.commit, position)
        self._ambiguity = self._ambiguity or (None if copied else ambiguity)
        return copied or position

    def _exact_copy(self, commit: str, position: Position) -> Position | None:
        """The position at any upstream commit that has exactly these files, such as a release on a merged branch."""
        nearest = self._nearest(commit, position)
        if not nearest or nearest.differences:
            return None
        self._ambiguity, self._is_found = None, True
        return position.advanced(nearest.commit)

    def _nearest(self, commit: str | None, position: Position) -> Nearest | None:
        view = view_at(self._repos, self._rules, position)
        if self._repos.upstream.shallow_boundary:
            return None
        if not self._copies or self._copies.mapping != view.mapping:
            self._copies = HandCopies(self._repos, view)
        return self._copies.nearest(self._repos.tree(commit), position.at)

    def _pending_at(self, position: Position) -> PendingEdits:
        if not self._pending or self._pending[0] != position:
            repos, horizon = self._repos, self._horizon
            if position.at and horizon and repos.objects.has_commit(horizon):
                repos = replace(repos, upstream_tip=horizon)
            self._pending = position, PendingEdits(repos, self._rules, position)
        return self._pending[1]


def _horizons(line: Sequence[Link], markers: Mapping[str, list[Marker]]) -> dict[str, str | None]:
    """For each commit, the position that the next run started from.

    Content is compared with upstream's commits only up to there, or each local edit would cost all of later history.
    """
    horizons: dict[str, str | None] = {}
    horizon = None
    for link in reversed(line):
        horizons[link.commit] = horizon
        if starts := {marker.after for marker in markers.get(link.commit, ()) if marker.after}:
            starts -= {marker.target for marker in markers[link.commit] if marker.target != marker.after}
            horizon = starts.pop() if len(starts) == 1 else None
    return horizons
