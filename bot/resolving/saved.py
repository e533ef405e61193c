"""What the folder remembers. It may outlast an upgrade, so the keys stay, and a new one has a default."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from bot.config import Config, Mirror
from bot.config.load import CONFIG_NAME_FILE, RESOLVE_FOLDER
from bot.errors import NeedsPersonError
from bot.git import FILE, Entry, Tree, Versions, is_under
from bot.repos import Repos

_REQUEST_FILE = ".git/mirror-job.json"


class LaidOut(Struct, rename={"path": "place", "stages": "sides"}):
    """A file that was laid out."""

    path: bytes
    stages: list[bytes | None]  # Base, ours and theirs, each as mode and id.
    laid_out: bytes | None  # The id of the content that the person was given, if they have to say that they keep it.
    aside: bytes | None = None  # Its name in the folder, if a folder has its own.
    is_extra: bool = False  # It is none of the operation's problems, and a change to it is the person's own.

    @property
    def versions(self) -> Versions:
        return Versions(*map(loaded, self.stages))

    @property
    def mode(self) -> bytes:
        base, ours, theirs = (entry.mode if entry else None for entry in self.versions)
        return (theirs if ours == base else ours) or theirs or ours or FILE


class Request(Struct):
    """The command that came to the conflict, and what was laid out for it."""

    revisions: list[str]
    open_pull: int | None
    squash: bool
    accept_rewrite: bool
    push: bool
    commit: str | None = None  # The `key` of the blocked operation.
    heads: dict[int, str] = {}  # Of the pull requests, as the person was shown them.
    files: list[LaidOut] = []
    end_skips: bool = False
    left_out: list[str] = []  # Digests of paths.
    is_worktree: bool = False
    head: str | None = None  # What a worktree has checked out.
    tip: str | None = None  # Of the monorepo's branch.
    changed: dict[bytes, bytes | None] = {}  # From `tip` to the operation's clean part.

    @property
    def words(self) -> list[str]:
        pull = ["--open-pull", str(self.open_pull)] if self.open_pull else []
        rewrite = ["--accept-rewrite"] * self.accept_rewrite + ["--end-skips"] * self.end_skips
        return [*self.revisions, *pull, *["--squash"] * self.squash, *rewrite]


class Baseline:
    """The monorepo's files as they were laid out, whether or not the folder shows them."""

    def __init__(self, repos: Repos, request: Request) -> None:
        self._repos, self._request = repos, request

    def get(self, path: bytes) -> Entry | None:
        changed = self._request.changed
        return loaded(changed[path]) if path in changed else self._tree.get(path)

    def under(self, folder: bytes) -> list[bytes]:
        """The files inside a folder."""
        at_tip = self._repos.monorepo.files(self._request.tip, [folder]) if self._tree.is_folder(folder) else {}
        paths = {*at_tip, *(path for path in self._request.changed if is_under(path, folder))}
        return sorted(path for path in paths if path != folder and self.get(path))

    @cached_property
    def _tree(self) -> Tree:
        tip = self._request.tip
        if tip and not self._repos.monorepo.fetch_commits(tip):
            raise NeedsPersonError(f"The monorepo no longer has {tip[:12]}, on which the conflict was laid out.")
        return self._repos.tree(tip)


def saved(entry: Entry | None) -> bytes | None:
    return bytes(entry) if entry else None


def loaded(entry: bytes | None) -> Entry | None:
    return Entry(*entry.split()) if entry else None


def stages_of(versions: Iterable[Entry | None]) -> list[bytes | None]:
    return [saved(entry) for entry in versions]


def conflict_folder(config: Config, mirror: Mirror) -> Path:
    return config.file.parent / RESOLVE_FOLDER / mirror.name


def is_laid_out(folder: Path) -> bool:
    return (folder / _REQUEST_FILE).exists()


def read_request(folder: Path) -> Request:
    return msgspec.json.decode((folder / _REQUEST_FILE).read_bytes(), type=Request)


def write_request(folder: Path, config: Config, request: Request) -> None:
    (folder / CONFIG_NAME_FILE).write_bytes(os.fsencode(config.file.name))
    unfinished = (folder / _REQUEST_FILE).with_suffix(".new")
    unfinished.write_bytes(msgspec.json.encode(request))
    unfinished.replace(folder / _REQUEST_FILE)


def remove(folder: Path) -> None:
    # This goes first: in a folder that is half removed, each missing file would read as a person's deletion.
    (folder / _REQUEST_FILE).unlink()
    shutil.rmtree(folder)
    with suppress(OSError):
        if [path.name for path in folder.parent.iterdir()] == [".gitignore"]:
            shutil.rmtree(folder.parent)


def set_aside(folder: Path) -> Path:
    """Ends the conflict, and keeps the folder under another name."""
    kept = folder.replace(tempfile.mkdtemp(prefix=f"{folder.name}~kept-", dir=folder.parent))
    (kept / _REQUEST_FILE).unlink()
    return kept
