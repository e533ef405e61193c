"""Writing commits through `git fast-import`."""

import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from benchmarks.errors import RowFailedError
from benchmarks.repos import sealed_environment

FIRST_DATE = 1_400_000_000
MAINTAINER = "Maintainer <maintainer@example.com>"


class Writer:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._commits = 0

    def commit(
        self, message: str, changes: Iterable[bytes], parents: Iterable[str] = (), author: str = MAINTAINER
    ) -> str:
        """Moves `main` to a new commit, by default a child of the last one. Returns a name to use as a parent."""
        self._commits += 1
        mark, date = f":{self._commits}", f"{FIRST_DATE + 600 * self._commits} +0000"
        header = f"commit refs/heads/main\nmark {mark}\nauthor {author} {date}\ncommitter {MAINTAINER} {date}\n"
        ancestry = "".join(f"{'merge' if index else 'from'} {parent}\n" for index, parent in enumerate(parents))
        self._stream.write(header.encode() + _data(message.encode()) + ancestry.encode())
        self._stream.writelines(changes)
        return mark


@contextmanager
def writing(repo: Path) -> Iterator[Writer]:
    command = ["git", "-C", repo, "fast-import", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=sealed_environment()) as process:
        yield Writer(process.stdin)
    if process.returncode:
        raise RowFailedError(f"git fast-import failed in {repo}.")


def put(path: str, content: bytes) -> bytes:
    return f"M 100644 inline {path}\n".encode() + _data(content)


def delete(path: str) -> bytes:
    return f"D {path}\n".encode()


def rename(old: str, new: str) -> bytes:
    return f"R {old} {new}\n".encode()


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)
