"""A scratch repository that sees the objects of both sides, and none of the user's settings.

It has no remote, so git can never fetch a missing blob behind our back, one by one or from the wrong side.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from bot.git.cache import lay_out_bare
from bot.git.objects import Entry, Objects
from bot.git.process import Git, quoted
from bot.git.repository import Repository

_CONFIG = f"""\
attributesFile = {os.devnull}
bigFileThreshold = 32m
deltaBaseCacheLimit = 32m
[fastimport]
unpackLimit = 0
[pack]
compression = 1
writeReverseIndex = false
"""


class Workbench:
    def __init__(self, folder: Path, processes: ExitStack) -> None:
        self.folder = folder
        self.git = Git.sealed(folder)
        self.processes = processes

    @cached_property
    def objects(self) -> Objects:
        cat_file = self.processes.enter_context(self.git.start("cat-file", "--batch-command", stdin=subprocess.PIPE))
        return Objects(cat_file, self.folder / "objects")

    def merge_text(self, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
        """Git's three-way merge, and whether it was clean. If not, the text has conflict markers."""
        names = ("monorepo", "base", "upstream")
        for name, content in zip(names, (ours, base, theirs), strict=True):
            (self.folder / name).write_bytes(content)
        outcome = self.git.attempt("merge-file", "--stdout", *names)
        if not 0 <= outcome.code < 128:
            raise self.git.failure("merge-file", outcome.error)
        return outcome.out, outcome.code == 0

    def similar(self, deleted: Mapping[bytes, Entry], added: Mapping[bytes, Entry]) -> dict[bytes, bytes]:
        """The renames that git sees between two sets of files, whose blobs must be present."""
        trees = self.objects.write_tree(deleted), self.objects.write_tree(added)
        options = ("-r", "-z", "-M", "-l7000", "--diff-filter=R", "--name-status")
        fields = self.git.run("diff-tree", *options, *trees).split(b"\0")
        return dict(zip(fields[1::3], fields[2::3], strict=True))


@contextmanager
def open_workbench(*repositories: Repository) -> Iterator[Workbench]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mirror-"))).resolve()
        lay_out_bare(folder, _CONFIG)
        stores = (quoted(os.fsencode(repository.git_dir / "objects")) + b"\n" for repository in repositories)
        (folder / "objects/info/alternates").write_bytes(b"".join(stores))
        yield Workbench(folder, stack)
