"""Following every mirrored file through the monorepo's history, to make the log."""

import posixpath
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from bot.audit.claims import departure_detail, departures, find_scored, read_spans, span_of, split
from bot.audit.directives import Directives
from bot.audit.ledger import Ledger, Line
from bot.audit.merges import beyond_branch
from bot.audit.origins import Cause, Origins, claims_of, source_by_rules
from bot.audit.records import AuditEvent, Carrier, EventKind, FileHistory, Log
from bot.git.bulk import Renames
from bot.git.history import Commit
from bot.git.objects import Entry
from bot.provenance.position import Marker, commit_or_none
from bot.replay.context import Context
from bot.replay.renames import find_renames
from bot.rules.authors import mended_date
from bot.rules.paths import is_under
from bot.rules.patterns import glob_matcher, shown

BY_THE_MONOREPO = "deleted by the monorepo"


class _File(Struct, gc=False):
    number: int
    source: bytes | None
    is_test: bool


class _Happening(Struct, gc=False):
    """An event, before the contents of the files have been read. With no `kind` it is an edit."""

    kind: EventKind | None
    file: _File
    place: bytes | None
    commit: Commit
    causes: list[Cause]
    origins: Origins
    old: Entry | None = None
    new: Entry | None = None
    from_place: bytes | None = None
    similarity: int | None = None
    detail: str | None = None


def read_log(context: Context, ledger: Ledger) -> Log:
    homes = ledger.homes()
    while True:
        follower = _Follower(context, ledger, homes)
        # Without upstream the engine follows no moves, so the files may have gone where nobody was looking.
        if not (strays := {place for place in follower.moved_to if not any(is_under(place, home) for home in homes)}):
            return follower.finish()
        homes |= {posixpath.dirname(place) or place for place in strays}


