"""The log's events: what happened to each file, with what only its content tells."""

from datetime import UTC, datetime, timedelta, timezone
from functools import cache

from bot.audit.claims import span_of
from bot.audit.directives import Directives
from bot.audit.follow import Happening, follow_files
from bot.audit.ledger import Ledger
from bot.audit.origins import Cause, Origins
from bot.audit.pairing import departures
from bot.audit.records import AuditEvent, EventKind, Log
from bot.replay.context import Context
from bot.rules.authors import mended_date
from bot.rules.patterns import shown


def read_log(context: Context, ledger: Ledger) -> Log:
    log, happenings = follow_files(context, ledger)
    _tell_departures(context, happenings)
    directives = _read_directives(context, [each for each in happenings if each.file.is_test and each.new])
    for each in happenings:
        events = log.files[each.file.number].events
        count = len(events)
        if each.kind:
            found = directives.of(each.new) if each.kind == "imported" and each.file.is_test else None
            # A file arrives with the first commit that names it, and goes with the last.
            cause = each.causes[-1 if each.kind in ("deleted", "left") else 0] if each.causes else None
            events.append(_event(context, each, each.kind, cause, "; ".join(filter(None, (each.detail, found)))))
        for kind, detail in directives.switches(each.old, each.new) if each.old and each.new else ():
            if each.file.is_test and not (each.origins.is_merge and _is_told(events, kind, detail)):
                events.append(_event(context, each, kind, _culprit(each, kind, directives), detail))
        log.order += [each.file.number] * (len(events) - count)
    return log


def _tell_departures(context: Context, happenings: list[Happening]) -> None:
    """Upstream's deletions that are moves out of the rules."""
    deletions: dict[Origins, list[Happening]] = {}
    for each in happenings:
        if each.kind == "deleted" and each.causes:
            deletions.setdefault(each.origins, []).append(each)
    cases = [
        (origins.layout, origins.changes, {each.file.source for each in group}) for origins, group in deletions.items()
    ]
    for group, found in zip(deletions.values(), departures(context, cases), strict=True):
        for each in group:
            if each.file.source in found:
                each.kind, (each.detail, each.similarity) = "left", found[each.file.source]


def _read_directives(context: Context, tests: list[Happening]) -> Directives:
    own = [entry for each in tests for entry in (each.old, each.new)]
    squashed = [cause for each in tests if len(each.origins.claims) > 1 for cause in each.causes]
    theirs = [entry for cause in squashed for entry in (cause.change or ())[1:]]
    context.monorepo.need(own)
    context.upstream.need(theirs)
    return Directives(context, own + theirs)


def _is_told(events: list[AuditEvent], kind: EventKind, detail: str) -> bool:
    """A conflict that is settled by hand may only keep what one side did."""
    return next((event.event for event in reversed(events) if event.detail == detail), None) == kind


def _event(context: Context, each: Happening, kind: EventKind, cause: Cause | None, detail: str) -> AuditEvent:
    author, date = each.commit.author, each.commit.date
    if cause and cause.commit and len(each.origins.claims) > 1:  # A squash merge is by whoever made it.
        author, date = context.authors.credit(cause.commit.author), cause.commit.date
    is_move = kind == each.kind
    return AuditEvent(
        context.mirror.name,
        kind,
        shown(each.place) if each.place else None,
        shown(each.from_place) if each.from_place and is_move else None,
        shown(each.file.source) if each.file.source else None,
        each.commit.id,
        span_of(cause.marker)[0] if cause else None,
        cause.marker.pull if cause else None,
        shown(author),
        _iso(date),
        each.similarity if is_move else None,
        detail or None,
    )


def _culprit(each: Happening, kind: EventKind, directives: Directives) -> Cause | None:
    """Of the commits in a squash merge, the last one that turned the test off, or on."""
    if len(each.origins.claims) < 2:
        return each.causes[-1] if each.causes else None
    for cause in reversed(each.causes):
        if cause.change and any(kind == found for found, _ in directives.switches(*cause.change[1:])):
            return cause
    return None


@cache
def _iso(date: bytes) -> str:
    seconds, zone = mended_date(date).split()
    offset = timedelta(hours=int(zone[:3]), minutes=int(zone[:1] + zone[3:]))
    try:
        return datetime.fromtimestamp(int(seconds), timezone(offset)).isoformat()
    except (OverflowError, ValueError, OSError):
        return datetime.max.replace(microsecond=0, tzinfo=UTC).isoformat()
