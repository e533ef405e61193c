"""The three-way merge of one file."""

from collections.abc import Iterable, Iterator
from enum import Enum
from functools import lru_cache
from typing import TypeVar

from bot.git.bulk import merged_blobs
from bot.git.history import History
from bot.git.objects import Entry, TooLargeError, blob_id, is_regular
from bot.git.workbench import Workbench

Sides = tuple[Entry | None, Entry | None, Entry | None]  # base, ours, theirs
_Files = tuple[Entry, Entry, Entry]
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
        self._added_lines: dict[tuple[Entry, Entry], frozenset[bytes]] = {}
        self._lines = lru_cache(4)(self._read_lines)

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
            self.prepare([(base, ours, theirs)], home)
        return self._results[base, ours, theirs]

    def contains(self, base: Entry | None, ours: Entry | None, theirs: Entry | None, home: History) -> bool:
        """Whether `ours` already has the change from `base` to `theirs`."""
        return self.merge(base, ours, theirs, home) == ours

    def may_contain(self, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> bool:
        """A quick look before `contains`, with no process: by the lines that were added. The blobs must be there."""
        if ours == theirs or not (base and ours and theirs):
            return True
        if (base, theirs) not in self._added_lines:
            self._added_lines[base, theirs] = self._lines(theirs) - self._lines(base)
        return self._added_lines[base, theirs] <= self._lines(ours)

    def _read_lines(self, entry: Entry) -> frozenset[bytes]:
        objects = self._bench.objects
        is_text = is_regular(entry) and not objects.is_too_large(blob_id(entry))
        return frozenset(objects.read(blob_id(entry)).split(b"\n") if is_text else ())

    def prepare_in_turns(self, runs: list[Iterator[list[Sides]]], home: History) -> None:
        """Each run yields merges, and needs their results to go on. One round of all runs shares a git process."""
        while waiting := [(run, cases) for run in runs if (cases := next(run, None))]:
            self.prepare((case for _, cases in waiting for case in cases), home)
            runs = [run for run, _ in waiting]

    def prepare(self, cases: Iterable[Sides], home: History) -> None:
        """Does these merges ahead of `merge`, with one git process for all."""
        due = []
        for base, ours, theirs in dict.fromkeys(cases):
            sides = base, ours, theirs
            if not (base and ours and theirs) or len({*sides}) < 3 or sides in self._results:
                continue
            if not (is_regular(base) and is_regular(ours) and is_regular(theirs)):
                self._results[sides] = Clash.WHOLE
            elif id := _one_sided(base[7:], ours[7:], theirs[7:]):
                self._results[sides] = _entry((base, ours, theirs), id)
            else:
                due.append((base, ours, theirs))
        home.need(ours for _, ours, _ in due)
        self._upstream.need(entry for base, _, theirs in due for entry in (base, theirs))
        fitting = [case for case in due if not any(self._bench.objects.is_too_large(blob_id(each)) for each in case)]
        ids = merged_blobs(self._bench, [(b[7:], o[7:], t[7:]) for b, o, t in fitting]) if fitting else []
        merged = dict(zip(fitting, ids, strict=True))
        for case in due:
            self._results[case] = _entry(case, id) if (id := merged.get(case)) else self._why_not(case)

    def _why_not(self, case: _Files) -> Clash:
        try:
            is_binary = any(self._bench.objects.read_text(blob_id(entry)) is None for entry in case)
        except TooLargeError:
            return Clash.TOO_LARGE
        return Clash.WHOLE if is_binary else Clash.LINES


def _entry(case: _Files, id: bytes) -> Entry:
    return b"%s %s" % (_one_sided(*(entry[:6] for entry in case)), id)


def _one_sided(base: _Value, ours: _Value, theirs: _Value) -> _Value | None:
    return theirs if ours in (base, theirs) else ours if base == theirs else None
