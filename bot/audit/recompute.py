"""Working out anew what each marker's commit should have done, with the engine's own plan and merges."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from bot.audit.claims import Span, span_of
from bot.git.history import Commit
from bot.git.objects import Change
from bot.git.tree import Tree
from bot.provenance.position import ROOT, Ahead, Marker, Position, commit_or_none
from bot.replay.ahead import commits_inside
from bot.replay.apply import Applier
from bot.replay.context import Context
from bot.replay.echo import Echoes
from bot.replay.echo_doubts import question
from bot.replay.plan import Plan
from bot.replay.pull import pull_step
from bot.replay.reshape import listing, rule_doubts, rule_edits
from bot.replay.skips import Skips
from bot.replay.squash import squashed
from bot.replay.step import BlockedError, Problem, RewrittenError, Step, in_batches
from bot.replay.unfold import prepare_unfolding, unfold


class NoSuchStepError(Exception):
    """Upstream's history has no step like the one that a marker claims."""


class Missing(NamedTuple):
    """An upstream commit that still has something for the monorepo."""

    commit: str
    place: bytes
    only_conflicts: bool


class Outcome(Struct):
    problems: list[Problem] = []
    passed_over: list[Missing] = []  # What the marker leaves behind.


class Recomputer:
    """Applies markers to a tree. A run of markers that follow one another shares one plan."""

    def __init__(self, context: Context, spans: Mapping[Span, Commit], markers: Iterable[Marker]) -> None:
        # Only the last part of an unfolded pull request says where that starts from.
        self._bases = {marker.merge: marker.base for marker in markers if marker.merge and marker.base}
        self._context = context
        self._spans = spans
        self._echoes = Echoes(context)
        self._course: _Course | None = None
        self._ahead: tuple[tuple[object, ...], Plan] | None = None  # Serves replays that follow one another.
        self._merge: str | None = None  # The unfolded merge that `_parts` are the rest of.
        self._parts: deque[Step] = deque()

    def apply(self, tree: Tree, position: Position, marker: Marker, *, in_order: bool) -> Outcome:
        try:
            if marker.kind == "sync" and in_order:
                return (
                    self._apply_part(tree, position, marker)
                    if marker.merge
                    else self._apply_next(tree, position, marker)
                )
            self._course = None
            base = self._bases.get(marker.merge) if marker.merge else marker.base
            if marker.kind == "replay" and marker.pull and base and base != ROOT:
                return self._apply_pull(tree, position, marker, marker.pull, base)
            if marker.carries_change:
                commit = self._spans[span_of(marker)]
                step = Step(commit, self._gained(position, commit), marker.base, commit.id)
                if position.skipped:
                    step.merged = [
                        id for id in commits_inside(self._context, Ahead(commit.id, marker.base)) if id != commit.id
                    ]
                    step = Skips(self._context, position).without(step)
                return Outcome(self._apply(tree, position, step, in_order=marker.kind == "sync"))
            if marker.kind == "rules" and in_order:
                return self._apply_rules(tree, position, marker)
        except (RewrittenError, BlockedError) as error:
            self._course = None
            raise NoSuchStepError from error
        return Outcome()

    def passed_over(self, tree: Tree, position: Position, target: str) -> list[Missing]:
        """What is missing from `tree` for the position to be `target`."""
        try:
            return self._missing(tree, position, self._steps_to(position, target))
        except (RewrittenError, BlockedError) as error:
            raise NoSuchStepError from error
        finally:
            self._course = None

    def change_rules(self, tree: Tree, old: Position, new: Position, marker: Marker | None = None) -> list[Problem]:
        context, applier, mark = self._context, Applier(self._context, tree), tree.mark()
        edits, renames = rule_edits(context, tree, new, listing(context, old), listing(context, new))
        problems = applier.apply(context.view(new).layout, edits, renames)
        if not marker or marker.note != "resolved":
            return problems
        is_two_way = self._echoes.has_peer(context.view(old), old.base)
        doubts = rule_doubts(context, new, marker.dropped, edits, renames, is_two_way=is_two_way)
        return applier.question(edits, tree.changed_since(mark), doubts)

    def _gained(self, position: Position, commit: Commit) -> list[Change]:
        """What the planned tree gains from a commit that comes out of order."""
        earlier = [ahead.commit for ahead in position.ahead]
        state = position.base, position.rules, position.paths, position.moves
        try:
            plan = (
                self._ahead[1] if self._ahead and self._ahead[0] == (state, earlier) else Plan(self._context, position)
            )
        except RewrittenError:
            return commit.changes
        self._ahead = None
        if not plan.is_pending(commit.id):
            return commit.changes
        place = self._context.view(position).layout.place
        gained, clashes = plan.overlay.add(change for change in commit.changes if place(change[0]))
        self._ahead = (state, [*earlier, commit.id]), plan
        return commit.changes if clashes else gained

    def _apply_next(self, tree: Tree, position: Position, marker: Marker) -> Outcome:
        steps = self._steps_to(position, marker.target, from_nothing=marker.base == ROOT)
        assert self._course
        ranks = self._course.ranks
        start = ranks.get(marker.base, -1) if marker.base else ranks[marker.target] - 1
        claimed = [step for step in steps if ranks[step.reaches] > start]
        passed = self._missing(tree, position, steps[: len(steps) - len(claimed)])
        if not claimed:
            return Outcome([], passed)
        return Outcome(self._apply(tree, position, squashed(claimed) if claimed[1:] else claimed[0]), passed)

    def _apply_part(self, tree: Tree, position: Position, marker: Marker) -> Outcome:
        assert marker.merge
        earlier: list[Step] = []
        if self._merge != marker.merge or marker.after == (position.base or ROOT):
            earlier = self._steps_to(position, marker.merge)
            if not earlier or earlier[-1].reaches != marker.merge:
                raise NoSuchStepError
            self._merge, self._parts = marker.merge, deque(unfold(self._context, earlier.pop()))
        return self._apply_due_part(tree, position, marker, earlier)

    def _apply_pull(self, tree: Tree, position: Position, marker: Marker, number: int, base: str) -> Outcome:
        if not marker.merge or self._merge != marker.merge:
            step, _ = pull_step(self._context, position, number, marker.merge or marker.target, base)
            self._context.upstream.need(entry for _, *entries in step.changes for entry in entries)
            if not marker.merge:
                return Outcome(self._apply(tree, position, step))
            self._merge, self._parts = marker.merge, deque(unfold(self._context, step))
        return self._apply_due_part(tree, position, marker, [])

    def _apply_due_part(self, tree: Tree, position: Position, marker: Marker, earlier: list[Step]) -> Outcome:
        if marker.to not in (None, marker.merge) or all(part.commit.id != marker.rev for part in self._parts):
            raise NoSuchStepError
        while (part := self._parts.popleft()).commit.id != marker.rev:
            earlier.append(part)
        passed = self._missing(tree, position, earlier)
        problems = self._apply(tree, position, part)
        if marker.to:
            passed += self._missing(tree, position, list(self._parts))
            self._merge = None
        return Outcome(problems, passed)

    def _apply_rules(self, tree: Tree, position: Position, marker: Marker) -> Outcome:
        old = position.advanced(commit_or_none(marker.rev))
        passed = self.passed_over(tree, position, old.base) if old.base and old.base != position.base else []
        new = replace(old, rules=marker.rules, paths=marker.paths or {}, moves=marker.moves or {}).without(
            marker.dropped
        )
        return Outcome(self.change_rules(tree, old, new, marker), passed)

    def _steps_to(self, position: Position, target: str, *, from_nothing: bool = False) -> list[Step]:
        if self._course and self._course.goes_on_from(position) and (steps := self._course.take(target)) is not None:
            return steps
        # Later merges can change which way leads to the tip, so the plan of that day may end at the target.
        for tip in (self._context.upstream_tip, target):
            context = self._context.as_of(tip)
            since = None if not from_nothing else context.mirror.since if position.skipped else target
            context.mirror = replace(context.mirror, since=since)
            if tip == target or context.upstream.reaches(tip, target):
                try:
                    self._course = _Course(context, position, since)
                except RewrittenError:
                    continue
                if (steps := self._course.take(target)) is not None:
                    return steps
        self._course = None
        raise NoSuchStepError

    def _apply(self, tree: Tree, position: Position, step: Step, *, in_order: bool = True) -> list[Problem]:
        view, applier = self._context.view(position), Applier(self._context, tree)
        edits, changed = self._echoes.edits(view, step), partial(tree.changed_since, tree.mark())
        problems = applier.apply(view.layout, edits)
        return problems or (question(self._echoes, applier, view, step, edits, changed) if in_order else [])

    def _missing(self, tree: Tree, position: Position, steps: Sequence[Step]) -> list[Missing]:
        """Those of `steps` that still have something for `tree`. It is left as it was."""
        missing, start = [], tree.mark()
        for step in steps:
            mark = tree.mark()
            conflicts = [problem.place for problem in self._apply(tree, position, step)]
            changed = list(tree.changed_since(mark))
            missing += [Missing(step.commit.id, min(conflicts + changed), not changed)] if conflicts or changed else []
        tree.go_back(start)
        if missing and len(steps) > 1:  # A squash leaves no commit for steps that cancel out.
            if not self._apply(tree, position, squashed(list(steps))) and not tree.changed_since(start):
                missing = []
            tree.go_back(start)
        return missing


