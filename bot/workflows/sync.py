"""`mirror sync`: replays all that is pending."""

from collections.abc import Sequence
from functools import partial, reduce

from msgspec.structs import replace

from bot.config import Config, Mirror
from bot.errors import MirrorError, UsageError
from bot.provenance.position import Marker, Position
from bot.replay.context import Context
from bot.replay.plan import Plan
from bot.replay.reshape import reshape
from bot.replay.step import BlockedError
from bot.rules.patterns import shown
from bot.workflows.idle import known_ending, note_ending
from bot.workflows.landing import land_all
from bot.workflows.prepare import prepare
from bot.workflows.pulls.holds import unheld
from bot.workflows.pulls.unmarked import merged_here_unmarked
from bot.workflows.results import MirrorResult, Report
from bot.workflows.session import Options, Run, Session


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
    try:
        land_all(run, plan, steps, limit, squash=context.mirror.history == "squash")
    except BlockedError:
        _record_position(run)
        raise
    if context.rules_changed(lander.position) and not lander.resolved:
        lander.record_present()
        reshape(lander, end)
    _record_position(run)
    if lander.writer.drafts and plan.line:
        run.notes += _vanished(context, plan.line[0].previous, lander.position)


def _vanished(context: Context, start: str | None, position: Position) -> list[str]:
    was, now = context.tree(start), context.tree(position.base)
    return [
        f"Upstream no longer has `{shown(source)}`. If it was renamed, point `paths` at the new name."
        for source in position.paths
        if source and not now.has(source) and was.has(source)
    ]


def _record_position(run: Run) -> None:
    """A position that only content tells is lost with the commits that it matches, and their rewrite goes unnoticed."""
    lander, position = run.lander, run.lander.position
    lander.record_present()
    if run.located.is_found and position.base and not lander.writer.drafts:
        text = (
            f"Record that {run.context.mirror.name} is at {position.base[:12]}\n\n"
            "The monorepo has upstream's changes up to there, and no marker said so."
        )
        lander.decide(text, Marker("found", position.base, position.rules))
