"""Which pull request brought a commit."""

from collections.abc import Iterable

from bot.forge.protocol import Api
from bot.forge.records import PullRequest

COMMITS_AT_ONCE = 1000


class PullIndex:
    """The forge's answers about upstream's commits, each asked for once. Without a token it knows nothing."""

    def __init__(self, api: Api | None, branch: str | None) -> None:
        self._api, self._branch = api, branch
        self.has_api = bool(api)
        self.numbers: dict[str, int | None] = {}  # By commit. None: the forge says that no pull request brought it.
        self.known: dict[int, PullRequest] = {}

    def ask(self, commits: Iterable[str]) -> dict[str, int | None]:
        """If the forge fails, so does this: a marker is never written without a number that it should have."""
        commits = list(commits)
        if self._api and (unknown := [commit for commit in commits if commit not in self.numbers]):
            found = self._api.pulls.merged_by_commit(unknown, self._branch)
            self.known |= {pull.number: pull for pull in found.values()}
            self.numbers |= {commit: found[commit].number if commit in found else None for commit in unknown}
        return {commit: self.numbers.get(commit) for commit in commits}
