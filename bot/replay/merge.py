"""The three-way merge of one file."""

from enum import Enum
from typing import TypeVar

from bot.git.history import History
from bot.git.objects import Entry, TooLargeError, blob_id, is_regular
from bot.git.workbench import Workbench

Sides = tuple[Entry | None, Entry | None, Entry | None]  # base, ours, theirs
_Value = TypeVar("_Value")


class Clash(Enum):
    """Why a merge failed. "Ours" is the monorepo's side."""

    LINES = "both sides changed the same lines"
    BOTH_ADDED = "both sides have a file there, and they differ"
    WE_DELETED = "upstream changed it, and the monorepo deleted it"
    THEY_DELETED = "upstream no longer has it, and the monorepo edited it"
    WHOLE = "both sides changed it, and it is not text that can be merged"
    TOO_LARGE = f"both sides changed it, and {TooLargeError()}"


class Merger:
    def __init__(self, bench: Workbench, upstream: History) -> None:
        self._bench = bench
        self._upstream = upstream
        self._results: dict[Sides, Entry | Clash] = {}

    def merge(
        self, base: Entry | None, ours: Entry | None, theirs: Entry | None, home: History
    ) -> Entry | Clash | None:
        """`home` is the side that has the blob of `ours`."""
        if ours in (base, theirs):
            return theirs
        if base == theirs:
            return ours
        if ours is None or theirs is None:
            return Clash.WE_DELETED if ours is None else Clash.THEY_DELETED
        if base is None:
            return Clash.BOTH_ADDED
        if (base, ours, theirs) not in self._results:
            self._results[base, ours, theirs] = self._merge_files(base, ours, theirs, home)
        return self._results[base, ours, theirs]

    def contains(self, base: Entry | None, ours: Entry | None, theirs: Entry | None, home: History) -> bool:
        """Whether `ours` already has the change from `base` to `theirs`."""
        return self.merge(base, ours, theirs, home) == ours

    def _merge_files(self, base: Entry, ours: Entry, theirs: Entry, home: History) -> Entry | Clash:
        if not (is_regular(base) and is_regular(ours) and is_regular(theirs)):
            return Clash.WHOLE
        mode = _one_sided(base[:6], ours[:6], theirs[:6])
        id = _one_sided(base[7:], ours[7:], theirs[7:])
        if not id:
            home.need([ours])
            self._upstream.need([base, theirs])
            try:
                texts = [self._bench.objects.read_text(blob_id(entry)) for entry in (base, ours, theirs)]
            except TooLargeError:
                return Clash.TOO_LARGE
            if None in texts:
                return Clash.WHOLE
            merged, clean = self._bench.merge_text(*(text or b"" for text in texts))
            if not clean:
                return Clash.LINES
            id = self._bench.objects.write(merged)
        return b"%s %s" % (mode, id)


def _one_sided(base: _Value, ours: _Value, theirs: _Value) -> _Value | None:
    return theirs if ours in (base, theirs) else ours if base == theirs else None
