"""`mirror verify`: applies each recorded operation again, and compares the result with the commit."""

from collections.abc import Iterable

from bot.audit.log.follow import BY_THE_MONOREPO
from bot.audit.records import Finding, Log
from bot.audit.verify.checkpoints import check_checkpoints
from bot.audit.verify.commits import CommitChecks
from bot.audit.verify.findings import Proof
from bot.audit.verify.losses import check_local_edits
from bot.config import Mirror
from bot.engine import local_edits
from bot.history import read_history
from bot.repos import Repos
from bot.rules import Rules


def verify_mirror(repos: Repos, rules: Rules, mirrors: Iterable[Mirror]) -> Proof:
    """Checks each commit, then each checkpoint, and then the files at the tip. `mirrors` are all of the config's."""
    reading = read_history(repos, rules)
    proof = Proof(repos, rules, reading.position)
    commits = CommitChecks(proof)
    commits.check_all()
    check_checkpoints(proof, commits.reapplier)
    check_local_edits(proof, local_edits(repos, rules, reading.position, mirrors))
    if ambiguity := reading.ambiguity:
        detail = "it has upstream's files with no provenance, as no upstream commit had them. See `mirror status`"
        proof.add("unverifiable", ambiguity.commit, None, ambiguity.path, detail)
    return proof


def lost_by_the_log(log: Log) -> list[Finding]:
    """The tests that the monorepo deleted. That is all that can be checked without upstream."""
    ends = [file.events[-1] for file in log.files if file.is_test and not file.now]
    return [Finding("lost", end.commit, None, end.path, end.detail) for end in ends if end.detail == BY_THE_MONOREPO]
