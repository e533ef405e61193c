"""Checking each checkpoint, and the final position, against what the commits before it add up to."""

from contextlib import suppress

from msgspec.structs import replace

from bot.audit.verify.findings import RESOLVED, Proof
from bot.audit.verify.markers import MarkerPlayer, NoSuchOperationError
from bot.engine import ChangeRules, expected_paths, reapply
from bot.engine.plan import rule_change
from bot.git import is_under
from bot.history import CommitRecord, PendingEdits
from bot.provenance import Kind, Position
from bot.repos import Repos
from bot.rules import Rules


def check_checkpoints(proof: Proof, player: MarkerPlayer) -> None:
    history, final, tip = proof.history, proof.final, proof.repos.monorepo_tip
    earned = history.start  # The position that the commits so far give.
    for number, record in enumerate([*history.mainline, CommitRecord(tip or "", tip, final, final)]):
        on, stated = record.previous, record.before
        commit = history.stated_by.get(on, record.commit) if number < len(history.mainline) else tip
        if stated.mapping != earned.mapping and (not stated.base or stated.base in proof.on_branch):
            with proof.under_rules_of(commit, None, earned, stated):
                if _check_rules(proof, earned, stated, on, commit):
                    earned = earned.with_mapping_of(stated)
        # The first commit may start anywhere: what lies before it was adopted.
        if number and stated.base and stated.base != earned.base and stated.base in proof.on_branch:
            start = replace(earned, skipped=earned.skipped | stated.skipped)
            with suppress(NoSuchOperationError):  # It states an earlier position, which passes over nothing.
                for missing in player.passed_over(proof.repos.tree(on), start, stated.base):
                    # A squash merge with a new message keeps no other trace of a resolution.
                    if missing.only_conflicts:
                        proof.add("resolved", commit, missing.commit, missing.path, RESOLVED)
                    else:
                        proof.unaccounted(commit, missing.commit, missing.path)
        earned = record.after
    _check_gaps(proof)
    _check_on_branch(proof)


def _check_rules(proof: Proof, earned: Position, stated: Position, on: str | None, commit: str | None) -> bool:
    """A squash merge can drop the marker of a change of rules. The files must still show that change."""
    repos, rules, final, tree = proof.repos, proof.rules, proof.final, proof.repos.tree(on)
    old = stated.with_mapping_of(earned)
    problems = reapply(repos, rules, old, tree, rule_change(repos, rules, tree, old, ChangeRules(stated)))
    if path := min(tree.changed_since(0), default=None) or _baseless_move(repos, rules, earned, stated):
        proof.add("mismatch", commit, None, path, "its checkpoint states rules that were never applied")
        return False
    if stated.has_rules_of(final) and not _could_follow(earned, stated, rules):
        detail = "its checkpoint states rules that neither the commits before it nor the configuration have"
        proof.add("unverifiable", commit, None, None, detail)
        return False
    for problem in problems:
        proof.add("resolved", commit, None, problem.path, RESOLVED)
    return True


def _baseless_move(repos: Repos, rules: Rules, earned: Position, stated: Position) -> bytes | None:
    """A stated move of a path that has no file. It would send upstream's future files there."""
    if not earned.has_rules_of(stated):
        return None
    paths = expected_paths(repos, rules, replace(stated, moves={})).values()
    new = sorted(rule_path for rule_path, _ in stated.moves.items() - earned.moves.items())
    return next((rule_path for rule_path in new if not any(is_under(path, rule_path) for path in paths)), None)


def _could_follow(earned: Position, stated: Position, rules: Rules) -> bool:
    """Whether a sync under today's rules could have made that change. It may keep old `paths` entries for a while."""
    if stated.has_rules_of(earned):
        return True
    has_todays = stated.rules == rules.fingerprint and rules.paths.items() <= stated.paths.items()
    return has_todays and stated.paths.items() - rules.paths.items() <= earned.paths.items()


def _check_gaps(proof: Proof) -> None:
    """A sync marker that still counts as cherry-picked has lost the commits before it."""
    repos, final, picked = proof.repos, proof.final, set(proof.final.picked_commits)
    gaps = [
        (record.commit, marker)
        for record in (proof.history.records if picked else ())
        for marker in record.sorted_markers()[1]
        if marker.kind == Kind.SYNC and marker.span.commit in picked and repos.objects.has_commit(marker.rev)
    ]
    for commit, marker in gaps[-1:]:
        earlier = repos.upstream.graph(marker.rev, beyond=final.base if final.base in proof.on_branch else None)
        pending = PendingEdits(repos, proof.rules, final)
        for pick in pending.picks:
            if (edits := pending.edits_by_end[pick.end]) and pick.commit.id in earlier and pick.commit.id not in picked:
                proof.unaccounted(commit, pick.commit.id, edits[0].path)


def _check_on_branch(proof: Proof) -> None:
    """With a position off upstream's branch no file can be compared, which would hide every loss."""
    base, records = proof.final.base, proof.history.records
    if base and base not in proof.on_branch:
        commit = next((each.commit for each in records if each.after.base == base), proof.repos.monorepo_tip)
        if all((each.kind, each.commit) != ("unverifiable", commit) for each in proof.findings):
            detail = "the mirror stands at this commit, which is not on upstream's branch"
            proof.add("unverifiable", commit, base, None, detail)
