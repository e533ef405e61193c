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

    Also returns conflicts, by upstream path: to delete or rename the file again builds on a skipped rename.
    """
    conflicts: dict[bytes, str] = {}
    if not (position.skipped or pick.out_of_order):
        return edits, conflicts
    skips = Skips(repos, view, position)

    def is_pending(commit: str) -> bool:
        return bool(pick.out_of_order) and not (position.at and repos.upstream.is_ancestor(commit, position.at))

    def sent(edit: Edit) -> Edit:
        renames = []
        for commit, name in former_names(repos.upstream, pick.start, edit.upstream_path):
            renames.append(commit)
            if (path := view.layout.path_of(name)) and tree.get(path):
                break
        else:
            return edit
        skipped = next((skips.covered[commit] for commit in renames if commit in skips.covered), None)
        if repos.tree(pick.end).get(name) or not (skipped or (edit.new and any(map(is_pending, renames)))):
            return edit  # That is another file of upstream's by now, or the monorepo's own.
        if not edit.new:
            conflicts[edit.upstream_path] = BUILDS_ON.format(skipped)
        return replace(edit, path=path)

    return [sent(edit) if edit.old and not tree.get(edit.path) else edit for edit in edits], conflicts
