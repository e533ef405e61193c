"""Holding every mirrored commit against what its provenance claims."""

import posixpath
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from bot.audit.claims import Span, read_spans, span_of, split
from bot.audit.ledger import Ledger, Line
from bot.audit.losses import Loss, trace_losses
from bot.audit.merges import beyond_branch
from bot.audit.recompute import NoSuchStepError, Recomputer
from bot.audit.records import Finding, FindingKind
from bot.git.bulk import Files
from bot.git.gitmodules import GITMODULES
from bot.git.history import Commit
from bot.git.objects import Change, Entry
from bot.git.tree import Tree
from bot.provenance.position import ROOT, Chain, Marker, Position
from bot.replay.adoption import Pending
from bot.replay.context import Context
from bot.replay.given import given_files
from bot.rules.paths import is_under
from bot.rules.patterns import glob_matcher, shown

_SETTLED = "a person settled a conflict"


class Verifier:
    def __init__(self, context: Context, ledger: Ledger, unknown_rules: Collection[str]) -> None:
        """`unknown_rules` gains the fingerprints that stand for no known rules, as they are met."""
        self.findings: list[Finding] = []
        self.checked: set[str] = set()
        self._context = context
        self._ledger = ledger
        self._unknown_rules = unknown_rules
        self._homes = ledger.homes()
        self._lines = list(ledger.all_lines())
        self._on_branch = context.upstream.graph(context.upstream_tip)
        self._editors: dict[str, str] = {}  # By path: the last commit that changed it on its own account.
        self._excused: set[tuple[str, str]] = set()  # Each decision's commit, and the upstream paths at stake.
        self._gaps: list[tuple[str, Marker]] = []  # Markers that claim to be in order, and are not.
        self._tree: tuple[str | None, Tree] | None = None
        markers = [marker for line in self._lines for marker in (*_in_order(line)[1], *line.unheld)]
        self._spans = read_spans(context, map(span_of, markers))
        self._recomputer = Recomputer(context, self._spans, markers)
        fresh_starts = (n for n, x in enumerate(self._lines) if any(m.kind in ("rewind", "adopt") for m in x.held))
        self._last_fresh_start = max(fresh_starts, default=-1)

    def check_commits(self, final: Position) -> None:
        """`final` is the position that the next sync would start from."""
        monorepo, lines = self._context.monorepo, self._lines
        whole = [(line.commit, line.previous) for line in lines if line.is_original]
        rest = [(line.commit, line.previous) for line in lines if not line.is_original]
        changes = {c.id: c.changes for c in monorepo.commits(whole)} if whole else {}
        changes |= {c.id: c.changes for c in monorepo.commits(rest, list(self._homes))} if rest else {}
        for number, line in enumerate(lines):
            own = [change for change in changes.get(line.commit, ()) if not self._is_maintained(change[0])]
            self._check(line, own, changes, may_be_dropped=number <= self._last_fresh_start)
            if line.is_adopted:
                self._excuse_absent(line)
        position = None
        for line in self._ledger.lines:
            self._check_jump(position, line.before, line.previous, line.commit)
            position = line.after
        self._check_jump(position, final, self._context.monorepo_tip, self._context.monorepo_tip)
        self._check_gaps(final)
        self._check_position(final)

    def check_files(self, edits: Sequence[tuple[str, str | None, str]]) -> None:
        """Takes path, upstream path and action of each file that now differs from upstream's."""
        is_test = glob_matcher(self._context.mirror.tests)
        failed = {(finding.commit, finding.path) for finding in self.findings if finding.kind == "mismatch"}
        absent = {source: path for path, source, action in edits if source and action == "deleted"}
        context, lines = self._context, self._lines
        losses = trace_losses(context, lines, self._claimed, absent, self._editors, self._excused) if absent else {}
        for path, source, action in edits:
            loss = losses.get(source or "", Loss(self._editors.get(path), path, is_decided=False))
            if (loss.commit, loss.path) in failed or path == shown(GITMODULES):
                continue
            if source in absent and not loss.is_decided and is_test(source.encode()):
                detail = f"upstream has it as {source}. Restore it, or add it to `exclude`"
                self.findings.append(Finding("lost", loss.commit, None, path, detail))
            else:
                self.findings.append(Finding("local-edit", loss.commit, None, path, action))

    def _check(self, line: Line, own: list[Change], changes: dict[str, list[Change]], *, may_be_dropped: bool) -> None:
        for marker in line.unheld if own or line.is_original else ():
            self._note("mismatch", line, marker, self._first_place(line, marker), "it has none of the claimed change")
        branch = [change for each in line.merged for change in changes.get(each.commit, ())]
        itself = beyond_branch(self._context, line, own, branch)
        told = {change[0] for change in branch} - {change[0] for change in itself}
        # However a commit is explained, what it deletes must lead back to it, or a range hides that.
        is_local = not line.held and not line.is_adopted
        for path, _, new in itself:
            if is_local or not new or (line.is_adopted and shown(path) not in self._editors):
                self._editors[shown(path)] = line.commit
        if not line.held:
            return
        linked, loose = _in_order(line)
        if gone := next((marker for marker in line.held if not self._is_upstreams(marker, marker in linked)), None):
            if may_be_dropped:
                self._note("dropped", line, gone, None, "upstream was rewritten, and no longer has it")
            else:
                self._note("unverifiable", line, gone, own[0][0] if own else None, "upstream does not have this commit")
            self._editors |= {shown(path): line.commit for path, _, _ in itself}
            return
        if line.is_original and (marker := line.held[0]).carries_change:
            stated = self._ledger.origins(line.commit)
            if stated and {marker.rev, marker.target}.isdisjoint(stated):
                self._note("mismatch", line, marker, None, f"its trailer names another commit, {stated[0][:12]}")
        tree = self._tree[1] if self._tree and self._tree[0] == line.previous else self._context.tree(line.previous)
        self._tree = None
        conflicts: dict[bytes, Marker] = {}
        makers: dict[bytes, Marker] = {}
        chain, findings = Chain(line.before, line.part), len(self.findings)
        replays = [marker for marker in loose if marker.carries_change]
        for marker in (
            *(marker for marker in loose if marker not in replays),
            *_woven(linked, replays, self._on_branch),
        ):
            mark = tree.mark()
            try:
                outcome = self._recomputer.apply(tree, chain.position, marker, in_order=marker in linked)
            except NoSuchStepError:
                self._note("mismatch", line, marker, own[0][0] if own else None, "upstream's history has no such step")
                return
            makers |= dict.fromkeys(tree.changed_since(mark), marker)
            for commit, place, _ in outcome.passed_over:
                self._unaccounted(line.commit, commit, place)
            for problem in outcome.problems:
                conflicts[problem.place] = marker
                self._excused.add((line.commit, shown(problem.source)))
            if marker.kind == "sync" and marker not in linked:
                self._gaps.append((line.commit, marker))
            if len(line.held) > 1:
                chain = chain.follow([marker])[0] if marker in linked else chain.loose(marker)
        self._compare(line, tree, own, makers, conflicts, told)
        self.checked.add(line.commit)
        unknown = {line.before.rules, line.after.rules}.intersection(self._unknown_rules)
        if unknown and self.findings[findings:]:  # Where today's rules give the same result, it is proven anyway.
            del self.findings[findings:]
            detail = f"its rules ({min(unknown)}) are not known. Give the earlier file with --previous-config"
            self._note("unverifiable", line, line.held[0], None, detail)

    def _compare(
        self,
        line: Line,
        tree: Tree,
        own: list[Change],
        makers: dict[bytes, Marker],
        conflicts: dict[bytes, Marker],
        told: set[bytes],
    ) -> None:
        expected = tree.changed_since(0)
        actual: dict[bytes, Entry | None] = {path: old for path, (old, _) in expected.items()}
        actual |= {path: new for path, _, new in own}
        actual = {path: entry for path, entry in actual.items() if not self._is_maintained(path)}
        wrong = {path: entry for path, entry in actual.items() if entry != tree.get(path) and path not in conflicts}
        last = line.held[-1]
        if any(marker.kind == "rules" for marker in line.held):
            wrong = self._without_fellow_movers(wrong, own, expected)
        # A skip or an adoption claims no change, and a merge's part that came alone may have been cut otherwise.
        is_exact = (
            line.is_original
            and last.kind not in ("skip", "adopt")
            and not (last.merge and last.kind == "sync" and _in_order(line)[1])
        )
        is_exact = is_exact and not (last.kind == "rules" and line.after.moves != (last.moves or {}))
        for path, marker in conflicts.items():
            if path not in told:
                self._note("resolved", line, marker, path, _SETTLED)
                self._editors[shown(path)] = line.commit
        for path, entry in sorted(wrong.items()):
            is_due = path in expected and path not in told and not _moved(line, path, entry)
            if is_due and self._lacks(entry, *expected[path]):
                self._note("mismatch", line, makers.get(path, last), path, "upstream's change to it is missing")
            elif is_exact:
                detail = (
                    "it differs from upstream's change" if path in expected else "upstream's commit does not change it"
                )
                self._note("mismatch", line, last, path, detail)
            if path not in told:
                self._editors[shown(path)] = line.commit
        if line.is_original:  # All of its changes are known, so the tree can serve the next commit.
            tree.go_back(0)
            for path, _, new in sorted(own, key=lambda change: bool(change[2])):
                tree.set(path, new)
            tree.settle()
            self._tree = line.commit, tree

    def _lacks(self, entry: Entry | None, old: Entry | None, new: Entry | None) -> bool:
        """Whether `entry` has nothing of the change from `old` to `new`, whatever other edits it has."""
        if entry == old or not (entry and old and new):
            return entry == old
        self._context.monorepo.need([old])
        return self._context.merger.contains(new, entry, old, self._context.monorepo)

    def _without_fellow_movers(
        self,
        wrong: dict[bytes, Entry | None],
        own: list[Change],
        expected: Mapping[bytes, tuple[Entry | None, Entry | None]],
    ) -> dict[bytes, Entry | None]:
        """`mirror move` also takes the monorepo's own files along, and updates the rules' file."""
        deleted, added = split(change for change in own if change[0] in wrong and change[0] not in expected)
        moves = {_stems(old, new) for old, new in _same_files(*split((path, *pair) for path, pair in expected.items()))}
        fellows = {path for pair in _same_files(deleted, added) if _stems(*pair) in moves for path in pair}
        return {path: entry for path, entry in wrong.items() if path not in {*fellows, self._context.config_path}}

    def _check_jump(self, old: Position | None, new: Position, at: str | None, commit: str | None) -> None:
        """A checkpoint may state a later position than the commits before it have earned."""
        if old and new.base and new.base != old.base and new.base in self._on_branch:
            with suppress(NoSuchStepError):  # It states an earlier one, which passes over nothing.
                for missing in self._recomputer.passed_over(self._context.tree(at), old, new.base):
                    if missing.only_conflicts:  # A squash merge with a new message keeps no other trace of that.
                        self.findings.append(
                            Finding("resolved", commit, missing.commit, shown(missing.place), _SETTLED)
                        )
                    else:
                        self._unaccounted(commit, missing.commit, missing.place)

    def _check_position(self, final: Position) -> None:
        """Off upstream's branch no file can be compared, so a claim to be there would hide every loss."""
        if not final.base or final.base in self._on_branch:
            return
        claims = (line.commit for line in self._lines if line.after.base == final.base)
        commit = next(claims, self._context.monorepo_tip)
        if all((each.kind, each.commit) != ("unverifiable", commit) for each in self.findings):
            detail = "the mirror stands at this commit, which is not on upstream's branch"
            self.findings.append(Finding("unverifiable", commit, final.base, None, detail))

    def _check_gaps(self, final: Position) -> None:
        ahead = {each.commit for each in final.ahead}
        gaps = [(commit, marker) for commit, marker in self._gaps if span_of(marker)[0] in ahead]
        steps = Pending(self._context, final).steps if gaps else []
        for commit, marker in gaps[-1:]:
            behind = self._context.upstream.graph(marker.rev, beyond=final.base)
            for step, edits in steps:
                if edits and step.commit.id in behind and step.commit.id not in ahead:
                    self._unaccounted(commit, step.commit.id, edits[0][1])

    def _excuse_absent(self, line: Line) -> None:
        if line.after.base in self._on_branch:
            tree, layout = self._context.tree(line.commit), self._context.view(line.after).layout
            files = given_files(self._context, line.after, layout.sources)
            if any(marker.kind == "adopt" for marker in line.held) or not line.before.base:
                self._excused |= {
                    (line.commit, shown(path))
                    for path in files
                    if (place := layout.place(path)) and not tree.get(place)
                }

    @cached_property
    def _claimed(self) -> dict[Span, Commit]:
        """Every marker's upstream change. Recomputing needs only those that came out of order."""
        return read_spans(self._context, (span_of(m) for line in self._lines for m in line.held if m.carries_change))

    def _is_maintained(self, path: bytes) -> bool:
        """The engine keeps entries for upstream's submodules in the root `.gitmodules`, whatever the rules say."""
        return path == GITMODULES and self._has_submodules

    @cached_property
    def _has_submodules(self) -> bool:
        return any(
            path == GITMODULES or any(entry and entry.startswith(b"160000") for entry in entries)
            for commit in self._claimed.values()
            for path, *entries in commit.changes
        ) or bool(self._context.upstream.touching(self._context.upstream_tip, GITMODULES, 1))

    def _is_upstreams(self, marker: Marker, in_order: bool) -> bool:
        if marker.kind in ("skip", "adopt"):
            return True
        if marker.kind == "rewind":
            return all(self._ledger.has(commit or ROOT) for commit in (marker.rev, marker.after))
        if in_order:
            return marker.target == ROOT or marker.target in self._on_branch
        return not marker.carries_change or (span_of(marker) in self._spans and self._ledger.has(marker.merge or ROOT))

    def _first_place(self, line: Line, marker: Marker) -> bytes | None:
        commit, layout = self._spans.get(span_of(marker)), self._context.view(line.before).layout
        return (
            next((place for change in commit.changes if (place := layout.place(change[0]))), None) if commit else None
        )

    def _unaccounted(self, carrier: str | None, commit: str, place: bytes) -> None:
        if all(each.kind != "unaccounted" or each.upstream_commit != commit for each in self.findings):
            detail = "the provenance goes past this upstream commit, which never arrived"
            self.findings.append(Finding("unaccounted", carrier, commit, shown(place), detail))

    def _note(self, kind: FindingKind, line: Line, marker: Marker, path: bytes | None, detail: str) -> None:
        origin = None if marker.rev == ROOT else marker.rev
        self.findings.append(Finding(kind, line.commit, origin, shown(path) if path else None, detail))


