"""What the rest of the program asks of a forge. `github/` is the one implementation."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from bot.errors import ExternalError
from bot.forge.records import (
    BranchPulls,
    BranchRules,
    MergeMethod,
    PolledPulls,
    PullRequest,
    PullState,
    PullStatus,
    RepositoryFacts,
)


class UnavailableError(ExternalError):
    """A time-out, a lost connection or a server error. A write may have taken effect all the same."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class AccessApi(Protocol):
    """Who may do what in a repository."""

    def can_write(self, login: str) -> bool: ...
    def facts(self) -> RepositoryFacts: ...
    def branch_rules(self, branch: str, *, bypassed_too: bool = False) -> BranchRules:
        """The rules that bind the token. With `bypassed_too`, also those that it may bypass."""

    def preflight(self, branch: str, *, pull_request: bool, signed: bool, auto_merge: MergeMethod | None) -> list[str]:
        """What is known to stop a delivery to `branch`, each with its fix. Nothing is written."""


class PullsApi(Protocol):
    """Reads anyone's pull requests. `get` and `status` are never stale, and raise UsageError for a wrong number."""

    def get(self, number: int) -> PullRequest: ...
    def status(self, number: int) -> PullStatus: ...
    def check_names(self, status: PullStatus) -> set[str]:
        """The checks that have reported on the head, whatever they said."""

    def states(self, numbers: Iterable[int]) -> dict[int, PullState]:
        """Leaves out the numbers that name an issue, or nothing."""

    def merged_by_commit(self, commits: Iterable[str], branch: str | None = None) -> dict[str, PullRequest]:
        """The merged pull request that brought each commit that has one. One into `branch` is preferred."""

    def poll(self, previous: PolledPulls | None = None) -> PolledPulls:
        """All open pull requests. `previous` saves calls, so a status may lag: confirm it before acting on it."""


class OwnPullsApi(Protocol):
    """Opens and maintains the bot's pull requests. All but `request_reviews` are safe to repeat."""

    def update(self, pull: PullRequest, title: str, body: str) -> PullRequest: ...
    def set_draft(self, pull: PullRequest, draft: bool) -> PullRequest: ...
    def close(self, pull: PullRequest) -> PullRequest: ...
    def find(self, head: str, base: str) -> BranchPulls:
        """The pull requests from this repository's branch `head`, and never from a fork's of the same name."""

    def create(self, head: str, base: str, title: str, body: str, *, draft: bool = False) -> PullRequest:
        """If one is already open for these branches, it is returned as it is."""

    def add_labels(self, pull: PullRequest, labels: Sequence[str]) -> PullRequest:
        """The labels that people added stay."""

    def request_reviews(self, pull: PullRequest, reviewers: Sequence[str]) -> None:
        """Asks logins and `org/team` names. It notifies them each time."""

    def set_auto_merge(self, pull: PullRequest, method: MergeMethod | None) -> PullRequest:
        """None turns it off. If no rule holds the pull request back, it may come back open with `auto_merge` unset."""

    def merge(self, pull: PullRequest, method: MergeMethod) -> PullRequest:
        """Merges exactly `pull.head`, or raises NeedsPersonError. It need not wait for reviews or checks."""


class CommentsApi(Protocol):
    """Comments on issues and pull requests."""

    def upsert(self, number: int, key: str, body: str) -> str:
        """Makes the token's own comment for `key` say `body`, and returns its URL."""


class Api(Protocol):
    """The API of one repository, for one thread at a time."""

    full_name: str  # owner/repo
    url: str  # Of its web page.
    access: AccessApi
    pulls: PullsApi
    own_pulls: OwnPullsApi
    comments: CommentsApi

    def git_config(self) -> list[tuple[str, str]]:
        """Settings, in order, that make git send the token to this host alone. Keep them off the command line."""


class Forge(Protocol):
    """A kind of server, and the home host that a bare owner/repo refers to. A `location` is owner/repo or a git URL.

    Only the `Api` that `repository` returns uses the network.
    """

    pull_ref: str  # The ref of a pull request's head, with `{}` for its number.
    pull_page: str  # Below a repository's URL, with `{}` for the number.
    commit_page: str  # Below a repository's URL, with `{}` for the commit id.
    token_advice: str  # Ends the sentence "This needs ...".
    push_permission: str  # Ends the sentence "For the token to push, give it ...".

    def has_token(self) -> bool:
        """Whether there are credentials for the home host."""

    def is_at_home(self, location: str) -> bool: ...
    def repo_url(self, full_name: str) -> str: ...
    def is_same(self, location: str, other: str) -> bool:
        """Whether both name one repository."""

    def repo_name(self, url: str) -> str | None:
        """The owner/repo of a git URL, if that is on this forge."""

    def advise_on_push(self, refusal: str) -> str | None:
        """What to do about a push that the server refused with this text."""

    def repository(self, location: str, token_env: str | None = None) -> Api | None:
        """The repository's API, or None if there is no token for its host.

        `token_env` names a variable with a token for it. Never pass that with a location from upstream's text.
        """
