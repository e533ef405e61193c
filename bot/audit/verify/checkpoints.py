"""Checking each checkpoint, and the final position, against what the commits before it add up to."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from bot.audit.verify.decisions import list_stated_decisions
from bot.audit.verify.findings import RESOLVED, Proof
from bot.audit.verify.markers import NoSuchOperationError, Reapplier
from bot.audit.verify.replays import why_unpublished
from bot.engine import ChangeRules, expected_paths, reapply, view_at
from bot.engine.plan import with_rule_edits
from bot.git import is_under
from bot.history import CommitRecord, PendingEdits
from bot.provenance import Kind, Position
from bot.repos import Repos
from bot.rules import Rules


def check_checkpoints(proof: Proof, reapplier: Reapplier) -> None:
    history, final, tip = proof.history, proof.final, proof.repos.monorepo_tip
    computed = history.start  # The position that the commits so far give.
    for number, record in enumerate([*history.mainline, CommitRecord(tip or "", tip, final, final)]):
        on, stated = record.previous, record.before
        commit = history.stated_by.get(on, record.commit) if number < len(history.mainline) else tip
        if stated is not computed:
            list_stated_decisions(proof, commit, computed, stated)
            _check_stated_picks(proof, commit, computed, stated, history.mainline[number:])
        if stated.mapping != computed.mapping and (not stated.at or stated.at in proof.on_branch):
            with proof.under_rules_of(commit, None, computed, stated):
                # To forget a move sends nothing anywhere. If its files are missed, they count as lost.
                only_forgets = stated.has_rules_of(computed) and stated.moves.items() <= computed.moves.items()
                if only_forgets or _check_rules(proof, computed, stated, on, commit):
                    computed = computed.with_mapping_of(stated)
        # The first commit may start anywhere: what lies before it was adopted.
        if number and stated.at and stated.at != computed.at and stated.at in proof.on_branch:
            start = replace(computed, skipped=computed.skipped | stated.skipped)
            with suppress(NoSuchOperationError):  # It states an earlier position, so nothing is missing.
                for missing in reapplier.missing_up_to(proof.repos.tree(on), start, stated.at):
                    # A squash merge with a new message keeps no other trace of a resolution.
                    if missing.only_conflicts:
                        proof.add("resolved", commit, missing.commit, missing.path, RESOLVED)
                    else:
                        proof.unaccounted(commit, missing.commit, missing.path)
        computed = record.after
    _check_gaps(proof)
    _check_unfinished_merges(proof, reapplier)
    _check_on_branch(proof)


def _check_stated_picks(
    proof: Proof, commit: str | None, computed: Position, stated: Position, later: Sequence[CommitRecord]
) -> None:
    """Reports the replays from outside upstream's branch that only a checkpoint states, and that still count."""
    for each in stated.cherry_picked:
        is_new = each.commit not in computed.picked_commits and each.commit not in proof.on_branch
        if not is_new or each not in proof.final.cherry_picked:
            continue
        if proof.is_published(each.commit) or any(x.resets_position for record in later for x in record.confirmed):
            detail = "only a checkpoint says that this commit, which is not on upstream's branch, was replayed"
            proof.add("review", commit, each.commit, None, detail)
        else:
            proof.add("unverifiable", commit, each.commit, None, why_unpublished(proof, each))


def _check_rules(proof: Proof, computed: Position, stated: Position, on: str | None, commit: str | None) -> bool:
    """Whether the files show a change of rules that only a checkpoint states, as after a squash merge."""
    repos, rules, final, tree = proof.repos, proof.rules, proof.final, proof.repos.tree(on)
    old = stated.with_mapping_of(computed)
    problems = reapply(repos, rules, old, tree, with_rule_edits(repos, rules, tree, old, ChangeRules(stated)))
    if path := min(tree.changed_since(0), default=None) or _move_of_nothing(repos, rules, computed, stated):
        proof.add("mismatch", commit, None, path, "its checkpoint states rules that were never applied")
        return False
    if stated.has_rules_of(final) and not _could_follow(computed, stated, rules):
        detail = "its checkpoint states rules that neither the commits before it nor the configuration have"
        proof.add("unverifiable", commit, None, None, detail)
        return False
    for problem in problems:
        proof.add("resolved", commit, None, problem.path, RESOLVED)
    return True


def _move_of_nothing(repos: Repos, rules: Rules, computed: Position, stated: Position) -> bytes | None:
    """A stated move of a path that has no file. It would send upstream's future files there."""
    new = sorted(rule_path for rule_path, _ in stated.moves.items() - computed.moves.items())
    if not (new and computed.has_rules_of(stated)):
        return None
    unmoved = replace(stated, moves={})
    # A file that began here may be moved before the position has reached its echo.
    echoed = map(view_at(repos, rules, unmoved).layout.path_of, PendingEdits(repos, rules, stated).echoed_files())
    paths = [*expected_paths(repos, rules, unmoved).values(), *filter(None, echoed)]
    return next((rule_path for rule_path in new if not any(is_under(path, rule_path) for path in paths)), None)


def _could_follow(computed: Position, stated: Position, rules: Rules) -> bool:
    """Whether a sync under today's rules could have made that change. It may keep old `paths` entries for a while."""
    if stated.has_rules_of(computed):
        return True
    has_todays = stated.rules == rules.fingerprint and rules.paths.items() <= stated.paths.items()
    return has_todays and stated.paths.items() - rules.paths.items() <= computed.paths.items()


def _check_gaps(proof: Proof) -> None:
    """Reports the pending commits before a sync marker that is loose: someone has dropped their monorepo commits."""
    repos, final, picked = proof.repos, proof.final, set(proof.final.picked_commits)
    gaps = [
        (record.commit, marker)
        for record in (proof.history.records if picked else ())
        for marker in record.sorted_markers()[1]
        if marker.kind == Kind.SYNC and marker.span.commit in picked and repos.objects.has_commit(marker.rev)
    ]
    if gaps:
        commit, marker = gaps[-1]
        earlier = repos.upstream.graph(marker.rev, beyond=final.at if final.at in proof.on_branch else None)
        pending = PendingEdits(repos, proof.rules, final)
        for pick in pending.picks:
            if (edits := pending.edits_by_end[pick.end]) and pick.commit.id in earlier and pick.commit.id not in picked:
                proof.unaccounted(commit, pick.commit.id, edits[0].path)


def _check_unfinished_merges(proof: Proof, reapplier: Reapplier) -> None:
    """The same within an unfolded merge that is still pending: each part needs those before it."""
    repos, final = proof.repos, proof.final
    last_parts = {
        marker.merge: (record.commit, marker)
        for record in proof.history.records
        for marker in record.sorted_markers()[1]
        if marker.kind == Kind.SYNC and marker.merge and marker.merge in proof.on_branch
    }
    for merge, (commit, marker) in last_parts.items():
        if not (final.at and repos.upstream.is_ancestor(merge, final.at)):
            for missing in reapplier.missing_parts(repos.tree(repos.monorepo_tip), final, marker):
                proof.unaccounted(commit, missing.commit, missing.path)


def _check_on_branch(proof: Proof) -> None:
    """Reports a position that is off upstream's branch. No file can be compared there, which would hide any loss."""
    base, records = proof.final.at, proof.history.records
    if base and base not in proof.on_branch:
        commit = next((each.commit for each in records if each.after.at == base), proof.repos.monorepo_tip)
        if all((each.kind, each.commit) != ("unverifiable", commit) for each in proof.findings):
            detail = "the mirror stands at this commit, which is not on upstream's branch"
            proof.add("unverifiable", commit, base, None, detail)