class _Follower:
    def __init__(self, context: Context, ledger: Ledger, homes: set[bytes]) -> None:
        self._context = context
        self._is_test = glob_matcher(context.mirror.tests)
        self._log = Log(context.mirror.name)
        self._present: dict[bytes, _File] = {}
        self._absent: dict[bytes, _File] = {}  # Deleted by the monorepo, or skipped. They may yet come.
        self._happenings: list[_Happening] = []
        self.moved_to: set[bytes] = set()
        read = list(self._read(ledger, homes))
        self._spans = read_spans(context, (span for line, commit in read for span in _spans_needed(line, commit)))
        groups = [split(commit.changes if line.held or line.is_adopted else ()) for line, commit in read]
        for (line, commit), renames in zip(read, find_scored(context.bench, context.monorepo, groups), strict=True):
            self._follow(line, commit, renames)

    def finish(self) -> Log:
        context, log = self._context, self._log
        self._tell_departures()
        tests = [each for each in self._happenings if each.file.is_test and each.new]
        own = [entry for each in tests for entry in (each.old, each.new)]
        theirs = [
            entry
            for each in tests
            if len(each.origins.claims) > 1
            for cause in each.causes
            for entry in (cause.change or ())[1:]
        ]
        context.monorepo.need(own)
        context.upstream.need(theirs)
        directives = Directives(context, own + theirs)
        for each in self._happenings:
            if each.kind:
                found = directives.of(each.new) if each.kind == "imported" and each.file.is_test else None
                # A file arrives with the first commit that names it, and goes with the last.
                cause = each.causes[-1 if each.kind in ("deleted", "left") else 0] if each.causes else None
                self._add(each, each.kind, cause, "; ".join(filter(None, (each.detail, found))) or None)
            for kind, detail in directives.switches(each.old, each.new) if each.old and each.new else ():
                if each.file.is_test and not (each.origins.is_merge and self._is_told(each.file, kind, detail)):
                    self._add(each, kind, _culprit(each, kind, directives), detail)
        for place, file in self._present.items():
            log.files[file.number].now = shown(place)
        return log

    def _is_told(self, file: _File, kind: EventKind, detail: str) -> bool:
        """A conflict that is settled by hand may only keep what one side did."""
        events = reversed(self._log.files[file.number].events)
        return next((event.event for event in events if event.detail == detail), None) == kind

    def _read(self, ledger: Ledger, homes: set[bytes]) -> Iterator[tuple[Line, Commit]]:
        """Each commit that matters, with its changes. A merge keeps those that its branch's commits do not tell."""
        monorepo, lines, within = self._context.monorepo, list(_with_stated_skips(ledger)), list(homes)
        commits = {c.id: c for c in monorepo.commits([(line.commit, line.previous) for line in lines], within)}
        if empty := [(x.commit, x.previous) for x in lines if (x.held or x.is_adopted) and x.commit not in commits]:
            commits |= {commit.id: commit for commit in monorepo.commits(empty, within, empty_too=True)}
        for line in lines:
            branch = [commits[each.commit] for each in line.merged if each.commit in commits]
            if not branch:
                if line.commit in commits:
                    yield line, commits[line.commit]
                continue
            merge = commits.get(line.commit) or monorepo.commit(line.commit, within)
            told = (change for commit in branch for change in commit.changes)
            merge.changes = beyond_branch(self._context, line, merge.changes, told)
            rest = [marker for marker in line.held if all(marker not in each.held for each in line.merged)]
            is_adopted = line.is_adopted and not any(each.is_adopted for each in line.merged)
            yield replace(line, held=rest, is_adopted=is_adopted), merge

    def _follow(self, line: Line, commit: Commit, renames: Renames) -> None:
        origins, first = Origins(self._context, line, self._spans), len(self._happenings)
        deleted, added = split(commit.changes)
        deleted = {place: old for place, old in deleted.items() if place in self._present}
        added = {place: new for place, new in added.items() if place not in self._present}

        def note(kind: EventKind | None, file: _File, place: bytes | None) -> _Happening:
            causes = origins.causes(place) if place else []
            self._happenings.append(_Happening(kind, file, place, commit, causes, origins))
            return self._happenings[-1]

        pairs = self._pairs(line, origins, deleted, added, renames) if deleted else {}
        leaving = {place: self._present.pop(place) for place in deleted}
        for place, (target, entry, similarity) in pairs.items():
            file = leaving.pop(place)
            added.pop(target, None)
            source = origins.source(target) if origins.claims and origins.brought(target) else file.source
            is_renamed = source != file.source or bool(not source and origins.claims and line.is_original)
            is_test = self._is_test(source or target)
            self._log.files[file.number].is_test |= is_test
            self._present[target] = _File(file.number, source, is_test)
            each = note("renamed" if is_renamed else "moved", self._present[target], target)
            each.old, each.new, each.from_place, each.similarity = deleted[place], entry, place, similarity
            if not is_renamed:
                each.causes, each.detail = [], "the rules changed" if origins.decision else None
                self.moved_to.add(target)
        for place, file in leaving.items():
            each = note("deleted", file, place)
            each.kind, each.detail = _fate(place, origins, bool(each.causes), added)
            if not each.causes:
                self._absent[place] = file
        for place, entry in added.items():
            if origins.brought(place):
                note("imported", self._enter(place, origins.source(place)), place).new = entry
            elif place in self._absent:
                each = note("imported", self._enter(place, self._absent[place].source), place)
                each.new, each.detail = entry, "restored by the monorepo"
        for place, old, new in commit.changes:
            if old and new and place in self._present:
                each = note(None, self._present[place], place)
                each.old, each.new = old, new
        if line.is_adopted or (line.is_restated and line.after.base):
            self._adopt(line, commit, origins)
        for marker in line.held:
            if marker.kind == "skip":
                self._skip(marker, commit, origins)
        self._carry(line, commit, origins, [each.file.number for each in self._happenings[first:]])

    def _pairs(
        self, line: Line, origins: Origins, deleted: dict[bytes, Entry], added: dict[bytes, Entry], renames: Renames
    ) -> dict[bytes, tuple[bytes, Entry, int | None]]:
        """Where each deleted file went, what it is there, and how alike the two are."""
        context = self._context
        targets: dict[bytes, bytes | None] = {old: new for old, (new, _) in renames.items()}
        if origins.decision and origins.decision.kind == "rules" and origins.listing is not None:
            places = {source: place for place, source in origins.listing.items()}
            sources = {place: self._present[place].source or b"" for place in deleted}
            targets = {
                place: places.get(sources[place], targets.get(place) if origins.claims else None) for place in deleted
            }
        elif not origins.claims and not origins.decision:
            # The monorepo's own move, which may lead anywhere. Paired as the engine pairs it.
            everything = split(context.monorepo.diff(line.previous, line.commit))
            added = {place: entry for place, entry in everything[1].items() if place not in self._present}
            targets = find_renames(context.bench, context.monorepo, {**everything[0], **deleted}, added)
            edited = {p: t for p in deleted if (t := targets.get(p)) and deleted[p][7:] != added[t][7:]}
            group = {place: deleted[place] for place in edited}, {target: added[target] for target in edited.values()}
            (renames,) = find_scored(context.bench, context.monorepo, [group])
        scores = {(old, new): score for old, (new, score) in renames.items()}
        return {
            place: (target, added[target], 100 if entry[7:] == added[target][7:] else scores.get((place, target)))
            for place, entry in deleted.items()
            if (target := targets.get(place)) and target in added
        }

    def _enter(self, place: bytes, source: bytes | None) -> _File:
        self._present[place] = self._file_for(place, source)
        self._absent.pop(place, None)
        return self._present[place]

    def _file_for(self, place: bytes, source: bytes | None) -> _File:
        if known := self._present.get(place) or self._absent.get(place):
            return known
        self._log.files.append(FileHistory(not place or self._is_test(source or place), None, []))
        return _File(len(self._log.files) - 1, source, self._log.files[-1].is_test)

    def _adopt(self, line: Line, commit: Commit, origins: Origins) -> None:
        """Takes in the files that were there before anything said whose they are."""
        assert line.after.base
        files, listing = self._context.monorepo.files(line.commit, origins.layout.homes), origins.listing
        if listing is None:
            listing = {place: source for place in files if (source := source_by_rules(origins.layout, place))}
        causes = [Cause(Marker("adopt", line.after.base, line.after.rules))]
        for place, source in listing.items():
            if place in files and place not in self._present:
                file = self._enter(place, source)
                self._happenings.append(
                    _Happening("imported", file, place, commit, causes, origins, new=files[place], detail="adopted")
                )

    def _skip(self, marker: Marker, commit: Commit, origins: Origins) -> None:
        skipped = self._spans.get(span_of(marker))
        sources: list[bytes | None] = [change[0] for change in skipped.changes] if skipped else [None]
        for source in sources:
            place = origins.layout.place(source) if source else b""
            if place is not None:
                file = self._file_for(place, source)
                if place and place not in self._present:
                    self._absent[place] = file
                self._happenings.append(
                    _Happening("skipped", file, place or None, commit, [Cause(marker)], origins, detail=marker.reason)
                )

    def _carry(self, line: Line, commit: Commit, origins: Origins, files: list[int]) -> None:
        markers = [*line.held, *(marker for marker in origins.claims if marker not in line.held)]
        for marker in markers:
            kind, note = marker.kind if marker in line.held else "adopt", marker.reason or marker.note
            origin = commit_or_none(span_of(marker)[0])
            self._log.carriers.append(Carrier(commit.id, kind, commit.subject, origin, marker.base, marker.pull, note))
        if files:
            self._log.touched[commit.id] = list(dict.fromkeys(files))
            if not markers:
                self._log.carriers.append(Carrier(commit.id, "local", commit.subject))

    def _tell_departures(self) -> None:
        """Upstream's deletions that are moves out of the rules."""
        deletions: dict[Origins, list[_Happening]] = {}
        for each in self._happenings:
            if each.kind == "deleted" and each.causes:
                deletions.setdefault(each.origins, []).append(each)
        cases = [
            (origins.layout, origins.changes, {each.file.source or b"" for each in group})
            for origins, group in deletions.items()
        ]
        for group, found in zip(deletions.values(), departures(self._context, cases), strict=True):
            for each in group:
                if each.file.source and each.file.source in found:
                    target, each.similarity = found[each.file.source]
                    each.kind, each.detail = "left", departure_detail(target)

    def _add(self, each: _Happening, kind: EventKind, cause: Cause | None, detail: str | None) -> None:
        author, date = each.commit.author, each.commit.date
        if cause and cause.commit and len(each.origins.claims) > 1:  # A squash merge is by whoever made it.
            author, date = self._context.authors.credit(cause.commit.author), cause.commit.date
        is_move = kind == each.kind
        event = AuditEvent(
            self._log.mirror,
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
            detail,
        )
        self._log.files[each.file.number].events.append(event)
        self._log.order.append(each.file.number)


