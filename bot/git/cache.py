"""The cache folder. It only saves work, with one exception that docs/architecture.md names."""

import atexit
import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Generic, Literal, TypeVar, get_args

import msgspec

_HEAD = b"ref: refs/heads/unborn\n"
_NAME_LENGTH = 24

_Value = TypeVar("_Value")
_Kind = Literal["repositories", "notes"]
Sources = Sequence[str | None]  # The addresses of the repositories that a cache entry was computed from.


def cache_path(kind: _Kind, key: str) -> Path:
    return _root() / kind / hashlib.sha256(os.fsencode(key)).hexdigest()[:_NAME_LENGTH]


def entries_folder(sources: Sources) -> Path:
    return cache_path("notes", repr(tuple(sources)))


class CacheEntry(Generic[_Value]):
    """A value that saves work. It is filed under its sources, so that it can be dropped if one of them is private."""

    def __init__(self, shape: type[_Value], key: str, sources: Sources) -> None:
        self._shape = shape
        self._file = entries_folder(sources) / digest(shape.__name__, key)

    def read(self, inputs: str = "") -> _Value | None:
        """The value, if it was written for the same `inputs`."""
        with suppress(OSError, UnicodeError, msgspec.DecodeError):
            written_for, _, data = self._file.read_bytes().partition(b"\n")
            return msgspec.msgpack.decode(data, type=self._shape) if written_for == inputs.encode() else None
        return None

    def write(self, value: _Value, inputs: str = "") -> None:
        """Never fails: an entry that cannot be kept only costs time."""
        with suppress(OSError, UnicodeError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            unfinished = self._file.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
            unfinished.write_bytes(b"%s\n%s" % (inputs.encode(), msgspec.msgpack.encode(value)))
            unfinished.replace(self._file)


def keep_only(wanted: Collection[Path]) -> None:
    """Removes all other clones and entries. The folder may hold files that are not the cache's, and those stay."""
    for kind in get_args(_Kind):
        for folder in _root().glob(f"{kind}/{'[0-9a-f]' * _NAME_LENGTH}"):
            if folder not in wanted:
                shutil.rmtree(folder)


def packs_digest() -> str:
    """A pack is named after its contents, so the names stand for all that was fetched."""
    return digest(sorted(pack.name for pack in _root().glob("*/*/objects/pack/*.pack")))[:_NAME_LENGTH]


def _root() -> Path:
    root = os.environ.get("MIRROR_CACHE_DIR")
    if not root:
        import platformdirs

        root = platformdirs.user_cache_dir("mirror")
    return _usable(Path(root).absolute())


@cache
def _usable(root: Path) -> Path:
    """`root`, or if that cannot be written to, a folder that lasts as long as this process."""
    with suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
        if os.access(root, os.W_OK):
            return root
    stand_in = tempfile.mkdtemp(prefix="mirror-cache-")
    atexit.register(shutil.rmtree, stand_in, ignore_errors=True)
    return Path(stand_in)


def digest(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode(errors="backslashreplace")).hexdigest()


def lay_out_bare(folder: Path, config: str) -> None:
    """An empty repository, with none of the user's templates, and without the cost of `git init`."""
    for name in ("objects/info", "objects/pack", "refs"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "config").write_text(f"[core]\nrepositoryformatversion = 1\nbare = true\n{config}")
    (folder / "HEAD").write_bytes(_HEAD)


def is_laid_out(folder: Path, config: str) -> bool:
    with suppress(OSError):
        has_files = (folder / "HEAD").read_bytes() == _HEAD and config.encode() in (folder / "config").read_bytes()
        return has_files and (folder / "objects/pack").is_dir() and (folder / "refs").is_dir()
    return False
