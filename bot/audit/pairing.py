"""Where the files that a change deletes have gone."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from bot.git.bulk import Files, Renames, scored_renames
from bot.git.history import History
from bot.git.objects import Change, Entry, is_regular
from bot.git.workbench import Workbench
from bot.replay.context import Context
from bot.rules.paths import Layout
from bot.rules.patterns import shown


class Departure(NamedTuple):
    """Why a file that is still upstream is no longer mirrored."""

    detail: str
    similarity: int | None = None


RULES_CHANGED = "the rules changed"


def split(changes: Iterable[Change]) -> tuple[Files, Files]:
    """The deleted files, and the added ones."""
    changes = list(changes)
    return (
        {path: old for path, old, new in changes if old and not new},
        {path: new for path, old, new in changes if new and not old},
    )


def find_scored(bench: Workbench, side: History, groups: Sequence[tuple[Files, Files]]) -> list[Renames]:
    side.need(
        entry for group in groups if all(group) for files in group for entry in files.values() if is_regular(entry)
    )
    return scored_renames(bench, groups)


def departures(
    context: Context, cases: Iterable[tuple[Layout, list[Change], Collection[bytes | None]]]
) -> list[dict[bytes | None, Departure]]:
    """For each upstream change: which of the given deleted files it moved to a path that the rules leave out."""
    groups = [
        split(change for change in changes if (layout.place(change[0]) is None if change[2] else change[0] in sources))
        for layout, changes, sources in cases
    ]
    return [
        {old: Departure(f"upstream moved it to {shown(new)}", score) for old, (new, score) in renames.items()}
        for renames in find_scored(context.bench, context.upstream, groups)
    ]


def taken_along(moved: Iterable[Change], others: Iterable[Change]) -> set[bytes]:
    """The paths of `others` that only move, between the same folders as a file of `moved`."""
    folders = {_folders(*pair) for pair in _plain_moves(moved)}
    return {path for pair in _plain_moves(others) if _folders(*pair) in folders for path in pair}


def _plain_moves(changes: Iterable[Change]) -> Iterator[tuple[bytes, bytes]]:
    """The moves that keep a file's name and content."""
    deleted, added = split(changes)
    targets: dict[tuple[bytes, Entry], list[bytes]] = {}
    for path, entry in added.items():
        targets.setdefault((posixpath.basename(path), entry), []).append(path)
    return (
        (path, new) for path, entry in deleted.items() for new in targets.get((posixpath.basename(path), entry), ())
    )


def _folders(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """The folders that differ between two paths."""
    while old and new and posixpath.basename(old) == posixpath.basename(new):
        old, new = posixpath.dirname(old), posixpath.dirname(new)
    return old, new
