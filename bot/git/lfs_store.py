"""Where a repository keeps its LFS objects: in a folder on this machine, or behind a URL.

git-lfs talks to a URL from an empty repository, where no `.lfsconfig`, hook or attribute of upstream's exists.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from bot.git.cache import lay_out_bare
from bot.git.lfs_pointer import Pointer
from bot.git.process import Git

_REMOTE = "mirror-lfs"
# The user's settings say how to reach a store, but not which objects may be left out.
_SETTINGS = {
    "lfs.fetchinclude": "",
    "lfs.fetchexclude": "",
    "lfs.fetchrecentalways": "false",
    "lfs.allowincompletepush": "false",
    "lfs.locksverify": "false",
    "lfs.transfer.maxretries": "2",
}


class FolderStore:
    """LFS objects in a folder, laid out as git-lfs does it."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def of(cls, git: Git, git_dir: Path) -> "FolderStore":
        return cls(git_dir / (os.fsdecode(git.attempt("config", "lfs.storage").out).strip() or "lfs"))

    def file(self, pointer: Pointer) -> Path:
        return self.root / "objects" / pointer.oid[:2] / pointer.oid[2:4] / pointer.oid

    def has(self, pointer: Pointer) -> bool:
        file = self.file(pointer)
        return file.is_file() and file.stat().st_size == pointer.size

    def copy_to(self, target: "FolderStore", pointers: Sequence[Pointer]) -> str:
        """Copies those that are here and intact. Returns what went wrong, if that is more than their absence."""
        fault = ""
        for pointer in filter(self.has, pointers):
            try:
                if not target._take(self.file(pointer), pointer):
                    fault = "a copy of it is corrupt"
            except OSError as error:
                fault = str(error)
        return fault

    def _take(self, source: Path, pointer: Pointer) -> bool:
        (self.root / "tmp").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root / "tmp") as folder:
            copy = shutil.copyfile(source, Path(folder, pointer.oid))
            with copy.open("rb") as content:
                if hashlib.file_digest(content, "sha256").hexdigest() != pointer.oid:
                    return False
            self.file(pointer).parent.mkdir(parents=True, exist_ok=True)
            copy.replace(self.file(pointer))
        return True


class UrlStore:
    """The LFS objects of the repository at `url`. `git` has the credentials for it."""

    def __init__(self, git: Git, url: str, settings: Mapping[str, str] | None = None) -> None:
        self._git = git.configured({**_SETTINGS, **(settings or {}), f"remote.{_REMOTE}.url": url})

    def copy_to(self, target: FolderStore, pointers: Sequence[Pointer]) -> str:
        """Downloads those that it has, which git-lfs checks against their ids. Returns what went wrong."""
        # `git lfs fetch` takes no object ids, so it gets a commit that holds only these pointers.
        files = b"".join(
            b"M 100644 inline %d\ndata %d\n%s\n" % (number, len(text), text)
            for number, text in enumerate(map(Pointer.text, pointers))
        )
        with self._empty_repository(target) as git:
            header = b"commit refs/heads/wanted\ncommitter mirror <mirror@example.com> 0 +0000\ndata 0\n"
            git.run("fast-import", "--quiet", stdin=header + files)
            return _run_lfs(git, "fetch", _REMOTE, git.text("rev-parse", "wanted"))

    def upload(self, source: FolderStore, pointers: Sequence[Pointer]) -> str:
        """Returns what went wrong. If nothing did, the store has them all."""
        with self._empty_repository(source) as git:
            return upload(git, _REMOTE, pointers)

    @contextmanager
    def _empty_repository(self, store: FolderStore) -> Iterator[Git]:
        with tempfile.TemporaryDirectory(prefix="mirror-lfs-") as folder:
            # In the environment, `lfs.storage` would also apply to the repository behind a file URL.
            lay_out_bare(Path(folder), "[lfs]\nstorage = lfs\n")
            store.root.mkdir(parents=True, exist_ok=True)
            Path(folder, "lfs").symlink_to(store.root)
            yield self._git.inside(Path(folder))


def upload(git: Git, remote: str, pointers: Sequence[Pointer]) -> str:
    """From a repository's own store to its remote's. Returns what went wrong."""
    return _run_lfs(git.configured(_SETTINGS), "push", "--object-id", "--", remote, *(each.oid for each in pointers))


def upload_branch(git: Git, remote: str, branch: str) -> str:
    """The objects of the commits that the remote lacks, as the pre-push hook of git-lfs would send them."""
    return _run_lfs(git.configured(_SETTINGS), "push", "--", remote, branch)


def _run_lfs(git: Git, *arguments: str) -> str:
    outcome = git.attempt("lfs", *arguments)
    if "'lfs' is not a git command" in outcome.error:
        return "git-lfs is not installed"
    # A failed transfer names its URL, whose query may be a signature.
    lines = [line.strip().partition("?")[0] for line in outcome.error.splitlines()]
    return ("; ".join(lines[:3]) or "git-lfs failed") if outcome.code else ""
