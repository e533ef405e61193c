"""The three-way merge of one file. `git merge-tree` does the work, for many files in one process."""

from collections.abc import Iterable, Iterator
from enum import Enum
from functools import lru_cache

from msgspec import Struct

from bot.git.bulk import merged_blobs
from bot.git.entries import Change, Entry
from bot.git.history import History
from bot.git.objects import TOO_LARGE, TooLargeError
from bot.git.scratch import Scratch


class Versions(Struct, frozen=True, gc=False):
    """The three versions of a file in a merge. The change from `base` to `theirs` is applied to `ours`."""

    base: Entry | None
    ours: Entry | None
    theirs: Entry | None

    def __iter__(self) -> Iterator[Entry | None]:
        return iter((self.base, self.ours, self.theirs))


class ConflictKind(Enum):
    """Why a merge failed, in the words of a stop."""

    LINES = "both sides changed the same lines"
    BOTH_ADDED = "both sides have a file there, and they differ"
    WE_DELETED = "upstream changed it, and the monorepo deleted it"
    THEY_DELETED = "upstream no longer has it, and the monorepo edited it"
    WHOLE = "both sides changed it, and it is not text that can be merged"
    TOO_LARGE = f"both sides changed it, and {TOO_LARGE}"


class Merger:
    """Merges files, and remembers the results. In each method, `side` is the repository that has the blob of `ours`."""

    def __init__(self, scratch: Scratch, upstream: History) -> None:
        self._scratch = scratch
        self._upstream = upstream
        self._results: dict[Versions, Entry | ConflictKind] = {}
        self._added_lines: dict[tuple[Entry, Entry], frozenset[bytes]] = {}
        self._lines = lru_cache(4)(self._read_lines)

    def merge(self, versions: Versions, side: History) -> Entry | ConflictKind | None:
        base, ours, theirs = versions.base, versions.ours, versions.theirs
        if ours in (base, theirs):
            return theirs
        if base == theirs:
            return ours
        if ours is None or theirs is None:
            return ConflictKind.WE_DELETED if ours is None else ConflictKind.THEY_DELETED
        if base is None:
            return ConflictKind.BOTH_ADDED
        if versions not in self._results:
            self.premerge([versions], side)
        return self._results[versions]

    def contains(self, ours: Entry | None, change: Change, side: History) -> bool:
        """Whether `ours` already has the change."""
        return self.merge(Versions(change.old, ours, change.new), side) == ours

    def may_contain(self, ours: Entry | None, change: Change) -> bool:
        """A cheap test before `contains`: whether `ours` has every line that the change adds. Prefetch the blobs."""
        old, new = change.old, change.new
        if ours == new or not (old and ours and new):
            return True
        if (old, new) not in self._added_lines:
            self._added_lines[old, new] = self._lines(new) - self._lines(old)
        return self._added_lines[old, new] <= self._lines(ours)

    def premerge(self, cases: Iterable[Versions], side: History) -> None:
        """Does these merges in one git process, so that `merge` has their results at hand."""
        needed: dict[Versions, tuple[bytes, list[bytes]]] = {}  # The merged mode, and the three ids.
        for case in cases:
            entries = [entry for entry in case if entry]
            if len(set(entries)) < 3 or case in self._results:
                continue
            mode, oids = _one_sided(*(entry.mode for entry in entries)), [entry.oid for entry in entries]
            if not (mode and all(entry.is_regular for entry in entries)):
                self._results[case] = ConflictKind.WHOLE
            elif oid := _one_sided(*oids):
                self._results[case] = Entry(mode, oid)
            else:
                needed[case] = mode, oids
        side.prefetch(case.ours for case in needed)
        self._upstream.prefetch(entry for case in needed for entry in (case.base, case.theirs))
        fitting = {c: oids for c, (_, oids) in needed.items() if not any(map(self._scratch.objects.is_too_large, oids))}
        merged = dict(zip(fitting, merged_blobs(self._scratch, list(fitting.values())), strict=True)) if fitting else {}
        for case, (mode, oids) in needed.items():
            self._results[case] = Entry(mode, oid) if (oid := merged.get(case)) else self._why_not(oids)

    def premerge_in_rounds(self, sequences: list[Iterator[list[Versions]]], side: History) -> None:
        """Each sequence yields merges, and needs their results to go on. One git process serves a step of them all."""
        while waiting := [(sequence, cases) for sequence in sequences if (cases := next(sequence, None))]:
            self.premerge((case for _, cases in waiting for case in cases), side)
            sequences = [sequence for sequence, _ in waiting]

    def _read_lines(self, entry: Entry) -> frozenset[bytes]:
        objects = self._scratch.objects
        is_text = entry.is_regular and not objects.is_too_large(entry.oid)
        return frozenset(objects.read(entry.oid).split(b"\n") if is_text else ())

    def _why_not(self, oids: list[bytes]) -> ConflictKind:
        try:
            is_binary = any(self._scratch.objects.read_text(oid) is None for oid in oids)
        except TooLargeError:
            return ConflictKind.TOO_LARGE
        return ConflictKind.WHOLE if is_binary else ConflictKind.LINES


def _one_sided(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """The merged value, if at most one side changed it, or both in the same way."""
    return theirs if ours in (base, theirs) else ours if base == theirs else None
