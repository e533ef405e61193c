"""Finding the monorepo's own commit that a conflict is with."""

from collections.abc import Iterator
from contextlib import suppress

from bot.engine import rename_targets
from bot.errors import NeedsPersonError
from bot.git import Change, Commit, ConflictKind, Entry, Versions, deleted_and_added
from bot.provenance import read_markers
from bot.repos import Repos

MOST_COMMITS = 200  # For each name that the file has had.


def local_commit(repos: Repos, name: str, path: bytes, versions: Versions) -> Commit | None:
    """Undoes the monorepo's own changes to a file, newest first, and returns the one that takes the conflict with it.

    If none does, it is the newest. The commits of the mirror `name` count only if they hold a resolution.
    """
    newest, ours = None, versions.ours
    with suppress(NeedsPersonError):  # A shallow clone ends the search.
        for commit, change in _changes_to(repos, path):
            markers = read_markers(commit.message, name)
            if change.old == change.new or (markers and not any(marker.is_resolved for marker in markers)):
                continue
            newest = newest or commit
            repos.monorepo.prefetch_changes([change])
            undone = _merged(repos, change.new, ours, change.old)
            if isinstance(undone, ConflictKind):
                break
            if not isinstance(_merged(repos, versions.base, ours := undone, versions.theirs), ConflictKind):
                return commit
    return newest


def _merged(repos: Repos, *versions: Entry | None) -> Entry | ConflictKind | None:
    return repos.merger.merge(Versions(*versions), repos.monorepo)


def _changes_to(repos: Repos, path: bytes) -> Iterator[tuple[Commit, Change]]:
    """The commits that changed a file, newest first, through its moves."""
    monorepo, tip = repos.monorepo, repos.monorepo_tip
    while tip:
        ids = monorepo.git.text("rev-list", "--topo-order", "--no-merges", f"-{MOST_COMMITS}", tip, "--", path).split()
        start, tip = tip, None
        for id in ids:
            if id in monorepo.shallow_boundary:  # It seems to add every file.
                monorepo.deepen()
                tip = start
                break
            commit = monorepo.commit(id, [path])
            change = next((each for each in commit.changes if each.path == path), None)
            if change and not change.old:
                origin = _origin(repos, id, change)
                yield commit, Change(path, origin.old, change.new) if origin else change
                if origin:
                    path, tip = origin.path, repos.objects.header(id).parents[0]
                break
            if change:
                yield commit, change


def _origin(repos: Repos, commit: str, addition: Change) -> Change | None:
    """The deletion that makes an addition a move."""
    deleted, added = deleted_and_added(repos.monorepo.commit(commit).changes)
    targets = rename_targets(repos.monorepo, deleted, added) if deleted else {}
    return next((Change(old, deleted[old], None) for old, new in targets.items() if new == addition.path), None)
