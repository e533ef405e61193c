"""Opening upstream and the monorepo together."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct

from bot.config import Mirror
from bot.forge import Api, Forge, PullIndex, pull_in_subject
from bot.git import AbsentRepository, Commit, History, Merger, Objects, Repository, Scratch, Tree, open_scratch


class Repos(Struct, frozen=True):
    """Upstream and the monorepo, each at one tip, and the scratch repository that can read both.

    To work as if a branch ended at another commit, make a copy with that tip.
    """

    upstream: History
    upstream_tip: str
    monorepo: History
    monorepo_tip: str | None  # None: the monorepo is empty.
    scratch: Scratch
    objects: Objects
    merger: Merger
    forge: Forge
    pulls: PullIndex  # Upstream's.
    # These two only save work. They hold what follows from git objects, which never change.
    rule_versions: dict[str, Mirror | None] = {}  # Earlier rules, by fingerprint. None: they were not found.
    cache: dict[type, Any] = {}

    def tree(self, commit: str | None) -> Tree:
        """The files of a commit of either side."""
        return Tree(self.objects, commit)

    def pull_of(self, commit: Commit) -> int | None:
        """The pull request that brought an upstream commit. The subject counts only if the forge was not asked."""
        numbers = self.pulls.numbers
        return numbers[commit.id] if commit.id in numbers else pull_in_subject(commit.message)


@contextmanager
def open_repos(upstream: Repository | None, monorepo: Repository, forge: Forge, api: Api | None) -> Iterator[Repos]:
    """Both must be fetched. `api` is upstream's. Without `upstream`, only the monorepo can be read."""
    with open_scratch(monorepo, *filter(None, [upstream])) as scratch:
        if not upstream:
            upstream = AbsentRepository(scratch.git, scratch.folder, scratch.objects.write_commit().decode())
        assert upstream.tip
        for tip in filter(None, (upstream.tip, monorepo.tip)):
            scratch.objects.header(tip)  # Fails on a damaged clone, which must not be taken for a force-push.
        theirs, ours = History(scratch, upstream), History(scratch, monorepo)
        merger, pulls = Merger(scratch, theirs), PullIndex(api, upstream.branch)
        yield Repos(theirs, upstream.tip, ours, monorepo.tip, scratch, scratch.objects, merger, forge, pulls)
