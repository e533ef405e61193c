"""Taking skipped commits out of a merge or a snapshot that holds them."""

from functools import cached_property

from msgspec.structs import replace

from bot.engine.cherry_pick import cherry_pick
from bot.engine.expected import commits_inside, known_skips, reverts_of
from bot.engine.operations import Pick
from bot.engine.outcomes import Blocked, BlockedError, Problem
from bot.engine.view import View
from bot.provenance import Position, Span
from bot.repos import Repos


class Skips:
    """The skipped commits of one position."""

    def __init__(self, repos: Repos, view: View, position: Position) -> None:
        self._repos, self._view, self._commits = repos, view, known_skips(repos, position)

    @cached_property
    def covered(self) -> dict[str, str]:
        """Each commit that is skipped, alone or as part of a merge, with the commit that the skip names."""
        return {each: commit for commit in self._commits for each in commits_inside(self._repos, Span(commit))}

    def without(self, pick: Pick) -> Pick:
        """`pick`, with the skipped commits in it reverted."""
        inside = [commit for commit in self._commits if commit in pick.merged]
        if not inside:
            return pick
        files = {change.path: change.new for change in pick.changes}
        for commit, reverts in reverts_of(self._repos, self._view, inside).items():
            merged = cherry_pick(self._repos, [x for x in reverts if x.path in files], files, self._repos.upstream)
            if path := next(iter(merged.conflicts), None):
                cause = f"it builds on the skipped commit {commit[:12]}"
                problem = Problem(path, self._view.layout.path_of(path) or path, cause)
                raise BlockedError(Blocked.at(pick.commit, [problem]))
            files |= merged.files
        changes = [replace(each, new=files[each.path]) for each in pick.changes if each.old != files[each.path]]
        return replace(pick, changes=changes, members=[each for each in pick.members if each.id not in self.covered])
