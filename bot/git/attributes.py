"""Asking git which files `.gitattributes` puts in LFS, with no checkout."""

from collections.abc import Iterable

from bot.git.history import History
from bot.git.objects import Entry, is_regular
from bot.git.tree import Tree
from bot.git.workbench import Workbench

GITATTRIBUTES = b".gitattributes"

Question = tuple[bytes, tuple[tuple[bytes, Entry], ...]]  # A path, and the attribute files above it.


def attribute_files(path: bytes) -> list[bytes]:
    folders = path.split(b"/")[:-1]
    return [b"/".join([*folders[:depth], GITATTRIBUTES]) for depth in range(len(folders) + 1)]


def question(tree: Tree, path: bytes) -> Question:
    files = attribute_files(path)
    return path, tuple((file, entry) for file in files if (entry := tree.get(file)) and is_regular(entry))


def in_lfs(bench: Workbench, side: History, questions: Iterable[Question]) -> set[Question]:
    """Those whose path has `filter=lfs`. Paths under the same attribute files are asked about together."""
    groups: dict[tuple[tuple[bytes, Entry], ...], set[bytes]] = {}
    for path, files in questions:
        if files:
            groups.setdefault(files, set()).add(path)
    side.need(entry for files in groups for _, entry in files)
    index = bench.folder / "attributes-index"
    git = bench.git.using(GIT_INDEX_FILE=str(index))
    found: set[Question] = set()
    for files, paths in groups.items():
        index.unlink(missing_ok=True)
        git.run("update-index", "-z", "--index-info", stdin=b"".join(b"%s\t%s\0" % (e, file) for file, e in files))
        fields = git.run("check-attr", "--cached", "-z", "--stdin", "filter", stdin=b"\0".join([*paths, b""]))
        answers = fields.split(b"\0")
        found |= {(path, files) for path, value in zip(answers[:-1:3], answers[2::3], strict=True) if value == b"lfs"}
    return found


def lfs_line(path: bytes) -> bytes:
    """The line for the root's `.gitattributes` that puts just this path in LFS."""
    special = {byte: b"\\%c" % byte for byte in b"\\*?["} | dict.fromkeys(b" \t\r\n", b"[[:space:]]")
    return b"/%s filter=lfs diff=lfs merge=lfs -text" % b"".join(special.get(byte, b"%c" % byte) for byte in path)
