"""What a merge in the monorepo did by itself."""

from collections.abc import Iterable

from bot.audit.ledger import Line
from bot.git.objects import Change
from bot.replay.context import Context
from bot.replay.merge import Clash


def beyond_branch(context: Context, merge: Line, changes: list[Change], branch: Iterable[Change]) -> list[Change]:
    """Takes the merge's changes from its first parent, and those of its branch's commits, oldest first.

    Where the branch changed a file too, the result starts from what a clean merge gives, or else from the branch's.
    """
    steps: dict[bytes, list[Change]] = {}
    for change in branch:
        steps.setdefault(change[0], []).append(change)
    if not steps:
        return changes
    before, after = context.tree(merge.previous), context.tree(merge.commit)
    own = [change for change in changes if change[0] not in steps]
    unlike = {path: edits for path, edits in steps.items() if edits[-1][2] != after.get(path)}
    context.monorepo.need(e for path, edits in unlike.items() for _, *pair in edits for e in (*pair, before.get(path)))
    for path, edits in unlike.items():
        expected = before.get(path)
        for _, old, new in edits:
            merged = context.merger.merge(old, expected, new, context.monorepo)
            expected = new if isinstance(merged, Clash) else merged
        if expected != after.get(path):
            own.append((path, expected, after.get(path)))
    return own
