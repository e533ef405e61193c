"""Planning a change of rules: the edits from the expected files under the old rules to those under the new ones."""

from collections.abc import Collection
from functools import partial

from msgspec.structs import replace

from bot.engine.expected import Listing, expected_listing, listing_diff
from bot.engine.exports import Exports
from bot.engine.operations import ChangeRules
from bot.engine.outcomes import Blocked, BlockedError, Problem
from bot.engine.plan.pending import Plan
from bot.engine.skips import BUILDS_ON, Skips, known_skips
from bot.engine.spans import changes_of
from bot.engine.view import View, gitmodules_change, view_at
from bot.errors import UsageError
from bot.git import Change, Tree, is_under, is_under_any, shown
from bot.provenance import Position, Span
from bot.repos import Repos
from bot.rules import Rules, moves_after_rule_change, smallest_moves

_by_upstream_path = partial(expected_listing, key="upstream_path")


def check_paths_match(repos: Repos, rules: Rules, position: Position) -> None:
    """Refuses a new `paths` entry that upstream never had, since it is a mistake."""
    upstream, tree = repos.upstream, repos.tree(repos.upstream_tip)
    for root in rules.paths:
        is_new = root not in position.paths or not position.at
        if is_new and root and not tree.has(root) and not upstream.touching(repos.upstream_tip, root, 1):
            raise UsageError(
                f"`paths` names `{shown(root)}`, which {upstream.repository.label} never had on its branch "
                f"`{upstream.repository.branch}`. Upstream's path goes on the left."
            )


def plan_rule_change(
    repos: Repos, rules: Rules, position: Position, tree: Tree, until: str | None, exports: Exports
) -> ChangeRules | None:
    """The change to today's rules, as far as it can be made at `position`. None if nothing of it can."""
    old = _after_commits_without_edits(repos, rules, position, until)
    new = replace(old, rules=rules.fingerprint, paths=_paths_for_now(repos, rules, old))
    if new.has_rules_of(old):
        return None
    new = replace(new, moves=moves_after_rule_change(old.moves, old.paths, new.paths))
    old_path, before = view_at(repos, rules, old).layout.rule_path, _by_upstream_path(repos, rules, old)
    # A file that both sets of rules treat alike stays wherever the monorepo has it.
    new_path = view_at(repos, rules, new).layout.rule_path
    staying = {key: x.path for each, x in before.items() if (key := new_path(each)) and key == old_path(each)}
    new = replace(new, moves=smallest_moves(new.moves, staying))
    ended = _skips_to_end(repos, view_at(repos, rules, new), new, before)
    new = new.without(ended)
    after = _by_upstream_path(repos, rules, new)
    kept = _without_left_behind(repos, old, new, ended, before)
    _check_one_file_each(ChangeRules(new).message(rules), after)
    change = _with_edits(repos, rules, tree, ChangeRules(new, tuple(ended)), kept, after)
    repos.monorepo.prefetch(ours for edit in change.edits if edit.old and (ours := tree.get(edit.path)) != edit.old)
    return with_ambiguities(repos, rules, old, change, exports, ended)


def with_rule_edits(repos: Repos, rules: Rules, tree: Tree, old: Position, change: ChangeRules) -> ChangeRules:
    """`change`, with the edits that lead to its target from `old`."""
    before, after = (_by_upstream_path(repos, rules, position) for position in (old, change.target))
    kept = _without_left_behind(repos, old, change.target, change.dropped, before)
    return _with_edits(repos, rules, tree, change, kept, after)


def with_ambiguities(
    repos: Repos, rules: Rules, old: Position, change: ChangeRules, exports: Exports, ended: dict[str, list[Change]]
) -> ChangeRules:
    """`change`, with the paths that it may touch only on a person's word. `ended` has the skips that it ends."""
    deleted = [edit.path for edit in change.edits if not edit.new and edit.path not in (change.renames or {})]
    cause = "it leaves the rules, and as both directions are mirrored it may be the original. Keep it, or delete it"
    ambiguities = dict.fromkeys(deleted, cause) if deleted and exports.is_two_way() else {}
    for commit, changes in ended.items():
        moved = {each.old for each in repos.upstream.commit(commit).changes}
        layout = view_at(repos, rules, change.target).layout
        cause = f"the skipped commit {commit[:12]} changed it, as it moved files to where the rules look"
        ambiguities |= {path: cause for x in changes if x.new not in moved and (path := layout.path_of(x.path))}
    return replace(change, ambiguities={**change.ambiguities, **ambiguities})


