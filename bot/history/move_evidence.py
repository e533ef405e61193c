"""Which of the renames in a monorepo commit are moves beyond doubt, and which rest on a look-alike.

A licence header makes any two short files similar, so only a file's own lines count: those that are no comment, and
that the commit's other files do not have too.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import islice

from bot.engine import moved_folders
from bot.git import Entry, Files, History, Tree, ancestors, is_under_any, read_texts

_COMMENT = re.compile(rb"(?m)^[ \t]*+(?:#(?![a-z])|//|/\*|\*|--|;|<!--).*")
_PARAGRAPH_END = re.compile(rb"\n\s*\n")
_LEGAL = re.compile(rb"(?i)copyright|licen[cs]e|warrant(?:y|ies)")
_TELLING_LINES = 3  # With fewer lines in common, two files may be alike by chance.
_MOST_SAMPLES = 50


def certain_moves(
    side: History, pairs: Mapping[bytes, bytes], deleted: Files, added: Files, after: Tree, roots: Collection[bytes]
) -> set[bytes]:
    """The old paths of those `pairs` that have only one reading. `after` is the commit, and `roots` the mirror's."""
    exact = {old: new for old, new in pairs.items() if deleted[old].oid == added[new].oid}
    busy = _folders(deleted.keys() - exact.keys()), _folders(added.keys() - {*exact.values()})
    plain = {old for old, new in exact.items() if not any(_crowding(busy, old, new))}
    if len(plain) == len(pairs):
        return plain  # As `git mv` leaves it. No content has to be fetched.
    unread = set(islice(sorted(plain), _MOST_SAMPLES, None))
    moved = {pairs[old] for old in unread}
    old_files, new_files = (
        {p: e for p, e in x.items() if p not in unread and p not in moved} for x in (deleted, added)
    )
    commit = _Commit(side, pairs, old_files, new_files)
    alike = {old for old in pairs if old in exact or not commit.differ(old)}
    busy = _folders(deleted.keys() - alike), _folders(added.keys() - {pairs[old] for old in alike})

    def stands_alone(old: bytes) -> bool:
        new, crowding = pairs[old], _crowding(busy, old, pairs[old])
        is_replaced = all(crowding) and not after.is_folder(posixpath.dirname(old))  # One folder went, another came.
        if old in exact:
            return not (is_replaced if commit.has_code(old) else any(crowding))
        has_reason = _bare_name(old) == _bare_name(new) or is_under_any(new, roots)
        return has_reason and commit.are_same(old) and not (is_replaced and commit.share_only_start(old))

    return plain | _in_moved_folders(commit, pairs, alike, deleted) | set(filter(stands_alone, pairs.keys() - plain))


class _Commit:
    """The lines of a commit's deleted and added files. Its methods take the old path of a pair."""

    def __init__(self, side: History, pairs: Mapping[bytes, bytes], deleted: Files, added: Files) -> None:
        entries = {entry for files in (deleted, added) for entry in files.values() if entry.is_regular}
        side.prefetch(entries)
        texts = dict(read_texts(side.scratch, entries))
        self._pairs = pairs
        self._old, self._new = ({p: _code(e, texts.get(e)) for p, e in files.items()} for files in (deleted, added))
        counts = (Counter(line for x in files.values() for line in set(x)) for files in (self._old, self._new))
        self._common = {line for each in counts for line, count in each.items() if count > 1}

    def has_code(self, old: bytes) -> bool:
        return bool(self._old[old])

    def are_same(self, old: bytes) -> bool:
        was, now = self._own_lines(old)
        return len(was & now) >= _TELLING_LINES and 2 * len(was & now) > max(len(was), len(now))

    def differ(self, old: bytes) -> bool:
        was, now = self._own_lines(old)
        return 2 * len(was & now) <= len(was) if was else len(now) >= _TELLING_LINES

    def share_only_start(self, old: bytes) -> bool:
        was, now = self._old[old], self._new[self._pairs[old]]
        start = next((index for index, (x, y) in enumerate(zip(was, now, strict=False)) if x != y), len(was))
        return set(was[start:]).isdisjoint(now[start:])

    def _own_lines(self, old: bytes) -> tuple[set[bytes], set[bytes]]:
        was, now = self._old.get(old, ()), self._new.get(self._pairs[old], ())
        return set(was) - self._common, set(now) - self._common


def _in_moved_folders(commit: _Commit, pairs: Mapping[bytes, bytes], alike: set[bytes], deleted: Files) -> set[bytes]:
    """The files that kept their names while their folder moved. That takes two files, and one that is plainly the
    same, or else a large majority that are alike."""
    together: dict[tuple[bytes, bytes], list[bytes]] = {}
    for old, new in pairs.items():
        for folders in moved_folders(old, new):
            together.setdefault(folders, []).append(old)
    sizes = Counter(folder for path in deleted for folder in ancestors(path))
    certain = set()
    for (folder, _), paths in together.items():
        agreeing = alike.intersection(paths)
        names = len({posixpath.basename(path) for path in agreeing})
        if (names > 1 and names > 2 * (sizes[folder] - len(agreeing))) or (
            paths[1:] and any(map(commit.are_same, paths))
        ):
            certain.update(paths)
    return certain


def _code(entry: Entry, text: bytes | None) -> list[bytes]:
    """A file's lines, less comments and licence text. What is not text is one line."""
    if text is None:
        return [entry.oid]
    paragraphs = [each for each in _PARAGRAPH_END.split(_COMMENT.sub(b"", text)) if not _LEGAL.search(each)]
    return [line for each in paragraphs for line in map(bytes.strip, each.split(b"\n")) if line]


def _folders(paths: Collection[bytes]) -> set[bytes]:
    return set(map(posixpath.dirname, paths))


def _crowding(busy: tuple[set[bytes], set[bytes]], old: bytes, new: bytes) -> tuple[bool, bool]:
    """Whether the commit deletes other files beside the old one, and whether it adds others beside the new one."""
    return posixpath.dirname(old) in busy[0], posixpath.dirname(new) in busy[1]


def _bare_name(path: bytes) -> bytes:
    """The same for `cuda-runtime.cpp` and `CudaRuntime.cpp`."""
    return re.sub(rb"[-_ ]", b"", posixpath.basename(path)).lower()
