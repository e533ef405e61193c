"""The temporary repository in which all work happens."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from bot.git.cache import lay_out_bare
from bot.git.entries import Entry
from bot.git.objects import Objects
from bot.git.process import Git, quoted
from bot.git.repository import Repository
from bot.git.spool import Spool

_CONFIG = f"""\
attributesFile = {os.devnull}
bigFileThreshold = 32m
deltaBaseCacheLimit = 32m
looseCompression = 0
fsync = none
[fastimport]
unpackLimit = 0
[pack]
compression = 1
writeReverseIndex = false
"""


class Scratch:
    """A repository that borrows the objects of both sides, and sees none of the user's settings.

    It has no remote, so git can never fetch a missing blob by itself, one at a time or from the wrong side.
    """

    def __init__(self, folder: Path, processes: ExitStack) -> None:
        self.folder = folder
        self.git = Git.sealed(folder)
        self.processes = processes

    @cached_property
    def objects(self) -> Objects:
        starting = self.git.start("cat-file", "--batch-command", "--buffer", stdin=subprocess.PIPE)
        spool = Spool(self.processes.enter_context((self.folder / "spool").open("w+b")))
        return Objects(self.processes.enter_context(starting), self.folder / "objects", spool)

    def read_config(self, entry: Entry) -> dict[bytes, bytes] | None:
        """The last value of each key of a file in git's config syntax, or None if git cannot parse it."""
        outcome = self.git.attempt("config", "--no-includes", "--blob", entry.oid, "-z", "--list")
        if outcome.code:
            return None
        return dict(record.partition(b"\n")[::2] for record in outcome.out.split(b"\0")[:-1])

    def edit_config(self, text: bytes, commands: Sequence[Sequence[bytes]]) -> bytes:
        """Runs `git config` on `text` once for each command, which keeps its comments and layout."""
        file = self.folder / "edited-config"
        file.write_bytes(text)
        for command in commands:
            self.git.run("config", "--file", str(file), *command)
        return file.read_bytes()

    def with_conflict_markers(self, base: bytes, ours: bytes, theirs: bytes, our_commit: str = "") -> bytes:
        names = ("monorepo", "base", "upstream")
        for name, content in zip(names, (ours, base, theirs), strict=True):
            (self.folder / name).write_bytes(content)
        outcome = self.git.attempt("merge-file", "--stdout", "--diff3", "-L", f"monorepo {our_commit}".strip(), *names)
        if not 0 <= outcome.code < 128:
            raise self.git.failure("merge-file", outcome.error)
        # Its diff is not that of `merge-tree`, and on repetitive text it may see no conflict where that does.
        return outcome.out if outcome.code or base == ours else ours


@contextmanager
def open_scratch(*repositories: Repository) -> Iterator[Scratch]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mirror-"))).resolve()
        lay_out_bare(folder, _CONFIG)
        stores = (quoted(os.fsencode(repository.git_dir / "objects")) + b"\n" for repository in repositories)
        (folder / "objects/info/alternates").write_bytes(b"".join(stores))
        yield Scratch(folder, stack)
