"""What one run does to the tests, all in all.

Only tests that were there before are read, so the largest runs, which are first imports, read nothing.
"""

from collections.abc import Callable, Iterator, Sequence

from bot.audit.log.events import MOVED_AWAY, Sighting, TrackedFile, events_of
from bot.audit.log.origins import FILE_DECISIONS
from bot.audit.records import SummaryLine
from bot.audit.summary import summarize
from bot.engine import NewCommit, leaving, pair_renames, read_spans, view_at
from bot.git import GITMODULES, Commit, Entry, deleted_and_added, shown
from bot.provenance import Kind, Marker, Position
from bot.repos import Repos
from bot.rules import Rules, glob_matcher


def affected_tests(repos: Repos, rules: Rules, position: Position, commits: Sequence[NewCommit]) -> list[SummaryLine]:
    sightings = list(_sightings(repos, rules, position, commits)) if commits else []
    return summarize(event for _, event in events_of(repos, rules, sightings))


def _sightings(repos: Repos, rules: Rules, position: Position, commits: Sequence[NewCommit]) -> Iterator[Sighting]:
    is_test = glob_matcher(rules.mirror.tests)
    before = {change.path: change.old for commit in reversed(commits) for change in commit.changes.values()}
    after = {change.path: change.new for commit in commits for change in commit.changes.values()}
    upstream_paths = {edit.path: edit.upstream_path for commit in commits for edit in commit.edits}

    def counts(path: bytes) -> bool:
        if path in upstream_paths:
            return is_test(upstream_paths[path])
        return path not in (GITMODULES, rules.file.path) and is_test(path)

    def prefetch(entries: list[Entry | None]) -> None:
        own = set(before.values())
        repos.monorepo.prefetch(entry for entry in entries if entry in own)
        repos.upstream.prefetch(entry for entry in entries if entry not in own)

    now, last = _follow_renames(repos, commits, [path for path, entry in before.items() if entry], prefetch)
    kept = {old: new for old, new in now.items() if counts(old) or counts(new)}
    prefetch([entry for old, new in kept.items() if before[old] != after[new] for entry in (before[old], after[new])])
    test, taken = TrackedFile(0, None, is_test=True), set(now.values())
    yield from (Sighting("imported", test, x) for x, new in after.items() if new and x not in taken and counts(x))
    for old, new in kept.items():
        if old != new:
            yield Sighting("moved" if last[old].kind == Kind.RULES else "renamed", test, new, from_path=old)
        if before[old] != after[new]:
            yield Sighting(None, test, new, old=before[old], new=after[new])
    gone = {path: marker for path, marker in last.items() if path not in now and counts(path)}
    skips = [commit.marker for commit in commits if commit.marker.kind == Kind.SKIP]
    picks = {marker.span: marker for marker in gone.values() if marker.is_pick}
    spans = read_spans(repos, [*picks, *(marker.span for marker in skips)])
    layout, sources = view_at(repos, rules, position).layout, set(map(upstream_paths.get, gone))
    groups = [leaving(layout, commit.changes, sources) for span, commit in spans.items() if span in picks]
    found = pair_renames(repos.upstream, groups)
    left = {old: MOVED_AWAY.format(shown(to.path)) for each in found for old, to in each.items() if to}
    for path, marker in gone.items():
        detail = FILE_DECISIONS[Kind.RULES] if marker.kind == Kind.RULES else left.get(upstream_paths.get(path, b""))
        yield Sighting("left" if detail else "deleted", test, path, detail=detail)
    for marker in skips:
        for change in spans.get(marker.span, Commit("")).changes:
            if is_test(change.path) and (skipped := layout.path_of(change.path)):
                yield Sighting("skipped", test, skipped, detail=marker.reason)


def _follow_renames(
    repos: Repos, commits: Sequence[NewCommit], paths: list[bytes], prefetch: Callable[[list[Entry | None]], None]
) -> tuple[dict[bytes, bytes], dict[bytes, Marker]]:
    """Where each of `paths` is after the commits, if anywhere, and the marker that last moved or deleted it."""
    first = {path: path for path in paths}  # By present path.
    last: dict[bytes, Marker] = {}
    deleting = [commit for commit in commits if not all(x.new for x in commit.changes.values())] if first else []
    if any(not x.new and x.path in first for commit in deleting for x in commit.changes.values()):
        groups = [deleted_and_added(commit.changes.values()) for commit in deleting]
        prefetch([entry for group in groups if all(group) for files in group for entry in files.values()])
        found = pair_renames(repos.upstream, groups)
        for commit, (deleted, added), renames in zip(deleting, groups, found, strict=True):
            targets = {old: new.path for old, new in renames.items() if new}
            if commit.marker.kind == Kind.RULES:  # It is the same upstream file, however much its rewrites differ.
                new_paths = {edit.upstream_path: edit.path for edit in commit.edits if edit.path in added}
                old_paths = {edit.upstream_path: edit.path for edit in commit.edits if edit.path in deleted}
                targets |= {old_paths[each]: new_paths[each] for each in old_paths.keys() & new_paths.keys()}
            for path in deleted.keys() & first.keys():
                original = first.pop(path)
                last[original] = commit.marker
                if path in targets:
                    first[targets[path]] = original
    return {original: path for path, original in first.items()}, last
