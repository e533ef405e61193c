"""The cache folder. Deleting it changes no answer."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path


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
    return Path(root).absolute()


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
        unfinished = file.with_suffix(f".{os.getpid()}")
        unfinished.write_bytes(value)
        unfinished.replace(file)


def lay_out_bare(folder: Path, config: str) -> None:
    """An empty repository, with none of the user's templates, and without the cost of `git init`."""
    for name in ("objects/info", "objects/pack", "refs"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "config").write_text(f"[core]\nrepositoryformatversion = 1\nbare = true\n{config}")
    (folder / "HEAD").write_text("ref: refs/heads/unborn\n")
