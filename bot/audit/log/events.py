"""The one producer of test events.

It is given sightings, which say what paths and ids show: `follow.py` makes them for each commit of the history, and
`run_summary.py` for a run as a whole. It adds what only content tells: tests that are turned off or on, or moved away.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta, timezone
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from bot.audit.frameworks.directives import Directives
from bot.audit.log.origins import Cause, Origins
from bot.audit.records import AuditEvent, EventKind
from bot.engine import leaving, pair_renames
from bot.git import Commit, Entry, shown
from bot.repos import Repos
from bot.rules import Rules, mended_date

MOVED_AWAY = "upstream moved it to {}"


class TrackedFile(Struct, frozen=True, gc=False):
    """A mirrored file. Its number stays the same through renames."""

    number: int
    upstream_path: bytes | None
    is_test: bool


class Sighting(Struct, frozen=True, gc=False):
    """The change to one file in one commit, or in a whole run, before its content is read."""

    kind: EventKind | None  # None: it was only edited.
    file: TrackedFile
    path: bytes | None
    commit: Commit | None = None  # The monorepo's.
    origins: Origins | None = None
    causes: Sequence[Cause] = ()
    old: Entry | None = None
    new: Entry | None = None
    from_path: bytes | None = None
    similarity: int | None = None
    detail: str | None = None

    @property
    def is_squashed(self) -> bool:
        """Whether its commit holds several upstream commits, each with a marker."""
        return bool(self.origins and len(self.origins.claims) > 1)


def events_of(repos: Repos, rules: Rules, sightings: list[Sighting]) -> Iterator[tuple[int, AuditEvent]]:
    """Each event, with the number of its file."""
    directives = _read_directives(repos, rules, [each for each in sightings if each.new and each.file.is_test])
    last_kind: dict[tuple[int, str | None], EventKind] = {}  # By file and detail.
    for each in _with_departures(repos, sightings):
        events, number = [], each.file.number
        if each.kind:
            found = directives.of(each.new) if each.new and each.kind == "imported" and each.file.is_test else None
            # A file arrives with the first commit that names it, and goes with the last.
            cause = each.causes[-1 if each.kind in ("deleted", "left") else 0] if each.causes else None
            events.append(_event(rules, each, each.kind, cause, "; ".join(filter(None, (each.detail, found)))))
        is_edited_test = each.old and each.new and each.file.is_test
        for kind, detail in directives.switches(each.old, each.new) if is_edited_test else ():
            # A merge whose conflict was resolved by hand may only repeat what one of its sides did.
            if not (each.origins and each.origins.record.merged and last_kind.get((number, detail)) == kind):
                events.append(_event(rules, each, kind, _culprit(each, kind, directives), detail))
        for event in events:
            last_kind[number, event.detail] = event.event
            yield number, event


def _with_departures(repos: Repos, sightings: list[Sighting]) -> Iterator[Sighting]:
    """A deletion becomes `left` if upstream only moved the file to a path that the rules leave out."""
    deleted: dict[Origins, set[bytes | None]] = {}
    for each in sightings:
        if each.kind == "deleted" and each.causes and each.origins:
            deleted.setdefault(each.origins, set()).add(each.file.upstream_path)
    groups = [leaving(origins.layout, origins.changes, paths) for origins, paths in deleted.items()]
    moved = dict(zip(deleted, pair_renames(repos.upstream, groups), strict=True))
    for each in sightings:
        is_upstreams = each.kind == "deleted" and each.causes
        if is_upstreams and each.origins and (to := moved[each.origins].get(each.file.upstream_path or b"")):
            each = replace(each, kind="left", detail=MOVED_AWAY.format(shown(to.path)), similarity=to.similarity)
        yield each


def _read_directives(repos: Repos, rules: Rules, tests: list[Sighting]) -> Directives:
    ours = [entry for each in tests for entry in (each.old, each.new)]
    theirs = [cause.change for each in tests if each.is_squashed for cause in each.causes if cause.change]
    repos.monorepo.prefetch(ours)
    repos.upstream.prefetch_changes(theirs)
    return Directives(repos, rules, ours + [entry for change in theirs for entry in (change.old, change.new)])


def _event(rules: Rules, each: Sighting, kind: EventKind, cause: Cause | None, detail: str | None) -> AuditEvent:
    author, date = (each.commit.author, each.commit.date) if each.commit else (None, None)
    if cause and cause.commit and each.is_squashed:  # A squash merge has the name of whoever made it.
        author, date = rules.authors.credit(cause.commit.author), cause.commit.date
    return AuditEvent(
        rules.name,
        kind,
        shown(each.path) if each.path else None,
        shown(each.from_path) if each.from_path and kind == each.kind else None,
        shown(each.file.upstream_path) if each.file.upstream_path else None,
        each.commit.id if each.commit else None,
        cause.marker.span.commit if cause else None,
        cause.marker.pull if cause else None,
        None if author is None else shown(author),
        None if date is None else _iso(date),
        each.similarity if kind == each.kind else None,
        detail or None,
    )


def _culprit(each: Sighting, kind: EventKind, directives: Directives) -> Cause | None:
    """Of the commits in a squash merge, the last one that turned the test off, or on."""
    if not each.is_squashed:
        return each.causes[-1] if each.causes else None
    for cause in reversed(each.causes):
        if cause.change and kind in dict(directives.switches(cause.change.old, cause.change.new)):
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
