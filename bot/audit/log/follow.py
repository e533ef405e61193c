"""Following every mirrored file through the monorepo's history, by paths and ids."""

import posixpath
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from bot.audit.log.copybara import with_copybara_past
from bot.audit.log.events import Sighting, TrackedFile, events_of
from bot.audit.log.origins import FILE_DECISIONS, Cause, Origins, claims_of
from bot.audit.records import EventKind, FileHistory, Log, TracedCommit
from bot.engine import Renames, pair_renames, read_spans
from bot.git import Commit, Entry, Files, deleted_and_added, is_under_any, shown
from bot.history import CommitRecord, WholeHistory, own_changes
from bot.provenance import Kind, Marker, Span, commit_or_none
from bot.repos import Repos
from bot.rules import Rules, glob_matcher

BY_THE_MONOREPO = "deleted by the monorepo"


def read_log(repos: Repos, rules: Rules, history: WholeHistory) -> Log:
    """Gives each mirrored file its events, from the mirror's first commit to the tip."""
    records, roots = list(_with_stated_skips(with_copybara_past(repos, rules, history))), history.mirror_roots()
    while True:
        follower = _Follower(repos, rules, records, roots)
        # Without upstream the walk follows no moves, so files may have gone outside the folders that were read.
        if not (outside := {path for path in follower.moved_to if not is_under_any(path, roots)}):
            break
        roots |= {posixpath.dirname(path) or path for path in outside}
    for number, event in events_of(repos, rules, follower.sightings):
        follower.log.files[number].events.append(event)
        follower.log.order.append(number)
    return follower.log


