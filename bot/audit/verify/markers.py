"""Turning each marker back into the operation that wrote it, and applying that again."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import assert_never

from msgspec import Struct
from msgspec.structs import replace

from bot.audit.verify.findings import Proof
from bot.audit.verify.fixups import apply_with_fixups
from bot.audit.verify.plan_cursor import PlanCursor
from bot.audit.verify.rewinds import rewind_of
from bot.audit.verify.reworked import EchoesAsWritten
from bot.engine import ChangeRules, Operation, Pick, Skips, changes_of, commits_inside, reapply, view_at
from bot.engine.outcomes import BlockedError, Problem
from bot.engine.plan import RewrittenError, out_of_order, pick_of_pull, picks_of, squashed, unfold
from bot.engine.plan.rule_change import with_ambiguities, with_rule_edits
from bot.git import Commit, Tree
from bot.history import CommitRecord
from bot.provenance import ROOT, CherryPicked, Kind, Marker, Position, Span, commit_or_none
from bot.rules import Rules

# The picks that a marker goes past, and its operation, which is None if there is nothing to apply.
_Found = tuple[list[Pick], Operation | None]


class NoSuchOperationError(Exception):
    """Upstream's history has no change like the one that a marker claims."""


class UnknownChangeError(Exception):
    """The change that a marker claims starts from commits that can no longer be read."""

    def __init__(self, marker: Marker) -> None:
        super().__init__()
        self.marker = marker


class Missing(Struct, frozen=True):
    """An upstream commit that a marker goes past, though it has something for the monorepo."""

    commit: str
    path: bytes
    only_conflicts: bool