def _with_edits(
    repos: Repos, rules: Rules, tree: Tree, change: ChangeRules, before: Listing, after: Listing
) -> ChangeRules:
    edits, renames = listing_diff(before, after)
    # The monorepo may have a file that the new rules bring, in an earlier version. That one is updated.
    vacated = {edit.path for edit in edits if edit.old}
    present = {
        edit.upstream_path: ours
        for edit in edits
        if edit.upstream_path not in before and edit.path not in vacated
        if (ours := tree.get(edit.path)) and ours != edit.new
    }
    if present and change.target.at:
        commits = repos.upstream.commits(repos.upstream.graph(change.target.at), list(present))
        versions = [replace(x, old=None) for commit in commits for x in commit.changes if x.new and x.path in present]
        view = view_at(repos, rules, change.target)
        view.prefetch(versions)
        stale = {x.upstream_path: x.new for x in view.edits(versions) if x.new == present[x.upstream_path]}
        edits = [replace(edit, old=edit.old or stale.get(edit.upstream_path)) for edit in edits]
    # A file that the monorepo gets for the first time cannot be given without a skipped change that others build on.
    conflicts = Skips(repos, view_at(repos, rules, change.target), change.target).given_at(change.target.at).conflicts
    ambiguities = {after[x].path: BUILDS_ON.format(conflicts[x]) for x in conflicts if x in after and x not in before}
    return replace(change, edits=edits, renames=renames, ambiguities=ambiguities)


def _without_left_behind(
    repos: Repos, old: Position, new: Position, ended: Collection[str], before: Listing
) -> Listing:
    """A file that only a skip has kept, in a folder that upstream has since renamed, becomes the monorepo's own."""
    if not new.skipped:
        return before
    # If the rename itself was skipped, that ends here, and its files move.
    moving = {change.path for commit in repos.upstream.commits(list(ended)) for change in commit.changes}
    tree, roots = repos.tree(new.at), list(new.paths)
    gone = [root for root, place in old.paths.items() if place in new.paths.values() and root and not tree.has(root)]
    left = {name for name in before if is_under_any(name, gone) and not is_under_any(name, roots)} - moving
    return {name: edit for name, edit in before.items() if name not in left}


def _skips_to_end(repos: Repos, view: View, new: Position, before: Listing) -> dict[str, list[Change]]:
    """Skipped commits that moved files to where the new rules look. If they stayed skipped, those files would go."""
    paths = {edit.path for edit in before.values()}
    skipped = changes_of(repos, view, [Span(commit) for commit in known_skips(repos, new)])
    return {
        commit: changes
        for commit, changes in skipped.items()
        if any(not each.old and each.path not in before and view.layout.path_of(each.path) in paths for each in changes)
    }


def _paths_for_now(repos: Repos, rules: Rules, position: Position) -> dict[bytes, bytes]:
    """Today's table. While upstream has yet to rename a folder, the entry for its old name stays too.

    Otherwise its files would be deleted now, local edits and all, only to come back with that commit.
    """
    if not position.at:
        return rules.paths
    upstream, now = repos.upstream, repos.tree(position.at)
    last = {root: upstream.touching(repos.upstream_tip, root, 1) for root in rules.paths if root and not now.has(root)}
    awaited = [rules.paths[root] for root, x in last.items() if x and not upstream.is_ancestor(x[0], position.at)]
    old = position.paths.items()
    kept = {root: path for root, path in old if any(is_under(path, x) or is_under(x, path) for x in awaited)}
    return kept | rules.paths


def _after_commits_without_edits(repos: Repos, rules: Rules, position: Position, until: str | None) -> Position:
    """Advances past the next commits that have nothing for the old rules. Earlier runs did too, with no marker."""
    plan, view = Plan(repos, rules, position, until), view_at(repos, rules, position)
    if not position.at:
        return position
    reached: list[str] = []
    for pick in plan.picks():
        if view.edits(pick.changes) or gitmodules_change(pick.changes):
            return position.advanced(pick.start, reached)
        reached += pick.reached
    return position.advanced(plan.end, reached)


def _check_one_file_each(title: str, listing: Listing) -> None:
    owners: dict[bytes, bytes] = {}
    for edit in listing.values():
        if (rival := owners.setdefault(edit.path, edit.upstream_path)) != edit.upstream_path:
            problem = Problem(edit.upstream_path, edit.path, f"the rules send upstream's {shown(rival)} there too")
            raise BlockedError(Blocked(f"`{title}`", None, [problem]))