class _Follower:
    """One pass over the commits. It gives the log without its events, and the sightings that those are made from."""

    def __init__(self, repos: Repos, rules: Rules, records: list[CommitRecord], roots: set[bytes]) -> None:
        self._repos, self._rules, self._is_test = repos, rules, glob_matcher(rules.mirror.tests)
        self._present: dict[bytes, TrackedFile] = {}
        self._absent: dict[bytes, TrackedFile] = {}  # Deleted by the monorepo, or skipped. They may yet come.
        self.log = Log(rules.name)
        self.sightings: list[Sighting] = []
        self.moved_to: set[bytes] = set()
        read = list(self._read(records, list(roots)))
        self._spans = read_spans(repos, (span for record, commit in read for span in _spans_needed(record, commit)))
        groups = [deleted_and_added(commit.changes if x.confirmed or x.has_jumped else ()) for x, commit in read]
        for (record, commit), renames in zip(read, pair_renames(repos.monorepo, groups), strict=True):
            self._follow(Origins(repos, rules, record, self._spans), commit, renames)
        for path, file in self._present.items():
            self.log.files[file.number].now = shown(path)

    def _read(self, records: list[CommitRecord], within: list[bytes]) -> Iterator[tuple[CommitRecord, Commit]]:
        """Each commit that matters, with its changes. A merge keeps only what its branch's commits do not tell."""
        monorepo = self._repos.monorepo
        commits = {commit.id: commit for commit in monorepo.diffs([(x.commit, x.previous) for x in records], within)}
        marked = (each for each in records if each.confirmed or each.has_jumped)
        if empty := [(each.commit, each.previous) for each in marked if each.commit not in commits]:
            commits |= {commit.id: commit for commit in monorepo.diffs(empty, within, empty_too=True)}
        for record in records:
            if branch := [commits[each.commit] for each in record.merged if each.commit in commits]:
                merge = commits.get(record.commit) or monorepo.commit(record.commit, within)
                changes = own_changes(self._repos, record, merge.changes, [x for each in branch for x in each.changes])
                rest = [marker for marker in record.confirmed if all(marker not in x.confirmed for x in record.merged)]
                has_jumped = record.has_jumped and not any(each.has_jumped for each in record.merged)
                yield replace(record, confirmed=rest, has_jumped=has_jumped), replace(merge, changes=changes)
            elif record.commit in commits:
                yield record, commits[record.commit]

    def _follow(self, origins: Origins, commit: Commit, renames: Renames) -> None:
        record, first = origins.record, len(self.sightings)
        deleted, added = deleted_and_added(commit.changes)
        deleted = {path: old for path, old in deleted.items() if path in self._present}
        added = {path: new for path, new in added.items() if path not in self._present}

        def see(
            kind: EventKind | None, file: TrackedFile, path: bytes, causes: list[Cause] | None = None, **facts: Any
        ) -> None:
            causes = origins.causes(path) if causes is None else causes
            self.sightings.append(Sighting(kind, file, path, commit, origins, causes, **facts))

        pairs = self._pairs(origins, deleted, added, renames) if deleted else {}
        gone = {path: self._present.pop(path) for path in deleted}
        for path, (target, new, similarity) in pairs.items():
            file = gone.pop(path)
            added.pop(target, None)
            is_upstreams = origins.claims and origins.brought(target)
            upstream_path = origins.upstream_path(target) if is_upstreams else file.upstream_path
            moved = TrackedFile(file.number, upstream_path, self._is_test(upstream_path or target))
            self._present[target] = moved
            self.log.files[file.number].is_test |= moved.is_test
            facts: dict[str, Any] = {"old": deleted[path], "new": new, "from_path": path, "similarity": similarity}
            is_bots = origins.claims and record.is_as_written
            if upstream_path != file.upstream_path or (is_bots and not upstream_path):
                see("renamed", moved, target, **facts)
            else:
                see("moved", moved, target, [], detail=FILE_DECISIONS.get(origins.decision), **facts)
                self.moved_to.add(target)
        for path, file in gone.items():
            kind, detail = _fate(path, origins, added)
            see(kind, file, path, detail=detail)
            if not origins.causes(path):
                self._absent[path] = file
        for path, entry in added.items():
            if origins.brought(path):
                see("imported", self._enter(path, origins.upstream_path(path)), path, new=entry)
            elif path in self._absent:
                see("imported", self._enter(path, None), path, new=entry, detail="restored by the monorepo")
        for change in commit.changes:
            if change.old and change.new and change.path in self._present:
                see(None, self._present[change.path], change.path, old=change.old, new=change.new)
        if record.has_jumped or (record.is_restated and record.after.at):
            self._follow_existing(origins, commit)
        for marker in record.confirmed:
            if marker.kind == Kind.SKIP:
                self._skip(origins, commit, marker)
        self._list_commit(origins, commit, [each.file.number for each in self.sightings[first:]])

    def _pairs(
        self, origins: Origins, deleted: Files, added: Files, renames: Renames
    ) -> dict[bytes, tuple[bytes, Entry, int | None]]:
        """Where each deleted file went, what it is there, and how alike the two are."""
        monorepo, record = self._repos.monorepo, origins.record
        is_own_commit = not origins.claims and not origins.decision
        if is_own_commit:
            # The monorepo's own move may lead anywhere. It is paired as it was when the position was read.
            all_deleted, all_added = deleted_and_added(monorepo.diff(record.previous, record.commit))
            added = {path: entry for path, entry in all_added.items() if path not in self._present}
            (renames,) = pair_renames(monorepo, [({**all_deleted, **deleted}, added)])
        targets = {path: to.path if (to := renames.get(path)) else None for path in deleted}
        if is_own_commit:  # Files that were paired by their folder have no similarity yet.
            unscored = {path: to.path for path in deleted if (to := renames.get(path)) and not to.similarity}
            group = {path: deleted[path] for path in unscored}, {to: added[to] for to in unscored.values()}
            renames |= pair_renames(monorepo, [group])[0]
        if origins.decision == Kind.RULES and origins.upstream_paths is not None:
            paths = {upstream_path: path for path, upstream_path in origins.upstream_paths.items()}
            for path, target in targets.items():
                targets[path] = paths.get(self._present[path].upstream_path or b"", target if origins.claims else None)
        scores = {(path, to.path): to.similarity for path, to in renames.items() if to}
        return {
            path: (target, added[target], 100 if deleted[path].oid == added[target].oid else scores.get((path, target)))
            for path, target in targets.items()
            if target and target in added
        }

    def _enter(self, path: bytes, upstream_path: bytes | None) -> TrackedFile:
        self._present[path] = self._file_for(path, upstream_path)
        self._absent.pop(path, None)
        return self._present[path]

    def _file_for(self, path: bytes, upstream_path: bytes | None) -> TrackedFile:
        if known := self._present.get(path) or self._absent.get(path):
            return known
        self.log.files.append(FileHistory(not path or self._is_test(upstream_path or path), None, []))
        return TrackedFile(len(self.log.files) - 1, upstream_path, self.log.files[-1].is_test)

    def _follow_existing(self, origins: Origins, commit: Commit) -> None:
        """Starts to follow the files that were in the monorepo before any marker said that they are upstream's."""
        position, layout, upstream_paths = origins.record.after, origins.layout, origins.upstream_paths
        assert position.at
        files = self._repos.monorepo.files(commit.id, layout.mirror_roots)
        if upstream_paths is None:
            upstream_paths = {path: upstream_path for path in files if (upstream_path := layout.upstream_path_of(path))}
        causes, see = [Cause(Marker(Kind.ADOPT, position.at, position.rules))], self.sightings.append
        for path, upstream_path in upstream_paths.items():
            if path in files and path not in self._present:
                file, new = self._enter(path, upstream_path), files[path]
                see(Sighting("imported", file, path, commit, origins, causes, new=new, detail="adopted"))

    def _skip(self, origins: Origins, commit: Commit, marker: Marker) -> None:
        """Notes the files of a skipped commit. If upstream no longer has it, that gives one event with no path."""
        skipped, causes = self._spans.get(marker.span), [Cause(marker)]
        for upstream_path in [change.path for change in skipped.changes] if skipped else [b""]:
            if (path := origins.layout.path_of(upstream_path) if upstream_path else b"") is not None:
                file = self._file_for(path, upstream_path or None)
                if path and path not in self._present:
                    self._absent[path] = file
                self.sightings.append(Sighting("skipped", file, path, commit, origins, causes, detail=marker.reason))

    def _list_commit(self, origins: Origins, commit: Commit, files: list[int]) -> None:
        confirmed = origins.record.confirmed
        markers = [*confirmed, *(marker for marker in origins.claims if marker not in confirmed)]
        for marker in markers:
            kind, origin = marker.kind if marker in confirmed else Kind.ADOPT, commit_or_none(marker.span.commit)
            note = marker.reason or marker.note
            traced = TracedCommit(commit.id, kind.value, commit.subject, origin, marker.base, marker.pull, note)
            self.log.commits.append(traced)
        if files:
            self.log.touched[commit.id] = list(dict.fromkeys(files))
            if not markers:
                self.log.commits.append(TracedCommit(commit.id, "local", commit.subject))


