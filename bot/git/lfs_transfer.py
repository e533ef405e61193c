"""Bringing LFS objects from upstream's store to the monorepo's, in batches."""

import os
import tempfile
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bot.errors import NeedsPersonError
from bot.git.history import History
from bot.git.lfs_pointer import Pointer
from bot.git.lfs_store import FolderStore, UrlStore, upload, upload_branch
from bot.git.local import LocalRepository
from bot.git.process import Git
from bot.git.repository import Repository
from bot.git.scratch import Scratch
from bot.git.tree import Tree

BATCH = 500  # Bounds the command line, and what lies in the temporary folder at once.

ContentCheck = Callable[[Path], str | None]  # Says why an object's content must not be stored, if there is a reason.
_Upload = Callable[[Sequence[Pointer]], str]


class Transfer:
    """Copies LFS objects from upstream to the monorepo. It refuses those that `check` objects to."""

    def __init__(self, scratch: Scratch, upstream: Repository, monorepo: History, check: ContentCheck) -> None:
        self._scratch = scratch
        self._monorepo = monorepo
        self._check = check
        self._sources = _stores_of(upstream)

    def run(self, pointers: Sequence[Pointer]) -> Iterator[tuple[Pointer, str]]:
        """Moves the objects, and yields those that did not arrive, in order, with the reason."""
        for start in range(0, len(pointers), BATCH):
            batch = pointers[start : start + BATCH]
            with self._destination() as (store, others, send):
                failed = self._gather(batch, store, [*self._sources, *others])
                failed |= _send([each for each in batch if each not in failed], send) if send else {}
            yield from ((pointer, failed[pointer]) for pointer in batch if pointer in failed)

    def _gather(
        self, batch: Sequence[Pointer], store: FolderStore, sources: Sequence[FolderStore | UrlStore]
    ) -> dict[Pointer, str]:
        faults = []
        new = [pointer for pointer in batch if not store.has(pointer)]
        for source in sources:
            if missing := [pointer for pointer in new if not store.has(pointer)]:
                faults.append(source.copy_to(store, missing))
        absent = next(filter(None, faults), "upstream does not have it")
        failed = {pointer: f"cannot be fetched: {absent}" for pointer in new if not store.has(pointer)}
        for pointer in batch:
            if pointer not in failed and (found := self._check(store.file(pointer))):
                failed[pointer] = found
                if pointer in new:
                    store.file(pointer).unlink()
        return failed

    @contextmanager
    def _destination(self) -> Iterator[tuple[FolderStore, list[UrlStore], _Upload | None]]:
        """The folder to gather in, where else the monorepo may have an object, and how to send them on."""
        repository = self._monorepo.repository
        if isinstance(repository, LocalRepository):
            remote = repository.pushes_to
            send = partial(upload, repository.git, remote) if remote else None
            yield FolderStore.of(repository.git, repository.git_dir), [], send
            return
        server = UrlStore(repository.git, repository.label, self._own_settings())
        with tempfile.TemporaryDirectory(dir=self._scratch.folder) as folder:
            store = FolderStore(Path(folder))
            yield store, [server], partial(server.upload, store)

    def _own_settings(self) -> dict[str, str]:
        """Where the monorepo's `.lfsconfig` says that its store is."""
        entry = Tree(self._scratch.objects, self._monorepo.repository.tip).get(b".lfsconfig")
        self._monorepo.prefetch([entry])
        config = (self._scratch.read_config(entry) if entry else None) or {}
        keys = {b"remote.origin.lfsurl": "lfs.url", b"lfs.url": "lfs.url", b"lfs.pushurl": "lfs.pushurl"}
        return {setting: os.fsdecode(config[key]) for key, setting in keys.items() if key in config}


def upload_unpushed(repository: Repository) -> None:
    """With --push, commits that a checkout had before this run go along, and the push runs no hook for them."""
    if not (isinstance(repository, LocalRepository) and repository.pushes_to and repository.is_ahead):
        return
    has_objects = any((FolderStore.of(repository.git, repository.git_dir).root / "objects").glob("*/*/*"))
    if has_objects and (fault := upload_branch(repository.git, repository.pushes_to, repository.ref)):
        raise NeedsPersonError(f"Cannot push the LFS objects of `{repository.branch}`. Nothing changed.\n  {fault}")


def _stores_of(upstream: Repository) -> list[FolderStore | UrlStore]:
    if not isinstance(upstream, LocalRepository):
        return [UrlStore(upstream.git, upstream.label)]
    # A clone holds only the objects that it has checked out. The rest are at its origin.
    own = FolderStore.of(upstream.git, upstream.git_dir)
    origin = os.fsdecode(upstream.git.attempt("config", "remote.origin.url").out).strip()
    if origin and ":" not in origin:
        origin = (upstream.path / origin).resolve().as_uri()
    return [own, UrlStore(Git.as_user(), origin)] if origin else [own]


def _send(pointers: list[Pointer], send: _Upload) -> dict[Pointer, str]:
    """git-lfs does not say reliably which objects failed. Halving finds the first, and all later ones count too."""
    fault = send(pointers) if pointers else ""
    if not fault:
        return {}
    first = bisect_left(range(len(pointers) - 1), True, key=lambda last: bool(send(pointers[: last + 1])))
    return dict.fromkeys(pointers[first:], f"cannot be stored: {fault}")
