"""Applying one operation to the monorepo's files. A sync, the history reader and `verify` all come through here."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.engine.checks import check_message_size, check_new_files, check_persons_files, check_refusals, check_text
from bot.engine.exports import Exports
from bot.engine.fixups.gitmodules import fix_gitmodules
from bot.engine.former_names import under_former_names
from bot.engine.message import commit_text, disarmed
from bot.engine.operations import Decision, Edit, Operation, Pick, Recall
from bot.engine.outcomes import Applied, Blocked, CommitText, NewCommit, Problem, Refusals, Resolution, Resolutions
from bot.engine.plan import unfold
from bot.engine.renames import rename_targets
from bot.engine.settlement import Settlement
from bot.engine.tree_merge import TreeMerge
from bot.engine.view import View, gitmodules_change, view_at
from bot.git import GITMODULES, Tree, deleted_and_added, encode
from bot.provenance import Marker, Position
from bot.repos import Repos
from bot.rules import Rules

_Ambiguities = Callable[[], Mapping[bytes, str]]  # Gives the paths that need a person's word, and why.


class ApplyOptions(Struct, frozen=True):
    """What `apply` knows besides the operation."""

    exports: Exports = Exports()
    resolutions: Resolutions = {}
    refusals: Refusals = {}  # What an earlier try of this run could not deliver.
    # The monorepo has a commit for the operation already, and the caller only wants the files to compare with it.
    # The fixups and checks for a new commit are then left out, and no commit is made.
    recompute_only: bool = False
    with_fixups: bool = False  # With `recompute_only`: make the fixups all the same.
    may_unfold: bool = True  # False saves work where only the outcome matters, and not the commits.


def apply(
    repos: Repos, rules: Rules, position: Position, tree: Tree, operation: Operation, options: ApplyOptions
) -> Applied | Blocked:
    """Applies `operation` to `tree`, which holds the monorepo's files at `position`.

    If the operation is blocked, `tree` keeps the part that did apply. Take a `tree.savepoint()` first to undo that.
    """
    if isinstance(operation, Recall):
        return Applied([], position, operation.after(position))
    if isinstance(operation, Pick) and position.deleted:
        operation = replace(operation, deleted=_renamed_and_deleted(repos, rules, position, tree, operation))
    applier = _Applier(repos, rules, position, tree, options)
    return applier.pick(operation) if isinstance(operation, Pick) else applier.decision(operation)


def reapply(
    repos: Repos, rules: Rules, position: Position, tree: Tree, operation: Operation, exports: Exports | None = None
) -> Sequence[Problem]:
    """Calls `apply` for an operation that has its commit already, and returns its problems."""
    outcome = apply(repos, rules, position, tree, operation, ApplyOptions(exports or Exports(), recompute_only=True))
    return outcome.problems if isinstance(outcome, Blocked) else []


class _Applier(Struct, frozen=True, gc=False):
    """The arguments of one call of `apply`."""

    repos: Repos
    rules: Rules
    position: Position
    tree: Tree
    options: ApplyOptions

    def decision(self, decision: Decision) -> Applied | Blocked:
        before, after, message = self.position, decision.after(self.position), decision.message(self.rules)
        view = view_at(self.repos, self.rules, after)
        merge = TreeMerge(self.repos, view, self.tree, self._wanted(decision.edits, set(before.deleted)))
        self.tree.update(decision.direct_changes)
        merge.merge(decision.renames)
        what = f"`{message.partition(chr(10))[0]}`"
        if self._finish_merge(merge, decision, lambda: decision.ambiguities, self.options.resolutions.get(what)):
            return _with_choices(Blocked(what, None, merge.problems), merge)
        if self.options.recompute_only:
            return Applied([], before, after)
        self.repos.upstream.prefetch(edit.new for edit in decision.edits)
        self.repos.monorepo.prefetch(change.new for change in merge.changes.values())
        text, marker = CommitText(disarmed(self.rules, encode(message))), merge.noted(decision.marker(before))
        return Applied([NewCommit(text, marker, merge.changes, decision.edits)], before, after)

    def pick(self, pick: Pick) -> Applied | Blocked:
        before, start, view = self.position, self.tree.savepoint(), view_at(self.repos, self.rules, self.position)
        marker, resolution = pick.marker(before), self.options.resolutions.get(pick.commit.id)
        commit = None if pick.is_present else self._commit_for(pick, view, marker, resolution)
        if isinstance(commit, Blocked):
            return commit
        if commit and (commit.changes or commit.marker.is_resolved):
            unfolds = self.options.may_unfold and pick.can_unfold and (commit.changes or not pick.out_of_order)
            commits = self._unfolded(pick, view, commit, start) if unfolds else [commit]
            return Applied(commits, before, pick.after(before))
        # It changes nothing. A pick in order then needs no commit, since the next marker accounts for it.
        if self.options.recompute_only or not (pick.is_present or pick.out_of_order or pick.deleted):
            return Applied([], before, before, was_present=bool(commit))
        empty = self._described(pick, view, replace(marker, note="present"))
        return empty if isinstance(empty, Blocked) else Applied([empty], before, pick.after(before))

    def _commit_for(
        self, pick: Pick, view: View, marker: Marker, resolution: Resolution | None
    ) -> NewCommit | Blocked | None:
        """Applies the pick as one commit. Returns None if it has nothing for the monorepo, or no commit is wanted."""
        exports = self.options.exports
        edits = self._wanted(exports.edits(view, pick), marker.deleted)
        edits, conflicts = under_former_names(self.repos, view, self.position, self.tree, pick, edits)
        edits = exports.without_reworked(view, self.position, self.tree, pick, edits)
        if not edits and not gitmodules_change(pick.changes):
            return None
        merge = TreeMerge(self.repos, view, self.tree, edits)
        merge.merge(None, {**pick.conflicts, **conflicts})
        if self._finish_merge(merge, pick, lambda: exports.ambiguities(view, pick, edits, merge.changes), resolution):
            # No resolution gets past a message that is at fault, so nobody should start on one.
            described = None if self.options.recompute_only else self._described(pick, view, marker)
            may_skip = pick.commit.id not in self.position.picked_commits
            blocked = replace(Blocked.at(pick.commit, merge.problems), may_skip=may_skip)
            return described if isinstance(described, Blocked) else _with_choices(blocked, merge)
        # An echo that changes nothing needs no record: its markers will always show what it is.
        if self.options.recompute_only or (not (merge.changes or resolution) and exports.named_by(pick)):
            return None
        return self._described(pick, view, marker, merge)

    def _wanted(self, edits: Sequence[Edit], renamed: Collection[bytes]) -> list[Edit]:
        """Leaves out the edits to the files that are to stay deleted, and those that add one of `renamed`."""
        if not self.position.deleted:
            return list(edits)
        deleted = {*self.position.deleted, *renamed}
        return [x for x in edits if self.tree.get(x.path) or x.upstream_path not in (deleted if x.old else renamed)]

    def _finish_merge(
        self, merge: TreeMerge, operation: Operation, ambiguities: _Ambiguities, resolution: Resolution | None
    ) -> list[Problem]:
        """Checks the files, asks about ambiguities, and fixes up. It stops at the first step that leaves a problem."""
        options, settlement = self.options, Settlement(merge, resolution) if resolution else None
        if not options.recompute_only:
            check_new_files(merge, operation)
        if settlement:
            settlement.begin()
        settled = settlement.written if settlement else {}
        if not merge.problems and (asked := ambiguities()):
            merge.ask({path: cause for path, cause in asked.items() if path not in settled})
        if not merge.problems and (options.with_fixups or not options.recompute_only):
            self._fix_up(merge, operation, settled)
        if settlement:
            settlement.end()
            merge.problems = merge.problems or check_persons_files(merge, self.rules, settlement.written)
        if options.refusals and not merge.problems:
            merge.problems = check_refusals(merge, options.refusals)
        return merge.problems

    def _fix_up(self, merge: TreeMerge, operation: Operation, settled: Container[bytes]) -> None:
        """Where the fixup fails at a file that a person has settled, that file stays as they left it."""
        fix_gitmodules(merge, self.rules, self.position, operation, self.options.exports)
        if not merge.problems:
            return
        if stuck := {x.path for x in merge.problems if x.path in settled and x.path != GITMODULES}:
            merge.problems = []
            with merge.hiding(stuck):
                fix_gitmodules(merge, self.rules, self.position, operation, self.options.exports)
        merge.problems = [x for x in merge.problems if x.versions or x.path not in settled]

    def _unfolded(self, pick: Pick, view: View, whole: NewCommit, start: int) -> list[NewCommit]:
        """Makes a commit for each part of a merge. If those do not add up to `whole`, it returns that one commit."""
        self.tree.go_back(start)
        commits: list[NewCommit] = []
        resolution = self.options.resolutions.get(pick.commit.id)
        resolution = resolution and replace(resolution, extras=(), is_for_a_part=True)
        for part in unfold(self.repos, pick):
            after = commits[-1].marker.rev if commits and not pick.out_of_order else whole.marker.after
            marker = replace(whole.marker, rev=part.commit.id, after=after, base=None, merge=pick.end, reached=())
            marker = replace(marker, pull=part.pull, note="unmerged" if pick.is_unmerged else None)
            commit = self._commit_for(part, view, marker, resolution)
            if not commit and part.members:  # The commits that were folded into it still get their credit.
                commit = self._described(part, view, marker)
            if isinstance(commit, Blocked):
                commits = []
                break
            if commit and (commit.changes or commit.marker.is_resolved or part.members):
                commits.append(commit)
        is_noted = not whole.marker.is_resolved or any(each.marker.is_resolved for each in commits)
        if commits and is_noted and self.tree.changed_since(start) == whole.changes:
            base = whole.marker.base if pick.out_of_order else None
            last = replace(commits[-1].marker, to=pick.end, base=base, reached=whole.marker.reached)
            return [*commits[:-1], replace(commits[-1], marker=last)]
        self.tree.go_back(start)
        self.tree.update(whole.changes.values())
        return [whole]

    def _described(self, pick: Pick, view: View, marker: Marker, merge: TreeMerge | None = None) -> NewCommit | Blocked:
        """The commit, with its message. Without `merge`, it is empty."""
        if blocked := check_message_size(pick):
            return blocked
        text = commit_text(self.repos, self.rules, pick)
        commit = NewCommit(text, merge.noted(marker), merge.changes, merge.edits) if merge else NewCommit(text, marker)
        return check_text(view, pick, text) or commit


def _renamed_and_deleted(repos: Repos, rules: Rules, position: Position, tree: Tree, pick: Pick) -> tuple[bytes, ...]:
    """Both upstream paths of each file that the pick renames, and that is to stay deleted under either name."""
    deleted, added = deleted_and_added(pick.changes)
    path_of = view_at(repos, rules, position).layout.path_of
    absent = {each for each in deleted if not tree.get(path_of(each) or b"")}
    if not absent or {*deleted, *added}.isdisjoint(position.deleted):
        return ()
    pairs = [(old, new) for old, new in rename_targets(repos.upstream, deleted, added).items() if new and old in absent]
    return tuple(sorted(path for pair in pairs if not set(pair).isdisjoint(position.deleted) for path in pair))


def _with_choices(blocked: Blocked, merge: TreeMerge) -> Blocked:
    """Adds what `mirror resolve` needs: the versions of each file that has a problem, and the part that did apply."""
    problems = [
        x if x.versions or x.left_out or x.in_resolution else replace(x, versions=merge.versions_at(x.path))
        for x in blocked.problems
    ]
    troubled = {problem.path for problem in problems}
    applied = {path: change for path, change in merge.changes.items() if path not in troubled}
    return replace(blocked, problems=problems, applied=applied)
