"""A pull request's own change, as a step."""

from collections import Counter
from collections.abc import Sequence

from bot.errors import NeedsPersonError
from bot.git.graph import oldest_first
from bot.git.objects import Change
from bot.provenance.position import Ahead, Position
from bot.replay.ahead import changes_of
from bot.replay.context import Context
from bot.replay.merge import Clash
from bot.replay.plan import commits_in
from bot.replay.step import Step
from bot.replay.view import View


def pull_step(context: Context, position: Position, number: int, head: str, target: str) -> tuple[Step, Ahead]:
    """What `head` has over the branch at `target`, however old its start is and whatever it has merged in.

    If an earlier head has come already, only what differs from that one.
    """
    upstream, view = context.upstream, context.view(position)
    base = upstream.merge_base(target, head)
    if not base:
        raise NeedsPersonError(f"Pull request #{number} has no history in common with the upstream branch.")
    for other in position.ahead:
        # It may be stacked on another pull request that has come already.
        is_other = other.pull != number and other.base and other.commit != head and upstream.obtain(other.commit)
        if is_other and upstream.reaches(head, other.commit) and upstream.reaches(other.commit, base):
            base = target = other.commit
    ahead = Ahead(head, base, number)
    changes = changes_of(context, view, [ahead])[head]
    graph = upstream.graph(head, beyond=target)
    earlier = next((each for each in position.ahead if each.pull == number and each.base), None)
    if earlier and earlier.base and upstream.obtain(earlier.commit, earlier.base):
        changes = _amendment(context, base, changes_of(context, view, [earlier])[earlier.commit], changes)
        given = upstream.graph(earlier.commit, beyond=target)
        graph = {commit: parents for commit, parents in graph.items() if commit not in given}
    members = commits_in(context, view, graph, head)
    return Step(upstream.commit(head, view.layout.sources), changes, base, head, "merge", members, pull=number), ahead


def _amendment(context: Context, base: str, earlier: list[Change], now: list[Change]) -> list[Change]:
    """From the earlier change, as it would be on the new base, to the present one."""
    tree = context.tree(base)
    changes = {path: (old, new) for path, old, new in now}
    for path, old, new in earlier:
        given = context.merger.merge(old, tree.get(path), new, context.upstream)
        changes[path] = new if isinstance(given, Clash) else given, changes.get(path, (None, tree.get(path)))[1]
    return [(path, old, new) for path, (old, new) in changes.items() if old != new]


def list_own_commits(context: Context, view: View, steps: Sequence[Step]) -> None:
    """Gives each pull request that upstream squashed the commits that it really had, to be listed and credited."""
    known = context.pulls.known
    heads = [
        (step, pull.head)
        for step in steps
        if step.shape == "commit" and (pull := known.get(step.pull or 0)) and pull.merge_commit == step.reaches
    ]
    # A rebase gives several steps, and those are its commits.
    counts = Counter(step.pull for step in steps)
    heads = [(step, head) for step, head in heads if counts[step.pull] == 1]
    context.upstream.obtain(*(head for _, head in heads))
    tips = [head for _, head in heads if context.objects.has_commit(head)]
    if tips:
        graph = context.upstream.graph(*tips, beyond=context.upstream_tip)
        commits = {commit.id: commit for commit in commits_in(context, view, graph, *tips)}
        for step, head in heads:
            own = oldest_first(graph, head, set()) if head in graph else ()
            step.members = [commits[id] for id in own if id in commits]
