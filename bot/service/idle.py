"""Knowing, from the tips alone, that a sync would end as the last one did."""

from msgspec.structs import replace

from bot.config import Mirror
from bot.git import CacheEntry, digest
from bot.provenance import bot_branch
from bot.report import MirrorResult, command_line
from bot.session import Session


def cached_result(session: Session, mirror: Mirror) -> MirrorResult | None:
    inputs, (plain, with_upstreams_text) = _inputs(session, mirror), _cache_entries(session, mirror)
    result = plain.read(inputs) or with_upstreams_text.read(inputs)
    if not result or session.destination.out_of_step:
        return None
    if held := result.held:
        from bot.pulls.holds import Dependencies  # It loads the engine.

        known = Dependencies(session, mirror)
        known.look_up(held.waits_for)
        if known.still_open(held.waits_for) != held.waits_for:
            return None
    return result


def cache_result(session: Session, mirror: Mirror, result: MirrorResult) -> None:
    """Caches the result, but no stop other than a conflict, which depends on the tips and rules alone."""
    if session.has_tips and (not result.stop or result.stop.is_resolvable):
        plain, with_upstreams_text = _cache_entries(session, mirror)
        result = replace(result, commits=[], tests=[], notes=[])
        (with_upstreams_text if result.stop or result.held else plain).write(result, _inputs(session, mirror))


def _cache_entries(session: Session, mirror: Mirror) -> list[CacheEntry[MirrorResult]]:
    """A result without upstream's text has its own entry, which CI may share even if upstream is private."""
    key = f"{session.config.file} {mirror.name}"
    return [CacheEntry(MirrorResult, key, each) for each in ([session.destination.label], session.sources(mirror))]


def _inputs(session: Session, mirror: Mirror) -> str:
    wanted, tips = session.config.destination, [session.polled(mirror).tip, session.destination.tip]
    if wanted.deliver == "pull-request":
        tips.append(session.hosted_destination.heads().get(bot_branch(session.destination, mirror.name)))
    return digest(tips, mirror, wanted, command_line(session, mirror, ["sync"]))
