"""Pairing the files that a commit deleted with those that it added. All rename detection goes through here."""

import posixpath
from collections import Counter
from collections.abc import Collection, Container, Iterator, Mapping, Sequence

from bot.git import EMPTY_BLOB, History, RenamedTo, below, git_renames, join, longest_match
from bot.git.entries import Change, Entry, Files, deleted_and_added
from bot.rules import Layout

Renames = dict[bytes, RenamedTo | None]  # By old path. None: to one of several identical files, and nothing says which.


def pair_renames(side: History, groups: Sequence[tuple[Files, Files]], *, by_folder: bool = True) -> list[Renames]:
    """The renames among each group's deleted and added files. `side` has their blobs.

    With `by_folder`, files that content cannot pair (empty, identical or much edited ones) follow their neighbours.
    Without it, the result is exactly that of `git diff -M`.
    """
    compared = [_without_identical(*group) for group in groups] if by_folder else groups
    side.prefetch(e for group in compared if all(group) for files in group for e in files.values() if e.is_regular)
    found = zip(git_renames(side.scratch, compared), groups, strict=True)
    return [_completed(similar, *group) if by_folder else {**similar} for similar, group in found]


def rename_targets(side: History, deleted: Files, added: Files) -> dict[bytes, bytes | None]:
    """`pair_renames` for one commit, with only the new paths."""
    return {old: new.path if new else None for old, new in pair_renames(side, [(deleted, added)])[0].items()}


def moved_along(moved: Collection[Change], others: Collection[Change]) -> set[bytes]:
    """The paths in `others` of files that only move, between the same two folders as a file of `moved`."""
    folders = set(_plain_moves(moved).values())
    return {path for pair, outermost in _plain_moves(others).items() if outermost in folders for path in pair}


def _plain_moves(changes: Collection[Change]) -> dict[tuple[bytes, bytes], tuple[bytes, bytes]]:
    """Each move that keeps a file's name and content, with the outermost folders that it goes between."""
    deleted, added = deleted_and_added(changes)
    targets: dict[tuple[bytes, Entry], list[bytes]] = {}
    for path, entry in added.items():
        targets.setdefault((posixpath.basename(path), entry), []).append(path)
    pairs = ((old, new) for old, entry in deleted.items() for new in targets.get((posixpath.basename(old), entry), ()))
    return {pair: [*_moved_folders(*pair)][-1] for pair in pairs}


def _without_identical(deleted: Files, added: Files) -> tuple[Files, Files]:
    identical = {entry.oid for entry in deleted.values()} & {entry.oid for entry in added.values()}
    old, new = ({p: e for p, e in x.items() if e.is_regular and e.oid not in identical} for x in (deleted, added))
    return old, new


def _completed(similar: Mapping[bytes, RenamedTo], deleted: Files, added: Files) -> Renames:
    """Adds to git's pairs: files with one identical copy, files that follow their folder, and twins by name."""
    twins: dict[bytes, list[bytes]] = {}
    for path, entry in added.items():
        twins.setdefault(entry.oid, []).append(path)
    copies = Counter(entry.oid for entry in deleted.values())
    pairs = {
        path: twins[entry.oid][0]
        for path, entry in deleted.items()
        if copies[entry.oid] == 1 and len(twins.get(entry.oid, ())) == 1 and entry.oid != EMPTY_BLOB
    } | {old: new.path for old, new in similar.items()}
    _follow_folders(pairs, deleted, added)
    taken = set(pairs.values())
    renames: Renames = {}
    for path, entry in deleted.items():
        if path in pairs or entry.oid == EMPTY_BLOB:
            continue
        free = [twin for twin in twins.get(entry.oid, ()) if twin not in taken]
        scores = [len(posixpath.commonprefix([path.split(b"/")[::-1], twin.split(b"/")[::-1]])) for twin in free]
        if free and scores.count(max(scores)) == 1:
            pairs[path] = free[scores.index(max(scores))]
            taken.add(pairs[path])
        elif free:
            renames[path] = None
    _follow_folders(pairs, deleted, added)
    for old, new in pairs.items():
        renames[old] = similar.get(old) or RenamedTo(new, 100 if deleted[old].oid == added[new].oid else None)
    return renames


def _follow_folders(pairs: dict[bytes, bytes], deleted: Files, added: Files) -> None:
    """Adds to `pairs` each unpaired file that reappears in the one folder that its neighbours went to."""
    folders: dict[bytes, set[bytes]] = {}
    for pair in pairs.items():
        for old, new in _moved_folders(*pair):
            folders.setdefault(old, set()).add(new)
    taken = set(pairs.values())
    for path in deleted.keys() - pairs.keys():
        folder = longest_match(folders, posixpath.dirname(path)) or b""
        targets = [join(target, below(path, folder)) for target in folders.get(folder, ())]
        found = [target for target in targets if target in added and target not in taken]
        if len(found) == 1:
            pairs[path] = found[0]
            taken.add(found[0])


def _moved_folders(old: bytes, new: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The folder moves that would explain a file's move, from the innermost folder outward."""
    while old and new and posixpath.basename(old) == posixpath.basename(new):
        old, new = posixpath.dirname(old), posixpath.dirname(new)
        yield old, new


def leaving(layout: Layout, changes: Collection[Change], paths: Container[bytes | None]) -> tuple[Files, Files]:
    """Upstream's deletions of `paths`, and its new files that are not mirrored. A rename between them is a move out."""
    return deleted_and_added([x for x in changes if (not layout.placement(x.path) if x.new else x.path in paths)])
