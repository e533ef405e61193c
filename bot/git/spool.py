"""New blobs, kept in one file until fast-import takes them: thousands of loose objects are slow to make and remove."""

import hashlib
import os
from typing import IO


class Spool:
    """A file of blobs, by their ids."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._spans: dict[bytes, tuple[int, int]] = {}
        self._end = 0

    def __bool__(self) -> bool:
        return bool(self._spans)

    def __contains__(self, id: bytes) -> bool:
        return id in self._spans

    def add(self, content: bytes) -> bytes:
        digest = hashlib.sha1(b"blob %d\0" % len(content))
        digest.update(content)
        if (id := digest.hexdigest().encode()) not in self._spans:
            self._file.write(content)
            self._file.flush()
            self._spans[id] = len(content), self._end
            self._end += len(content)
        return id

    def get(self, id: bytes) -> bytes | None:
        span = self._spans.get(id)
        return os.pread(self._file.fileno(), *span) if span else None
