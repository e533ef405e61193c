"""Which of upstream's open pull requests may be mirrored, and the job that picks the very head that passed."""

from bot.config import OpenPulls
from bot.engine import BlockedError
from bot.engine.plan import pick_of_pull
from bot.forge import PullRequest, PullStatus
from bot.jobs import Operations, Remarks, Series, require_certainty
from bot.pulls.holds import until_held
from bot.pulls.references import PullHead, pick_head
from bot.report import Held
from bot.session import Session


def closed_gate(gates: OpenPulls, status: PullStatus) -> str | None:
    """Why the pull request has to wait, if it does."""
    pull = status.pull
    if pull.state != "open" or pull.draft:
        return "it is a draft" if pull.state == "open" else f"it is {pull.state}"
    if missing := [label for label in gates.labels if label.casefold() not in map(str.casefold, pull.labels)]:
        return f"it lacks the label {missing[0]}"
    needed = max(gates.approvals, 0 if status.trusted or gates.trust_strangers else 1)
    if len(pull.approvers) < needed:
        return f"its head has {len(pull.approvers)} of {needed} approvals by people with write access"
    if needed and pull.changes_requested:
        return "changes are requested"
    if gates.checks and status.checks != "passed":
        return "its checks have not passed"
    return None


def pick_open_pull(session: Session, series: Series, remarks: Remarks, *, pull: PullRequest) -> Operations:
    repos, position, upstream, tip = series.repos, series.position, series.repos.upstream, series.repos.upstream_tip
    require_certainty(series.reading)
    repos.pulls.remember(pull)
    if not upstream.fetch_commits(pull.head):
        return
    pick = pick_of_pull(repos, series.rules, position, pull.number, pull.head, tip)
    if not list(until_held(session, series, remarks, [pick])):
        return
    try:
        head = PullHead(pull.number, pull.head, tip, is_unmerged=True)
        yield from pick_head(series, remarks, head, squash=series.rules.mirror.history == "squash")
    except BlockedError as error:
        # It is no conflict if the pull request builds on commits that the mirror has yet to bring.
        start = upstream.merge_base(tip, pull.head)
        pending = {change.path for change in upstream.diff(position.base, start, list(position.paths))}
        is_pending = start and not (position.base and upstream.is_ancestor(start, position.base))
        if not is_pending or pending.isdisjoint(problem.upstream_path for problem in error.blocked.problems):
            raise
        remarks.held = Held(pull.head, pull.number, [f"the pending commits up to {str(start)[:12]}"])
