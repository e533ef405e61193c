"""Paths as git has them: bytes, with `/` between folders. The root is the empty path."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

_Target = TypeVar("_Target", bound=bytes | None)


def decode(data: bytes) -> str:
    """Text that `encode` turns back into the same bytes."""
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def shown(data: bytes) -> str:
    """A name for people and for JSON."""
    return data.decode(errors="backslashreplace")


def ancestors(path: bytes) -> Iterator[bytes]:
    """`path`, then each folder above it, the root last."""
    yield path
    while path:
        path = path.rpartition(b"/")[0]
        yield path


def is_under(path: bytes, folder: bytes) -> bool:
    return not folder or path == folder or path.startswith(folder + b"/")


def is_under_any(path: bytes, folders: Iterable[bytes]) -> bool:
    return any(is_under(path, folder) for folder in folders)


def join(folder: bytes, rest: bytes) -> bytes:
    return folder + b"/" + rest if folder and rest else folder or rest


def below(path: bytes, folder: bytes) -> bytes:
    """`path`, relative to `folder`."""
    return path[len(folder) + 1 :] if folder else path


def longest_match(table: Mapping[bytes, object], path: bytes) -> bytes | None:
    """The key of `table` that is `path`, or the nearest folder above it."""
    while path not in table:
        if not path:
            return None
        path = path.rpartition(b"/")[0]
    return path


def translate(table: Mapping[bytes, _Target], path: bytes) -> _Target | bytes:
    """`path` with its longest matching prefix replaced."""
    key = longest_match(table, path)
    if key is None:
        return path
    target = table[key]
    return target if target is None else join(target, below(path, key))
