"""Which of upstream's commits a copy is nearest to, wherever in upstream's history that lies."""

from collections.abc import Mapping

from msgspec import Struct

from bot.engine import Edit, View
from bot.git import Entry, Tree, oldest_first
from bot.repos import Repos


class Nearest(Struct, frozen=True):
    """The upstream commit that is most like a copy."""

    commit: str
    differences: int  # The number of files that differ, among those that upstream has ever had.


class HandCopies:
    """Compares a copy by hand with all of upstream's history. That is costly, so it is the last resort."""

    def __init__(self, repos: Repos, view: View) -> None:
        self.mapping = view.mapping
        self._graph = repos.upstream.graph(repos.upstream_tip)
        self._order = oldest_first(self._graph, repos.upstream_tip, set())
        commits = list(repos.upstream.commits(self._order, view.layout.upstream_roots))
        view.prefetch(change for commit in commits for change in commit.changes)
        self._edits = {commit.id: view.edits(commit.changes) for commit in commits}

    def nearest(self, tree: Tree, base: str | None) -> Nearest | None:
        """The oldest commit with the fewest differences from `tree`, among those that are no ancestor of `base`."""
        files = {edit.path: tree.get(edit.path) for edits in self._edits.values() for edit in edits}
        counts: dict[str | None, int] = {None: sum(map(bool, files.values()))}
        for commit in self._order:
            parent = next(iter(self._graph[commit]), None)
            counts[commit] = counts[parent] + added_differences(files, self._edits.get(commit, []))
        passed = set(oldest_first(self._graph, base, set()) if base and base in self._graph else ())
        found = (Nearest(each, counts[each]) for each in self._order if each not in passed and self._edits.get(each))
        return None if base and counts.get(base) == 0 else min(found, key=lambda each: each.differences, default=None)


def added_differences(files: Mapping[bytes, Entry | None], edits: list[Edit]) -> int:
    """How many more files differ from `files` after the edits than before them."""
    return sum((files.get(edit.path) != edit.new) - (files.get(edit.path) != edit.old) for edit in edits)
