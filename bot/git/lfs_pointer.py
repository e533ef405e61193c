"""The text that git holds in place of a file in LFS."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from bot.git.entries import Entry
from bot.git.objects import Objects

SIZES = range(100, 1024)

# As lenient as git-lfs, which reads CRLF, surrounding space and the version lines of its previews.
_POINTER = re.compile(
    rb"\s*version (?:https://(?:git-lfs|hawser)\.github\.com/spec/v1|http://git-media\.io/v/2)[\r\n]+"
    rb"((?:ext-\d-\S+ \S+[\r\n]+)*)oid sha256:([0-9a-f]{64})[\r\n]+size (\d+)\s*"
)


class Pointer(NamedTuple):
    oid: str
    size: int
    has_extension: bool = False

    def text(self) -> bytes:
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{self.oid}\nsize {self.size}\n".encode()


def parse_pointer(content: bytes) -> Pointer | None:
    match = _POINTER.fullmatch(content) if len(content) in SIZES else None
    return Pointer(match[2].decode(), int(match[3]), bool(match[1])) if match else None


def pointers_among(objects: Objects, entries: Iterable[Entry | None]) -> dict[Entry, Pointer]:
    files = [entry for entry in dict.fromkeys(entries) if entry and entry.is_regular]
    blobs = objects.read_sized([entry.oid for entry in files], SIZES)
    found = {id: pointer for id, content in blobs if (pointer := parse_pointer(content))}
    return {entry: found[entry.oid] for entry in files if entry.oid in found} if found else {}
