"""Merging one of the bot's pull requests when a person asks for it.

GitHub holds back nothing on a branch without rules, or for a token that may bypass them. So the gates are checked here.
"""

from typing import TYPE_CHECKING

from bot.config import Mirror
from bot.errors import NeedsPersonError, UsageError
from bot.workflows.delivery import branch_of
from bot.workflows.pulls.branch import rebase_objection
from bot.workflows.session import Session, once_more_if_damaged

if TYPE_CHECKING:
    from bot import github

WITHOUT_CI = "--without-ci"
# Best first. A merge lands the very commits that were checked, and a squash loses upstream's authors.
_METHODS: "tuple[github.MergeMethod, ...]" = ("merge", "rebase", "squash")


def mirror_behind(session: Session, api: "github.Repository", pull: "github.PullRequest") -> Mirror | None:
    """The mirror whose pull request this is. None if it is not the bot's."""
    config, sides = session.config, session.sides
    own = sides.destination_api
    # Anyone can give a fork's branch the same name.
    if pull.from_fork or not own or not own.address.is_same(api.address):
        return None
    sides.poll([])
    destination, last = sides.destination, pull.head_branch.rpartition("/")[2]
    if pull.base_branch != destination.branch:
        return None
    numbers = [None, last] if last.isdecimal() else [None]
    fitting = (each for each in config.mirrors for n in numbers if branch_of(destination, each, n) == pull.head_branch)
    return next(fitting, None)


def merge_on_request(
    session: Session, api: "github.Repository", number: int, method: str | None, *, without_ci: bool
) -> "github.PullRequest":
    """Merges the head whose reviews and checks it read, and no later one."""
    status = api.pulls.status(number)
    pull = status.pull
    mirror = mirror_behind(session, api, pull)
    if not mirror:
        raise UsageError("This is not one of the bot's pull requests, so it is not the bot's to merge.")
    if pull.state == "merged":
        return pull
    rules = api.access.branch_rules(pull.base_branch, bypassed_too=True)
    # GitHub's verdict on the checks covers only those that have started.
    absent = set(rules.required_checks) - api.pulls.check_names(status) if rules.required_checks else set()
    if unmet := _unmet(status, sorted(absent), without_ci):
        raise NeedsPersonError(
            "\n  ".join([f"{pull.head[:12]} is not merged. Ask again once this is settled:", *unmet])
        )
    chosen = _method(method or session.config.destination.pull_request.auto_merge, api.access.facts(), rules)
    if chosen == "rebase":
        _require_rebasable(session, mirror, pull)
    return pull if session.options.dry_run else api.own_pulls.merge(pull, chosen)


@once_more_if_damaged
def _require_rebasable(session: Session, mirror: Mirror, pull: "github.PullRequest") -> None:
    with session.context(mirror) as context:
        context.monorepo.obtain(pull.head)
        if objection := rebase_objection(context, context.monorepo_tip or pull.base, pull.head, pull.url):
            raise NeedsPersonError(objection)


def _unmet(status: "github.PullStatus", absent_checks: list[str], without_ci: bool) -> list[str]:
    pull = status.pull
    # CI that has yet to start, or waits for a person's approval, looks the same as none at all.
    is_unchecked = status.checks == "none" and not (absent_checks or without_ci)
    gates = {
        "It is closed.": pull.state == "closed",
        "It is a draft.": pull.draft,
        "A reviewer asks for changes.": pull.changes_requested,
        "No one with write access has approved this very commit.": not pull.approvers,
        "The branch's rules want more approvals.": pull.approvers and status.review_required,
        "A check has failed.": status.checks == "failed",
        "A check has not finished.": status.checks == "pending",
        f"No check has started. If none is meant to, say: /mirror merge {WITHOUT_CI}": is_unchecked,
        f"Required checks have not run: {', '.join(absent_checks)}.": absent_checks,
    }
    return [reason for reason, is_shut in gates.items() if is_shut]


def _method(wanted: str | None, facts: "github.RepositoryFacts", rules: "github.BranchRules") -> "github.MergeMethod":
    allowed = sorted(rules.allowed(facts.merge_methods), key=_METHODS.index)
    for method in allowed:
        if wanted in (None, method):
            return method
    raise UsageError(f"The ways to merge into this branch are: {', '.join(allowed) or 'none'}.")
