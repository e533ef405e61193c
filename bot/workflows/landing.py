"""Feeding planned steps to the lander: in batches where that saves round trips or processes, and up to a limit."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from bot.replay.land import Lander
from bot.replay.plan import Plan
from bot.replay.pull import list_own_commits
from bot.replay.squash import groups, squashed
from bot.replay.step import BlockedError, Step, in_batches
from bot.workflows.session import Run

MERGES_AT_ONCE = 256


def land_all(
    run: Run, plan: Plan, steps: Iterable[Step], limit: int | None, *, squash: bool, by_pull: bool = True
) -> None:
    context, lander = run.context, run.lander
    if squash and context.pulls.has_api:
        steps = _after(steps, None, partial(list_own_commits, context, context.view(lander.position)))
    if context.upstream.repository.partial or context.monorepo.repository.partial:
        # One round trip, unless a limit makes it likely that the rest is not needed.
        steps = _after(steps, limit and limit + 1, lander.prefetch)
    if not squash and (not lander.is_first_import or any(link.merged for link in plan.line)):
        steps = _after(steps, limit + 1 if limit else MERGES_AT_ONCE, lander.premerge)
    if run.session.options.progress:
        steps = _reported(run, plan, steps)
    if squash:
        for group in groups(steps, limit, by_pull=by_pull):
            if lander.resolved:
                break
            _land_squashed(lander, group)
        return
    earlier = len(lander.writer.drafts)
    for step in steps:
        if lander.resolved or (limit is not None and len(lander.writer.drafts) - earlier >= limit):
            break
        lander.land(step)


def _after(steps: Iterable[Step], size: int | None, prepare_batch: Callable[[list[Step]], None]) -> Iterator[Step]:
    for batch in in_batches(steps, size):
        prepare_batch(batch)
        yield from batch


def _reported(run: Run, plan: Plan, steps: Iterable[Step]) -> Iterator[Step]:
    done = {link.commit: count for count, link in enumerate(plan.line)}
    for step in steps:
        run.session.progress(f"Replaying {run.context.mirror.name}", done.get(step.reaches, 0), len(done))
        yield step


def _land_squashed(lander: Lander, group: list[Step]) -> None:
    """If the group does not apply as a whole, all before the step at fault lands, and that step stops the run."""
    try:
        lander.land(squashed(group))
    except BlockedError:
        good = lander.would_land(group)
        if len(group) == 1:
            raise
        # If each applies on its own, that is thanks to a person's resolution of one of them.
        for part in [group[:good], group[good : good + 1]] if good < len(group) else [[step] for step in group]:
            if part and not lander.resolved:
                _land_squashed(lander, part)
