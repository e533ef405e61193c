"""Accounting for every path that a marked commit changes, anywhere in the repository."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from bot.audit.verify.findings import RESOLVED, Part, Proof
from bot.audit.verify.shared_files import differing_settings, only_changes_submodules_in, only_states_rules
from bot.engine import expected_listing, view_at
from bot.git import GITMODULES, Change, Entry, Tree, is_under_any
from bot.git.remerge import remerge_diff
from bot.history import CommitRecord
from bot.provenance import Marker, checksum_of, mirrors_named, stated_checksum
from bot.rules import mirror_roots

_NO_MARKER = "no marker of the commit explains this change"


class Expected(Struct):
    """What a commit's markers make of its parent."""

    tree: Tree
    makers: dict[bytes, Marker] = {}  # The last marker to change each path.
    conflicts: dict[bytes, Marker] = {}
    effective: list[Marker] = []  # The markers that changed something.


class PathChecks(Struct, frozen=True):
    """The checks of one commit. `changes` are all of its own; for a merge, those within the mirror."""

    proof: Proof
    record: CommitRecord
    changes: list[Change]

    def compare(self, expected: Expected, from_branch: set[bytes], *, is_exact: bool) -> None:
        """Reports how the commit differs. `from_branch` are paths that a merge only takes from its checked branch."""
        proof, record, tree = self.proof, self.record, expected.tree
        wanted, last = tree.changed_since(0), (expected.effective or record.confirmed)[-1]
        actual = {path: x.old for path, x in wanted.items()} | {change.path: change.new for change in self.changes}
        wrong = {path for path, entry in actual.items() if entry != tree.get(path)} - expected.conflicts.keys()
        for path, marker in expected.conflicts.items():
            if path not in from_branch:
                proof.add("resolved", record.commit, marker.rev, path, RESOLVED)
        proof.last_editor |= dict.fromkeys({*wrong, *expected.conflicts} - from_branch, record.commit)
        self._explain(wanted.values(), expected.conflicts)
        if wrong and self._is_as_resolved():
            # A stop at a check, such as `forbid`, is not found again. So with no sign of a stop in the files,
            # only a change within the mirror can be put down to one.
            roots = mirror_roots(record.after.paths, record.after.moves)
            has_sign = expected.conflicts or not wrong.isdisjoint(wanted)
            settled = {path for path in wrong if has_sign or is_under_any(path, roots)}
            self._name_persons_work(sorted(settled), last)
            wrong, is_exact = wrong - settled, False
        for path in sorted(wrong):
            maker = expected.makers.get(path, last)
            is_owed = path in wanted and path not in from_branch and (is_exact or not maker.is_resolved)
            if is_owed and self._is_missing(actual[path], wanted[path]):
                proof.add("mismatch", record.commit, maker.rev, path, "upstream's change to it is missing")
            elif not record.merged:
                why = "it differs from upstream's change" if path in wanted else "upstream's commit does not change it"
                self._stray(record.commit, last, Change(path, tree.get(path), actual[path]), why if is_exact else None)
        for commit, change in self._own_changes() if record.merged else ():
            is_wanted = change.path in wanted and wanted[change.path].new == change.new
            if not is_wanted and (change.path not in expected.conflicts or change.path in from_branch):
                self._stray(commit, None, change, None)

    def none_explained(self) -> None:
        """For a commit whose markers are all quotations."""
        for commit, change in self._own_changes():
            self._stray(commit, None, change, None)

    def unproven(self, marker: Marker, *, is_exact: bool) -> list[Change]:
        """For a commit that cannot be recomputed. Reports its changes outside the mirror, and returns the others."""
        positions, inside = (self.record.before, self.record.after), []
        roots = [root for each in positions for root in mirror_roots(each.paths, each.moves)]
        for commit, change in self._own_changes():
            if change.path == GITMODULES:
                is_inside = only_changes_submodules_in(self.proof.repos, change, roots)
            else:
                is_inside = is_under_any(change.path, roots) and change.path != self.proof.rules.file.path
            if is_inside and commit == self.record.commit:
                inside.append(change)
            else:
                self._stray(commit, marker, change, "it lies outside the mirror" if is_exact else None)
        self._explain(inside)
        return inside

    def unlike_upstream(self, changes: Iterable[Change]) -> list[bytes]:
        """The paths that the changes leave other than the position after the commit implies."""
        listing = expected_listing(self.proof.repos, self.proof.rules, self.record.after)
        return [x.path for x in changes if x.new != (listing[x.path].new if x.path in listing else None)]

    def _own_changes(self) -> list[tuple[str, Change]]:
        """For a merge: what it, and each merge on its branch, adds to git's own result."""
        if not self.record.merged:
            return [(self.record.commit, change) for change in self.changes]
        own = []
        for merge in (*self.record.inner_merges, self.record.commit):
            changes, conflicts = remerge_diff(self.proof.repos.monorepo, merge)
            # A merge with no marker is a person's commit, and has to settle its conflicts somehow.
            is_marked = mirrors_named(self.proof.history.messages.get(merge, b""))
            own += [(merge, change) for change in changes if is_marked or change.path not in conflicts]
        return own

    def _stray(self, commit: str, marker: Marker | None, change: Change, mismatch: str | None) -> None:
        """Reports a change, from what was expected to what is there. With `mismatch`, the commit is the bot's."""
        proof, origin = self.proof, marker.rev if marker else None
        message = proof.history.messages.get(commit, b"")
        if change.path == proof.rules.file.path and only_states_rules(proof.repos, proof.rules, change, message):
            return
        # A relative URL of a submodule was made absolute with upstream's address of that day.
        if change.path == GITMODULES and f": {proof.rules.name} {proof.rules.repo or '-'} ".encode() not in message:
            mismatch = None
        proof.add("mismatch" if mismatch else "unexplained", commit, origin, change.path, mismatch or _NO_MARKER)
        if proof.other_mirrors(commit):
            proof.left_to_others[proof.findings[-1]] = self._parts(commit, change)

    def _explain(self, changes: Iterable[Change], conflicts: Collection[bytes] = ()) -> None:
        """Tells the commit's other mirrors that this one answers for these changes, as far as the commit has them."""
        proof, commit = self.proof, self.record.commit
        if not proof.other_mirrors(commit):
            return
        actual = proof.repos.tree(commit)
        proof.explained |= {(commit, path, None) for path in conflicts}
        for change in changes:
            wrong = self._parts(commit, Change(change.path, change.new, actual.get(change.path)))
            proof.explained |= self._parts(commit, change) - wrong

    def _parts(self, commit: str, change: Change) -> set[Part]:
        if change.path == GITMODULES:
            return {(commit, GITMODULES, key) for key in differing_settings(self.proof.repos, change.old, change.new)}
        return {(commit, change.path, None)} if change.old != change.new else set()

    def _is_as_resolved(self) -> bool:
        """Whether `mirror resolve` wrote the commit, and the marker's checksum shows that nothing was added since."""
        checksum = checksum_of({change.path: change for change in self.changes})
        is_resolved = not self.record.merged and any(marker.is_resolved for marker in self.record.confirmed)
        return is_resolved and stated_checksum(self.proof.history.messages[self.record.commit]) == checksum

    def _name_persons_work(self, paths: list[bytes], marker: Marker) -> None:
        proof, commit = self.proof, self.record.commit
        layout = view_at(proof.repos, proof.rules, self.record.after).layout
        for path in paths:
            proof.add("resolved", commit, marker.rev, path, "a person changed it while resolving the commit")
            proof.decided.add((commit, layout.upstream_path_of(path) or b""))

    def _is_missing(self, entry: Entry | None, change: Change) -> bool:
        """Whether `entry` has nothing of the change, whatever other edits it has."""
        repos, before, after = self.proof.repos, self.record.before, self.record.after
        # A squash merge may bring a new file, and move it in the same commit.
        if not entry and is_under_any(change.path, after.moves.keys() - before.moves.keys()):
            return False
        if entry == change.old or not (entry and change.old and change.new):
            return entry == change.old
        repos.monorepo.prefetch([change.old])
        return repos.merger.contains(entry, change.reverted(), repos.monorepo)
