"""`mirror sync`: replays all that is pending."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.config import Config, Mirror
from bot.engine import BlockedError, Pick, Recall, Record
from bot.engine.plan import Plan, with_pull_numbers
from bot.errors import MirrorError, UsageError
from bot.git import shown
from bot.jobs import Operations, Remarks, Series, Squash, follow_rules, in_order, prepare
from bot.pulls.holds import until_held
from bot.report import MirrorResult, Report, stop_for
from bot.run import delivery_for, run
from bot.service.idle import known_ending, remember_ending
from bot.session import Options, Session


class Sync(Struct, frozen=True):
    """The job of a sync. It ends when nothing is pending, a pick is held, or a limit is reached."""

    limit: int | None = None
    until: str | None = None
    accept_rewrite: bool = False

    def __call__(self, session: Session, series: Series, remarks: Remarks) -> Operations:
        repos, rules = series.repos, series.rules
        end = repos.upstream.repository.resolve(self.until) if self.until else None

        def allowed(plan: Plan) -> Iterator[Pick]:
            return until_held(session, series, remarks, with_pull_numbers(repos, plan.picks()))

        yield from prepare(
            series, end, (lambda kept: allowed(Plan(repos, rules, kept, end))) if self.accept_rewrite else None
        )
        plan = Plan(repos, rules, series.position, end)
        if rules.mirror.open_pulls:
            from bot.pulls.merged_early import merged_early

            yield Recall(merged_early(session, series, plan))
            plan = Plan(repos, rules, series.position, end)
        squash: Squash = "each pull" if rules.mirror.history == "squash" else None
        try:
            yield from in_order(session, series, plan, allowed(plan), self.limit, squash)
        except BlockedError:
            yield from _record_position(series)
            raise
        if not series.is_resolved:
            yield from follow_rules(series, end)
        yield from _record_position(series)
        if series.commits and plan.line:
            was, now = repos.tree(plan.line[0].previous), repos.tree(series.position.base)
            remarks.notes += [
                f"Upstream no longer has `{shown(root)}`. If it was renamed, point `paths` at the new name."
                for root in series.position.paths
                if root and not now.has(root) and was.has(root)
            ]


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
    mirrors = config.select(names)
    if until and len(mirrors) > 1:
        raise UsageError("--until names a commit of one upstream. Name the mirror too.")
    session = Session(config, options)
    session.poll(mirrors)
    results = []
    for mirror in mirrors:
        try:
            results.append(sync_one(session, mirror, Sync(limit, until or None, accept_rewrite)))
        except MirrorError as error:
            results.append(MirrorResult(mirror.name, stop=stop_for(session, mirror, error)))
    return Report(results, session.options.dry_run)


def sync_one(session: Session, mirror: Mirror, job: Sync | None = None) -> MirrorResult:
    job = job or Sync()
    is_plain = job == Sync() and not session.options.dry_run
    result = known_ending(session, mirror) if is_plain else None
    if not result:
        flags = ["--accept-rewrite"] if job.accept_rewrite else []
        result = run(session, mirror, job, flags, delivery=delivery_for(session, asked_for=False))
        if is_plain:
            remember_ending(session, mirror, result)
    if mirror.open_pulls:
        from bot.pulls.open_pulls import mirror_open_pulls

        try:
            result = replace(result, pulls=mirror_open_pulls(session, mirror, result))
        except MirrorError as error:
            result = replace(result, stop=stop_for(session, mirror, error))
    return result


def _record_position(series: Series) -> Operations:
    """A position that was found by content needs a marker. Otherwise a force-push of those commits goes unnoticed."""
    yield from series.unrecorded()
    if series.reading.is_found and series.position.base and not series.commits:
        yield Record(series.position.base)
