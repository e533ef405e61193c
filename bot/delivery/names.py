"""New names that some file systems cannot hold, or cannot tell from another."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from bot.delivery.ending import Ending
from bot.engine import NewCommit
from bot.git import Entry, ancestors, decode, encode, is_under, join
from bot.git.entries import FOLDER
from bot.repos import Repos

# These look at a lower-case name between slashes.
_WINDOWS_CHARACTER = re.compile(rb'[\x01-\x1f<>:"|?*\\]')
_WINDOWS_NAME = re.compile(rb"/(?:(?:con|prn|aux|nul|com[1-9]|lpt[1-9]|conin\$|conout\$) *+[./]|(?<=[. ]/))")


class Twin(NamedTuple):
    """A new file or folder, and another in the same folder whose name differs only by case or Unicode form."""

    path: bytes
    other: bytes
    is_own: bool  # The other is the monorepo's, so upstream does not have this trouble.


def unfit_for_windows(paths: list[bytes]) -> list[bytes]:
    def is_unfit(path: bytes) -> bool:
        return bool(_WINDOWS_CHARACTER.search(path) or _WINDOWS_NAME.search(b"/%s/" % path.lower()))

    return list(filter(is_unfit, paths)) if is_unfit(b"/".join(paths)) else []


def twins(ending: Ending) -> Iterator[Twin]:
    names_before, upstreams = _folder_reader(ending.repos), cache(lambda: _with_folders(ending.mirrored))
    for folder, names in _names_by_folder(ending.added).items():
        before = names_before(folder)
        if not (new := names - before.keys()):
            continue
        everyone = [*before, *sorted(new)]
        folded = _folded(b"/".join(everyone)).split(b"/")
        if len(set(folded)) == len(everyone):
            continue
        seen: dict[bytes, list[bytes]] = defaultdict(list)
        for key, name in zip(folded, everyone, strict=True):
            for other in seen[key][:1] if name in new else ():
                is_own = other in before and join(folder, other) not in upstreams()
                yield Twin(join(folder, name), join(folder, other), is_own)
            if ending.tree.has(join(folder, name)):
                seen[key].append(name)


def bringer_of(ending: Ending, path: bytes) -> NewCommit:
    """The commit since which the new file or folder `path` has been there."""
    count, bringer = 0, ending.commits[0]
    for commit in ending.commits:
        bringer = bringer if count else commit
        count += sum(bool(x.new) - bool(x.old) for x in commit.changes.values() if is_under(x.path, path))
    return bringer


def _folded(names: bytes) -> bytes:
    if names.isascii():
        return names.lower()
    # Not `casefold`, which would take ß for ss. Windows does not.
    return encode(unicodedata.normalize("NFD", decode(names)).lower())


def _with_folders(paths: dict[bytes, bytes]) -> set[bytes]:
    return {each for path in paths for each in ancestors(path)}


def _names_by_folder(paths: list[bytes]) -> dict[bytes, set[bytes]]:
    """The names in each folder on the way to these files."""
    names: dict[bytes, set[bytes]] = defaultdict(set)
    for path in paths:
        is_new_folder = True
        while path and is_new_folder:
            path, _, name = path.rpartition(b"/")
            is_new_folder = path not in names
            names[path].add(name)
    return names


def _folder_reader(repos: Repos) -> Callable[[bytes], dict[bytes, Entry]]:
    """Gives the entries of a folder at the monorepo's tip."""

    @cache
    def entries(folder: bytes) -> dict[bytes, Entry]:
        if not folder:
            return repos.objects.tree(repos.objects.header(repos.monorepo_tip).tree) if repos.monorepo_tip else {}
        above, _, name = folder.rpartition(b"/")
        entry = entries(above).get(name)
        return repos.objects.tree(entry.oid) if entry and entry.mode == FOLDER else {}

    return entries
