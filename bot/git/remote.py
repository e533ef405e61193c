"""A repository behind a URL, read through a blobless clone in the cache."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase

from bot.errors import ExternalError, NeedsPersonError
from bot.git import network
from bot.git.cache import cache_path, is_laid_out, lay_out_bare
from bot.git.network import Advise
from bot.git.process import Git
from bot.git.repository import FULL_ID, ObjectSource, Repository

FIRST_DEPTH = 200
DEEPENINGS = ("--deepen=2000", "--deepen=20000", "--unshallow")
PACKS_BEFORE_REPACK = 50

# Not "origin", for which the user may have settings. The URL is given through the environment.
_REMOTE = "mirror-remote"
_CONFIG = f'[remote "{_REMOTE}"]\npromisor = true\npartialclonefilter = blob:none\n'

GitSettings = Callable[[], Sequence[tuple[str, str]]]  # They send a token, which may be renewed between calls.


class RemoteRepository(Repository):
    """A branch behind a URL. `git_dir` is its clone in the cache, which runs share under a lock."""

    partial = True

    def __init__(
        self, url: str, branch: str | None, *, start_shallow: bool, token: GitSettings, advise: Advise
    ) -> None:
        super().__init__(url, branch)
        self._follows_head = branch is None
        self._start_shallow = start_shallow
        self._token = token
        self._advise = advise
        self._deepenings = list(DEEPENINGS)
        self._heads: dict[str, str] | None = None
        self._has_all_refs = False
        self.git_dir = cache_path("repositories", f"{url} {start_shallow}")

    @property
    def git(self) -> Git:
        return self._connected(Git.as_user()).using(GIT_DIR=str(self.git_dir), GIT_NO_LAZY_FETCH="1")

    def heads(self) -> dict[str, str]:
        """The tip of each branch, by name, as of the last poll or push."""
        if self._heads is None:
            self._heads = _branches(self._list("--heads", _REMOTE))
        return self._heads

    def poll(self) -> None:
        if not is_laid_out(self.git_dir, _CONFIG):
            with self._locked():
                if not is_laid_out(self.git_dir, _CONFIG):
                    self._start_anew()
        self._deepenings, self._has_all_refs, self._heads = list(DEEPENINGS), False, None
        # To tell its HEAD, the server lists every ref, those of all pull requests too.
        asked = ("--symref", _REMOTE, "HEAD", "refs/heads/*") if self._follows_head else ("--heads", _REMOTE)
        refs = self._list(*asked)
        self._heads = _branches(refs)
        if self._follows_head and "symref" in refs:
            self.branch = refs["symref"].removeprefix("refs/heads/")
        self._set_tip(refs.get("HEAD" if self._follows_head else self.ref))
        if not self.tip or not self.branch:
            if self._heads:
                raise self._no_branch(list(self._heads))
            self.branch = self.branch or "main"

    def fetch(self) -> None:
        if not self.tip or self._fetched_tip() == self.tip:
            return
        with self._locked():
            first = self._start_shallow and not any((self.git_dir / "objects/pack").iterdir())
            self._fetch(f"--depth={FIRST_DEPTH}" if first else "--update-shallow", f"+{self.ref}:{self.ref}")
            self.tip = self._fetched_tip()
            if len(list((self.git_dir / "objects/pack").glob("*.pack"))) > PACKS_BEFORE_REPACK:
                # Every fetch adds a pack. Nothing is pruned: another run may be reading.
                self._offline().run("repack", "-a", "-d", "-q", "--keep-unreachable", "--no-write-bitmap-index", "-n")

    def discard_clone(self) -> None:
        with self._locked():
            self._start_anew()

    def fetch_blobs(self, ids: list[str]) -> None:
        with self._locked():
            network.fetch_objects(self.git, self.label, _REMOTE, ids)

    def deepen(self) -> None:
        if not self._deepenings:
            raise NeedsPersonError(f"{self.label} is a shallow clone, and older history is needed. Use a full one.")
        with self._locked():
            if self.shallow():
                self._fetch(self._deepenings.pop(0), f"+{self.ref}:{self.ref}")

    def fetch_commits(self, ids: list[str]) -> None:
        with self._locked():
            network.fetch_commits(self.git, self.label, _REMOTE, ids, "--filter=blob:none")

    def find_ref(self, ref: str) -> str | None:
        return self._list(_REMOTE, ref).get(ref)

    def refs(self, *patterns: str) -> dict[str, str]:
        # The clone's own refs may be stale. What a tag points to is listed after the tag, and so replaces it.
        listed = self._list(_REMOTE, *patterns)
        # Git also matches a pattern against the end of a longer name.
        names = (name for name in listed if any(fnmatchcase(name, pattern) for pattern in patterns))
        return {name.removesuffix("^{}"): listed[name] for name in names}

    def publish(self, source: ObjectSource, new: str) -> bool:
        moved = self.push(source, str(self.branch), self.tip, new)
        self.tip = new if moved else self.tip
        return moved

    def push(self, source: ObjectSource, branch: str, expected: str | None, new: str | None) -> bool:
        """Sets any branch, or deletes it, if it is still at `expected`. False: someone else moved it first."""
        git, ref = self._connected(source.as_user()), f"refs/heads/{branch}"
        refusal = network.push(git, _REMOTE, ref, expected, new or "", self._advise)
        listed = {self.ref: self.tip, ref: new} if refusal is None else self._list("--heads", _REMOTE)
        now = listed.get(ref)
        self._heads = {name: tip for name, tip in {**self.heads(), branch: now}.items() if tip}
        # It is a real refusal only if neither branch moved. Once the mirrored branch has moved, the remote may have no
        # tip that this clone knows. Git then fails, since it tries to send all of history.
        if now == expected != new and listed.get(self.ref) == self.tip:
            raise ExternalError(f"{self.label} refused the push to `{branch}`. Nothing changed.\n  {refusal}")
        return now == new

    def is_public(self) -> bool:
        """Whether it can be read with no credential at all."""
        if not self.label.startswith(("http:", "https:", "git:", "file:")):
            return False
        nobody = Git.sealed(self.git_dir).using(
            GIT_TERMINAL_PROMPT="0", GIT_ASKPASS="", SSH_ASKPASS="", HOME=os.devnull
        )
        return not nobody.attempt("ls-remote", "--heads", "--", self.label, timeout=network.PATIENCE_SECONDS).code

    def may_push(self) -> bool:
        """Asks without changing anything. A branch's own rules may still refuse."""
        trial = ("push", "--dry-run", "--no-verify", "--", _REMOTE, f"{self.tip}:{self.ref}")
        return not self.tip or not re.search(r"error: 40[13]|denied", self.git.attempt(*trial).error)

    def _start_anew(self) -> None:
        shutil.rmtree(self.git_dir, ignore_errors=True)
        lay_out_bare(self.git_dir, _CONFIG)

    def _connected(self, git: Git) -> Git:
        return git.configured({**network.SETTINGS, f"remote.{_REMOTE}.url": self.label}).configured(self._token())

    def _fetch_revision(self, revision: str) -> None:
        name = re.split(r"[~^]", revision)[0]
        if FULL_ID.fullmatch(name):  # Only a full id means the same whatever else has been fetched.
            if self._offline().attempt("cat-file", "-e", name).code:
                self.fetch_commits([name])
        elif name != "HEAD" and not self._has_all_refs:
            with self._locked():
                self._fetch("--prune", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            self._has_all_refs = True

    def _offline(self) -> Git:
        return Git.sealed(self.git_dir).configured({"protocol.allow": "never"})

    def _list(self, *arguments: str) -> dict[str, str]:
        refs = {}
        for line in os.fsdecode(network.read(self.git, self.label, "ls-remote", *arguments)).splitlines():
            value, _, name = line.partition("\t")
            if not value.startswith("ref: "):
                refs[name] = value
            elif name == "HEAD":
                refs["symref"] = value.removeprefix("ref: ")
        return refs

    def _fetch(self, option: str, *refspecs: str) -> None:
        network.read(self.git, self.label, *network.FETCH, "--filter=blob:none", option, _REMOTE, *refspecs)

    def _fetched_tip(self) -> str | None:
        file = self.git_dir / self.ref
        return file.read_text(errors="replace").strip() if file.is_file() else None

    @contextmanager
    def _locked(self) -> Iterator[None]:
        import filelock

        self.git_dir.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self.git_dir.with_suffix(".lock")):
            # With the lock held, any lock file of git's was left by a run that was killed.
            for stale in (*self.git_dir.glob("*.lock"), *self.git_dir.glob("refs/**/*.lock")):
                stale.unlink()
            yield


def _branches(refs: dict[str, str]) -> dict[str, str]:
    return {ref.removeprefix("refs/heads/"): tip for ref, tip in refs.items() if ref.startswith("refs/heads/")}
