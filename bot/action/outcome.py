"""The API's results, as what a step shows: outputs, a log, a summary and annotations."""

from typing import Literal, NamedTuple

from msgspec import Struct

import bot

MOST_LINES = 200

StepStatus = Literal[
    "landed", "would-land", "nothing-to-do", "held", "stopped", "failed", "ok", "merged", "refused", "ignored"
]


class Annotation(NamedTuple):
    title: str
    message: str
    exit_code: int


class Outcome(Struct):
    """All that one step tells the runner."""

    status: StepStatus  # Unless there are problems.
    summary: str = ""
    log: list[str] = []
    problems: list[Annotation] = []
    commits: int = 0
    head: str | None = None
    pull_request: str | None = None
    audit_file: str | None = None
    mirrors: list[str] = []

    @property
    def exit_code(self) -> int:
        return max((problem.exit_code for problem in self.problems), default=0)

    @property
    def final_status(self) -> StepStatus:
        return "failed" if self.exit_code > 1 else "stopped" if self.exit_code else self.status

    def fail(self, message: str, exit_code: int) -> None:
        self.problems.append(Annotation("mirror", message, exit_code))
        self.summary += f"\n\n{bot.fenced(message)}"


def of_report(report: bot.Report) -> Outcome:
    outcome = Outcome("nothing-to-do", bot.report_markdown(report))
    for each in report.mirrors:
        count = len(each.commits)
        outcome.commits += count
        outcome.log.append(f"{each.mirror}: {count:,} {'would land' if report.dry_run else 'landed'}")
        outcome.log += [f"  {(x.upstream_commit or x.kind)[:12]}  {x.subject}" for x in each.commits[-MOST_LINES:]]
        outcome.log += [f"  {x}" for x in (each.pull_request, each.held, *each.notes, *each.pulls, *each.tests) if x]
        # Mirrors land one after another, so the last to move a branch has its tip.
        if each.commits or not outcome.commits:
            outcome.head = each.head or outcome.head
            outcome.pull_request = each.pull_request or outcome.pull_request
        if each.stop:
            outcome.problems.append(Annotation(f"{each.mirror} stopped", each.stop.message, each.stop.exit_code))
    if outcome.commits:
        outcome.status = "would-land" if report.dry_run else "landed"
    elif any(each.held for each in report.mirrors):
        outcome.status = "held"
    return outcome


def of_verdict(verdict: bot.Verdict) -> Outcome:
    outcome = Outcome("ok", bot.verdict_markdown(verdict))
    for each in verdict.mirrors:
        outcome.commits += each.checked
        outcome.log.append(f"{each.mirror}: {each.checked:,} recomputed")
        if each.exit_code:
            found = [" ".join(filter(None, (f"{x.kind}:", x.commit, x.path, x.detail))) for x in each.failures]
            message = "\n".join(filter(None, [each.error, *found[:MOST_LINES]]))
            outcome.problems.append(Annotation(f"{each.mirror} is not verified", message, each.exit_code))
    return outcome


def of_answer(answer: bot.Answer) -> Outcome:
    if answer.report:
        outcome = of_report(answer.report)
    else:
        status: StepStatus = "failed" if answer.outcome == "obeyed" else answer.outcome
        log = [] if answer.outcome == "failed" else [answer.text]
        outcome = Outcome(status, answer.text, log, head=answer.merged, pull_request=answer.pull_request)
    if answer.stop:
        outcome.problems.append(Annotation("/mirror", answer.stop.message, answer.stop.exit_code))
    return outcome
