"""Following every mirrored file through the monorepo's history, by paths and ids."""

import posixpath
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from bot.audit.claims import Span, read_spans, span_of
from bot.audit.copybara import with_copybara_past
from bot.audit.ledger import Ledger, Line
from bot.audit.merges import beyond_branch
from bot.audit.origins import Cause, Origins, claims_of, source_by_rules
from bot.audit.pairing import RULES_CHANGED, find_scored, split
from bot.audit.records import Carrier, EventKind, FileHistory, Log
from bot.git.bulk import Renames
from bot.git.history import Commit
from bot.git.objects import Entry
from bot.provenance.position import Marker, commit_or_none
from bot.replay.context import Context
from bot.replay.renames import find_renames
from bot.rules.paths import is_under
from bot.rules.patterns import glob_matcher, shown

BY_THE_MONOREPO = "deleted by the monorepo"


class File(Struct, gc=False):
    number: int
    source: bytes | None
    is_test: bool


class Happening(Struct, gc=False):
    """An event, before the contents of the files have been read. With no `kind` it is an edit."""

    kind: EventKind | None
    file: File
    place: bytes | None
    commit: Commit
    causes: list[Cause]
    origins: Origins
    old: Entry | None = None
    new: Entry | None = None
    from_place: bytes | None = None
    similarity: int | None = None
    detail: str | None = None


def follow_files(context: Context, ledger: Ledger) -> tuple[Log, list[Happening]]:
    """The log without its events, and what they are to be made of."""
    lines, homes = list(_with_stated_skips(with_copybara_past(context, ledger))), ledger.homes()
    while True:
        follower = _Follower(context, lines, homes)
        # Without upstream the engine follows no moves, so the files may have gone where nobody was looking.
        if not (strays := {place for place in follower.moved_to if not any(is_under(place, home) for home in homes)}):
            return follower.log, follower.happenings
        homes |= {posixpath.dirname(place) or place for place in strays}


class _Follower:
    def __init__(self, context: Context, lines: list[Line], homes: set[bytes]) -> None:
        self._context = context
        self._is_test = glob_matcher(context.mirror.tests)
        self.log = Log(context.mirror.name)
        self._present: dict[bytes, File] = {}
        self._absent: dict[bytes, File] = {}  # Deleted by the monorepo, or skipped. They may yet come.
        self.happenings: list[Happening] = []
        self.moved_to: set[bytes] = set()
        read = list(self._read(lines, list(homes)))
        self._spans = read_spans(context, (span for line, commit in read for span in _spans_needed(line, commit)))
        groups = [split(commit.changes if line.held or line.is_adopted else ()) for line, commit in read]
        for (line, commit), renames in zip(read, find_scored(context.bench, context.monorepo, groups), strict=True):
            self._follow(line, commit, renames)
        for place, file in self._present.items():
            self.log.files[file.number].now = shown(place)

    def _read(self, lines: list[Line], within: list[bytes]) -> Iterator[tuple[Line, Commit]]:
        """Each commit that matters, with its changes. A merge keeps those that its branch's commits do not tell."""
        monorepo = self._context.monorepo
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
        origins, first = Origins(self._context, line, self._spans), len(self.happenings)
        deleted, added = split(commit.changes)
        deleted = {place: old for place, old in deleted.items() if place in self._present}
        added = {place: new for place, new in added.items() if place not in self._present}

        def note(kind: EventKind | None, file: File, place: bytes | None) -> Happening:
            causes = origins.causes(place) if place else []
            self.happenings.append(Happening(kind, file, place, commit, causes, origins))
            return self.happenings[-1]

        pairs = self._pairs(line, origins, deleted, added, renames) if deleted else {}
        leaving = {place: self._present.pop(place) for place in deleted}
        for place, (target, entry, similarity) in pairs.items():
            file = leaving.pop(place)
            added.pop(target, None)
            source = origins.source(target) if origins.claims and origins.brought(target) else file.source
            is_renamed = source != file.source or bool(not source and origins.claims and line.is_original)
            is_test = self._is_test(source or target)
            self.log.files[file.number].is_test |= is_test
            self._present[target] = File(file.number, source, is_test)
            each = note("renamed" if is_renamed else "moved", self._present[target], target)
            each.old, each.new, each.from_place, each.similarity = deleted[place], entry, place, similarity
            if not is_renamed:
                each.causes, each.detail = [], RULES_CHANGED if origins.decision else None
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
        self._carry(line, commit, origins, [each.file.number for each in self.happenings[first:]])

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

    def _enter(self, place: bytes, source: bytes | None) -> File:
        self._present[place] = self._file_for(place, source)
        self._absent.pop(place, None)
        return self._present[place]

    def _file_for(self, place: bytes, source: bytes | None) -> File:
        if known := self._present.get(place) or self._absent.get(place):
            return known
        self.log.files.append(FileHistory(not place or self._is_test(source or place), None, []))
        return File(len(self.log.files) - 1, source, self.log.files[-1].is_test)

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
                self.happenings.append(
                    Happening("imported", file, place, commit, causes, origins, new=files[place], detail="adopted")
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
                self.happenings.append(
                    Happening("skipped", file, place or None, commit, [Cause(marker)], origins, detail=marker.reason)
                )

    def _carry(self, line: Line, commit: Commit, origins: Origins, files: list[int]) -> None:
        markers = [*line.held, *(marker for marker in origins.claims if marker not in line.held)]
        for marker in markers:
            kind, note = marker.kind if marker in line.held else "adopt", marker.reason or marker.note
            origin = commit_or_none(span_of(marker)[0])
            self.log.carriers.append(Carrier(commit.id, kind, commit.subject, origin, marker.base, marker.pull, note))
        if files:
            self.log.touched[commit.id] = list(dict.fromkeys(files))
            if not markers:
                self.log.carriers.append(Carrier(commit.id, "local", commit.subject))


def _with_stated_skips(lines: list[Line]) -> Iterator[Line]:
    """A skip of which only a checkpoint knows gets the marker that it lacks."""
    told: set[str] = set()
    for line in lines:
        told.update(marker.rev for marker in line.held if marker.kind == "skip")
        stated = line.before.skipped
        untold = [Marker("skip", rev, line.before.rules, reason=stated[rev]) for rev in stated if rev not in told]
        told.update(stated)
        yield replace(line, held=[*untold, *line.held]) if untold else line


def _spans_needed(line: Line, commit: Commit) -> list[Span]:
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
    return ("left", RULES_CHANGED) if origins.decision.kind == "rules" else ("deleted", "upstream was rewritten")
