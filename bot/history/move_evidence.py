"""Which of the renames in a monorepo commit are moves beyond doubt, and which rest on a look-alike.

A licence header makes any two short files similar, so only a file's own lines count: those that are no comment, and
that the commit's other files do not have too.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import islice

from msgspec import Struct

from bot.engine import moved_folders
from bot.git import Entry, Files, History, Tree, ancestors, is_under_any, read_texts

_COMMENT = re.compile(rb"(?m)^[ \t]*+(?:#(?![a-z])|//|/\*|\*|--|;|<!--).*")
_PARAGRAPH_END = re.compile(rb"\n\s*\n")
_LEGAL = re.compile(rb"(?i)copyright|licen[cs]e|warrant(?:y|ies)")
_TELLING_LINES = 3  # With fewer lines in common, two files may be alike by chance.
_MOST_SAMPLES = 50


class _Others(Struct, frozen=True):
    """The folders in which a commit deletes, and those in which it adds, files that are no part of some renames."""

    losing: set[bytes]
    gaining: set[bytes]

    @classmethod
    def besides(cls, renames: Mapping[bytes, bytes], deleted: Files, added: Files) -> "_Others":
        rest = deleted.keys() - renames.keys(), added.keys() - set(renames.values())
        return cls(*(set(map(posixpath.dirname, paths)) for paths in rest))

    def ends_near(self, old: bytes, new: bytes) -> int:
        """How many of a rename's two folders are among them."""
        return (posixpath.dirname(old) in self.losing) + (posixpath.dirname(new) in self.gaining)


def certain_moves(
    side: History, pairs: Mapping[bytes, bytes], deleted: Files, added: Files, after: Tree, roots: Collection[bytes]
) -> set[bytes]:
    """The old paths of those `pairs` that have only one reading. `after` is the commit, and `roots` the mirror's."""
    exact = {old: new for old, new in pairs.items() if deleted[old].oid == added[new].oid}
    besides_exact = _Others.besides(exact, deleted, added)
    plain = {old for old, new in exact.items() if not besides_exact.ends_near(old, new)}
    if len(plain) == len(pairs):
        return plain  # As `git mv` leaves it. No content has to be fetched.
    unread = {path for old in islice(sorted(plain), _MOST_SAMPLES, None) for path in (old, pairs[old])}
    commit = _Commit(side, pairs, *({p: e for p, e in x.items() if p not in unread} for x in (deleted, added)))
    alike = {old: new for old, new in pairs.items() if old in exact or not commit.differ(old)}
    unrelated = _Others.besides(alike, deleted, added)

    def is_in_a_swap(old: bytes) -> bool:
        """Whether its folder went and another came, with files that are otherwise unrelated."""
        return unrelated.ends_near(old, pairs[old]) == 2 and not after.is_folder(posixpath.dirname(old))

    def is_unchanged_file(old: bytes) -> bool:
        """A bare header is the same everywhere, so it counts only with no unrelated file near it."""
        return not (is_in_a_swap(old) if commit.has_code(old) else unrelated.ends_near(old, pairs[old]))

    def is_edited_file(old: bytes) -> bool:
        has_reason = _bare_name(old) == _bare_name(pairs[old]) or is_under_any(pairs[old], roots)
        return has_reason and commit.are_same(old) and not (is_in_a_swap(old) and commit.share_only_start(old))

    single = {old for old in pairs.keys() - plain if (is_unchanged_file if old in exact else is_edited_file)(old)}
    return plain | single | _in_moved_folders(commit, pairs, set(alike), deleted)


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
    """The files that kept their names in a folder where one is plainly the same, or over two thirds are alike."""
    together: dict[tuple[bytes, bytes], list[bytes]] = {}
    for old, new in pairs.items():
        for folders in moved_folders(old, new):
            together.setdefault(folders, []).append(old)
    sizes = Counter(folder for path in deleted for folder in ancestors(path))
    certain = set()
    for (folder, _), paths in together.items():
        agreeing = alike.intersection(paths)
        names = len({posixpath.basename(path) for path in agreeing})
        has_majority = names > 1 and names > 2 * (sizes[folder] - len(agreeing))
        has_leader = len(paths) > 1 and any(map(commit.are_same, paths))
        if has_majority or has_leader:
            certain.update(paths)
    return certain


def _code(entry: Entry, text: bytes | None) -> list[bytes]:
    """A file's lines, less comments and licence text. What is not text is one line."""
    if text is None:
        return [entry.oid]
    paragraphs = [each for each in _PARAGRAPH_END.split(_COMMENT.sub(b"", text)) if not _LEGAL.search(each)]
    return [line for each in paragraphs for line in map(bytes.strip, each.split(b"\n")) if line]


def _bare_name(path: bytes) -> bytes:
    """The same for `cuda-runtime.cpp` and `CudaRuntime.cpp`."""
    return re.sub(rb"[-_ ]", b"", posixpath.basename(path)).lower()
