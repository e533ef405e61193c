"""What the client returns: plain frozen data, which can be cached as JSON."""

from dataclasses import dataclass
from typing import Literal

PullState = Literal["open", "closed", "merged"]
Checks = Literal["none", "pending", "passed", "failed"]
MergeMethod = Literal["merge", "squash", "rebase"]
Permission = Literal["none", "read", "write", "admin"]


@dataclass(frozen=True, slots=True)
class Reviewer:
    name: str
    email: str
    """The account's no-reply address."""


@dataclass(frozen=True, slots=True)
class PullRequest:
    number: int
    node_id: str
    url: str
    title: str
    body: str
    state: PullState
    draft: bool
    author: str | None
    """None once the account is deleted."""
    base_branch: str
    base: str
    """The base branch's commit as GitHub last saw it for this PR; not the merge base."""
    head_branch: str
    head: str
    from_fork: bool
    commit_count: int
    merge_commit: str | None
    """The merge or squash commit, or the last rebased one. None until merged."""
    auto_merge: MergeMethod | None
    labels: tuple[str, ...]
    approvers: tuple[Reviewer, ...]
    """People with write access whose latest review approves `head` itself."""
    changes_requested: bool
    """By someone with write access, on any commit."""


@dataclass(frozen=True, slots=True)
class PullStatus:
    """A PR with the rest of what gates ask about."""

    pull: PullRequest
    checks: Checks
    """Check runs and commit statuses of the head, together."""
    review_required: bool
    """The base branch's rules want more approvals."""
    trusted: bool
    """The head is a branch of the repository, or of the author's own fork and the author has write access."""


@dataclass(frozen=True, slots=True)
class OpenPulls:
    """The result of one poll, and the input of the next."""

    statuses: tuple[PullStatus, ...]
    """Least recently read first."""
    updated_at: str
    """When any PR last changed, by GitHub's clock; empty if there has never been one."""


@dataclass(frozen=True, slots=True)
class RepositoryFacts:
    full_name: str
    """The current name, which differs from the configured one after a rename."""
    archived: bool
    can_push: bool | None
    """None where GitHub does not tell, as for a workflow's own token."""
    merge_methods: tuple[MergeMethod, ...]
    auto_merge_allowed: bool


@dataclass(frozen=True, slots=True)
class BranchRules:
    """Branch protection and rulesets together."""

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
