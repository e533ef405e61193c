"""A tiny repository that holds only conflicting files, staged so that `git mergetool` works on them."""

import os
from collections.abc import Iterable
from pathlib import Path

from bot.git.cache import lay_out_bare
from bot.git.entries import FILE, SUBMODULE, Entry
from bot.git.objects import Objects
from bot.git.process import Git

# Links are laid out as files that hold the link's text, and nothing is converted on the way in or out.
_CONFIG = "bare = false\nsymlinks = false\nautocrlf = false\n"


class ConflictFolder:
    """The folder in which `mirror resolve` lays out a conflict."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._git = Git.sealed(folder / ".git", folder)

    def create(self) -> None:
        lay_out_bare(self.folder / ".git", _CONFIG)
        (self.folder / ".git/info").mkdir(exist_ok=True)
        (self.folder / ".git/info/attributes").write_text("* -text -filter -ident !working-tree-encoding\n")

    def add(self, objects: Objects, path: bytes, versions: Iterable[Entry | None], content: bytes) -> None:
        stages = b""
        for stage, entry in enumerate(versions, 1):
            if entry:
                id = self._git.run("hash-object", "-w", "--stdin", stdin=content_of(objects, entry)).strip()
                mode = FILE if entry.mode == SUBMODULE else entry.mode
                stages += b"%s %s %d\t%s\0" % (mode, id, stage, path)
        self._git.run("update-index", "-z", "--index-info", stdin=stages)
        self.file(path).parent.mkdir(parents=True, exist_ok=True)
        self.file(path).write_bytes(content)

    def file(self, path: bytes) -> Path:
        return self.folder / os.fsdecode(path)

    def unmerged(self) -> set[bytes]:
        return {line.partition(b"\t")[2] for line in self._git.run("ls-files", "-z", "--unmerged").split(b"\0")[:-1]}


def content_of(objects: Objects, entry: Entry) -> bytes:
    """A submodule is shown as the id that it points at."""
    return entry.oid + b"\n" if entry.mode == SUBMODULE else objects.read(entry.oid)
