"""Editing a commit's files without a checkout."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile

from bot.git.entries import FOLDER, Change, Entry, deletions_first
from bot.git.objects import Objects
from bot.git.paths import ancestors, join


class Tree:
    """A commit's files in memory, with a journal to undo edits. Only the folders that are asked about are read."""

    def __init__(self, objects: Objects, commit: str | None) -> None:
        self._objects = objects
        self._files: dict[bytes, Entry] = {}
        self._top = objects.header(commit).tree if commit else None
        self._unread: dict[bytes, bytes] = {b"": self._top} if self._top else {}
        self._sizes: dict[bytes, int] = {}  # How many entries each folder that was read has now.
        self._journal: list[tuple[bytes, Entry | None]] = []

    def get(self, path: bytes) -> Entry | None:
        entry = self._files.get(path)
        if entry is None and (folder := path.rpartition(b"/")[0]) not in self._sizes:
            self._read(folder)
            return self._files.get(path)
        return entry

    def is_folder(self, path: bytes) -> bool:
        self.get(path)  # It reads the folder above.
        return path in self._unread or bool(self._sizes.get(path))

    def has(self, path: bytes) -> bool:
        return self.get(path) is not None or self.is_folder(path)

    def paths_under(self, path: bytes) -> Iterator[bytes]:
        """The commit's files at or below `path`, without the edits. Folders are read only as far as this is."""
        entry = Entry(FOLDER, self._top) if self._top else None
        for name in path.split(b"/") if path else ():
            entry = self._objects.tree(entry.oid).get(name) if entry and entry.mode == FOLDER else None
        waiting = deque([(path, entry)] if entry else ())
        while waiting:
            path, entry = waiting.popleft()
            if entry.mode == FOLDER:
                waiting += ((join(path, name), inner) for name, inner in self._objects.tree(entry.oid).items())
            else:
                yield path

    def in_the_way(self, path: bytes) -> bytes | None:
        """What keeps a file from being made at `path`: a folder there, or a file where it needs a folder."""
        if self.is_folder(path):
            return path
        while (path := path.rpartition(b"/")[0]) and not self._sizes[path]:
            if path in self._files:
                return path
        return None

    def set(self, path: bytes, entry: Entry | None) -> None:
        before = self.get(path)
        if before != entry:
            self._journal.append((path, before))
            self._put(path, before, entry)

    def update(self, changes: Iterable[Change]) -> None:
        for change in deletions_first(changes):
            self.set(change.path, change.new)

    def savepoint(self) -> int:
        """A point to compare with, or to go back to."""
        return len(self._journal)

    def changed_since(self, savepoint: int) -> dict[bytes, Change]:
        first = dict(reversed(self._journal[savepoint:]))
        now = self._files.get
        return {path: Change(path, old, new) for path, old in first.items() if old != (new := now(path))}

    def go_back(self, savepoint: int) -> None:
        while len(self._journal) > savepoint:
            path, before = self._journal.pop()
            self._put(path, self._files.get(path), before)

    def forget_savepoints(self) -> None:
        self._journal.clear()

    def _put(self, path: bytes, before: Entry | None, entry: Entry | None) -> None:
        if entry is None:
            del self._files[path]
            self._resize(path, -1)
        else:
            self._files[path] = entry
            if before is None:
                self._resize(path, +1)

    def _resize(self, path: bytes, by: int) -> None:
        """A folder exists while it has entries, so a change can ripple upward."""
        while path:
            path = path.rpartition(b"/")[0]
            self._sizes[path] += by
            if self._sizes[path] != (1 if by > 0 else 0):  # The folder has neither just appeared nor just emptied.
                break

    def _read(self, folder: bytes) -> None:
        """Reads the folder, and first each folder above it that has not been read."""
        for each in reversed([*takewhile(lambda above: above not in self._sizes, ancestors(folder))]):
            id = self._unread.pop(each, None)
            entries, prefix = self._objects.tree(id) if id else {}, each and each + b"/"
            self._sizes[each] = len(entries)
            for name, entry in entries.items():
                if entry.mode == FOLDER:
                    self._unread[prefix + name] = entry.oid
                else:
                    self._files[prefix + name] = entry


Readable = Tree | Mapping[bytes, Entry | None]  # Anything whose `get` gives the file at a path.
