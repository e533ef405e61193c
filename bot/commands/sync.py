"""`mirror sync`: replays all that is pending."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.config import Config, Mirror
from bot.errors import MirrorError, UsageError
from bot.report import MirrorResult, Report, stop_for
from bot.service.idle import cache_result, cached_result
from bot.session import Options, Session


def sync(
    config: Config,
    names: Sequence[str] = (),
    *,
    limit: int | None = None,
    until: str | None = None,
    accept_rewrite: bool = False,
    end_skips: bool = False,
    options: Options | None = None,
) -> Report:
    """Syncs the named mirrors, or all. One mirror's stop or failure is in its result, and does not stop the others."""
    mirrors = config.select(names)
    if until and len(mirrors) > 1:
        raise UsageError("--until names a commit of one upstream. Name the mirror too.")
    if end_skips and not accept_rewrite:
        raise UsageError("--end-skips goes with --accept-rewrite.")
    session = Session(config, options)
    session.poll(mirrors)
    results = []
    for mirror in mirrors:
        try:
            results.append(sync_one(session, mirror, limit, until, accept_rewrite, end_skips))
        except MirrorError as error:
            results.append(MirrorResult(mirror.name, stop=stop_for(session, mirror, error)))
    return Report(results, session.options.dry_run)


def sync_one(
    session: Session,
    mirror: Mirror,
    limit: int | None = None,
    until: str | None = None,
    accept_rewrite: bool = False,
    end_skips: bool = False,
) -> MirrorResult:
    """Syncs one mirror, and then its open pull requests. An idle run does not pay for the imports in here."""
    is_plain = limit is None and not (until or accept_rewrite or session.options.dry_run)
    result = cached_result(session, mirror) if is_plain else None
    if not result:
        from bot.jobs import Sync
        from bot.run import delivery_for, run

        job = Sync(session, limit, until, accept_rewrite, end_skips)
        flags = ["--accept-rewrite"] * accept_rewrite + ["--end-skips"] * end_skips
        result = run(session, mirror, job, flags, delivery=delivery_for(session, asked_for=False))
        if is_plain:
            cache_result(session, mirror, result)
    if mirror.open_pulls:
        from bot.service.open_pulls import mirror_open_pulls

        try:
            result = replace(result, pulls=mirror_open_pulls(session, mirror, result))
        except MirrorError as error:
            result = replace(result, stop=stop_for(session, mirror, error))
    return result
