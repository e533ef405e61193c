"""The table of moves: where the monorepo has taken the files that the rules put elsewhere."""

import posixpath
from collections.abc import Mapping

from bot.rules.paths import Moves, Table, ancestors, below, is_under, join, longest_match, translate

Places = Mapping[bytes, bytes | None]  # By ruled path.


def after_commit(table: Table, moves: Moves, before: Mapping[bytes, bytes], after: Places) -> dict[bytes, bytes | None]:
    """The table, given where the mirrored files were before a commit and where they are after it.

    A folder has moved when none of its mirrored files stayed. New files follow it if they all went to one place.
    """
    moved = {ruled for ruled, place in after.items() if place != before[ruled]}
    folders: dict[bytes, list[bytes]] = {
        folder: []
        for ruled in moved
        for folder in ancestors(posixpath.dirname(ruled))
        if any(is_under(folder, home) for home in table.values())
    }
    for ruled in after:
        for folder in ancestors(posixpath.dirname(ruled)):
            if folder in folders:
                folders[folder].append(ruled)
    updated = dict(moves)
    for folder, files in folders.items():
        here = translate(moves, folder)
        inside = [ruled for ruled in files if here is None or is_under(before[ruled], here)]
        if inside and moved.issuperset(inside):
            updated[folder] = _destination(folder, here, files, {ruled: before[ruled] for ruled in inside}, after)
    return pinned(updated, after)


def _destination(
    folder: bytes, here: bytes | None, files: list[bytes], left: Mapping[bytes, bytes], after: Places
) -> bytes | None:
    direct = [ruled for ruled in files if posixpath.dirname(ruled) == folder]
    voters = [ruled for ruled in direct if ruled in left]
    if not voters:
        # With no files of its own, it has moved only if all of its folders went together, as they were.
        roots = {_root(below(place, here or b""), after[ruled]) for ruled, place in left.items()}
        return roots.pop() if len(roots) == 1 and None not in roots and here is not None else here
    targets = {None if (place := after[ruled]) is None else posixpath.dirname(place) for ruled in voters}
    only_renamed = len(voters) == 1 and _root(posixpath.basename(left[voters[0]]), after[voters[0]]) is None
    if here in targets or only_renamed:
        return here
    target = targets.pop()
    gathered = sum(posixpath.dirname(after[ruled] or b"") == target for ruled in direct)
    return target if not targets and gathered * 2 > len(direct) else None


def _root(ending: bytes, path: bytes | None) -> bytes | None:
    """The folder that `path` is `ending` in."""
    if path is None or not (b"/" + path).endswith(b"/" + ending):
        return None
    return path[: -len(ending)].removesuffix(b"/")


def after_rule_change(moves: Moves, old: Table, new: Table) -> dict[bytes, bytes | None]:
    """A changed `paths` entry replaces a move of that very path. Moves below it go along."""
    shifts = {}
    for source in old.keys() | new.keys():
        if longest_match(old, source) is not None and longest_match(new, source) is not None:
            shifts[translate(old, source)] = translate(new, source)
    updated: dict[bytes, bytes | None] = {}
    for ruled, place in moves.items():
        home = longest_match(shifts, ruled)
        if home is None or shifts[home] == home:
            updated[ruled] = place
        elif home != ruled:
            within = place is not None and is_under(place, home)
            updated[translate(shifts, ruled)] = join(shifts[home], below(place or b"", home)) if within else place
    return pinned(updated, {place: place for source, place in new.items() if old.get(source) != place})


def pinned(moves: Moves, places: Places) -> dict[bytes, bytes | None]:
    """The smallest table that agrees with `places`, and otherwise with `moves`."""
    smallest: dict[bytes, bytes | None] = {}
    for ruled, place in sorted({**moves, **places}.items()):
        if translate(smallest, ruled) != place:
            smallest[ruled] = place
    return smallest
