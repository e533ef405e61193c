"""Which pull request brought a commit: from GitHub where there is a token, else from the commit's subject."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from bot.git.history import Commit, History
from bot.provenance.trailers import SOURCE
from bot.replay.step import Step, in_batches
from bot.rules.messages import pull_in_subject

if TYPE_CHECKING:
    from bot.github import PullRequest

COMMITS_AT_ONCE = 1000
BOTS_BRANCHES = ("mirror/", "mirror-pr/")

Lookup = Callable[[list[str]], Mapping[str, "PullRequest"]]


class PullFacts:
    def __init__(self, lookup: Lookup | None) -> None:
        self._lookup = lookup
        self.has_api = bool(lookup)
        self._numbers: dict[str, int | None] = {}
        self.known: dict[int, PullRequest] = {}

    def numbered(self, steps: Iterable[Step]) -> Iterator[Step]:
        """`steps`, each with its pull request. If GitHub fails, so does this: provenance is never written poorer."""
        if not self._lookup:
            yield from steps
            return
        for batch in in_batches(steps, COMMITS_AT_ONCE):
            real = [step for step in batch if step.changes and step.shape != "snapshot"]
            self.ask(step.commit.id for step in real)
            for step in real:
                step.pull = self.number_of(step.commit)
            # A merge that is no pull request, such as one of a release branch, holds several.
            self.ask(member.id for step in real if not step.pull for member in step.members)
            yield from batch

    def ask(self, commits: Iterable[str]) -> dict[str, int | None]:
        """GitHub's word on each commit."""
        commits = list(commits)
        if self._lookup and (unknown := [commit for commit in commits if commit not in self._numbers]):
            found = self._lookup(unknown)
            self.known |= {pull.number: pull for pull in found.values()}
            self._numbers |= {commit: found[commit].number if commit in found else None for commit in unknown}
        return {commit: self._numbers.get(commit) for commit in commits}

    def number_of(self, commit: Commit) -> int | None:
        """Where GitHub has answered, a number in the subject is only a mention."""
        return self._numbers[commit.id] if commit.id in self._numbers else pull_in_subject(commit.message)

    def squashed_away(self, upstream: History, step: Step) -> bytes:
        """The messages with markers in a pull request of another mirror's, which upstream has merged as `step`."""
        pull = self.known.get(step.pull or 0)
        if not pull or pull.merge_commit != step.commit.id or not pull.head_branch.startswith(BOTS_BRANCHES):
            return b""
        found = upstream.search(f"{SOURCE}: ", pull.head, beyond=step.commit.id) if upstream.obtain(pull.head) else ()
        return b"".join(b"\n" + message for _, message in found)
