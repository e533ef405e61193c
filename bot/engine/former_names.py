"""Bringing an edit to a file whose rename the monorepo has not been given, as `git cherry-pick` does."""

from collections.abc import Iterator

from msgspec.structs import replace

from bot.engine.operations import Edit, Pick
from bot.engine.renames import rename_targets
from bot.engine.skips import BUILDS_ON, Skips
from bot.engine.view import View
from bot.git import History, Tree, deleted_and_added
from bot.provenance import Position
from bot.repos import Repos

_MOST_COMMITS = 10_000  # That a file has had under one name.


def former_names(upstream: History, tip: str | None, path: bytes) -> Iterator[tuple[str, bytes]]:
    """Each commit that renamed the file, with the name that it had before. The newest comes first."""
    while tip:
        changing = upstream.commits(upstream.touching(tip, path, _MOST_COMMITS), [path])
        adding = [commit.id for commit in changing if any(not x.old and x.path == path for x in commit.changes)]
        # A merge only repeats what a commit of its branch did.
        commit = next((each for each in adding if len(upstream.scratch.objects.header(each).parents) == 1), None)
        renames = rename_targets(upstream, *deleted_and_added(upstream.commit(commit).changes)) if commit else {}
        if not commit or not (old := next((old for old, new in renames.items() if new == path), None)):
            return
        yield commit, old
        tip, path = upstream.scratch.objects.header(commit).parents[0], old


def under_former_names(
    repos: Repos, view: View, position: Position, tree: Tree, pick: Pick, edits: list[Edit]
) -> tuple[list[Edit], dict[bytes, str]]:
    """Sends each edit of an absent file to its former name, if the rename was skipped or is still pending.

    As in git, deleting or renaming such a file again is a conflict. Those are returned too, by upstream path.
    """
    conflicts: dict[bytes, str] = {}
    if not (position.skipped or pick.out_of_order):
        return edits, conflicts
    skips = Skips(repos, view, position)

    def why_missed(commit: str) -> str | None:
        if commit in skips.covered:
            return BUILDS_ON.format(skips.covered[commit])
        if pick.out_of_order and not (position.at and repos.upstream.is_ancestor(commit, position.at)):
            return f"it has another name since {commit[:12]}, which is still pending"
        return None

    def sent(edit: Edit) -> Edit:
        cause = None
        for commit, name in former_names(repos.upstream, pick.end, edit.upstream_path):
            cause = cause or why_missed(commit)
            if (path := view.layout.path_of(name)) and tree.get(path):
                if not cause or repos.tree(pick.end).get(name):  # That is the monorepo's own file, or another one.
                    return edit
                if not edit.new:
                    conflicts[edit.upstream_path] = cause
                return replace(edit, path=path)
        return edit

    refilled = {edit.path for edit in edits if not edit.old}  # As when a mapped folder gets a new name.
    return [sent(x) if x.old and x.path not in refilled and not tree.get(x.path) else x for x in edits], conflicts
