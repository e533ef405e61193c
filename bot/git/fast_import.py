"""Writing a line of commits with one `git fast-import`."""

import subprocess
from collections.abc import Iterable

from bot.git.entries import Change
from bot.git.process import quoted, widen
from bot.git.scratch import Scratch


class FastImport:
    """A running `git fast-import`, which writes on top of `parent`. `rewrites`: many files will be new blobs."""

    def __init__(self, scratch: Scratch, parent: str | None, committer: bytes, *, rewrites: bool = False) -> None:
        self._git = scratch.git
        self._marks = scratch.folder / "marks"
        self._parent = parent
        self._committer = committer
        self._count = 0
        self._spool = scratch.objects.spool
        # Trees are mostly ids and do not shrink. Trying takes a third of the time, to save a sixth of the bytes.
        git = scratch.git if rewrites else scratch.git.configured({"pack.compression": "0"})
        # A blob would be tried as a delta of the one before it, which is another file.
        options = ("--big-file-threshold=1", "--quiet", "--done", "--force", f"--export-marks={self._marks}")
        self._process = scratch.processes.enter_context(git.start("fast-import", *options, stdin=subprocess.PIPE))
        widen(self._process.stdin)

    def commit(self, author: bytes, message: bytes, changes: Iterable[Change]) -> None:
        """`author` ends with the date."""
        self._count += 1
        start = b"from %s\n" % self._parent.encode() if self._parent and self._count == 1 else b""
        deletions, updates = [], []
        for change in changes:
            name, entry = quoted(change.path), change.new
            if entry and self._spool and (content := self._spool.get(entry.oid)) is not None:
                self._send(b"blob\ndata %d\n%s\n" % (len(content), content))
            if entry:
                updates.append(b"M %s %s %s\n" % (entry.mode, entry.oid, name))
            else:
                deletions.append(b"D %s\n" % name)
        # Deletions go first: a file may take the place of a folder.
        self._send(
            b"commit refs/scratch\nmark :%d\nauthor %s\ncommitter %s\ndata %d\n%s\n%s%s\n"
            % (self._count, author, self._committer, len(message), message, start, b"".join(deletions + updates))
        )

    def head(self) -> str | None:
        """The id of the commit written last. It waits for git to catch up."""
        if not self._count:
            return self._parent
        assert self._process.stdout
        self._send(b"get-mark :%d\n" % self._count, flush=True)
        return self._process.stdout.readline().decode().strip()

    def finish(self) -> list[str]:
        """The ids of all the commits, oldest first."""
        self._send(b"done\n", flush=True)
        self._git.finish("fast-import", self._process)
        return self._marks.read_text().split()[1::2]

    def _send(self, data: bytes, *, flush: bool = False) -> None:
        assert self._process.stdin
        try:
            self._process.stdin.write(data)
            if flush:
                self._process.stdin.flush()
        except BrokenPipeError:
            assert self._process.stderr
            reason = self._process.stderr.readline().decode(errors="replace").strip()
            raise self._git.failure("fast-import", reason) from None