class _Course:
    """A plan, and how far along it the markers have come."""

    def __init__(self, context: Context, position: Position, since: str | None) -> None:
        plan = Plan(context, position)
        self._position = position
        self._at = position.base
        self._ahead = set(position.ahead)
        self.ranks = {link.commit: rank for rank, link in enumerate(plan.line, 1)}
        if since and (start := plan.line[0].previous if plan.line else plan.end):
            self.ranks[start] = 0
        self._steps = _prepared(context, plan)
        self._waiting: Step | None = None

    def goes_on_from(self, position: Position) -> bool:
        own = self._position
        shape = (position.rules, position.paths, position.moves, position.skipped)
        is_alike = position.base == self._at and shape == (own.rules, own.paths, own.moves, own.skipped)
        return is_alike and self._ahead.issuperset(position.ahead)

    def take(self, target: str) -> list[Step] | None:
        """The steps up to `target`. None if the plan does not stop there."""
        if target not in self.ranks:
            return None
        taken = []
        while step := self._waiting or next(self._steps, None):
            self._waiting = None
            if self.ranks[step.reaches] > self.ranks[target]:
                if self.ranks.get(step.previous or ROOT, 0) < self.ranks[target]:
                    return None
                self._waiting = step
                break
            taken.append(step)
            if step.reaches == target:
                break
        self._at = target
        return taken


def _prepared(context: Context, plan: Plan) -> Iterator[Step]:
    """The plan's steps, fetching blobs and merging files for ever more of them at a time."""
    for batch in in_batches(plan.steps(), 64):
        if context.upstream.repository.partial:
            changes = [change for step in batch for change in step.changes]
            changes += [change for step in batch for member in step.members for change in member.changes]
            context.upstream.need(entry for _, *entries in changes for entry in entries)
        prepare_unfolding(context, batch)
        yield from batch
