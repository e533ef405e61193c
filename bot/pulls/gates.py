"""Which of upstream's open pull requests may be mirrored."""

from bot.config import OpenPulls
from bot.forge import PullStatus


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
