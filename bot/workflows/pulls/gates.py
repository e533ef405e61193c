"""Which of upstream's open pull requests may cross, and bringing the very head that passed."""

from typing import TYPE_CHECKING

from bot.config import OpenPulls
from bot.replay.pull import pull_step
from bot.replay.step import BlockedError
from bot.workflows.prepare import require_certainty
from bot.workflows.pulls.holds import unheld
from bot.workflows.pulls.references import PullHead
from bot.workflows.replay import bring_head
from bot.workflows.results import Held
from bot.workflows.session import Run

if TYPE_CHECKING:
    from bot.github import PullRequest, PullStatus


def closed_gate(gates: OpenPulls, status: "PullStatus") -> str | None:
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


def bring_open(run: Run, pull: "PullRequest") -> None:
    context, position = run.context, run.lander.position
    require_certainty(run)
    context.pulls.known[pull.number] = pull
    if not context.upstream.obtain(pull.head):
        return
    step, ahead = pull_step(context, position, pull.number, pull.head, context.upstream_tip)
    if not list(unheld(run, [step])):
        return
    try:
        head = PullHead(pull.number, pull.head, context.upstream_tip, is_unmerged=True)
        bring_head(run, head, squash=context.mirror.history == "squash")
    except BlockedError as error:
        start = context.upstream.merge_base(context.upstream_tip, pull.head)
        pending = {path for path, _, _ in context.upstream.diff(position.base, start, list(position.paths))}
        is_pending = start and not (position.base and context.upstream.reaches(position.base, start))
        if not is_pending or pending.isdisjoint(problem.source for problem in error.problems):
            raise
        run.held = Held(ahead.commit, pull.number, [f"the pending commits up to {str(start)[:12]}"])
