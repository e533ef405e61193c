"""What `#N`, or a pull request's URL, stands for upstream."""

from typing import TYPE_CHECKING

from msgspec import Struct

from bot.errors import UsageError
from bot.git.graph import mainline
from bot.git.repository import FULL_ID
from bot.names import parse_pull
from bot.replay.context import Context
from bot.rules.messages import pull_in_subject
from bot.workflows.session import Run

if TYPE_CHECKING:
    from bot.github import PullRequest


class PullHead(Struct, frozen=True):
    """A pull request that is not on the upstream branch."""

    number: int
    head: str
    target: str  # The branch that its own change is measured against.
    is_unmerged: bool


def split_head(revision: str) -> tuple[str, str | None]:
    """`#N@COMMIT` names a pull request, and the head that a person has looked at."""
    reference, _, head = revision.rpartition("@")
    if not parse_pull(reference):
        return revision, None
    # Whoever owns the pull request can make another commit with the same short id.
    if not FULL_ID.fullmatch(head):
        raise UsageError(f"After `{reference}@`, give all 40 digits of its head.")
    return reference, head


def pull_number(context: Context, revision: str) -> int | None:
    pull = parse_pull(revision)
    if pull and pull.is_of(context.repo, context.mirror.name):
        return pull.number
    if pull and "/" in pull.repo:
        known = f"its upstream is {context.repo}" if context.repo else "set `repo` if that is its upstream"
        raise UsageError(f"{revision} is no pull request of the mirror `{context.mirror.name}`: {known}.")
    return None


def find_pull(run: Run, number: int) -> list[str] | PullHead:
    """The commits of the upstream branch that a pull request became, oldest first. Else its head."""
    context, upstream = run.context, run.context.upstream
    api = run.session.sides.upstream_api(context.mirror)
    pull = api and api.pulls.get(number)
    if pull:
        context.pulls.known[number] = pull
    commits = _merged_as(context, pull) if pull else _named_in_subjects(context, number)
    # What came while it was open is amended from its final head.
    came_before = any(
        ahead.pull == number and ahead.base and ahead.commit not in commits for ahead in run.lander.position.ahead
    )
    if commits and not came_before:
        return commits
    head = pull.head if pull else upstream.repository.pull_head(number)
    if not head or not upstream.obtain(head):
        raise UsageError(
            f"{upstream.repository.label} has no pull request #{number}: it lacks refs/pull/{number}/head."
        )
    if commits:
        return PullHead(number, head, context.objects.header(commits[0]).parents[0], is_unmerged=False)
    if upstream.reaches(context.upstream_tip, head) and (merge := _merge_of(context, head)):
        return [merge]
    elsewhere = pull and pull.base_branch != upstream.repository.branch and upstream.obtain(pull.base)
    target = pull.base if pull and elsewhere else context.upstream_tip
    return PullHead(number, head, target, is_unmerged=not pull or pull.state != "merged")


def _merged_as(context: Context, pull: "PullRequest") -> list[str]:
    commit = pull.merge_commit
    if not commit or not context.upstream.reaches(context.upstream_tip, commit):
        return []
    # After a rebase, GitHub names only the last commit.
    line = [commit]
    while len(line) < pull.commit_count and len(parents := context.objects.header(line[-1]).parents) == 1:
        line.append(parents[0])
    numbers = context.pulls.ask(line[1:])
    return [*reversed([each for each in line[1:] if numbers[each] == pull.number]), commit]


def _named_in_subjects(context: Context, number: int) -> list[str]:
    """The oldest that names it: a later one is a revert or a backport."""
    found = context.upstream.search(f"#{number}", context.upstream_tip)
    return [commit for commit, message in found if pull_in_subject(message) == number][-1:]


def _merge_of(context: Context, head: str) -> str | None:
    """The merge that brought `head` onto the branch, or `head` itself after a fast-forward."""
    graph = context.upstream.graph(context.upstream_tip)
    line = mainline(graph, context.upstream_tip, None) or []
    return next((link.commit for link in line if head == link.commit or head in link.merged), None)