def _with_stated_skips(ledger: Ledger) -> Iterator[Line]:
    """A skip of which only a checkpoint knows gets the marker that it lacks."""
    told: set[str] = set()
    for line in ledger.all_lines():
        told.update(marker.rev for marker in line.held if marker.kind == "skip")
        stated = line.before.skipped
        untold = [Marker("skip", rev, line.before.rules, reason=stated[rev]) for rev in stated if rev not in told]
        told.update(stated)
        yield replace(line, held=[*untold, *line.held]) if untold else line


def _spans_needed(line: Line, commit: Commit) -> list[tuple[str, str | None]]:
    """The bot's own commit that only edits files says all that there is to know."""
    claims = claims_of(line)
    if line.is_original and claims and all(old and new for _, old, new in commit.changes):
        return []
    return [span_of(marker) for marker in (*claims, *line.held) if marker.carries_change or marker.kind == "skip"]


def _fate(place: bytes, origins: Origins, by_upstream: bool, added: dict[bytes, Entry]) -> tuple[EventKind, str | None]:
    if by_upstream:
        # Git sees no rename once less than half is the same, and neither does the log. It only points the way.
        heirs = [new for new in added if len(added) == 1 or posixpath.basename(new) == posixpath.basename(place)]
        return "deleted", f"the same commit adds {shown(heirs[0])}" if len(heirs) == 1 else None
    if not origins.decision:
        return "deleted", BY_THE_MONOREPO
    return ("left", "the rules changed") if origins.decision.kind == "rules" else ("deleted", "upstream was rewritten")


def _culprit(each: _Happening, kind: EventKind, directives: Directives) -> Cause | None:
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
