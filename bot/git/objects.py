"""Reading and writing single objects, through one long-lived git process."""

import hashlib
import os
import re
import subprocess
import zlib
from binascii import hexlify, unhexlify
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from bot.errors import NeedsPersonError
from bot.git.entries import FOLDER, MODES, Entry, Files
from bot.git.process import GitError
from bot.git.spool import Spool

EMPTY_BLOB = b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
MAX_READ_BYTES = 100 * 2**20
TOO_LARGE = f"it is larger than {MAX_READ_BYTES // 2**20} MiB, the limit to merge, rewrite or search"
SNIFF_BYTES = 8000  # Git looks this far for a NUL.

_NOBODY = b"mirror <mirror@example.com> 0 +0000"
_BLOBS_AT_ONCE = 4096
_TREE_ENTRY = re.compile(rb"0*(\d+) ([^\0]*)\0(.{20})", re.DOTALL)


class TooLargeError(NeedsPersonError):
    """An object is past `MAX_READ_BYTES`."""


class Header(NamedTuple):
    tree: bytes
    parents: list[str]


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:SNIFF_BYTES]


def discard(stream: IO[bytes], size: int) -> None:
    while size > 0 and (chunk := stream.read(min(size, 2**20))):
        size -= len(chunk)


class Objects:
    """The scratch repository's objects. Commit ids are str; ids of blobs and trees are bytes, as in an Entry."""

    def __init__(self, cat_file: subprocess.Popen[bytes], folder: Path, spool: Spool) -> None:
        assert cat_file.stdin
        assert cat_file.stdout
        self._requests, self._replies = cat_file.stdin, cat_file.stdout
        self._folder = folder
        self.spool = spool  # Other git processes see its blobs only after `unspool`.
        self._written: set[str] = set()

    def has_commit(self, id: str) -> bool:
        return self._ask(b"info", id.encode())[1:2] == [b"commit"]

    def has_blob(self, id: bytes) -> bool:
        return self._ask(b"info", id)[1:2] == [b"blob"]

    def is_too_large(self, id: bytes) -> bool:
        return self._size_in(self._ask(b"info", id), id) > MAX_READ_BYTES

    def header(self, commit: str) -> Header:
        head = self.read(commit.encode()).partition(b"\n\n")[0]
        parents = [parent.decode() for parent in re.findall(rb"\nparent (\w{40})", head)]
        return Header(head[5:45], parents)

    def tree(self, id: bytes) -> dict[bytes, Entry]:
        """One folder's entries, by name."""
        entries = _TREE_ENTRY.findall(self.read(id))
        return {name: Entry(MODES.get(mode, mode), hexlify(oid)) for mode, name, oid in entries}

    def read(self, id: bytes) -> bytes:
        if (content := self.spool.get(id)) is not None:
            return content
        size = self._size_in(self._ask(b"contents", id), id)
        if size > MAX_READ_BYTES:
            discard(self._replies, size + 1)
            raise TooLargeError(TOO_LARGE)
        content = self._replies.read(size)
        if not self._replies.read(1):
            raise GitError(f"Cannot read the object {id.decode()}: the repository is corrupt.")
        return content

    def read_text(self, id: bytes) -> bytes | None:
        """A blob, or None if it is binary, however large."""
        if (content := self.spool.get(id)) is not None:
            return None if is_binary(content) else content
        size = self._size_in(self._ask(b"contents", id), id)
        head = self._replies.read(min(size, SNIFF_BYTES))
        rest = size - len(head)
        if is_binary(head) or size > MAX_READ_BYTES:
            discard(self._replies, rest + 1)
            if is_binary(head):
                return None
            raise TooLargeError(TOO_LARGE)
        return head + self._replies.read(rest + 1)[:-1]

    def read_sized(self, ids: Sequence[bytes], sizes: range) -> Iterator[tuple[bytes, bytes]]:
        """Yields the id and content of each of these blobs that is present and has one of those sizes."""
        read, readline = self._replies.read, self._replies.readline
        for start in range(0, len(ids), _BLOBS_AT_ONCE):
            self._send(b"info", batch := ids[start : start + _BLOBS_AT_ONCE])
            replies = [readline().split() for _ in batch]
            self._send(b"contents", batch := [x[0] for x in replies if len(x) == 3 and int(x[2]) in sizes])
            yield from [(id, read(self._size_in(readline().split(), id) + 1)[:-1]) for id in batch]

    def write(self, content: bytes, kind: bytes = b"blob") -> bytes:
        """Stores a loose object, which git processes that are already running can see."""
        raw = b"%s %d\0%s" % (kind, len(content), content)
        id = hashlib.sha1(raw).hexdigest()
        if id not in self._written:
            self._written.add(id)
            folder = f"{self._folder}/{id[:2]}"
            with suppress(FileExistsError):
                os.mkdir(folder)
            with suppress(FileExistsError), open(f"{folder}/{id[2:]}", "xb") as file:
                file.write(zlib.compress(raw, 0))  # It is compressed when it is packed.
        return id.encode()

    def unspool(self, id: bytes) -> None:
        if id in self.spool and not self.has_blob(id):
            self.write(self.read(id))

    def write_tree(self, files: Files) -> bytes:
        entries: dict[bytes, Entry] = {}
        folders: dict[bytes, dict[bytes, Entry]] = {}
        for path, entry in files.items():
            name, slash, rest = path.partition(b"/")
            if slash:
                folders.setdefault(name, {})[rest] = entry
            else:
                entries[name] = entry
        # Git sorts a folder as if its name ended with a slash.
        entries |= {name + b"/": Entry(FOLDER, self.write_tree(inside)) for name, inside in folders.items()}
        lines = (b"%s %s\0%s" % (e.mode, name.rstrip(b"/"), unhexlify(e.oid)) for name, e in sorted(entries.items()))
        return self.write(b"".join(lines), b"tree")

    def write_commit(self, tree: bytes = EMPTY_TREE.encode(), parent: bytes = b"") -> bytes:
        """A throwaway commit, for a git command that takes no bare tree."""
        head = b"tree %s\n%s" % (tree, parent and b"parent %s\n" % parent)
        return self.write(b"%sauthor %s\ncommitter %s\n\n" % (head, _NOBODY, _NOBODY), b"commit")

    def _ask(self, verb: bytes, id: bytes) -> list[bytes]:
        self._send(verb, [id])
        return self._replies.readline().split()

    def _send(self, verb: bytes, ids: Sequence[bytes]) -> None:
        """Git answers only after `flush`, so any number of requests can be sent before a reply is read."""
        self._requests.write(b"%sflush\n" % b"".join([b"%s %s\n" % (verb, id) for id in ids]))
        self._requests.flush()

    def _size_in(self, reply: list[bytes], id: bytes) -> int:
        if len(reply) != 3:
            raise GitError(f"Cannot read the object {id.decode()}: the repository is incomplete or corrupt.")
        return int(reply[2])
