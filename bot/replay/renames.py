"""Pairing the files that a commit deleted with those that it added."""

import posixpath
from collections import Counter

from bot.git.bulk import Files, scored_renames
from bot.git.history import History
from bot.git.objects import EMPTY_BLOB, is_regular
from bot.git.workbench import Workbench


def find_renames(bench: Workbench, side: History, deleted: Files, added: Files) -> dict[bytes, bytes | None]:
    """Where each renamed file went. None: to one of several identical files, and nothing says which."""
    twins: dict[bytes, list[bytes]] = {}
    for path, entry in added.items():
        twins.setdefault(entry[7:], []).append(path)
    copies = Counter(entry[7:] for entry in deleted.values())
    pairs: dict[bytes, bytes] = {
        path: twins[id][0]
        for path, entry in deleted.items()
        if copies[id := entry[7:]] == 1 and len(twins.get(id, ())) == 1 and id != EMPTY_BLOB
    }
    edited = {path: entry for path, entry in deleted.items() if entry[7:] not in twins and is_regular(entry)}
    candidates = {path: entry for path, entry in added.items() if entry[7:] not in copies and is_regular(entry)}
    if edited and candidates:
        side.need([*edited.values(), *candidates.values()])
        (similar,) = scored_renames(bench, [(edited, candidates)])
        pairs |= {old: new for old, (new, _) in similar.items()}
    _follow_folders(pairs, deleted, added)
    taken = set(pairs.values())
    unclear: dict[bytes, bytes | None] = {}
    for path, entry in deleted.items():
        if path in pairs or entry[7:] == EMPTY_BLOB:
            continue
        free = [twin for twin in twins.get(entry[7:], ()) if twin not in taken]
        scores = [_shared_ending(path, twin) for twin in free]
        if free and scores.count(max(scores)) == 1:
            pairs[path] = free[scores.index(max(scores))]
            taken.add(pairs[path])
        elif free:
            unclear[path] = None
    _follow_folders(pairs, deleted, added)
    return unclear | pairs


def _follow_folders(pairs: dict[bytes, bytes], deleted: Files, added: Files) -> None:
    """Pairs what content cannot (empty, identical or much edited files) by where its neighbours went."""
    folders: dict[bytes, set[bytes]] = {}
    for old, new in pairs.items():
        while posixpath.basename(old) == posixpath.basename(new) and old and new:
            old, new = posixpath.dirname(old), posixpath.dirname(new)
            folders.setdefault(old, set()).add(new)
    taken = set(pairs.values())
    for path in deleted.keys() - pairs.keys():
        folder = posixpath.dirname(path)
        while folder and folder not in folders:
            folder = posixpath.dirname(folder)
        rest = path[len(folder) :].lstrip(b"/")
        targets = [posixpath.join(target, rest) for target in folders.get(folder, ())]
        found = [target for target in targets if target in added and target not in taken]
        if len(found) == 1:
            pairs[path] = found[0]
            taken.add(found[0])


def _shared_ending(one: bytes, other: bytes) -> int:
    return len(posixpath.commonprefix([one.split(b"/")[::-1], other.split(b"/")[::-1]]))
