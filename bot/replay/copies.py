"""Which of upstream's commits a copy is nearest to, wherever in upstream's history that lies."""

from collections.abc import Mapping
from typing import NamedTuple

from bot.git.graph import oldest_first
from bot.git.objects import Entry
from bot.git.tree import Tree
from bot.provenance.position import Position
from bot.replay.context import Context
from bot.replay.view import Edit


class Nearest(NamedTuple):
    commit: str
    differences: int  # Among the files that upstream has ever had.


class Copies:
    """It reads all of upstream's history, so it is for when the pending line has no answer."""

    def __init__(self, context: Context, position: Position) -> None:
        upstream, view = context.upstream, context.view(position)
        self._graph = upstream.graph(context.upstream_tip)
        self._order = oldest_first(self._graph, context.upstream_tip, set())
        commits = list(upstream.commits([(commit, None) for commit in self._order], view.layout.sources))
        upstream.need(e for commit in commits for path, *pair in commit.changes for e in pair if view.reads(path, e))
        self._edits: Mapping[str, list[Edit]] = {commit.id: view.edits(commit.changes) for commit in commits}

    def nearest(self, tree: Tree, base: str | None) -> Nearest | None:
        """The first commit that `base` does not reach with the fewest files unlike those in `tree`."""
        files: dict[bytes, Entry | None] = {e[1]: tree.get(e[1]) for edits in self._edits.values() for e in edits}
        counts: dict[str | None, int] = {None: sum(map(bool, files.values()))}
        for commit in self._order:
            parents = self._graph[commit]
            counts[commit] = counts[parents[0] if parents else None] + more_unlike(files, self._edits.get(commit, []))
        reached = oldest_first(self._graph, base, set()) if base in self._graph and base else ()
        later = self._edits.keys() - set(reached)
        found = (Nearest(each, counts[each]) for each in self._order if each in later and self._edits[each])
        nearest = min(found, key=lambda each: each.differences, default=None)
        return None if base and counts.get(base) == 0 else nearest


def more_unlike(files: Mapping[bytes, Entry | None], edits: list[Edit]) -> int:
    """How many more files differ from `files` after the edits than before them."""
    return sum((files.get(place) != new) - (files.get(place) != old) for _, place, old, new in edits)
