"""The three-way merge of a set of changes. All code that merges changes calls `cherry_pick`."""

from collections.abc import Sequence

from msgspec import Struct

from bot.git import Change, ConflictKind, Entry, History, Readable, Versions
from bot.repos import Repos


class Merged(Struct, frozen=True):
    """The result of a cherry-pick."""

    before: dict[bytes, Entry | None]  # For each path that it looked at.
    files: dict[bytes, Entry | None]  # The same paths afterwards.
    conflicts: dict[bytes, ConflictKind]  # The paths that did not merge, each with its first conflict.

    @property
    def changes(self) -> list[Change]:
        return [Change(path, self.before[path], new) for path, new in self.files.items() if new != self.before[path]]


def cherry_pick(
    repos: Repos, changes: Sequence[Change], onto: Readable, side: History, *, force: bool = False
) -> Merged:
    """Merges `changes`, in order, into the files of `onto`, which is only read. `side` has the blobs of `onto`.

    A change that conflicts leaves the file as it is. With `force`, it replaces the file.
    """
    before = {change.path: onto.get(change.path) for change in changes}
    first = {change.path: change for change in reversed(changes)}
    first = {path: change for path, change in first.items() if before[path] != change.old}
    if len(first) > 1:
        repos.merger.premerge([Versions(each.old, before[each.path], each.new) for each in first.values()], side)
    files, conflicts = dict(before), dict[bytes, ConflictKind]()
    for change in changes:
        merged = repos.merger.merge(Versions(change.old, files[change.path], change.new), side)
        if isinstance(merged, ConflictKind):
            conflicts.setdefault(change.path, merged)
            merged = change.new if force else files[change.path]
        files[change.path] = merged
    return Merged(before, files, conflicts)
