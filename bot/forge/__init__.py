"""Servers that host repositories and pull requests. Only this package knows their URLs, refs and error codes."""

from bot.forge.address import Address, parse_address
from bot.forge.choose import open_forge
from bot.forge.conventions import (
    CI_FOLDERS, parse_pull, pull_in_subject, pulls_in, title_in_message, with_full_references, without_ci_skips,
    without_closing_keywords,
)  # fmt: skip
from bot.forge.protocol import Api, Forge, OwnPullsApi, UnavailableError
from bot.forge.pull_index import COMMITS_AT_ONCE, PullIndex
from bot.forge.records import (
    BranchRules, MergeMethod, PolledPulls, PullRequest, PullState, PullStatus, RepositoryFacts, Reviewer,
)  # fmt: skip
