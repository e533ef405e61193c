"""Holding each checkpoint, and the last position, against what the commits before it have earned."""

from collections.abc import Collection
from contextlib import suppress

from msgspec.structs import replace

from bot.audit.claims import span_of
from bot.audit.findings import SETTLED, Findings
from bot.audit.ledger import Ledger
from bot.audit.origins import sources_by_place
from bot.audit.recompute import NoSuchStepError, Recomputer
from bot.provenance.position import Position
from bot.replay.adoption import Pending
from bot.replay.context import Context
from bot.rules.paths import is_under


class Continuity:
    def __init__(
        self, context: Context, recomputer: Recomputer, findings: Findings, on_branch: Collection[str], final: Position
    ) -> None:
        self._context = context
        self._recomputer = recomputer
        self._findings = findings
        self._on_branch = on_branch
        self._final = final

    def check(self, ledger: Ledger) -> None:
        tip, earned = self._context.monorepo_tip, ledger.start
        stops = [(x.previous, ledger.stated_by.get(x.previous, x.commit), x.before, x.after) for x in ledger.lines]
        for number, (on, commit, stated, after) in enumerate([*stops, (tip, tip, self._final, self._final)]):
            if _rules_of(stated) != _rules_of(earned) and (not stated.base or stated.base in self._on_branch):
                with self._findings.under_rules_of(commit, None, earned, stated):
                    if self._check_rules(earned, stated, on, commit):
                        earned = replace(earned, rules=stated.rules, paths=stated.paths, moves=stated.moves)
            if number:  # The first commit may start anywhere: what lies before it was adopted.
                self._check_jump(replace(earned, skipped=earned.skipped | stated.skipped), stated, on, commit)
            earned = after
        self._check_gaps(ledger)
        self._check_on_branch(ledger)

    def _check_rules(self, earned: Position, stated: Position, on: str | None, commit: str | None) -> bool:
        """A squash merge can drop the marker of a change of rules, but it keeps what that did to the files."""
        context, tree = self._context, self._context.tree(on)
        old = replace(stated, rules=earned.rules, paths=earned.paths, moves=earned.moves)
        problems = self._recomputer.change_rules(tree, old, stated)
        if place := min(tree.changed_since(0), default=None) or self._baseless_move(earned, stated):
            self._findings.add("mismatch", commit, None, place, "its checkpoint states rules that were never applied")
            return False
        is_in_force = (stated.rules, stated.paths) == (self._final.rules, self._final.paths)
        if is_in_force and not _heads_for(earned, stated, context.fresh):
            detail = "its checkpoint states rules that neither the commits before it nor the configuration have"
            self._findings.add("unverifiable", commit, None, None, detail)
            return False
        for problem in problems:
            self._findings.add("resolved", commit, None, problem.place, SETTLED)
        return True

    def _baseless_move(self, earned: Position, stated: Position) -> bytes | None:
        """One that no file has made would steer upstream's future files."""
        if (earned.rules, earned.paths) != (stated.rules, stated.paths):
            return None
        places = sources_by_place(self._context, replace(stated, moves={}))
        new = sorted(ruled for ruled, _ in stated.moves.items() - earned.moves.items())
        return next((ruled for ruled in new if not any(is_under(place, ruled) for place in places)), None)

    def _check_jump(self, earned: Position, stated: Position, on: str | None, commit: str | None) -> None:
        if stated.base and stated.base != earned.base and stated.base in self._on_branch:
            with suppress(NoSuchStepError):  # It states an earlier position, which passes over nothing.
                for missing in self._recomputer.passed_over(self._context.tree(on), earned, stated.base):
                    if missing.only_conflicts:  # A squash merge with a new message keeps no other trace of that.
                        self._findings.add("resolved", commit, missing.commit, missing.place, SETTLED)
                    else:
                        self._findings.unaccounted(commit, missing.commit, missing.place)

    def _check_gaps(self, ledger: Ledger) -> None:
        """A marker that claims to be in order, and is still ahead, has lost the commits before it."""
        context, final = self._context, self._final
        ahead = {each.commit for each in final.ahead}
        gaps = [
            (line.commit, marker)
            for line in (ledger.all_lines() if ahead else ())
            for marker in line.in_order()[1]
            if marker.kind == "sync" and span_of(marker)[0] in ahead and context.objects.has_commit(marker.rev)
        ]
        for commit, marker in gaps[-1:]:
            behind = context.upstream.graph(marker.rev, beyond=final.base if final.base in self._on_branch else None)
            for step, edits in Pending(context, final).steps:
                if edits and step.commit.id in behind and step.commit.id not in ahead:
                    self._findings.unaccounted(commit, step.commit.id, edits[0][1])

    def _check_on_branch(self, ledger: Ledger) -> None:
        """Off upstream's branch no file can be compared, so a claim to be there would hide every loss."""
        base = self._final.base
        if not base or base in self._on_branch:
            return
        commit = next((x.commit for x in ledger.all_lines() if x.after.base == base), self._context.monorepo_tip)
        if all((each.kind, each.commit) != ("unverifiable", commit) for each in self._findings.all):
            detail = "the mirror stands at this commit, which is not on upstream's branch"
            self._findings.add("unverifiable", commit, base, None, detail)


def _rules_of(position: Position) -> tuple[object, ...]:
    return position.rules, position.paths, position.moves


def _heads_for(earned: Position, stated: Position, wanted: Position) -> bool:
    """Whether a sync could have made that change. It may keep old `paths` entries for a while."""
    if (stated.rules, stated.paths) == (earned.rules, earned.paths):
        return True
    kept = stated.paths.items() - wanted.paths.items()
    return (
        stated.rules == wanted.rules and wanted.paths.items() <= stated.paths.items() and kept <= earned.paths.items()
    )
