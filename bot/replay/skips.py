"""Taking skipped commits out of whatever holds them: a merge, a snapshot, or upstream's whole tree."""

from collections.abc import Callable, Collection
from functools import cached_property

from msgspec.structs import replace

from bot.git.objects import Entry
from bot.provenance.position import Ahead, Position
from bot.replay.ahead import changes_of, commits_inside
from bot.replay.context import Context
from bot.replay.merge import Clash
from bot.replay.step import Problem, Step, blocked


class Skips:
    def __init__(self, context: Context, position: Position) -> None:
        self._context = context
        self._view = context.view(position)
        self.commits = [commit for commit in position.skipped if context.objects.has_commit(commit)]

    @cached_property
    def covered(self) -> dict[str, str]:
        """Each commit that is skipped, alone or with a merge, and the commit that the skip names."""
        return {each: commit for commit in self.commits for each in commits_inside(self._context, Ahead(commit))}

    def without(self, step: Step) -> Step:
        """`step`, less the skipped commits among those that it merges."""
        inside = [commit for commit in self.commits if commit in step.merged]
        if not inside:
            return step
        before = {path: old for path, old, _ in step.changes}
        after = {path: new for path, _, new in step.changes}
        for commit, path in self.undo(inside, after, lambda path: path in before):
            cause = f"it builds on the skipped commit {commit[:12]}"
            raise blocked(step.commit, [Problem(path, self._view.layout.place(path) or path, cause)])
        changes = [(path, old, after[path]) for path, old in before.items() if old != after[path]]
        return replace(step, changes=changes, members=[each for each in step.members if each.id not in self.covered])

    def undo(
        self, commits: Collection[str], files: dict[bytes, Entry | None], concerns: Callable[[bytes], bool]
    ) -> list[tuple[str, bytes]]:
        """Undoes `commits` in `files`. Returns each commit and path where later changes are in the way."""
        context, stuck = self._context, []
        newest_first = sorted(commits, key=lambda commit: -context.objects.header(commit).commit_time)
        for commit, changes in changes_of(context, self._view, [Ahead(commit) for commit in newest_first]).items():
            for path, old, new in changes:
                if concerns(path):
                    undone = context.merger.merge(new, files.get(path), old, context.upstream)
                    if isinstance(undone, Clash):
                        stuck.append((commit, path))
                    else:
                        files[path] = undone
        return stuck
