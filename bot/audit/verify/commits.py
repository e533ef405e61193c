"""Checking every marked commit against what its markers claim."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

from msgspec.structs import replace

from bot.audit.verify.bot_commits import BotCommits, check_quotes
from bot.audit.verify.decisions import list_decisions
from bot.audit.verify.findings import Proof, Unproven
from bot.audit.verify.markers import NoSuchOperationError, Reapplier, UnknownChangeError
from bot.audit.verify.paths import Expected, PathChecks
from bot.audit.verify.replays import commits_named, why_unpublished
from bot.engine import Move, expected_paths, moved_along, read_spans
from bot.git import GITMODULES, Change, Commit, Tree, is_under_any
from bot.history import CommitRecord, own_changes
from bot.provenance import ROOT, Chain, Kind, Marker, read_origins
from bot.rules import mirror_roots


class CommitChecks:
    """Goes through the monorepo's commits, oldest first."""

    def __init__(self, proof: Proof) -> None:
        self._proof, self._repos, self._history = proof, proof.repos, proof.history
        self._roots = {*self._history.mirror_roots(), GITMODULES}
        self._last_tree: dict[str | None, Tree] = {}  # By commit. It spares reading the same folders again.
        markers = [x for each in self._history.records for x in (*each.sorted_markers()[1], *each.unconfirmed)]
        self._spans = read_spans(self._repos, (marker.span for marker in markers))
        self._bot_commits = BotCommits(proof)
        # The heads of pull requests that a later head, or upstream's merge, has taken the place of.
        self._replaced = {x.target for x in markers if x.pull and x.base} - set(proof.final.picked_commits)
        self.reapplier = Reapplier(proof, self._spans, markers)

    def check_all(self) -> None:
        proof, records, monorepo = self._proof, self._history.records, self._repos.monorepo
        # A commit with markers of its own is read whole, unless it is a merge. The others are read within the mirror.
        whole = {x.commit: x.previous for x in records if (x.confirmed or x.unconfirmed) and not x.merged}
        rest = [(each.commit, each.previous) for each in records if each.commit not in whole]
        found = chain(monorepo.diffs(whole.items(), empty_too=True), monorepo.diffs(rest, list(self._roots)))
        commits = {commit.id: commit for commit in found}
        last_reset = max((n for n, x in enumerate(records) if any(m.resets_position for m in x.confirmed)), default=-1)
        for number, record in enumerate(map(self._with_moved_claims, records)):
            is_bots = partial(self._bot_commits.is_bot_commit, record, commits.get(record.commit))
            self._check(check_quotes(proof, record, is_bots, self._spans), commits, may_be_dropped=number <= last_reset)
            list_decisions(proof, record)
            # The files that were absent when a person or a first sync adopted the monorepo are not lost.
            is_declared = not record.before.at or any(marker.kind == Kind.ADOPT for marker in record.confirmed)
            if record.has_jumped and is_declared and record.after.at in proof.on_branch:
                tree = self._repos.tree(record.commit)
                paths = expected_paths(self._repos, proof.rules, record.after)
                proof.decided |= {(record.commit, each) for each, path in paths.items() if not tree.get(path)}

    def _with_moved_claims(self, record: CommitRecord) -> CommitRecord:
        """Confirms the markers that the walk took for quotations, though the commit has all that they make."""
        # That happens if a change of `paths` moves the files of an earlier marker in the same squash merge.
        if record.merged or not any(marker.paths for marker in record.unconfirmed):
            return record
        claimed = replace(record, confirmed=[*record.confirmed, *record.unconfirmed], unconfirmed=())
        in_order, count = claimed.sorted_markers()[0], len(self._proof.findings)
        is_known = all(self._is_upstreams(marker, marker in in_order) for marker in claimed.confirmed)
        if not is_known or not any(marker.paths and marker in in_order for marker in record.unconfirmed):
            return record
        expected, actual = None, self._repos.tree(record.commit)
        with suppress(UnknownChangeError):
            expected = self._reapply_markers(PathChecks(self._proof, claimed, []), None)
        del self._proof.findings[count:]
        is_whole = expected and all(actual.get(path) != x.old for path, x in expected.tree.changed_since(0).items())
        return claimed if is_whole else record

    def _check(self, record: CommitRecord, commits: dict[str, Commit], *, may_be_dropped: bool) -> None:
        proof, commit = self._proof, commits.get(record.commit)
        paths = PathChecks(proof, record, commit.changes if commit else [])
        changes = paths.changes if record.looks_bot_written else self._within_mirror(commit)
        branch = [change for each in record.merged for change in self._within_mirror(commits.get(each.commit))]
        own = own_changes(self._repos, record, changes, branch)
        # Remember which commit deleted each file, so that --range still reports the loss.
        is_local = not record.confirmed and not record.has_jumped
        for change in own:
            if is_local or not change.new or (record.has_jumped and change.path not in proof.last_editor):
                proof.last_editor[change.path] = record.commit
        if not record.confirmed:
            if record.unconfirmed or any(each.confirmed for each in record.merged):
                paths.none_explained()
            return
        if rewind := next((marker for marker in record.confirmed if marker.kind == Kind.REWIND), None):
            proof.add("dropped", record.commit, rewind.rev, None, "it undoes what upstream dropped")
        first = next((change.path for change in changes if change.path != GITMODULES), None)
        if self._check_gone(paths, first, may_be_dropped=may_be_dropped) or not self._recompute(
            paths, commit, first, {change.path for change in branch} - {change.path for change in own}
        ):
            proof.last_editor |= {change.path: record.commit for change in own}

    def _check_gone(self, paths: PathChecks, first: bytes | None, *, may_be_dropped: bool) -> bool:
        """Reports a commit that rests on commits that upstream does not have. False for any other."""
        proof, record, (in_order, _) = self._proof, paths.record, paths.record.sorted_markers()
        gone = [marker for marker in record.confirmed if not self._is_upstreams(marker, marker in in_order)]
        if not gone:
            return False
        marker = next((x for x in gone if (x.merge or x.target) not in self._replaced), gone[0])
        is_replaced = (marker.merge or marker.target) in self._replaced
        if is_replaced:
            proof.add("dropped", record.commit, marker.rev, None, "the pull request was amended, and no longer has it")
        elif not may_be_dropped:
            picked = marker.as_cherry_picked() if marker.kind == Kind.REPLAY else None
            proof.add("unverifiable", record.commit, marker.rev, first, why_unpublished(proof, picked))
        elif marker.kind != Kind.REWIND:
            proof.add("dropped", record.commit, marker.rev, None, "upstream was rewritten, and no longer has it")
        failure = None if is_replaced or may_be_dropped else proof.findings[-1]
        inside = paths.unproven(marker, is_exact=marker.kind == Kind.REWIND and record.looks_bot_written)
        # What upstream's own branch has lost is a rewrite, and fails until a person accepts that.
        if not failure or all(each.kind == Kind.REPLAY and not each.is_due for each in gone):
            proof.unproven.append(Unproven(record, marker.rev, inside, failure))
        return True

    def _recompute(
        self, paths: PathChecks, commit: Commit | None, first: bytes | None, from_branch: set[bytes]
    ) -> bool:
        """Applies the markers again, and compares. False if that cannot be done."""
        proof, record = self._proof, paths.record
        try:
            with proof.under_rules_of(record.commit, record.confirmed[0].rev, record.before, record.after):
                if not (expected := self._reapply_markers(paths, first)):
                    return True
                along = self._move_along(paths, expected)
                markers = expected.effective or record.confirmed
                is_exact = self._is_exact(record, commit, markers)
                self._check_trailer(record, markers, is_exact=is_exact)
                # A rebase changes the checksum by which a person's work is told from what was added to it later.
                is_resolved = expected.conflicts and markers[0].is_resolved
                paths.compare(expected, from_branch, is_exact=is_exact and not is_resolved)
        except UnknownChangeError as error:
            self._take_on_trust(paths, error.marker)
            return False
        for path in along:
            proof.add("review", record.commit, None, path, "it is no part of the mirror, and was moved along with it")
        proof.checked.add(record.commit)
        if commit and not record.merged:
            expected.tree.go_back(0)
            expected.tree.update(commit.changes)
            expected.tree.forget_savepoints()
            self._last_tree = {record.commit: expected.tree}
        return True

    def _take_on_trust(self, paths: PathChecks, marker: Marker) -> None:
        """For a marker whose change starts from commits that can no longer be read."""
        proof, record = self._proof, paths.record
        detail = "it cannot be recomputed, since it starts from commits that upstream no longer has"
        proof.add("review", record.commit, marker.rev, None, detail)
        inside = paths.unproven(marker, is_exact=marker.kind == Kind.REWIND and record.looks_bot_written)
        for path in paths.unlike_upstream(inside):
            proof.add("review", record.commit, marker.rev, path, "it leaves this file unlike upstream's")
        if marker.is_pick:
            proof.unproven.append(Unproven(record, marker.rev, inside))

    def _reapply_markers(self, paths: PathChecks, first: bytes | None) -> Expected | None:
        proof, record = self._proof, paths.record
        tree = self._last_tree.pop(record.previous, None) or self._repos.tree(record.previous)
        expected, chain, (in_order, rest) = Expected(tree), Chain(record.before, record.parts), record.sorted_markers()
        replays, decisions = [x for x in rest if x.is_pick], [x for x in rest if not x.is_pick]
        for marker in (*decisions, *_interleaved(in_order, replays, proof.on_branch)):
            savepoint = tree.savepoint()
            try:
                problems, missing = self.reapplier.apply(record, tree, chain.position, marker, marker in in_order)
            except NoSuchOperationError:
                proof.add("mismatch", record.commit, marker.rev, first, "upstream's history has no such step")
                paths.unproven(marker, is_exact=False)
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

    def _move_along(self, paths: PathChecks, expected: Expected) -> list[bytes]:
        """`mirror move` takes the monorepo's own files along. Returns those that lay outside the mirror."""
        record, tree = paths.record, expected.tree
        if record.merged or all(marker.kind != Kind.RULES for marker in record.confirmed):
            return []
        wanted = tree.changed_since(0)
        others = [change for change in paths.changes if change.path not in wanted]
        moved = moved_along(wanted.values(), others)
        along = [change for change in others if change.path in moved]
        self.reapplier.apply_as_in(record.commit, tree, record.after, Move(record.after, direct_changes=along))
        roots = mirror_roots(record.before.paths, record.before.moves)
        return [change.path for change in along if change.old and not is_under_any(change.path, roots)]

    def _is_exact(self, record: CommitRecord, commit: Commit | None, markers: Sequence[Marker]) -> bool:
        """Whether another change in the commit fails even a plain `verify`. A squash merge may hold more."""
        marker = markers[0]
        is_loose = marker in record.sorted_markers()[1]
        return (
            len(markers) == 1
            and marker.kind not in (Kind.SKIP, Kind.ADOPT, Kind.MOVED, Kind.DELETED)  # These claim no change.
            and not (is_loose and marker.merge and marker.kind == Kind.SYNC)  # It was made on top of other parts.
            and not (is_loose and marker.kind in (Kind.RULES, Kind.REWIND, Kind.FOUND))  # The walk ignores these.
            and not (marker.kind == Kind.RULES and record.after.moves != (marker.moves or {}))
            and self._bot_commits.is_bot_commit(record, commit, marker)
        )

    def _check_trailer(self, record: CommitRecord, markers: Sequence[Marker], *, is_exact: bool) -> None:
        marker, message = markers[0], self._history.messages.get(record.commit, b"")
        if marker.is_pick and len(markers) == 1 and not record.merged:
            stated = read_origins(message, self._proof.rules.mirror.trailer)
            if stated and {marker.rev, marker.target}.isdisjoint(stated):
                detail = f"its trailer names another commit, {stated[0][:12]}"
                self._proof.add("mismatch" if is_exact else "unexplained", record.commit, marker.rev, None, detail)

    def _within_mirror(self, commit: Commit | None) -> list[Change]:
        return [change for change in commit.changes if is_under_any(change.path, self._roots)] if commit else []

    def _is_upstreams(self, marker: Marker, in_order: bool) -> bool:
        if marker.kind in (Kind.SKIP, Kind.ADOPT):
            return True
        if in_order:
            return marker.target == ROOT or marker.target in self._proof.on_branch
        is_published = marker.is_pick and all(map(self._proof.is_published, commits_named(marker)))
        return not marker.is_pick or (is_published and marker.span in self._spans)


def _interleaved(in_order: list[Marker], replays: list[Marker], on_branch: Collection[str]) -> Iterator[Marker]:
    """Orders a merge's markers: each replay goes before the first marker that reaches it, or else last."""
    ranks = {commit: rank for rank, commit in enumerate(on_branch)} if replays else {}  # Newest first.
    waiting = sorted(replays, key=lambda marker: -ranks.get(marker.rev, -1))
    for marker in in_order:
        rank = ranks.get(marker.target, len(ranks))
        reached = [x for x in waiting if ranks.get(x.rev, -1) >= rank or (x.merge or x.target) in marker.reached]
        waiting = [each for each in waiting if each not in reached]
        yield from (*reached, marker)
    yield from waiting