def _in_order(line: Line) -> tuple[list[Marker], list[Marker]]:
    """The markers that go on from the position, in their order, and the rest."""
    return Chain(line.before, line.part).follow(line.held)[1:]


def _woven(linked: list[Marker], replays: list[Marker], on_branch: Collection[str]) -> Iterator[Marker]:
    """A squash merge keeps no order. What the chain passes was replayed before it, and the rest after."""
    ranks = {commit: rank for rank, commit in enumerate(on_branch)} if replays else {}  # Newest first.
    waiting = sorted(replays, key=lambda marker: -ranks.get(marker.rev, -1))
    for marker in linked:
        while waiting and ranks.get(waiting[0].rev, -1) > ranks.get(marker.target, len(ranks)):
            yield waiting.pop(0)
        yield marker
    yield from waiting


def _same_files(deleted: Files, added: Files) -> Iterator[tuple[bytes, bytes]]:
    """The moves that keep a file's name and content."""
    targets: dict[tuple[bytes, Entry], list[bytes]] = {}
    for path, entry in added.items():
        targets.setdefault((posixpath.basename(path), entry), []).append(path)
    return (
        (path, new) for path, entry in deleted.items() for new in targets.get((posixpath.basename(path), entry), ())
    )


def _stems(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """The folders that differ between two paths."""
    while old and new and posixpath.basename(old) == posixpath.basename(new):
        old, new = posixpath.dirname(old), posixpath.dirname(new)
    return old, new


def _moved(line: Line, path: bytes, entry: Entry | None) -> bool:
    """Whether a squash merge brought a new file, and took it elsewhere at once."""
    return not entry and any(is_under(path, ruled) for ruled in line.after.moves.keys() - line.before.moves.keys())
