"""Checking every marked commit against what its markers claim."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain

from msgspec import Struct

from bot.audit.verify.bot_commits import BotCommits, check_quotes
from bot.audit.verify.findings import RESOLVED, Proof
from bot.audit.verify.markers import NoSuchOperationError, Reapplier
from bot.engine import expected_paths, gitmodules_change, moved_along, read_spans, touches_submodules
from bot.git import GITMODULES, Change, Commit, Entry, Tree, is_under_any
from bot.history import CommitRecord, own_changes
from bot.provenance import ROOT, Chain, Kind, Marker, read_origins


class _Expected(Struct):
    """What a commit's markers make of its parent."""

    tree: Tree
    makers: dict[bytes, Marker] = {}  # The last marker to change each path.
    conflicts: dict[bytes, Marker] = {}
    effective: list[Marker] = []  # The markers that changed something.


class CommitChecks:
    """Goes through the monorepo's commits, oldest first."""

    def __init__(self, proof: Proof) -> None:
        self._proof, self._repos, self._history = proof, proof.repos, proof.history
        self._roots = self._history.mirror_roots()
        self._last_tree: dict[str | None, Tree] = {}  # By commit. It spares reading the same folders again.
        markers = [x for each in self._history.records for x in (*each.sorted_markers()[1], *each.unconfirmed)]
        self._spans = read_spans(self._repos, (marker.span for marker in markers))
        self._bot_commits = BotCommits(proof)
        self.reapplier = Reapplier(self._repos, proof.rules, self._spans, markers)

    def check_all(self) -> None:
        proof, records, monorepo = self._proof, self._history.records, self._repos.monorepo
        # A commit with markers of its own is read whole, unless it is a merge. The others are read within the mirror.
        whole = {x.commit: x.previous for x in records if (x.confirmed or x.unconfirmed) and not x.merged}
        rest = [(each.commit, each.previous) for each in records if each.commit not in whole]
        found = chain(monorepo.diffs(whole.items(), empty_too=True), monorepo.diffs(rest, list(self._roots)))
        commits = {commit.id: commit for commit in found}
        last_reset = max((n for n, x in enumerate(records) if any(m.resets_position for m in x.confirmed)), default=-1)
        for number, record in enumerate(records):
            is_bots = partial(self._bot_commits.is_bot_commit, record, commits.get(record.commit))
            self._check(check_quotes(proof, record, is_bots, self._spans), commits, may_be_dropped=number <= last_reset)
            # The files that were absent when a person or a first sync adopted the monorepo are not lost.
            is_declared = not record.before.at or any(marker.kind == Kind.ADOPT for marker in record.confirmed)
            if record.has_jumped and is_declared and record.after.at in proof.on_branch:
                tree = self._repos.tree(record.commit)
                paths = expected_paths(self._repos, proof.rules, record.after)
                proof.decided |= {(record.commit, each) for each, path in paths.items() if not tree.get(path)}

    def _check(self, record: CommitRecord, commits: dict[str, Commit], *, may_be_dropped: bool) -> None:
        proof, commit = self._proof, commits.get(record.commit)
        changes = self._changes(commit, whole=record.looks_bot_written)
        branch = [change for each in record.merged for change in self._changes(commits.get(each.commit), whole=False)]
        own = own_changes(self._repos, record, changes, branch)
        # Remember which commit deleted each file, so that --range still reports the loss.
        is_local = not record.confirmed and not record.has_jumped
        for change in own:
            if is_local or not change.new or (record.has_jumped and change.path not in proof.last_editor):
                proof.last_editor[change.path] = record.commit
        if not record.confirmed:
            return
        first = changes[0].path if changes else None
        if self._check_unprovable(record, changes, first, may_be_dropped=may_be_dropped):
            proof.last_editor |= {change.path: record.commit for change in own}
            return
        with proof.under_rules_of(record.commit, record.confirmed[0].rev, record.before, record.after):
            if not (expected := self._reapply_markers(record, first)):
                return
            is_exact = self._is_exact(record, commit, expected.effective or record.confirmed)
            from_branch = {change.path for change in branch} - {change.path for change in own}
            changes = self._changes(commit, whole=True) if is_exact else changes
            self._compare(record, expected, changes, from_branch, is_exact)
            proof.checked.add(record.commit)
            if commit and not record.merged:
                expected.tree.go_back(0)
                expected.tree.update(commit.changes)
                expected.tree.forget_savepoints()
                self._last_tree = {record.commit: expected.tree}

    def _check_unprovable(
        self, record: CommitRecord, changes: list[Change], first: bytes | None, *, may_be_dropped: bool
    ) -> bool:
        """Reports a commit that rests on commits that upstream's branch does not have. False for any other."""
        report, (in_order, _) = self._proof.add, record.sorted_markers()
        if rewind := next((marker for marker in record.confirmed if marker.kind == Kind.REWIND), None):
            report("dropped", record.commit, rewind.rev, None, "it undoes what upstream dropped")
            for change in changes:
                if not is_under_any(change.path, self._roots):
                    report("mismatch", record.commit, rewind.rev, change.path, "it lies outside the mirror")
            return True
        gone = next((marker for marker in record.confirmed if not self._is_upstreams(marker, marker in in_order)), None)
        if gone and may_be_dropped:
            report("dropped", record.commit, gone.rev, None, "upstream was rewritten, and no longer has it")
        elif gone:
            report("unverifiable", record.commit, gone.rev, first, "upstream does not have this commit")
        return bool(gone)

    def _reapply_markers(self, record: CommitRecord, first: bytes | None) -> _Expected | None:
        proof, tree = self._proof, self._last_tree.pop(record.previous, None) or self._repos.tree(record.previous)
        expected, chain, (in_order, rest) = _Expected(tree), Chain(record.before, record.parts), record.sorted_markers()
        replays, decisions = [x for x in rest if x.is_pick], [x for x in rest if not x.is_pick]
        for marker in (*decisions, *_interleaved(in_order, replays, proof.on_branch)):
            savepoint = tree.savepoint()
            try:
                problems, missing = self.reapplier.apply(tree, chain.position, marker, in_order=marker in in_order)
            except NoSuchOperationError:
                proof.add("mismatch", record.commit, marker.rev, first, "upstream's history has no such step")
                return None
            changed = tree.changed_since(savepoint)
            expected.makers |= dict.fromkeys(changed, marker)
            expected.conflicts |= {problem.path: marker for problem in problems}
            proof.decided |= {(record.commit, problem.upstream_path) for problem in problems}
            if changed or problems or (marker.kind == Kind.ADOPT and marker in in_order):
                expected.effective.append(marker)
            for each in missing:
                proof.unaccounted(record.commit, each.commit, each.path)
            if len(record.confirmed) > 1:
                chain = chain.follow([marker]) if marker in in_order else chain.add_loose(marker)
        return expected

    def _is_exact(self, record: CommitRecord, commit: Commit | None, markers: Sequence[Marker]) -> bool:
        """Whether the commit must hold nothing but the change of `markers`. A squash merge may hold more."""
        marker = markers[0]
        is_loose = marker in record.sorted_markers()[1]
        return (
            len(markers) == 1
            and marker.kind not in (Kind.SKIP, Kind.ADOPT)  # These claim no change.
            and not (is_loose and marker.merge and marker.kind == Kind.SYNC)  # It cannot be recomputed alone.
            and not (is_loose and marker.kind in (Kind.RULES, Kind.REWIND, Kind.FOUND))  # The walk ignores these.
            and not (marker.kind == Kind.RULES and record.after.moves != (marker.moves or {}))
            and self._bot_commits.is_bot_commit(record, commit, marker)
        )

    def _compare(
        self, record: CommitRecord, expected: _Expected, changes: list[Change], from_branch: set[bytes], is_exact: bool
    ) -> None:
        """Reports how the commit differs. `from_branch` are paths that a merge only takes from its checked branch."""
        proof, tree, last = self._proof, expected.tree, (expected.effective or record.confirmed)[-1]
        rules, wanted = proof.rules, tree.changed_since(0)
        actual = {path: change.old for path, change in wanted.items() if not self._is_fixup(path)}
        actual |= {change.path: change.new for change in changes}
        wrong = {path for path, entry in actual.items() if entry != tree.get(path)} - expected.conflicts.keys()
        if any(marker.kind == Kind.RULES for marker in record.confirmed):
            # `mirror move` also takes the monorepo's own files along, and updates `mirror.toml`.
            others = [change for change in changes if change.path in wrong and change.path not in wanted]
            wrong -= {*moved_along(wanted.values(), others), rules.file.path}
        is_pick = is_exact and last.is_pick
        stated = read_origins(self._history.messages[record.commit], rules.mirror.trailer) if is_pick else None
        if stated and {last.rev, last.target}.isdisjoint(stated):
            proof.add("mismatch", record.commit, last.rev, None, f"its trailer names another commit, {stated[0][:12]}")
        for path, marker in expected.conflicts.items():
            if path not in from_branch:
                proof.add("resolved", record.commit, marker.rev, path, RESOLVED)
        for path in sorted(wrong):
            # A squash merge may bring a new file, and move it in the same commit.
            is_moved = not actual[path] and is_under_any(path, record.after.moves.keys() - record.before.moves.keys())
            if path in wanted and path not in from_branch and not is_moved and self._lacks(actual[path], wanted[path]):
                origin = expected.makers.get(path, last).rev
                proof.add("mismatch", record.commit, origin, path, "upstream's change to it is missing")
            elif is_exact:
                why = "it differs from upstream's change" if path in wanted else "upstream's commit does not change it"
                proof.add("mismatch", record.commit, last.rev, path, why)
        proof.last_editor |= dict.fromkeys({*wrong, *expected.conflicts} - from_branch, record.commit)

    def _changes(self, commit: Commit | None, *, whole: bool) -> list[Change]:
        changes = commit.changes if commit else []
        return [x for x in changes if (whole or is_under_any(x.path, self._roots)) and not self._is_fixup(x.path)]

    def _lacks(self, entry: Entry | None, change: Change) -> bool:
        """Whether `entry` has nothing of the change, whatever other edits it has."""
        if entry == change.old or not (entry and change.old and change.new):
            return entry == change.old
        self._repos.monorepo.prefetch([change.old])
        return self._repos.merger.contains(entry, change.reverted(), self._repos.monorepo)

    def _is_fixup(self, path: bytes) -> bool:
        """The entries for upstream's submodules in the root `.gitmodules` are not recomputed."""
        return path == GITMODULES and self._has_submodules

    @cached_property
    def _has_submodules(self) -> bool:
        repos = self._repos
        spans = (x.span for record in self._history.records for x in record.confirmed if x.is_pick)
        return bool(repos.upstream.touching(repos.upstream_tip, GITMODULES, 1)) or any(
            gitmodules_change(commit.changes) or touches_submodules(commit.changes)
            for commit in read_spans(repos, spans).values()
        )

    def _is_upstreams(self, marker: Marker, in_order: bool) -> bool:
        if marker.kind in (Kind.SKIP, Kind.ADOPT):
            return True
        if in_order:
            return marker.target == ROOT or marker.target in self._proof.on_branch
        is_readable = marker.span in self._spans and self._history.can_read(marker.merge or ROOT)
        return is_readable or not marker.is_pick


def _interleaved(in_order: list[Marker], replays: list[Marker], on_branch: Collection[str]) -> Iterator[Marker]:
    """Orders a squash merge's markers: each replay goes before the first marker that reaches it, or else last."""
    ranks = {commit: rank for rank, commit in enumerate(on_branch)} if replays else {}  # Newest first.
    waiting = sorted(replays, key=lambda marker: -ranks.get(marker.rev, -1))
    for marker in in_order:
        while waiting and ranks.get(waiting[0].rev, -1) > ranks.get(marker.target, len(ranks)):
            yield waiting.pop(0)
        yield marker
    yield from waiting
