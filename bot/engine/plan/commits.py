"""Picks for commits and pull requests that are named one by one, wherever they lie."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from bot.engine.cherry_pick import cherry_pick
from bot.engine.expected import expected_files
from bot.engine.operations import Pick, Shape
from bot.engine.plan.batches import in_batches
from bot.engine.renames import rename_targets
from bot.engine.spans import changes_of
from bot.engine.view import View, view_at
from bot.errors import NeedsPersonError
from bot.forge import COMMITS_AT_ONCE, pull_in_subject
from bot.git import Change, Commit, Graph, deleted_and_added, oldest_first
from bot.provenance import CherryPicked, Position
from bot.repos import Repos
from bot.rules import Rules


def picks_of(repos: Repos, view: View, ids: list[str]) -> list[Pick]:
    """Each commit's own change. For a merge, that is all that it brings to its first parent."""
    upstream, picks = repos.upstream, []
    if not upstream.shallow_boundary.isdisjoint(ids):
        upstream.unshallow()
    for commit in upstream.commits(ids, view.layout.upstream_roots, empty_too=True) if ids else ():
        id, parents = commit.id, repos.objects.header(commit.id).parents
        start, pull = next(iter(parents), None), pull_in_subject(commit.message)
        pick = Pick(commit, view.relevant(commit.changes), start, id, pull=pull)
        if len(parents) > 1:
            graph = upstream.graph(id, beyond=parents[0])
            merged = [each for each in graph if each != id]
            pick = replace(pick, shape=Shape.MERGE, members=commits_in(repos, view, graph, id), merged=merged)
        picks.append(pick)
    return picks


def out_of_order(repos: Repos, rules: Rules, position: Position, pick: Pick, picked: CherryPicked) -> Pick:
    """`pick`, to be applied ahead of the rest, as `git cherry-pick` would.

    If it renames a file that has yet to come, only the new name is kept, since there is nothing to delete.
    """
    if pick.end in position.undone:  # What upstream has taken back of it since then does not come.
        now = repos.tree(position.at)
        undone = cherry_pick(repos, [change.reverted() for change in pick.changes], now, repos.upstream)
        rest = [change for change in pick.changes if change.path in undone.conflicts]
        pick = replace(pick, changes=[*(change.reverted() for change in undone.changes), *rest])
    deleted, added = deleted_and_added(pick.changes)
    if picked.is_due and deleted and added and (not position.at or repos.objects.has_commit(position.at)):
        known = expected_files(repos, rules, replace(position, skipped={}), [*deleted, *added])
        changes = {change.path: change for change in pick.changes if change.new or change.path in known}
        for old, new in rename_targets(repos.upstream, deleted, added).items():
            if new and new in known and old not in known:  # The file has that name already, as before a revert.
                changes[new] = Change(new, deleted[old], added[new])
        pick = replace(pick, changes=[change for change in changes.values() if change.old != change.new])
    return replace(pick, out_of_order=picked)


def commits_in(repos: Repos, view: View, graph: Graph, *tips: str) -> list[Commit]:
    """The commits of `graph` that change mirrored files, oldest first. Merges are left out."""
    seen: set[str] = set()
    ids = [id for tip in tips if tip in graph and tip not in seen for id in oldest_first(graph, tip, seen)]
    commits = repos.upstream.commits([id for id in ids if len(graph[id]) < 2], view.layout.upstream_roots)
    return [replace(commit, changes=changes) for commit in commits if (changes := view.relevant(commit.changes))]


def pick_of_pull(repos: Repos, rules: Rules, position: Position, number: int, head: str, target: str) -> Pick:
    """What a pull request's `head` adds to the branch at `target`, however old its start, and whatever it has merged.

    If an earlier head was cherry-picked, the pick has only what differs from that one.
    """
    upstream, view = repos.upstream, view_at(repos, rules, position)
    base = upstream.merge_base(target, head)
    if not base:
        raise NeedsPersonError(f"Pull request #{number} has no history in common with the upstream branch.")
    for other in position.cherry_picked:
        # It may be stacked on another pull request that the monorepo has already.
        is_other = other.pull != number and other.base and other.commit != head and upstream.fetch_commits(other.commit)
        if is_other and upstream.is_ancestor(other.commit, head) and upstream.is_ancestor(base, other.commit):
            base = target = other.commit
    picked = CherryPicked(head, base, number)
    changes, graph = changes_of(repos, view, [picked])[head], upstream.graph(head, beyond=target)
    earlier = next((each for each in position.cherry_picked if each.pull == number and each.base), None)
    if earlier and earlier.base and upstream.fetch_commits(earlier.commit, earlier.base):
        # The change starts from the earlier head's files, as they would be on the new base.
        earlier_changes = changes_of(repos, view, [earlier])[earlier.commit]
        rebased = cherry_pick(repos, earlier_changes, repos.tree(base), upstream, force=True)
        by_path = {change.path: change for change in changes}
        for path, entry in rebased.files.items():
            by_path[path] = Change(path, entry, by_path[path].new if path in by_path else rebased.before[path])
        changes = [change for change in by_path.values() if change.old != change.new]
        known = upstream.graph(earlier.commit, beyond=target)
        graph = {commit: parents for commit, parents in graph.items() if commit not in known}
    commit, members = upstream.commit(head, view.layout.upstream_roots), commits_in(repos, view, graph, head)
    return Pick(commit, changes, base, head, Shape.MERGE, members, pull=number, out_of_order=picked)


def commits_naming_pull(repos: Repos, number: int) -> list[str]:
    """The commits of upstream's branch whose subject ends with that pull request's number, newest first."""
    found = repos.upstream.search(f"#{number}", repos.upstream_tip)
    return [commit for commit, message in found if pull_in_subject(message) == number]


def with_pull_numbers(repos: Repos, picks: Iterable[Pick]) -> Iterator[Pick]:
    """`picks`, each with the pull request that the forge names for it. Without a token, they stay as they are."""
    if not repos.pulls.has_api:
        yield from picks
        return
    for batch in in_batches(picks, COMMITS_AT_ONCE):
        real = [pick for pick in batch if pick.changes and pick.shape is not Shape.SNAPSHOT]
        numbers = repos.pulls.ask(pick.commit.id for pick in real)
        # A merge that is no pull request, such as one of a release branch, may hold several.
        repos.pulls.ask(member.id for pick in real if not numbers[pick.commit.id] for member in pick.members)
        yield from (replace(pick, pull=numbers.get(pick.commit.id, pick.pull)) for pick in batch)


def with_original_commits(repos: Repos, view: View, picks: Sequence[Pick]) -> list[Pick]:
    """Gives each pull request that upstream squashed the commits that it really had, to be listed and credited."""
    counts = Counter(pick.pull for pick in picks)  # One that upstream rebased is several picks, and has its commits.
    heads = {
        pick.end: pull.head
        for pick in picks
        if pick.shape is Shape.COMMIT and counts[pick.pull] == 1
        if (pull := repos.pulls.known.get(pick.pull or 0)) and pull.merge_commit == pick.end
    }
    repos.upstream.fetch_commits(*heads.values())
    if not (tips := list(filter(repos.objects.has_commit, heads.values()))):
        return list(picks)
    graph = repos.upstream.graph(*tips, beyond=repos.upstream_tip)
    commits = {commit.id: commit for commit in commits_in(repos, view, graph, *tips)}
    own = {end: oldest_first(graph, head, set()) for end, head in heads.items() if head in graph}
    return [replace(x, members=[commits[c] for c in own[x.end] if c in commits]) if x.end in own else x for x in picks]
