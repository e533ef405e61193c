"""A file in a tree, and a change to one."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from msgspec import Struct

FILE, EXECUTABLE, SYMLINK, SUBMODULE, FOLDER = b"100644", b"100755", b"120000", b"160000", b"40000"
# Entries share these objects, which saves memory. Early git wrote 100664 for a plain file.
MODES = {mode: mode for mode in (FILE, EXECUTABLE, SYMLINK, SUBMODULE)} | {b"100664": FILE}

Action = Literal["added", "modified", "deleted"]


class Entry(Struct, frozen=True, gc=False):
    """One version of a file: its mode, and its object id in hex. Where an Entry is expected, None means no file."""

    mode: bytes
    oid: bytes

    def __bytes__(self) -> bytes:
        return b"%s %s" % (self.mode, self.oid)

    @property
    def is_regular(self) -> bool:
        """Neither a link nor a submodule."""
        return self.mode.startswith(b"100")


class Change(Struct, frozen=True, gc=False):
    """A file before and after a commit."""

    path: bytes
    old: Entry | None
    new: Entry | None

    @property
    def action(self) -> Action:
        return "modified" if self.old and self.new else "added" if self.new else "deleted"

    def reverted(self) -> "Change":
        return Change(self.path, self.new, self.old)


Files = Mapping[bytes, Entry]  # By path.
Changes = Mapping[bytes, Change]  # By path.


def net_changes(changes: Iterable[Change]) -> list[Change]:
    """What changes that follow one another add up to."""
    net: dict[bytes, Change] = {}
    for change in changes:
        earlier = net.get(change.path)
        net[change.path] = Change(change.path, earlier.old, change.new) if earlier else change
    return [change for change in net.values() if change.old != change.new]


def deletions_first(changes: Iterable[Change]) -> list[Change]:
    """The order in which to make changes, since a file may take the place of a deleted file or folder."""
    return sorted(changes, key=lambda change: bool(change.new))


def deleted_and_added(changes: Collection[Change]) -> tuple[dict[bytes, Entry], dict[bytes, Entry]]:
    deleted = {change.path: change.old for change in changes if change.old and not change.new}
    return deleted, {change.path: change.new for change in changes if change.new and not change.old}
