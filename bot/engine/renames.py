"""Pairing the files that a commit deleted with those that it added. All rename detection goes through here."""

import posixpath
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence

from bot.git import EMPTY_BLOB, RENAME_LIMIT, History, RenamedTo, below, git_renames, join, longest_match, read_texts
from bot.git.entries import Change, Entry, Files, deleted_and_added
from bot.rules import Layout

Renames = dict[bytes, RenamedTo | None]  # By old path. None: to one of several files, and nothing says which.

_MANY_COMPARISONS = 1_000_000
_AS_GOOD = 10  # Percent. Between two candidates that are this close in similarity, the paths decide.


def pair_renames(side: History, groups: Sequence[tuple[Files, Files]]) -> list[Renames]:
    """The renames among each group's deleted and added files. `side` has their blobs.

    Git pairs files by content. Where content says too little (empty, identical, near-identical or much edited files),
    their names and their neighbours decide.
    """
    compared = [_without_identical(*group) for group in groups]
    side.prefetch(entry for group in compared if all(group) for files in group for entry in files.values())
    # Git compares each deleted file with each added one, so it gets a large group only after the names have had a turn.
    small = [group if _comparisons(group) <= _MANY_COMPARISONS else ({}, {}) for group in compared]
    found = git_renames(side.scratch, small)
    rivals = [_rivals(similar, *group) for similar, group in zip(found, small, strict=True)]
    alone = [
        ({b"a": d[old]}, {b"b": a[new]}) for (d, a), x in zip(small, rivals, strict=True) for old, new in x.items()
    ]
    scores = (each[b"a"].similarity if each else 0 for each in git_renames(side.scratch, alone))
    results = []
    for similar, pairs, group, whole in zip(found, rivals, compared, groups, strict=True):
        has_changed = _prefer(similar, {old: RenamedTo(new, next(scores)) for old, new in pairs.items()})
        similar |= _grown(side, *_unpaired(similar, *group))
        rest = _unpaired(similar, *group)
        if is_past_limit := _comparisons(rest) > RENAME_LIMIT**2:
            rest = {}, {}
        if has_changed or _comparisons(group) > _MANY_COMPARISONS:
            similar |= git_renames(side.scratch, [rest])[0]
        results.append({**dict.fromkeys(group[0] if is_past_limit else ()), **_completed(similar, *whole)})
    return results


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
    return {pair: [*moved_folders(*pair)][-1] for pair in pairs}


def _comparisons(group: tuple[Files, Files]) -> int:
    return len(group[0]) * len(group[1])


def _unpaired(pairs: Mapping[bytes, RenamedTo], deleted: Files, added: Files) -> tuple[Files, Files]:
    taken = {each.path for each in pairs.values()}
    return {p: e for p, e in deleted.items() if p not in pairs}, {p: e for p, e in added.items() if p not in taken}


def _rivals(similar: Mapping[bytes, RenamedTo], deleted: Files, added: Files) -> dict[bytes, bytes]:
    """The pairs that the paths suggest, where git has given one of the two files another partner."""
    if not similar or len(deleted) + len(added) < 3:
        return {}
    partners = {old: new.path for old, new in similar.items()}
    taken = set(partners.values())
    near = _nearest_paths(deleted, added).items()
    return {old: new for old, new in near if partners.get(old) != new and (old in partners or new in taken)}


def _prefer(similar: dict[bytes, RenamedTo], rivals: Mapping[bytes, RenamedTo]) -> bool:
    """Replaces git's pairs with those rivals that are about as similar. Returns whether there were any."""
    sources, scores = {new.path: old for old, new in similar.items()}, {x: to.similarity for x, to in similar.items()}
    better = {
        old: new
        for old, new in rivals.items()
        if new.similarity
        and all(new.similarity + _AS_GOOD >= (scores.get(x) or 0) for x in (old, sources.get(new.path, b"")))
    }
    for new in better.values():
        similar.pop(sources.get(new.path, b""), None)
    similar |= better
    return bool(better)


def _grown(side: History, deleted: Files, added: Files) -> dict[bytes, RenamedTo]:
    """Files that went to one folder together, and kept their names and most of their lines, whatever they gained."""
    if min(len(deleted), len(added)) < 2:
        return {}
    pairs = {old: new for old, new in _nearest_paths(deleted, added).items() if any(moved_folders(old, new))}
    texts = dict(
        read_texts(side.scratch, {entry for old, new in pairs.items() for entry in (deleted[old], added[new])})
    )
    together: dict[tuple[bytes, bytes], list[bytes]] = {}
    for old, new in pairs.items():
        was, now = (set(texts.get(entry, b"").split(b"\n")) - {b""} for entry in (deleted[old], added[new]))
        if 2 * len(was & now) > len(was):
            together.setdefault([*moved_folders(old, new)][-1], []).append(old)
    return {old: RenamedTo(pairs[old], None) for paths in together.values() if paths[1:] for old in paths}


