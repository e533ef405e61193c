"""The job of `mirror replay`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from bot.engine import BlockedError, Pick, Problem, Shape, cherry_pick, expected_files, gitmodules_change, reapply
from bot.engine.plan import (
    Plan,
    out_of_order,
    picks_of,
    squash_groups,
    squashed,
    with_original_commits,
    with_pull_numbers,
)
from bot.engine.renames import rename_targets
from bot.errors import GuidedError, NeedsPersonError, UsageError
from bot.git import GITMODULES, History, deleted_and_added, mainline, oldest_first, shown
from bot.jobs.in_order import picks_in_order, prefetch
from bot.jobs.prepare import follow_rules, prepare
from bot.jobs.pull_head import pick_head
from bot.jobs.questions import require_nothing_undone
from bot.jobs.series import Operations, Series
from bot.provenance import ROOT, CherryPicked, Position
from bot.pulls.lookup import PullHead, find_pull, pull_number, require_same_head, split_head
from bot.session import Session

MOST_NAMED = 20  # The paths of a conflict for which the earlier commit is looked up.


class Replay(Struct, frozen=True):
    """Picks the named commits: in order where nothing pending comes before them, and otherwise ahead of the rest."""

    session: Session
    revisions: Sequence[str]
    squash: bool
    heads: dict[int, str] = {}  # It gains the head of each pull request, and a later try has to find the same.
    delayed: bool = False

    def __call__(self, series: Series) -> Operations:
        squash = self.squash or series.rules.mirror.history == "squash"
        targets = [self._target(series, revision) for revision in self.revisions]
        pulls = [target for target in targets if isinstance(target, PullHead)]
        for pull in pulls:
            require_same_head(self.heads, pull.number, pull.head)
        yield from prepare(series)
        ranges = [target for target in targets if isinstance(target, list)]
        named = {commits[0] for commits in ranges if len(commits) == 1}
        if not series.position.follows(series.rules):  # The change of rules starts from the answers to these.
            undone = dict.fromkeys(x for commits in ranges for x in commits if x in series.position.undone)
            yield from _ahead(series, undone, named, squash=False)
            require_nothing_undone(series.repos, series.rules, series.position, series.echoes)
            ranges = [[commit for commit in commits if commit not in undone] for commits in ranges]
        yield from follow_rules(series, None)
        # With `squash` each range is a commit. Otherwise all go together, so that they are sorted by age.
        for commits in ranges if squash else [[commit for each in ranges for commit in each]]:
            if wanted := dict.fromkeys(commits):
                plan = Plan(series.repos, series.rules, series.position)
                picks = with_pull_numbers(series.repos, _next_in_line(series, plan, wanted, named))
                yield from picks_in_order(self.session, series, plan, picks, None, "all" if squash else None)
                yield from series.record_present_pick()
                yield from _ahead(series, wanted, named, squash=squash)
        for pull in pulls:
            if pull.is_unmerged:
                series.remarks.notes.append(f"Upstream has not merged #{pull.number}.")
            yield from pick_head(series, pull, squash=squash)

    def _target(self, series: Series, revision: str) -> list[str] | PullHead:
        reference, seen = split_head(revision)
        number = pull_number(series.rules, reference)
        if not number:
            return _commits_of(series.repos.upstream, revision)
        target = find_pull(series.repos, self.session.upstream_api(series.rules.mirror), series.position, number)
        if isinstance(target, PullHead) and target.is_unmerged:
            if seen:
                require_same_head({number: seen}, number, target.head)
            elif self.delayed:
                raise NeedsPersonError(
                    f"Upstream has not merged #{number}, so it may have moved since you asked. "
                    f"Look at its present head, and then ask for: #{number}@{target.head}"
                )
        return target


def _commits_of(upstream: History, revision: str) -> list[str]:
    if "..." in revision:
        raise UsageError(f"`{revision}` is not supported. Write a range as A..B: what B has, and A does not.")
    if ".." not in revision:
        return [upstream.repository.resolve(revision)]
    start, end = (upstream.repository.resolve(side or "HEAD") for side in revision.split("..", 1))
    graph = upstream.graph(end, beyond=start)
    if not graph:
        raise UsageError(f"The range `{revision}` is empty. The older commit goes first.")
    if line := mainline(graph, end, start):
        return [link.commit for link in line]
    return [commit for commit in oldest_first(graph, end, set()) if len(graph[commit]) < 2]


def _next_in_line(series: Series, plan: Plan, wanted: dict[str, None], named: set[str]) -> Iterator[Pick]:
    """Yields the wanted commits that no other pending one comes before, and removes them from `wanted`."""
    view, left = series.view, {link.commit for link in plan.line if link.commit in wanted}
    left -= {*series.position.skipped, *plan.cherry_picked}
    for pick in plan.picks() if left else ():
        if pick.commit.id in left and pick.shape in (Shape.COMMIT, Shape.MERGE) and pick.changes:
            left.remove(pick.commit.id)
            for commit in (pick.commit, *pick.members):
                wanted.pop(commit.id, None)
            yield replace(pick, is_named=pick.commit.id in named)
        elif series.echoes.edits(view, pick) or gitmodules_change(pick.changes):
            return
        if not left:
            return


def _ahead(series: Series, wanted: Iterable[str], named: set[str], *, squash: bool) -> Operations:
    repos, plan = series.repos, Plan(series.repos, series.rules, series.position)
    ages = {commit: age for age, commit in enumerate(c for link in plan.line for c in link.commits)}
    picks = picks_of(repos, series.view, _missing(series, plan, sorted(wanted, key=lambda c: ages.get(c, -1))))
    # A skipped commit gets its commit all the same, which ends the skip for the files that other rules may bring.
    decided = {*series.position.skipped, *series.position.undone}
    needless = {pick.end: None for pick in picks if not (pick.changes or pick.end in decided)}
    series.remarks.notes += [f"{commit[:12]} touches nothing that is mirrored." for commit in needless]
    picks = list(with_pull_numbers(repos, [pick for pick in picks if pick.end not in needless]))
    prefetch(series, picks)
    picks = with_original_commits(repos, series.view, picks) if squash else picks
    picks = [plan.skips.without(replace(pick, is_named=pick.end in named)) for pick in picks]
    for group in _squash_groups(picks, series.position) if squash else ([pick] for pick in picks):
        pick = squashed(group) if squash else group[0]
        base = (pick.start or ROOT) if group[1:] else None
        picked = CherryPicked(pick.end, base, pick.pull, plan.is_pending(pick.end))
        pick = _with_early_renames(series, pick, out_of_order(repos, series.rules, series.position, pick, picked))
        if picked.is_due and _changes_nothing_yet(series, pick):
            series.remarks.notes.append(f"{pick.end[:12]} changes nothing in what has been mirrored so far.")
            continue
        try:
            yield pick
        except BlockedError as error:
            problems = list(error.blocked.problems)
            problems[:MOST_NAMED] = [_naming_earlier(series, plan, pick, each) for each in problems[:MOST_NAMED]]
            raise BlockedError(replace(error.blocked, problems=problems)) from error


def _with_early_renames(series: Series, whole: Pick, pick: Pick) -> Pick:
    """Makes a conflict of each rename of a file that is still pending. `pick` is `whole` without those deletions."""
    kept, upstream = {change.path for change in pick.changes}, series.repos.upstream
    deleted, added = deleted_and_added(whole.changes)
    if kept.issuperset(deleted) or not (pick.out_of_order and pick.out_of_order.is_due and pick.start):
        return pick
    conflicts = dict(pick.conflicts)
    for old, new in rename_targets(upstream, deleted, added).items():
        if new and old not in kept and not series.tree.get(series.view.layout.path_of(new) or b""):
            earlier = upstream.commit(upstream.touching(pick.start, old, 1)[0])
            conflicts[new] = f"it renames {shown(old)}, and needs {earlier.label}, which is still pending"
    return replace(pick, conflicts=conflicts)


def _squash_groups(picks: list[Pick], position: Position) -> Iterator[list[Pick]]:
    """A skipped commit stays alone, since only a marker that names it ends its skip."""
    for _, run in groupby(picks, lambda pick: pick.end in position.skipped and pick.end):
        yield from squash_groups(run, None, by_pull=False)


def _changes_nothing_yet(series: Series, pick: Pick) -> bool:
    """Whether it only undoes what is still pending. It is then left for the sync, which brings both."""
    repos, rules, position, tree = series.repos, series.rules, series.position, series.tree
    start = tree.savepoint()
    has_effect = reapply(repos, rules, position, tree, pick, series.echoes) or tree.changed_since(start)
    tree.go_back(start)
    if has_effect or pick.end in position.skipped:
        return False
    expected = expected_files(repos, rules, position, [change.path for change in pick.changes])
    merged = cherry_pick(repos, pick.changes, expected, repos.upstream)
    return not (merged.changes or merged.conflicts)


def _missing(series: Series, plan: Plan, commits: list[str]) -> list[str]:
    """Those of `commits` that the monorepo has yet to get."""
    position, missing = series.position, []
    for commit in commits:
        base = None if plan.is_pending(commit) else position.at
        is_behind = base and series.repos.upstream.is_ancestor(commit, base)
        if (merge := plan.skips.covered.get(commit, commit)) != commit:
            message = f"{commit[:12]} is part of the skipped merge {merge[:12]}."
            raise GuidedError(message, [("To bring that", ["replay", merge])], commit)
        if commit in plan.cherry_picked or (is_behind and commit not in (*position.skipped, *position.undone)):
            series.remarks.notes.append(f"{commit[:12]} is already there.")
        else:
            missing.append(commit)
    return missing


def _naming_earlier(series: Series, plan: Plan, pick: Pick, problem: Problem) -> Problem:
    """Names the pending commit that the pick most likely builds on at that path, if there is one."""
    upstream, view, path = series.repos.upstream, series.view, problem.upstream_path
    if not (path and pick.start and problem.versions) or problem.versions.base == problem.versions.ours:
        return problem
    done = plan.cherry_picked | {*series.position.picked_commits, *plan.skips.covered}
    touching = [x for x in upstream.touching(pick.start, path, len(done) + 100) if x not in done and plan.is_pending(x)]
    for earlier in picks_of(series.repos, view, touching):
        if path == GITMODULES or any(edit.upstream_path == path for edit in series.echoes.edits(view, earlier)):
            return replace(problem, cause=f"it needs {earlier.commit.label}, which is still pending and changes it too")
    return problem
