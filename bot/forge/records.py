"""What a forge's API returns: plain data, which can be cached."""

from typing import Literal, NamedTuple

from msgspec import Struct

PullState = Literal["open", "closed", "merged"]
Checks = Literal["none", "pending", "passed", "failed"]
MergeMethod = Literal["merge", "squash", "rebase"]


class Reviewer(Struct, frozen=True):
    name: str
    email: str  # The account's no-reply address.


class PullRequest(Struct, frozen=True):
    """A pull request, as it was when it was read."""

    number: int
    node_id: str  # The forge's own key for it.
    url: str
    title: str
    body: str
    state: PullState
    draft: bool
    author: str | None  # None once the account is deleted.
    base_branch: str
    base: str  # The base branch's commit as the forge last saw it. This is not the merge base.
    head_branch: str
    head: str
    from_fork: bool
    commit_count: int
    merge_commit: str | None  # The merge or squash commit, or the last rebased one. None until merged.
    auto_merge: MergeMethod | None
    labels: tuple[str, ...]
    approvers: tuple[Reviewer, ...]  # People with write access whose latest review approves `head` itself.
    changes_requested: bool  # By someone with write access, on any commit.


class PullStatus(Struct, frozen=True):
    """A pull request, with the rest of what gates ask about."""

    pull: PullRequest
    checks: Checks  # Check runs and commit statuses of the head, together.
    review_required: bool  # The base branch's rules want more approvals.
    trusted: bool  # The head is in the repository itself, or in the fork of an author who has write access.


class PolledPulls(Struct, frozen=True):
    """The open pull requests: the result of one poll, and the input of the next."""

    statuses: tuple[PullStatus, ...]  # Least recently read first.
    updated_at: str  # When any of them last changed, by the forge's clock. Empty if there has never been one.


class BranchPulls(NamedTuple):
    """The pull requests that were opened from one branch."""

    latest: PullRequest | None  # The open one, or else the latest closed or merged one.
    merged: PullRequest | None  # The latest merged one.


class RepositoryFacts(Struct, frozen=True):
    """A repository's settings, and what the token may do there."""

    full_name: str  # The current name, which differs from the configured one after a rename.
    archived: bool
    can_push: bool | None  # None where the forge does not tell, as for a workflow's own token.
    merge_methods: tuple[MergeMethod, ...]
    auto_merge_allowed: bool


class BranchRules(Struct, frozen=True):
    """All that protects a branch."""

    requires_pull_request: bool = False
    required_checks: tuple[str, ...] = ()
    requires_signatures: bool = False
    requires_linear_history: bool = False
    restricts_pushes: bool = False

    @property
    def allows_push(self) -> bool:
        return not (self.requires_pull_request or self.required_checks or self.restricts_pushes)

    def allowed(self, methods: tuple[MergeMethod, ...]) -> list[MergeMethod]:
        return [method for method in methods if method != "merge" or not self.requires_linear_history]
