"""Straightening a commit graph into one line."""

from collections.abc import Sequence

from msgspec import Struct

Graph = dict[str, list[str]]  # Each commit's parents. A parent that is no key lies outside the range.


class Link(Struct, frozen=True, gc=False):
    """One commit of a mainline, and the commit before it on that line."""

    commit: str
    previous: str | None
    merged: Sequence[str]  # The other commits that a merge brings, parents before children.

    @property
    def commits(self) -> tuple[str, ...]:
        return (*self.merged, self.commit)


def mainline(graph: Graph, tip: str, base: str | None) -> list[Link] | None:
    """The way from `base` to `tip`, along first parents where they lead there. None if there is no way."""
    path = _path(graph, tip, base)
    if path is None:
        return None
    seen = set(path)
    return [
        Link(commit, previous, oldest_first(graph, commit, seen)[:-1] if len(graph[commit]) > 1 else ())
        for previous, commit in zip([base, *path], path, strict=False)
    ]


def oldest_first(graph: Graph, start: str, seen: set[str]) -> list[str]:
    """`start` and its unseen ancestors, each branch in one piece. They are added to `seen`."""
    order = []
    seen.add(start)
    stack = [(start, iter(graph[start]))]
    while stack:
        commit, parents = stack[-1]
        parent = next((parent for parent in parents if parent in graph and parent not in seen), None)
        if parent:
            seen.add(parent)
            stack.append((parent, iter(graph[parent])))
        else:
            order.append(commit)
            stack.pop()
    return order


def _path(graph: Graph, tip: str, base: str | None) -> list[str] | None:
    """A depth-first search that tries first parents first."""
    if tip == base:
        return []
    path, tried = [tip] if tip in graph else [], {tip}
    while path:
        parents = graph[path[-1]]
        if not parents and base is None:
            return path[::-1]
        for parent in parents:
            if parent == base:
                return path[::-1]
            if parent in graph and parent not in tried:
                tried.add(parent)
                path.append(parent)
                break
        else:
            path.pop()
    return None
