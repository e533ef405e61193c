"""Unfolding a merge into its branch's commits, so that blame names the real authors."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache

from msgspec.structs import replace

from bot.engine.cherry_pick import cherry_pick
from bot.engine.operations import Pick
from bot.git import Change, Versions
from bot.repos import Repos


def unfold(repos: Repos, merge: Pick) -> list[Pick]:
    """Picks that together equal `merge`: its members, rebased, and then what the merge commit itself changed.

    A member that does not apply on its own is folded into that last pick, which credits its author.
    """
    parts: list[Pick] = []
    deque(_unfolding(repos, merge, parts), maxlen=0)
    return parts


def premerge_unfolding(repos: Repos, picks: Iterable[Pick]) -> None:
    """Does the file merges that `unfold` will ask for. Those of different picks share a git process."""
    repos.merger.premerge_in_rounds([_unfolding(repos, pick, []) for pick in picks if pick.can_unfold], repos.upstream)


def _unfolding(repos: Repos, merge: Pick, parts: list[Pick]) -> Iterator[list[Versions]]:
    """Fills `parts`. Before it rebases a member, it yields the file merges that this will take."""
    current = {change.path: change.old for change in merge.changes}
    final = {change.path: change.new for change in merge.changes}
    tree_before = cache(lambda: repos.tree(merge.start))
    folded = []
    for member in merge.members:
        for path in (change.path for change in member.changes if change.path not in current):
            current[path] = final[path] = tree_before().get(path)
        if cases := [Versions(x.old, current[x.path], x.new) for x in member.changes if current[x.path] != x.old]:
            yield cases
        rebased = cherry_pick(repos, member.changes, current, repos.upstream)
        if rebased.conflicts:
            folded.append(member)
        elif changes := rebased.changes:
            current |= rebased.files
            pull = merge.pull or repos.pull_of(member)
            parts.append(Pick(member, changes, merge.start, merge.end, pull=pull, out_of_order=merge.out_of_order))
    own = [Change(path, current[path], new) for path, new in final.items() if current[path] != new]
    if own or folded:
        parts.append(replace(merge, changes=own, members=folded, merged=(), reached=()))
