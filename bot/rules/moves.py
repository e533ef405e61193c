"""The table of moves: where the monorepo has taken the files that the rules put elsewhere."""

import posixpath
from collections.abc import Mapping

from bot.git import ancestors, below, is_under, is_under_any, join, longest_match, translate
from bot.rules.paths import Moves, PathTable


def place_of(moves: Moves, rule_path: bytes) -> bytes:
    """Where a file or a folder is now. After an ambiguous move: where the rules put it."""
    path = translate(moves, rule_path)
    return rule_path if path is None else path


def moves_after_commit(
    table: PathTable, moves: Moves, before: Mapping[bytes, bytes], after: Moves
) -> dict[bytes, bytes | None]:
    """The new table. `before` and `after` say where each mirrored file is, by the path that the rules give it.

    A folder has moved when none of its mirrored files stayed. New files follow it if they all went to one place.
    """
    moved = {rule_path for rule_path, path in after.items() if path != before[rule_path]}
    folders: dict[bytes, list[bytes]] = {
        folder: []
        for rule_path in moved
        for folder in ancestors(posixpath.dirname(rule_path))
        if is_under_any(folder, table.values())
    }
    for rule_path in after:
        for folder in ancestors(posixpath.dirname(rule_path)):
            if folder in folders:
                folders[folder].append(rule_path)
    updated = dict(moves)
    for folder, files in folders.items():
        here = translate(moves, folder)
        inside = [rule_path for rule_path in files if here is None or is_under(before[rule_path], here)]
        if inside and moved.issuperset(inside):
            updated[folder] = _destination(folder, here, files, {each: before[each] for each in inside}, after)
    return smallest_moves(updated, after)


def _destination(
    folder: bytes, here: bytes | None, files: list[bytes], left: Mapping[bytes, bytes], after: Moves
) -> bytes | None:
    """Where a folder that was at `here` has gone, given the files that `left` it. None: to more than one place."""
    direct = [rule_path for rule_path in files if posixpath.dirname(rule_path) == folder]
    departed = [rule_path for rule_path in direct if rule_path in left]
    if not departed:
        # With no files of its own, it has moved only if all of its folders went together, as they were.
        roots = {_without_ending(below(path, here or b""), after[rule_path]) for rule_path, path in left.items()}
        return roots.pop() if len(roots) == 1 and None not in roots and here is not None else here
    targets = {None if (path := after[rule_path]) is None else posixpath.dirname(path) for rule_path in departed}
    first = departed[0]
    only_renamed = len(departed) == 1 and _without_ending(posixpath.basename(left[first]), after[first]) is None
    if here in targets or only_renamed:
        return here
    # The folder has moved if all that left went to one place, and most of its own files are now there.
    target = targets.pop()
    gathered = sum(posixpath.dirname(after[rule_path] or b"") == target for rule_path in direct)
    return target if not targets and gathered * 2 > len(direct) else None


def _without_ending(ending: bytes, path: bytes | None) -> bytes | None:
    """`path` without `ending`, if it ends with that."""
    if path is None or not (b"/" + path).endswith(b"/" + ending):
        return None
    return path[: -len(ending)].removesuffix(b"/")


def moves_after_rule_change(moves: Moves, old: PathTable, new: PathTable) -> dict[bytes, bytes | None]:
    """A changed `paths` entry replaces a move of that very path. Moves below it go along."""
    shifts = {}
    for upstream_path in old.keys() | new.keys():
        if longest_match(old, upstream_path) is not None and longest_match(new, upstream_path) is not None:
            shifts[translate(old, upstream_path)] = translate(new, upstream_path)
    updated: dict[bytes, bytes | None] = {}
    for rule_path, path in moves.items():
        root = longest_match(shifts, rule_path)
        if root is None or shifts[root] == root:
            updated[rule_path] = path
        elif root != rule_path:
            within = path is not None and is_under(path, root)
            updated[translate(shifts, rule_path)] = join(shifts[root], below(path or b"", root)) if within else path
    return smallest_moves(updated, {path: path for path in new.values() if path not in old.values()})


def smallest_moves(moves: Moves, paths: Moves) -> dict[bytes, bytes | None]:
    """The smallest table that agrees with `paths`, and otherwise with `moves`."""
    smallest: dict[bytes, bytes | None] = {}
    for rule_path, path in sorted({**moves, **paths}.items()):
        if translate(smallest, rule_path) != path:
            smallest[rule_path] = path
    return smallest
