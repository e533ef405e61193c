"""The cache folder. Deleting it changes no answer."""

import atexit
import hashlib
import os
import shutil
import tempfile
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

_HEAD = b"ref: refs/heads/unborn\n"


def cache_path(kind: str, key: str) -> Path:
    return _root() / kind / hashlib.sha256(os.fsencode(key)).hexdigest()[:24]


def packs_digest() -> str:
    """A pack is named after its contents, so the names stand for all that was fetched."""
    names = sorted(pack.name for pack in _root().glob("*/*/objects/pack/*.pack"))
    return hashlib.sha256(" ".join(names).encode()).hexdigest()[:24]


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


def recall(kind: str, key: str) -> bytes | None:
    try:
        return cache_path(kind, key).read_bytes()
    except OSError:
        return None


def remember(kind: str, key: str, value: bytes) -> None:
    """Never fails: a note that cannot be kept only costs time."""
    file = cache_path(kind, key)
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        unfinished = file.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        unfinished.write_bytes(value)
        unfinished.replace(file)


def forget(*kinds: str) -> None:
    for kind in kinds:
        shutil.rmtree(cache_path(kind, "").parent, ignore_errors=True)


def lay_out_bare(folder: Path, config: str) -> None:
    """An empty repository, with none of the user's templates, and without the cost of `git init`."""
    for name in ("objects/info", "objects/pack", "refs"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "config").write_text(f"[core]\nrepositoryformatversion = 1\nbare = true\n{config}")
    (folder / "HEAD").write_bytes(_HEAD)


def is_laid_out(folder: Path, config: str) -> bool:
    with suppress(OSError):
        has_folders = (folder / "objects/pack").is_dir() and (folder / "refs").is_dir()
        return (
            has_folders
            and (folder / "HEAD").read_bytes() == _HEAD
            and config.encode() in (folder / "config").read_bytes()
        )
    return False
