"""The only code that calls GitHub's API. Start at `GitHub.repository`.

Importing this package is cheap: PyGithub and tenacity load with the first call.
"""

from bot.github.client import GitHub, Repository
from bot.github.faults import RateLimitError, UnavailableError
from bot.github.records import (
    BranchRules,
    MergeMethod,
    OpenPulls,
    PullRequest,
    PullState,
    PullStatus,
    RepositoryFacts,
    Reviewer,
)

__all__ = [
    "BranchRules",
    "GitHub",
    "MergeMethod",
    "OpenPulls",
    "PullRequest",
    "PullState",
    "PullStatus",
    "RateLimitError",
    "Repository",
    "RepositoryFacts",
    "Reviewer",
    "UnavailableError",
]
