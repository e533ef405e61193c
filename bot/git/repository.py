"""What the engine needs from a repository, wherever it is."""

import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from bot.errors import UsageError
from bot.git.process import Git

BOT_IDENTITY = {"GIT_COMMITTER_NAME": "mirror", "GIT_COMMITTER_EMAIL": "mirror@example.com"}
FULL_ID = re.compile(r"[0-9a-f]{40}")


class ObjectSource(Protocol):
    """Where new commits are read from when they are published: a view of the scratch repository."""

    git: Git
    processes: ExitStack

    def as_user(self) -> Git: ...


class Repository:
    """One branch of a repository whose objects are in `git_dir`. By default, there is nothing more to fetch."""

    git_dir: Path
    partial = False  # Blobs may be missing until they are fetched.

    def __init__(self, label: str, branch: str | None) -> None:
        if branch and re.search(r"^[-/]|[\x00-\x20~^:?*\[\\]|\.\.|@\{|//|[./]$", branch):
            raise UsageError(f"`{branch}` is not a branch name.")
        self.label = label
        self.branch = branch and branch.removeprefix("refs/heads/")
        self.tip: str | None = None  # None: the repository is empty.

    @property
    def git(self) -> Git:
        """Runs in this repository, with the user's settings."""
        raise NotImplementedError

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def out_of_step(self) -> bool:
        """Whether there is something to publish even with no new commit."""
        return False

    def poll(self) -> None:
        """Sets `branch` and `tip`, as cheaply as can be."""

    def fetch(self) -> None:
        """Makes the commits and trees of `tip` readable."""

    def fetch_commits(self, ids: list[str]) -> None:
        """Fetches commits from outside the branch, such as a pull request's. Those that are gone are passed over."""

    def fetch_blobs(self, ids: list[str]) -> None:
        raise NotImplementedError

    def find_ref(self, ref: str) -> str | None:
        """The commit at a ref that is no branch or tag."""

    def refs(self, *patterns: str) -> dict[str, str]:
        """What each ref that matches points to, through any tag. A clone's branches include those of its remotes."""
        remotes = ["refs/remotes/"] if "refs/heads/*" in patterns else []
        fields = "--format=%(refname) %(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end)"
        listing = self.git.run("for-each-ref", fields, *(each.removesuffix("*") for each in patterns), *remotes)
        return {os.fsdecode(line[:-41]): line[-40:].decode() for line in listing.splitlines()}

    def deepen(self) -> None:
        """Brings more history into a shallow clone, or raises."""
        raise NotImplementedError

    def stage(self, source: ObjectSource, new: str) -> None:
        """May start copying the objects of `new` in the background, so that `publish` has less to wait for."""

    def publish(self, source: ObjectSource, new: str) -> bool:
        """Moves the branch from `tip` to `new`. False: someone else moved it first."""
        raise NotImplementedError

    def resolve(self, revision: str) -> str:
        """The commit that a user's revision names."""
        if not revision or re.search(r"^[-^]|[\x00-\x20:]", revision):
            raise UsageError(f"`{revision}` is not a revision.")
        self._fetch_revision(revision)
        named = re.sub(r"^HEAD(?=$|[~^])", self.tip or "HEAD", revision)  # HEAD means the mirrored branch.
        outcome = self.git.attempt("rev-parse", "--verify", "--end-of-options", f"{named}^{{commit}}")
        if "ambiguous" in outcome.error:
            raise UsageError(f"`{revision}` is ambiguous in {self.label}. Give the full commit id.")
        if outcome.code:
            raise UsageError(f"{self.label} has no commit `{revision}`.")
        return outcome.out.decode().strip()

    def _fetch_revision(self, revision: str) -> None:
        """Brings what `revision` may name outside the branch."""

    def shallow(self) -> list[str]:
        """The commits whose parents a shallow clone lacks."""
        file = self.git_dir / "shallow"
        return file.read_text(errors="replace").split() if file.exists() else []

    def committer(self) -> bytes:
        """The user's identity, else the bot's, with the present time."""
        own = self.git.configured({"user.useConfigOnly": "true"}).attempt("var", "GIT_COMMITTER_IDENT")
        return (own.out or self.git.using(**BOT_IDENTITY).run("var", "GIT_COMMITTER_IDENT")).strip()

    def _set_tip(self, tip: str | None) -> None:
        if tip and not FULL_ID.fullmatch(tip):
            raise UsageError(f"{self.label} is a SHA-256 repository. Only SHA-1 repositories are supported.")
        self.tip = tip

    def _no_branch(self, others: list[str]) -> UsageError:
        names = ", ".join(others[:10])
        return UsageError(f"{self.label} has no branch `{self.branch or 'HEAD'}`. Set `branch` to one of: {names}.")


class AbsentRepository(Repository):
    """Stands in for an upstream that cannot be reached. With its one empty commit, it reads as a force-pushed one."""

    def __init__(self, git: Git, git_dir: Path, empty_commit: str) -> None:
        super().__init__("upstream", None)
        self._git, self.git_dir, self.tip = git, git_dir, empty_commit

    @property
    def git(self) -> Git:
        return self._git