def _nearest_paths(deleted: Iterable[bytes], added: Iterable[bytes]) -> dict[bytes, bytes]:
    """The pairs that are each other's best match by path. Each part of a path that only those two have is a vote."""
    olds, news = _only_owners(deleted), _only_owners(added)
    votes = Counter((old, news[key]) for key, old in olds.items() if key in news)
    best: dict[tuple[int, bytes], list[int]] = {}
    for pair, count in votes.items():
        for end in enumerate(pair):
            best.setdefault(end, []).append(count)
    sole = {end: top for end, counts in best.items() if counts.count(top := max(counts)) == 1}
    return {old: new for (old, new), count in votes.items() if sole.get((0, old)) == sole.get((1, new)) == count}


def _only_owners(paths: Iterable[bytes]) -> dict[bytes, bytes]:
    """Each start, ending or folder name that only one of the paths has, with that path."""
    owners: dict[bytes, bytes] = {}
    for path in paths:
        *folders, name = parts = path.split(b"/")
        starts = [b"/".join(folders[: depth + 1]) + b"/" for depth in range(len(folders))]
        endings = [b"/" + b"/".join(parts[depth:]) for depth in range(len(parts))]
        for key in {*starts, *endings, *(b"%s\0%s" % (each, name) for each in (*starts, *folders))}:
            owners[key] = b"" if key in owners else path
    return {key: path for key, path in owners.items() if path}


def _without_identical(deleted: Files, added: Files) -> tuple[Files, Files]:
    identical = {entry.oid for entry in deleted.values()} & {entry.oid for entry in added.values()}
    old, new = ({p: e for p, e in x.items() if e.is_regular and e.oid not in identical} for x in (deleted, added))
    return old, new


def _completed(similar: Mapping[bytes, RenamedTo], deleted: Files, added: Files) -> Renames:
    """Adds to the similar pairs: files with one identical copy, files that follow their folder, and twins by path."""
    twins: dict[bytes, tuple[list[bytes], list[bytes]]] = {}
    for side, files in enumerate((deleted, added)):
        for path, entry in files.items():
            twins.setdefault(entry.oid, ([], []))[side].append(path)
    pairs = {old[0]: new[0] for oid, (old, new) in twins.items() if len(old) == len(new) == 1 and oid != EMPTY_BLOB}
    pairs |= {old: new.path for old, new in similar.items()}
    _follow_folders(pairs, deleted, added)
    taken = set(pairs.values())
    for oid, (olds, news) in twins.items():
        left, free = [x for x in olds if x not in pairs], [x for x in news if x not in taken]
        # An empty file is like any other, so it counts only if the commit has nothing else.
        if left and free and (oid != EMPTY_BLOB or len(deleted) == len(added) == 1):
            pairs |= {left[0]: free[0]} if len(left) == len(free) == 1 else _nearest_paths(left, free)
    _follow_folders(pairs, deleted, added)
    taken = set(pairs.values())
    unclear = (olds for oid, (olds, news) in twins.items() if oid != EMPTY_BLOB and not taken.issuperset(news))
    renames: Renames = {path: None for olds in unclear for path in olds}
    for old, new in pairs.items():
        renames[old] = similar.get(old) or RenamedTo(new, 100 if deleted[old].oid == added[new].oid else None)
    return renames


def _follow_folders(pairs: dict[bytes, bytes], deleted: Files, added: Files) -> None:
    """Adds to `pairs` each unpaired file that reappears in the one folder that its neighbours went to."""
    folders: dict[bytes, set[bytes]] = {}
    for pair in pairs.items():
        for old, new in moved_folders(*pair):
            folders.setdefault(old, set()).add(new)
    taken = set(pairs.values())
    for path in sorted(deleted.keys() - pairs.keys()):
        folder = longest_match(folders, posixpath.dirname(path)) or b""
        targets = [join(target, below(path, folder)) for target in folders.get(folder, ())]
        found = [target for target in targets if target in added and target not in taken]
        if len(found) == 1:
            pairs[path] = found[0]
            taken.add(found[0])


def moved_folders(old: bytes, new: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The folder moves that would explain a file's move, from the innermost folder outward."""
    while old and new and posixpath.basename(old) == posixpath.basename(new):
        old, new = posixpath.dirname(old), posixpath.dirname(new)
        yield old, new


def leaving(layout: Layout, changes: Collection[Change], paths: Container[bytes | None]) -> tuple[Files, Files]:
    """Upstream's deletions of `paths`, and its new files that are not mirrored. A rename between them is a move out."""
    return deleted_and_added([x for x in changes if (not layout.placement(x.path) if x.new else x.path in paths)])
