"""Holding every mirrored commit against what its provenance claims."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from bot.audit.claims import read_spans, span_of
from bot.audit.continuity import Continuity
from bot.audit.findings import SETTLED, Findings
from bot.audit.ledger import Ledger, Line
from bot.audit.likeness import Likeness
from bot.audit.losses import Blame, differing_files
from bot.audit.merges import beyond_branch
from bot.audit.origins import sources_by_place
from bot.audit.pairing import taken_along
from bot.audit.quotes import Quotes
from bot.audit.recompute import NoSuchStepError, Recomputer
from bot.audit.records import Finding
from bot.git.gitmodules import GITMODULES
from bot.git.history import Commit
from bot.git.objects import SUBMODULE, Change, Entry
from bot.git.tree import Tree
from bot.provenance.position import ROOT, Chain, Marker, Position
from bot.replay.context import Context
from bot.rules.paths import is_under
from bot.rules.patterns import shown


class _Recomputed(Struct):
    tree: Tree  # From the commit's parent to what its markers claim.
    makers: dict[bytes, Marker] = {}  # The last marker to change each path.
    conflicts: dict[bytes, Marker] = {}
    effective: list[Marker] = []  # The others had nothing to add.


class Verifier:
    def __init__(self, context: Context, ledger: Ledger, final: Position, unknown_rules: Collection[str]) -> None:
        """`final` is the position that the next sync would start from."""
        self.checked: set[str] = set()
        self._context = context
        self._ledger = ledger
        self._final = final
        self._findings = Findings(unknown_rules)
        self._blame = Blame()
        self._homes = ledger.homes()
        self._lines = list(ledger.all_lines())
        self._on_branch = context.upstream.graph(context.upstream_tip)
        self._tree: tuple[str | None, Tree] | None = None
        markers = [marker for line in self._lines for marker in (*line.in_order()[1], *line.unheld)]
        self._spans = read_spans(context, map(span_of, markers))
        self._recomputer = Recomputer(context, self._spans, markers)
        self._likeness = Likeness(context, ledger)

    def verify(self, edits: Sequence[tuple[str, str | None, str]]) -> list[Finding]:
        """Takes path, upstream path and action of each file that now differs from upstream's."""
        context, lines, findings = self._context, self._lines, self._findings
        commits = self._read_commits()
        quotes = Quotes(context, self._likeness, findings, self._on_branch, self._final)
        fresh_starts = (n for n, x in enumerate(lines) if any(m.kind in ("rewind", "adopt") for m in x.held))
        last_fresh_start = max(fresh_starts, default=-1)
        for number, line in enumerate(lines):
            claiming = quotes.check(line, commits.get(line.commit), self._spans)
            self._check(claiming, commits, may_be_dropped=number <= last_fresh_start)
            if line.is_adopted:
                self._excuse_absent(line)
        Continuity(context, self._recomputer, findings, self._on_branch, self._final).check(self._ledger)
        self._blame.failed = {(each.commit, each.path) for each in findings.all if each.kind == "mismatch"}
        return [*findings.all, *differing_files(context, lines, self._blame, edits)]

    def _read_commits(self) -> dict[str, Commit]:
        """One with markers of its own has all of its changes, unless it is a merge. The rest have the mirror's."""
        monorepo, lines = self._context.monorepo, self._lines
        whole = {line.commit: line.previous for line in lines if (line.held or line.unheld) and not line.merged}
        rest = [(line.commit, line.previous) for line in lines if line.commit not in whole]
        commits = [*monorepo.commits(whole.items(), empty_too=True), *monorepo.commits(rest, list(self._homes))]
        return {commit.id: commit for commit in commits}

    def _check(self, line: Line, commits: dict[str, Commit], *, may_be_dropped: bool) -> None:
        commit, editors = commits.get(line.commit), self._blame.editors
        own = self._changes(commit, whole=line.is_original)
        branch = [change for each in line.merged for change in self._changes(commits.get(each.commit), whole=False)]
        itself = beyond_branch(self._context, line, own, branch)
        told = {change[0] for change in branch} - {change[0] for change in itself}
        # However a commit is explained, what it deletes must lead back to it, or a range hides that.
        is_local = not line.held and not line.is_adopted
        for path, _, new in itself:
            if is_local or not new or (line.is_adopted and shown(path) not in editors):
                editors[shown(path)] = line.commit
        if not line.held:
            return
        linked, first = line.in_order()[0], own[0][0] if own else None
        if rewind := next((marker for marker in line.held if marker.kind == "rewind"), None):
            self._check_rewind(line, rewind, own)
            editors |= {shown(path): line.commit for path, _, _ in itself}
            return
        if gone := next((marker for marker in line.held if not self._is_upstreams(marker, marker in linked)), None):
            if may_be_dropped:
                self._findings.add(
                    "dropped", line.commit, gone.rev, None, "upstream was rewritten, and no longer has it"
                )
            else:
                self._findings.add("unverifiable", line.commit, gone.rev, first, "upstream does not have this commit")
            editors |= {shown(path): line.commit for path, _, _ in itself}
            return
        with self._findings.under_rules_of(line.commit, line.held[0].rev, line.before, line.after):
            if recomputed := self._recompute(line, first):
                is_exact = self._is_exact(line, commit, recomputed.effective or line.held)
                self._compare(line, recomputed, self._changes(commit, whole=True) if is_exact else own, told, is_exact)
                self._keep_tree(line, commit, recomputed.tree)
                self.checked.add(line.commit)

    def _check_rewind(self, line: Line, marker: Marker, own: list[Change]) -> None:
        """It is not recomputed, since only some caches have the dropped commits. It must stay within the mirror."""
        self._findings.add("dropped", line.commit, marker.rev, None, "it undoes what upstream dropped")
        for path, _, _ in own:
            if not any(is_under(path, home) for home in self._homes):
                self._findings.add("mismatch", line.commit, marker.rev, path, "it lies outside the mirror")

    def _recompute(self, line: Line, first: bytes | None) -> _Recomputed | None:
        tree = self._tree[1] if self._tree and self._tree[0] == line.previous else self._context.tree(line.previous)
        self._tree = None
        result, chain, (linked, loose) = _Recomputed(tree), Chain(line.before, line.parts), line.in_order()
        replays = [marker for marker in loose if marker.carries_change]
        for marker in (*(each for each in loose if not each.carries_change), *_woven(linked, replays, self._on_branch)):
            mark = tree.mark()
            try:
                outcome = self._recomputer.apply(tree, chain.position, marker, in_order=marker in linked)
            except NoSuchStepError:
                self._findings.add("mismatch", line.commit, marker.rev, first, "upstream's history has no such step")
                return None
            changed = tree.changed_since(mark)
            result.makers |= dict.fromkeys(changed, marker)
            if changed or outcome.problems or (marker.kind == "adopt" and marker in linked):
                result.effective.append(marker)
            for commit, place, _ in outcome.passed_over:
                self._findings.unaccounted(line.commit, commit, place)
            for problem in outcome.problems:
                result.conflicts[problem.place] = marker
                self._blame.excused.add((line.commit, shown(problem.source)))
            if len(line.held) > 1:
                chain = chain.follow([marker])[0] if marker in linked else chain.loose(marker)
        return result

    def _is_exact(self, line: Line, commit: Commit | None, markers: Sequence[Marker]) -> bool:
        """Whether it may hold nothing but the change of `markers`, as opposed to being a squash merge."""
        marker = markers[0]
        is_loose = marker in line.in_order()[1]
        return (
            len(markers) == 1
            and marker.kind not in ("skip", "adopt")  # These claim no change.
            and not (is_loose and marker.merge and marker.kind == "sync")  # Alone, it may have been cut otherwise.
            and not (is_loose and not marker.carries_change)  # The engine ignores it.
            and not (marker.kind == "rules" and line.after.moves != (marker.moves or {}))
            and self._likeness.passes_for_the_bots(line, commit, marker)
        )

    def _compare(self, line: Line, result: _Recomputed, own: list[Change], told: set[bytes], is_exact: bool) -> None:
        tree, last = result.tree, (result.effective or line.held)[-1]
        expected = tree.changed_since(0)
        actual = {path: old for path, (old, _) in expected.items() if not self._is_maintained(path)}
        actual |= {path: new for path, _, new in own}
        wrong = {path for path, entry in actual.items() if entry != tree.get(path)} - result.conflicts.keys()
        if any(marker.kind == "rules" for marker in line.held):
            # `mirror move` also takes the monorepo's own files along, and updates the rules' file.
            others = [change for change in own if change[0] in wrong and change[0] not in expected]
            wrong -= {
                *taken_along(((path, *pair) for path, pair in expected.items()), others),
                self._context.config_path,
            }
        stated = self._ledger.origins(line.commit) if is_exact and last.carries_change else None
        if stated and {last.rev, last.target}.isdisjoint(stated):
            detail = f"its trailer names another commit, {stated[0][:12]}"
            self._findings.add("mismatch", line.commit, last.rev, None, detail)
        for path, marker in result.conflicts.items():
            if path not in told:
                self._findings.add("resolved", line.commit, marker.rev, path, SETTLED)
        for path in sorted(wrong):
            is_due = path in expected and path not in told and not _moved(line, path, actual[path])
            if is_due and self._lacks(actual[path], *expected[path]):
                origin = result.makers.get(path, last).rev
                self._findings.add("mismatch", line.commit, origin, path, "upstream's change to it is missing")
            elif is_exact:
                detail = (
                    "it differs from upstream's change" if path in expected else "upstream's commit does not change it"
                )
                self._findings.add("mismatch", line.commit, last.rev, path, detail)
        self._blame.editors |= {shown(path): line.commit for path in {*wrong, *result.conflicts} - told}

    def _keep_tree(self, line: Line, commit: Commit | None, tree: Tree) -> None:
        """Where all of a commit's changes are known, its tree can serve the next one."""
        if commit and not line.merged:
            tree.go_back(0)
            for path, _, new in sorted(commit.changes, key=lambda change: bool(change[2])):
                tree.set(path, new)
            tree.settle()
            self._tree = line.commit, tree

    def _changes(self, commit: Commit | None, *, whole: bool) -> list[Change]:
        return [
            change
            for change in (commit.changes if commit else ())
            if (whole or any(is_under(change[0], home) for home in self._homes)) and not self._is_maintained(change[0])
        ]

    def _lacks(self, entry: Entry | None, old: Entry | None, new: Entry | None) -> bool:
        """Whether `entry` has nothing of the change from `old` to `new`, whatever other edits it has."""
        if entry == old or not (entry and old and new):
            return entry == old
        self._context.monorepo.need([old])
        return self._context.merger.contains(new, entry, old, self._context.monorepo)

    def _excuse_absent(self, line: Line) -> None:
        is_declared = not line.before.base or any(marker.kind == "adopt" for marker in line.held)
        if is_declared and line.after.base in self._on_branch:
            tree, sources = self._context.tree(line.commit), sources_by_place(self._context, line.after)
            self._blame.excused |= {(line.commit, shown(sources[place])) for place in sources if not tree.get(place)}

    def _is_maintained(self, path: bytes) -> bool:
        """The engine keeps entries for upstream's submodules in the root `.gitmodules`, whatever the rules say."""
        return path == GITMODULES and self._has_submodules

    @cached_property
    def _has_submodules(self) -> bool:
        context = self._context
        claims = (span_of(marker) for line in self._lines for marker in line.held if marker.carries_change)
        return bool(context.upstream.touching(context.upstream_tip, GITMODULES, 1)) or any(
            path == GITMODULES or any(entry and entry.startswith(SUBMODULE) for entry in entries)
            for commit in read_spans(context, claims).values()
            for path, *entries in commit.changes
        )

    def _is_upstreams(self, marker: Marker, in_order: bool) -> bool:
        if marker.kind in ("skip", "adopt"):
            return True
        if in_order:
            return marker.target == ROOT or marker.target in self._on_branch
        return not marker.carries_change or (span_of(marker) in self._spans and self._ledger.has(marker.merge or ROOT))


def _woven(linked: list[Marker], replays: list[Marker], on_branch: Collection[str]) -> Iterator[Marker]:
    """A squash merge keeps no order. What the chain passes was replayed before it, and the rest after."""
    ranks = {commit: rank for rank, commit in enumerate(on_branch)} if replays else {}  # Newest first.
    waiting = sorted(replays, key=lambda marker: -ranks.get(marker.rev, -1))
    for marker in linked:
        while waiting and ranks.get(waiting[0].rev, -1) > ranks.get(marker.target, len(ranks)):
            yield waiting.pop(0)
        yield marker
    yield from waiting


def _moved(line: Line, path: bytes, entry: Entry | None) -> bool:
    """Whether a squash merge brought a new file, and took it elsewhere at once."""
    return not entry and any(is_under(path, ruled) for ruled in line.after.moves.keys() - line.before.moves.keys())
