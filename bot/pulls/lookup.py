"""What `#N`, or a pull request's URL, stands for upstream."""

from msgspec import Struct

from bot.engine.plan import commits_naming_pull
from bot.errors import NeedsPersonError, UsageError
from bot.forge import Api, PullRequest, parse_pull
from bot.git import FULL_ID
from bot.provenance import Position
from bot.repos import Repos
from bot.rules import Rules


class PullHead(Struct, frozen=True):
    """A pull request that is not on the upstream branch."""

    number: int
    head: str
    target: str  # The tip of the branch that its own change is measured against.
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


def require_same_head(heads: dict[int, str], number: int, head: str) -> None:
    """A person's request covers only the head that they saw. `heads` remembers the first one for each number."""
    if heads.setdefault(number, head) != head:
        raise NeedsPersonError(f"#{number} has a new head, {head[:12]}. Look at it, and start again.")


def pull_number(rules: Rules, revision: str) -> int | None:
    pull = parse_pull(revision)
    if pull and pull.is_of(rules.repo, rules.name):
        return pull.number
    if pull and "/" in pull.repo:
        known = f"its upstream is {rules.repo}" if rules.repo else "set `repo` if that is its upstream"
        raise UsageError(f"{revision} is no pull request of the mirror `{rules.name}`: {known}.")
    return None


def find_pull(repos: Repos, api: Api | None, position: Position, number: int) -> list[str] | PullHead:
    """The commits of the upstream branch that a pull request became, oldest first. If there are none, its head."""
    upstream, tip, ref = repos.upstream, repos.upstream_tip, repos.forge.pull_ref.format(number)
    if pull := api and api.pulls.get(number):
        repos.pulls.known[pull.number] = pull
    # Of several subjects that name it, the later ones are reverts or backports.
    commits = _merged_as(repos, pull) if pull else commits_naming_pull(repos, number)[-1:]
    # If it was picked while it was open, the difference to its final head is what is left to bring.
    was_picked = any(x.pull == number and x.base and x.commit not in commits for x in position.cherry_picked)
    if commits and not was_picked:
        return commits
    head = pull.head if pull else upstream.repository.find_ref(ref)
    if not head or not upstream.fetch_commits(head):
        raise UsageError(f"{upstream.repository.label} has no pull request #{number}: it lacks {ref}.")
    if commits:
        return PullHead(number, head, repos.objects.header(commits[0]).parents[0], is_unmerged=False)
    for link in upstream.mainline(tip) if upstream.is_ancestor(head, tip) else ():
        if head in link.commits:
            return [link.commit]
    is_elsewhere = pull and pull.base_branch != upstream.repository.branch and upstream.fetch_commits(pull.base)
    return PullHead(number, head, pull.base if pull and is_elsewhere else tip, not pull or pull.state != "merged")


def _merged_as(repos: Repos, pull: PullRequest) -> list[str]:
    commit = pull.merge_commit
    if not commit or not repos.upstream.is_ancestor(commit, repos.upstream_tip):
        return []
    # After a rebase, the forge names only the last commit.
    line = [commit]
    while len(line) < pull.commit_count and len(parents := repos.objects.header(line[-1]).parents) == 1:
        line.append(parents[0])
    numbers = repos.pulls.ask(line[1:])
    return [*reversed([each for each in line[1:] if numbers[each] == pull.number]), commit]
