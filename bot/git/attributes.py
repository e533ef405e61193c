"""Asking git which files `.gitattributes` puts in LFS, with no checkout."""

from collections.abc import Iterable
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
    index = side.scratch.folder / "attributes-index"
    git = side.scratch.git.using(GIT_INDEX_FILE=str(index))
    found: set[AttributeQuery] = set()
    for files, paths in groups.items():
        index.unlink(missing_ok=True)
        listing = b"".join(b"%s\t%s\0" % (bytes(entry), file) for file, entry in files)
        git.run("update-index", "-z", "--index-info", stdin=listing)
        fields = git.run("check-attr", "--cached", "-z", "--stdin", "filter", stdin=b"\0".join([*paths, b""]))
        answers = fields.split(b"\0")
        paths_in_lfs = (path for path, value in zip(answers[:-1:3], answers[2::3], strict=True) if value == b"lfs")
        found.update(AttributeQuery(path, files) for path in paths_in_lfs)
    return found


def lfs_line(path: bytes) -> bytes:
    """The line for the root's `.gitattributes` that puts just this path in LFS."""
    special = {byte: b"\\%c" % byte for byte in b"\\*?["} | dict.fromkeys(b" \t\r\n", b"[[:space:]]")
    return b"/%s filter=lfs diff=lfs merge=lfs -text" % b"".join(special.get(byte, b"%c" % byte) for byte in path)
