"""`mirror verify`: applies each recorded operation again, and compares the result with the commit."""

from collections.abc import Callable, Iterable

from bot.audit.log.follow import BY_THE_MONOREPO
from bot.audit.records import Finding, Log
from bot.audit.verify.checkpoints import check_checkpoints
from bot.audit.verify.commits import CommitChecks
from bot.audit.verify.findings import Proof
from bot.audit.verify.leftovers import check_leftovers
from bot.audit.verify.losses import check_local_edits
from bot.audit.verify.replays import unpublished_commits
from bot.config import Mirror
from bot.engine import local_edits
from bot.history import PendingEdits, read_history
from bot.repos import Repos
from bot.rules import Rules


def verify_mirror(repos: Repos, rules: Rules, mirrors: Iterable[Mirror]) -> Proof:
    """Checks each commit, then each checkpoint, and then the files at the tip. `mirrors` are all of the config's."""
    reading = read_history(repos, rules)
    proof = Proof(repos, rules, reading.position)
    proof.unpublished = unpublished_commits(proof)
    commits = CommitChecks(proof)
    commits.check_all()
    check_checkpoints(proof, commits.reapplier)
    check_leftovers(proof)
    # A fork's files are not upstream's, so they cannot be lost.
    forks = {x.commit for x in proof.final.cherry_picked if not (x.is_due or proof.is_published(x.commit))}
    reached = PendingEdits(repos, rules, proof.final).reached()
    check_local_edits(proof, local_edits(repos, rules, reached.without(forks), mirrors))
    if ambiguity := reading.ambiguity:
        detail = "it has upstream's files with no provenance, as no upstream commit had them. See `mirror status`"
        proof.add("unverifiable", ambiguity.commit, None, ambiguity.path, detail)
    return proof


def final_findings(proof: Proof, proof_of: Callable[[str], Proof | None]) -> list[Finding]:
    """The findings, less those that another mirror's marker explains. `proof_of` gives that mirror's proof."""

    def is_explained(finding: Finding) -> bool:
        if not (parts := proof.left_to_others.get(finding)) or not finding.commit:
            return False
        others = filter(None, map(proof_of, sorted(proof.other_mirrors(finding.commit))))
        return not parts.difference(*(other.explained for other in others))

    findings = [each for each in dict.fromkeys(proof.findings) if not is_explained(each)]
    failed = {(each.commit, each.path) for each in findings if each.kind in ("mismatch", "lost")}
    return [each for each in findings if each.kind != "unexplained" or (each.commit, each.path) not in failed]


def lost_by_the_log(log: Log) -> list[Finding]:
    """The tests that the monorepo deleted. That is all that can be checked without upstream."""
    ends = [file.events[-1] for file in log.files if file.is_test and not file.now]
    return [Finding("lost", end.commit, None, end.path, end.detail) for end in ends if end.detail == BY_THE_MONOREPO]
