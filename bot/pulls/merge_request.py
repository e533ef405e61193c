"""Merging one of the bot's pull requests when a person asks for it.

A forge checks nothing on a branch without rules, or for a token that may bypass them. So the gates are checked here.
"""

from bot.config import Mirror
from bot.delivery.pull_branch import BotBranch
from bot.errors import NeedsPersonError, UsageError
from bot.forge import Api, BranchRules, MergeMethod, PullRequest, PullStatus, RepositoryFacts
from bot.provenance import bot_branch
from bot.session import Session, once_more_if_damaged, open_mirror

WITHOUT_CI = "--without-ci"
# Best first. A merge lands the very commits that were checked, and a squash loses upstream's authors.
_METHODS: tuple[MergeMethod, ...] = ("merge", "rebase", "squash")


def mirror_behind(session: Session, api: Api, pull: PullRequest) -> Mirror | None:
    """The mirror whose pull request this is. None if it is not the bot's."""
    own = session.destination_api
    # Anyone can give a fork's branch the same name.
    if pull.from_fork or not own or not session.forge.is_same(own.url, api.url):
        return None
    session.poll([])
    destination, last = session.destination, pull.head_branch.rpartition("/")[2]
    if pull.base_branch != destination.branch:
        return None
    numbers = [None, last] if last.isdecimal() else [None]
    mirrors = session.config.mirrors
    fitting = (each for each in mirrors for n in numbers if bot_branch(destination, each.name, n) == pull.head_branch)
    return next(fitting, None)


def merge_on_request(session: Session, api: Api, number: int, method: str | None, *, without_ci: bool) -> PullRequest:
    """Merges the head whose reviews and checks it read, and no later one."""
    status = api.pulls.status(number)
    pull = status.pull
    mirror = mirror_behind(session, api, pull)
    if not mirror:
        raise UsageError("This is not one of the bot's pull requests, so it is not the bot's to merge.")
    if pull.state == "merged":
        return pull
    rules = api.access.branch_rules(pull.base_branch, bypassed_too=True)
    # The forge's verdict on the checks covers only those that have started.
    absent = set(rules.required_checks) - api.pulls.check_names(status) if rules.required_checks else set()
    if unmet := _unmet(status, sorted(absent), without_ci):
        message = f"{pull.head[:12]} is not merged. Ask again once this is settled:"
        raise NeedsPersonError("\n  ".join([message, *unmet]))
    chosen = _method(method or session.config.destination.pull_request.auto_merge, api.access.facts(), rules)
    if chosen == "rebase":
        _require_rebasable(session, mirror, pull)
    return pull if session.options.dry_run else api.own_pulls.merge(pull, chosen)


@once_more_if_damaged
def _require_rebasable(session: Session, mirror: Mirror, pull: PullRequest) -> None:
    with open_mirror(session, mirror) as (repos, rules):
        repos.monorepo.fetch_commits(pull.head)
        if refusal := BotBranch(repos, rules, repos.monorepo_tip or pull.base).rebase_refusal(pull.head, pull.url):
            raise NeedsPersonError(refusal)


def _unmet(status: PullStatus, absent_checks: list[str], without_ci: bool) -> list[str]:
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


def _method(wanted: str | None, facts: RepositoryFacts, rules: BranchRules) -> MergeMethod:
    allowed = sorted(rules.allowed(facts.merge_methods), key=_METHODS.index)
    for method in allowed:
        if wanted in (None, method):
            return method
    raise UsageError(f"The ways to merge into this branch are: {', '.join(allowed) or 'none'}.")
