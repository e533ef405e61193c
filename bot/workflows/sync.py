"""`mirror sync`: replays all that is pending."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce

from msgspec.structs import replace

from bot.config import Config, Mirror
from bot.errors import MirrorError, UsageError
from bot.provenance.position import Marker, Position
from bot.replay.land import Lander
from bot.replay.plan import Plan
from bot.replay.pull import list_own_commits
from bot.replay.reshape import reshape
from bot.replay.squash import groups, squashed
from bot.replay.step import BlockedError, Step, in_batches
from bot.replay.unfold import prepare_unfolding
from bot.workflows.idle import known_ending, note_ending
from bot.workflows.prepare import prepare
from bot.workflows.pulls.holds import unheld
from bot.workflows.pulls.unmarked import merged_here_unmarked
from bot.workflows.results import MirrorResult, Report
from bot.workflows.session import Options, Run, Session

MERGES_AT_ONCE = 256


def sync(
    config: Config,
    names: Sequence[str] = (),
    *,
    limit: int | None = None,
    until: str | None = None,
    accept_rewrite: bool = False,
    options: Options | None = None,
) -> Report:
    """Syncs the named mirrors, or all. One mirror's stop or failure is in its result, and does not stop the others."""
    mirrors = config.select(list(names))
    if until and len(mirrors) > 1:
        raise UsageError("--until names a commit of one upstream. Name the mirror too.")
    session = Session(config, options)
    session.sides.poll(mirrors)
    results = []
    for mirror in mirrors:
        try:
            results.append(sync_one(session, mirror, limit=limit, until=until, accept_rewrite=accept_rewrite))
        except MirrorError as error:
            results.append(MirrorResult(mirror.name, stop=session.stop(mirror, error)))
    return Report(results, session.options.dry_run)


def sync_one(
    session: Session,
    mirror: Mirror,
    *,
    limit: int | None = None,
    until: str | None = None,
    accept_rewrite: bool = False,
) -> MirrorResult:
    partway = limit is not None or until or accept_rewrite or session.options.dry_run
    result = None if partway else known_ending(session, mirror)
    if not result:
        job = partial(catch_up, limit=limit, until=until, accept_rewrite=accept_rewrite)
        flags = ["--accept-rewrite"] if accept_rewrite else []
        result = session.run(mirror, job, flags, delivery=session.delivery(mirror, asked_for=False))
        if not partway:
            note_ending(session, mirror, result)
    if mirror.open_pulls:
        from bot.workflows.pulls.open_pulls import mirror_open_pulls

        try:
            result = replace(result, pulls=mirror_open_pulls(session, mirror, result))
        except MirrorError as error:
            result = replace(result, stop=session.stop(mirror, error))
    return result


def catch_up(run: Run, *, limit: int | None = None, until: str | None = None, accept_rewrite: bool = False) -> None:
    """Lands pending steps until there are none, one is held, `limit` is reached, or a resolution has landed."""
    context, lander = run.context, run.lander
    end = context.upstream.repository.resolve(until) if until else None
    prepare(run, end, accept_rewrite=accept_rewrite)
    plan = Plan(context, lander.position, end)
    if context.mirror.open_pulls and (unmarked := merged_here_unmarked(run, plan)):
        lander.position = reduce(Position.with_ahead, unmarked, lander.position)
        plan = Plan(context, lander.position, end)
    steps = unheld(run, context.pulls.numbered(plan.steps()))
    land_all(run, plan, steps, limit, squash=context.mirror.history == "squash")
    if context.rules_changed(lander.position) and not lander.resolved:
        lander.record_present()
        reshape(lander, end)
    lander.record_present()
    if run.located.is_found and not lander.writer.drafts:
        _record_position(lander)


def _record_position(lander: Lander) -> None:
    """Content tells it only while upstream has those commits, so a rewrite would pass unnoticed."""
    context, position = lander.context, lander.position
    assert position.base
    text = (
        f"Record that {context.mirror.name} is at {position.base[:12]}\n\n"
        "The monorepo has upstream's changes up to there, and no marker said so."
    )
    lander.decide(text, Marker("found", position.base, position.rules))


def land_all(
    run: Run, plan: Plan, steps: Iterable[Step], limit: int | None, *, squash: bool, by_pull: bool = True
) -> None:
    context, lander = run.context, run.lander
    if squash and context.pulls.has_api:
        steps = _after(steps, None, partial(list_own_commits, context, context.view(lander.position)))
    if context.upstream.repository.partial or context.monorepo.repository.partial:
        # One round trip, unless a limit makes it likely that the rest is not needed.
        steps = _after(steps, limit and limit + 1, lander.prefetch)
    if not squash and any(link.merged for link in plan.line):
        steps = _after(steps, limit + 1 if limit else MERGES_AT_ONCE, partial(prepare_unfolding, context))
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
