"""Asking git what `.gitattributes` say about files, with no checkout."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bot.git.entries import Entry
from bot.git.history import History
from bot.git.tree import Tree

GITATTRIBUTES = b".gitattributes"


class AttributeQuery(NamedTuple):
    path: bytes
    files: tuple[tuple[bytes, Entry], ...]  # The attribute files above it, with their paths.


def attribute_files(path: bytes) -> list[bytes]:
    folders = path.split(b"/")[:-1]
    return [b"/".join([*folders[:depth], GITATTRIBUTES]) for depth in range(len(folders) + 1)]


def attribute_query(tree: Tree, path: bytes) -> AttributeQuery:
    found = ((file, tree.get(file)) for file in attribute_files(path))
    return AttributeQuery(path, tuple((file, entry) for file, entry in found if entry and entry.is_regular))


def in_lfs(side: History, queries: Iterable[AttributeQuery]) -> set[AttributeQuery]:
    """Those whose path has `filter=lfs`. Paths under the same attribute files are asked about together."""
    groups: dict[tuple[tuple[bytes, Entry], ...], set[bytes]] = {}
    for path, files in queries:
        if files:
            groups.setdefault(files, set()).add(path)
    side.prefetch(entry for files in groups for _, entry in files)
    found: set[AttributeQuery] = set()
    for files, paths in groups.items():
        answers = attributes_of(side, dict(files), paths).items()
        found.update(AttributeQuery(path, files) for path, values in answers if values.get(b"filter") == b"lfs")
    return found


def attributes_of(
    side: History, files: Mapping[bytes, Entry], paths: Iterable[bytes]
) -> dict[bytes, dict[bytes, bytes]]:
    """The attributes that these attribute files give each path that has any. A value may be `set` or `unset`."""
    if not files:
        return {}
    side.prefetch(files.values())
    index = side.scratch.folder / "attributes-index"
    index.unlink(missing_ok=True)
    git = side.scratch.git.using(GIT_INDEX_FILE=str(index))
    listing = b"".join(b"%s\t%s\0" % (bytes(entry), file) for file, entry in files.items())
    git.run("update-index", "-z", "--index-info", stdin=listing)
    fields = git.run("check-attr", "--cached", "-z", "--stdin", "--all", stdin=b"\0".join([*paths, b""])).split(b"\0")
    found: dict[bytes, dict[bytes, bytes]] = {}
    for path, name, value in zip(fields[:-1:3], fields[1::3], fields[2::3], strict=True):
        found.setdefault(path, {})[name] = value
    return found


def lfs_line(path: bytes) -> bytes:
    """The line for the root's `.gitattributes` that puts just this path in LFS."""
    special = {byte: b"\\%c" % byte for byte in b"\\*?["} | dict.fromkeys(b" \t\r\n", b"[[:space:]]")
    return b"/%s filter=lfs diff=lfs merge=lfs -text" % b"".join(special.get(byte, b"%c" % byte) for byte in path)