def _with_stated_skips(records: list[CommitRecord]) -> Iterator[CommitRecord]:
    """A skip that only a checkpoint lists gets a marker here."""
    known: set[str] = set()
    for record in records:
        known.update(marker.rev for marker in record.confirmed if marker.kind == Kind.SKIP)
        stated = record.before.skipped
        missing = [Marker(Kind.SKIP, x, record.before.rules, reason=stated[x]) for x in stated if x not in known]
        known.update(stated)
        yield replace(record, confirmed=[*missing, *record.confirmed]) if missing else record


def _spans_needed(record: CommitRecord, commit: Commit) -> list[Span]:
    """The upstream changes to read for a commit. None are needed for one of the bot's that only edits files."""
    claims = claims_of(record)
    if record.is_as_written and claims and all(change.old and change.new for change in commit.changes):
        return []
    return [marker.span for marker in (*claims, *record.confirmed) if marker.is_pick or marker.kind == Kind.SKIP]


def _fate(path: bytes, origins: Origins, added: Files) -> tuple[EventKind, str | None]:
    """The event and its detail, for a file that is gone."""
    if origins.causes(path):
        # Git sees no rename once less than half is the same, and neither does the log. It only gives a hint.
        heirs = [new for new in added if len(added) == 1 or posixpath.basename(new) == posixpath.basename(path)]
        return "deleted", f"the same commit adds {shown(heirs[0])}" if len(heirs) == 1 else None
    reason = FILE_DECISIONS.get(origins.decision, BY_THE_MONOREPO)
    return "left" if origins.decision == Kind.RULES else "deleted", reason
