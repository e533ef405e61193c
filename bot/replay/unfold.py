"""Unfolding a merge into its branch's commits, so that blame names the real authors."""

from collections.abc import Iterable, Iterator
from functools import cache

from bot.git.history import Commit
from bot.git.objects import Change, Entry
from bot.replay.context import Context
from bot.replay.merge import Clash, Sides
from bot.replay.step import Step


def unfold(context: Context, merge: Step) -> list[Step]:
    """Steps that together equal `merge`: its members, then what the merge itself changed.

    A member that does not apply on its own is left to that last step, which credits it.
    """
    parts: list[Step] = []
    for cases in _unfolding(context, merge, parts):
        context.merger.prepare(cases, context.upstream)
    return parts


def prepare_unfolding(context: Context, steps: Iterable[Step]) -> None:
    """Does the file merges that `unfold` will ask for. Those of different steps share a git process."""
    runs = [_unfolding(context, step, []) for step in steps if step.shape == "merge" and step.members]
    context.merger.prepare_in_turns(runs, context.upstream)


def _unfolding(context: Context, merge: Step, parts: list[Step]) -> Iterator[list[Sides]]:
    """Fills `parts`. Before each member, it yields the file merges that this takes."""
    current = {path: old for path, old, _ in merge.changes}
    final = {path: new for path, _, new in merge.changes}
    tree_before = cache(lambda: context.tree(merge.previous))

    def entry_at(path: bytes) -> Entry | None:
        if path not in current:
            current[path] = final[path] = tree_before().get(path)
        return current[path]

    def rebased(member: Commit) -> list[Change] | None:
        changes = []
        for path, old, new in member.changes:
            merged = context.merger.merge(old, entry_at(path), new, context.upstream)
            if isinstance(merged, Clash):
                return None
            if merged != current[path]:
                changes.append((path, current[path], merged))
        return changes

    folded = []
    for member in merge.members:
        if cases := [(old, entry_at(path), new) for path, old, new in member.changes if entry_at(path) != old]:
            yield cases
        changes = rebased(member)
        if changes is None:
            folded.append(member)
        elif changes:
            current |= {path: new for path, _, new in changes}
            pull = merge.pull or context.pulls.number_of(member)
            parts.append(Step(member, changes, merge.previous, merge.reaches, pull=pull))
    own = [(path, current[path], new) for path, new in final.items() if current[path] != new]
    if own or folded:
        parts.append(Step(merge.commit, own, merge.previous, merge.reaches, "merge", folded, pull=merge.pull))
