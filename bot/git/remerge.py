"""What a merge commit changes by itself, as `git show --remerge-diff` tells."""

import os

from bot.git.entries import Change
from bot.git.history import History


def remerge_diff(history: History, commit: str) -> tuple[list[Change], set[bytes]]:
    """How the commit differs from git's own merge of its parents, and the paths at which that merge conflicts."""
    first, *others = history.scratch.objects.header(commit).parents
    changes = history.diff(first, commit)
    bases = {other: history.merge_base(first, other) for other in others}
    brought = [change for other, base in bases.items() for change in history.diff(base, other)]
    if set(changes) == set(brought):
        return [], set()
    if history.repository.partial:
        history.prefetch_changes([*brought, *(x for base in set(bases.values()) for x in history.diff(base, first))])
    merged, conflicts = first, set[bytes]()
    for other in others:
        tree, paths = _merge(history, merged, other)
        conflicts.update(paths)
        if other != others[-1]:  # An octopus merge takes one branch after the other.
            git = history.git.configured({"user.name": "mirror", "user.email": "mirror@example.com"})
            merged = git.text("commit-tree", "-m", "Merge", "-p", merged, "-p", other, tree).strip()
    return history.diff(tree, commit), conflicts


def _merge(history: History, ours: str, theirs: str) -> tuple[str, list[bytes]]:
    options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
    outcome = history.git.attempt("merge-tree", *options, ours, theirs)
    if outcome.code > 1 or not outcome.out:
        raise history.git.failure("merge-tree", outcome.error)
    tree, *conflicts = filter(None, outcome.out.split(b"\0"))
    return os.fsdecode(tree), conflicts