class Reapplier:
    """Applies recorded operations to a tree. Markers that follow one another share one plan, to save git processes."""

    def __init__(self, proof: Proof, spans: Mapping[Span, Commit], markers: Iterable[Marker]) -> None:
        self._repos, self._rules, self._spans = proof.repos, proof.rules, spans
        self._echoes = EchoesAsWritten(proof.repos, proof.rules, proof.history)
        # Only the last part of an unfolded pull request says where that starts from.
        self._bases = {marker.merge: marker.base for marker in markers if marker.merge and marker.base}
        self._cursor: PlanCursor | None = None
        self._merge: str | None = None  # The unfolded merge that `_parts` are the rest of.
        self._parts: deque[Pick] = deque()

    def apply(
        self, record: CommitRecord, tree: Tree, position: Position, marker: Marker, in_order: bool
    ) -> tuple[Sequence[Problem], list[Missing]]:
        """Applies its operation. Returns the conflicts that a person must have resolved, and what is missing."""
        try:
            passed, operation = self._operation(record, tree, position, marker, in_order)
            missing = self._missing(tree, position, passed)
            problems = self.apply_as_in(record.commit, tree, position, operation) if operation else []
        except (RewrittenError, BlockedError) as error:
            self._cursor = None
            raise NoSuchOperationError from error
        is_part = in_order if marker.kind == Kind.SYNC else marker.kind == Kind.REPLAY and marker.pull
        # After the last part of a merge, any other part that still changes files is missing.
        if is_part and marker.merge and marker.to and self._merge == marker.merge:
            missing, self._merge = missing + self._missing(tree, position, list(self._parts)), None
        return problems, missing

    def apply_as_in(self, commit: str, tree: Tree, position: Position, operation: Operation) -> Sequence[Problem]:
        self._echoes.commit = commit
        return apply_with_fixups(self._repos, self._rules, position, tree, operation, self._echoes, commit)

    def missing_parts(self, tree: Tree, position: Position, marker: Marker) -> list[Missing]:
        """Those parts of an unfolded merge that come before the marker's, and are missing from `tree`."""
        earlier = takewhile(lambda part: part.commit.id != marker.rev, self._parts_of(position, marker))
        done = {*position.picked_commits, *position.skipped}
        return self._missing(tree, position, [part for part in earlier if part.commit.id not in done])

    def missing_up_to(self, tree: Tree, position: Position, target: str) -> list[Missing]:
        """What is missing from `tree` for the position to be `target`."""
        try:
            return self._missing(tree, position, self._picks_to(position, target))
        except (RewrittenError, BlockedError) as error:
            raise NoSuchOperationError from error
        finally:
            self._cursor = None

    def _operation(
        self, record: CommitRecord, tree: Tree, position: Position, marker: Marker, in_order: bool
    ) -> _Found:
        if marker.kind == Kind.SYNC and in_order:
            if not all(self._repos.objects.has_commit(each.commit) for each in position.cherry_picked if each.is_due):
                raise UnknownChangeError(marker)
            return self._part_of_merge(position, marker) if marker.merge else self._next_pick(position, marker)
        self._cursor = None
        match marker.kind:
            case Kind.SYNC | Kind.REPLAY:
                base = commit_or_none(self._bases.get(marker.merge) if marker.merge else marker.base)
                if marker.kind == Kind.REPLAY and marker.pull and base:
                    return self._pull(position, marker, marker.pull, base)
                if marker.rev == marker.merge:  # It holds only what the other parts left over.
                    return [], next((x for x in self._parts_of(position, marker) if x.commit.id == marker.rev), None)
                return [], self._out_of_order(position, marker)
            case Kind.RULES if in_order:
                return self._rule_change(tree, position, marker)
            case Kind.REWIND if in_order:
                if not (rewind := rewind_of(self._repos, self._rules, record.previous, position, marker)):
                    raise UnknownChangeError(marker)
                return [], rewind
            case Kind.FOUND if in_order and position.at and marker.rev != position.at:
                return self._picks_to(position, marker.rev), None
            case Kind.SKIP | Kind.ADOPT | Kind.FOUND | Kind.MOVED | Kind.DELETED | Kind.RULES | Kind.REWIND:
                return [], None  # No file changes, or the walk ignores the marker.
            case _:
                assert_never(marker.kind)

    def _next_pick(self, position: Position, marker: Marker) -> _Found:
        picks = self._picks_to(position, marker.target, from_nothing=marker.base == ROOT)
        assert self._cursor
        ranks = self._cursor.ranks
        start = ranks.get(marker.base, -1) if marker.base else ranks[marker.target] - 1
        claimed = [pick for pick in picks if ranks[pick.end] > start]
        return picks[: len(picks) - len(claimed)], squashed(claimed) if claimed[1:] else next(iter(claimed), None)

    def _part_of_merge(self, position: Position, marker: Marker) -> _Found:
        assert marker.merge
        earlier: list[Pick] = []
        if self._merge != marker.merge or marker.after == (position.at or ROOT):
            earlier = self._picks_to(position, marker.merge)
            if not earlier or earlier[-1].end != marker.merge:
                raise NoSuchOperationError
            self._merge, self._parts = marker.merge, deque(unfold(self._repos, earlier.pop()))
        return self._next_part(marker, earlier)

    def _parts_of(self, position: Position, marker: Marker) -> list[Pick]:
        assert marker.merge
        (merge,) = picks_of(self._repos, view_at(self._repos, self._rules, position), [marker.merge])
        return unfold(self._repos, merge)

    def _pull(self, position: Position, marker: Marker, number: int, base: str) -> _Found:
        earlier_heads = [each.commit for each in position.cherry_picked if each.pull == number and each.base]
        if not self._repos.upstream.fetch_commits(*earlier_heads):
            raise UnknownChangeError(marker)
        if not marker.merge or self._merge != marker.merge:
            pick = pick_of_pull(self._repos, self._rules, position, number, marker.merge or marker.target, base)
            self._repos.upstream.prefetch_changes(pick.changes)
            if not marker.merge:
                return [], pick
            self._merge, self._parts = marker.merge, deque(unfold(self._repos, pick))
        return self._next_part(marker, [])

    def _next_part(self, marker: Marker, earlier: list[Pick]) -> _Found:
        if marker.to not in (None, marker.merge) or all(part.commit.id != marker.rev for part in self._parts):
            raise NoSuchOperationError
        while (part := self._parts.popleft()).commit.id != marker.rev:
            earlier.append(part)
        return earlier, part

    def _out_of_order(self, position: Position, marker: Marker) -> Pick:
        repos, commit, view = self._repos, self._spans[marker.span], view_at(self._repos, self._rules, position)
        picked = CherryPicked(commit.id, marker.base, marker.pull, marker.is_due)
        start = commit_or_none(marker.base or next(iter(repos.objects.header(commit.id).parents), None))
        pick = Pick(commit, view.relevant(commit.changes), start, commit.id)
        merged = [each for each in commits_inside(repos, picked) if each != commit.id] if position.skipped else []
        # A sync marker is out of order if someone cherry-picked its commit, but it was applied as one that is in order.
        pick = Skips(repos, view, position).without(replace(pick, merged=merged))
        return out_of_order(repos, self._rules, position, pick, picked) if marker.kind == Kind.REPLAY else pick

    def _rule_change(self, tree: Tree, position: Position, marker: Marker) -> _Found:
        repos, rules, old = self._repos, self._rules, position.advanced(commit_or_none(marker.rev))
        passed = self._picks_to(position, old.at) if old.at and old.at != position.at else []
        self._cursor, new = None, old.with_mapping_of(marker).without(marker.dropped)
        change = with_rule_edits(repos, rules, tree, old, ChangeRules(new, marker.dropped))
        if marker.is_resolved:
            dropped = changes_of(repos, view_at(repos, rules, new), [Span(commit) for commit in marker.dropped])
            change = with_ambiguities(repos, rules, old, change, self._echoes, dropped)
        return passed, change

    def _picks_to(self, position: Position, target: str, *, from_nothing: bool = False) -> list[Pick]:
        if self._cursor and self._cursor.goes_on_from(position) and (picks := self._cursor.take(target)) is not None:
            return picks
        # A first commit that starts from nothing is the snapshot of a `since`, whatever the config says today.
        since = self._rules.mirror.since if position.skipped else target
        rules = Rules(replace(self._rules.mirror, since=since if from_nothing else None), file=self._rules.file)
        # After later merges, today's mainline may bypass the target. Then plan as if the target were the tip.
        for tip in (self._repos.upstream_tip, target):
            if self._repos.upstream.is_ancestor(target, tip):
                with suppress(RewrittenError):
                    self._cursor = PlanCursor(replace(self._repos, upstream_tip=tip), rules, position)
                    if (picks := self._cursor.take(target)) is not None:
                        return picks
        self._cursor = None
        raise NoSuchOperationError

    def _apply(self, tree: Tree, position: Position, operation: Operation) -> Sequence[Problem]:
        self._echoes.commit = None
        return reapply(self._repos, self._rules, position, tree, operation, self._echoes)

    def _missing(self, tree: Tree, position: Position, picks: Sequence[Pick]) -> list[Missing]:
        """Those of `picks` that still have something for `tree`, which is left as it was."""
        missing, start = [], tree.savepoint()
        for pick in picks:
            savepoint = tree.savepoint()
            conflicts = [problem.path for problem in self._apply(tree, position, pick)]
            changed = list(tree.changed_since(savepoint))
            missing += [Missing(pick.commit.id, min(conflicts + changed), not changed)] if conflicts or changed else []
        tree.go_back(start)
        if missing and len(picks) > 1:  # A squash makes no commit for picks that cancel out.
            if not self._apply(tree, position, squashed(picks)) and not tree.changed_since(start):
                missing = []
            tree.go_back(start)
        return missing
