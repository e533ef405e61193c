"""How far a mirror has come, and how each marker changes that."""

from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

ROOT = "root"

Kind = Literal["sync", "replay", "skip", "adopt", "rules", "rewind", "found"]


class Marker(Struct, frozen=True, gc=False):
    """One `Mirror-Source` line. `rev`, `after`, `to` and `base` may be ROOT."""

    kind: Kind
    rev: str
    rules: str
    after: str | None = None
    to: str | None = None
    merge: str | None = None
    base: str | None = None
    pull: int | None = None
    note: str | None = None
    reached: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    is_due: bool = False
    reason: str | None = None
    paths: dict[bytes, bytes] | None = None
    moves: dict[bytes, bytes | None] | None = None

    @property
    def target(self) -> str:
        return self.to or self.rev

    @property
    def carries_change(self) -> bool:
        return self.kind in ("sync", "replay")


class Ahead(Struct, frozen=True):
    """A change that the monorepo got out of order: that of `commit`, or all from `base` to it."""

    commit: str
    base: str | None = None
    pull: int | None = None
    is_due: bool = False  # It was on upstream's branch, so only a rewrite keeps it from being reached.


class Position(Struct, frozen=True):
    rules: str
    paths: dict[bytes, bytes]
    base: str | None = None  # All that this upstream commit reaches is accounted for.
    moves: dict[bytes, bytes | None] = {}
    ahead: tuple[Ahead, ...] = ()
    skipped: dict[str, str] = {}  # The reason for each.

    def advanced(self, base: str | None, reached: Iterable[str] = ()) -> "Position":
        gone = {base, *reached}
        return replace(self, base=base, ahead=tuple(ahead for ahead in self.ahead if ahead.commit not in gone))

    def without(self, dropped: Collection[str]) -> "Position":
        skipped = {commit: reason for commit, reason in self.skipped.items() if commit not in dropped}
        return replace(self, ahead=tuple(ahead for ahead in self.ahead if ahead.commit not in dropped), skipped=skipped)

    def with_ahead(self, ahead: Ahead) -> "Position":
        """The whole of a pull request stands for all that came of it before."""
        whole_pull = ahead.base and ahead.pull
        others = [
            other
            for other in self.ahead
            if other.commit != ahead.commit and not (whole_pull and other.pull == ahead.pull)
        ]
        skipped = {commit: reason for commit, reason in self.skipped.items() if commit != ahead.commit}
        return replace(self, ahead=(*others, ahead), skipped=skipped)


class Chain(Struct, frozen=True):
    """A position, while markers are being followed from it."""

    position: Position
    parts: tuple[str, ...] = ()  # Of an unfolded merge that is not yet complete. Until it is, they count as ahead.

    def follow(self, markers: Iterable[Marker]) -> tuple["Chain", list[Marker], list[Marker]]:
        """Takes the markers that connect, whatever their order. Also returns those taken, and the loose rest."""
        chain, taken = self, []
        waiting: dict[str | None, list[Marker]] = {}
        for marker in markers:
            waiting.setdefault(marker.after, []).append(marker)
        while group := waiting.get(chain.parts[-1] if chain.parts else "") or waiting.get(chain.position.base or ROOT):
            # A change of rules leaves the position where it is, so it comes before a marker that moves on.
            marker = min(group, key=lambda marker: marker.target != marker.after)
            group.remove(marker)
            taken.append(marker)
            chain = chain._link(marker)
        return chain, taken, [marker for group in waiting.values() for marker in group]

    def loose(self, marker: Marker) -> "Chain":
        """Takes a marker that has no place in the chain."""
        position = self.position
        if marker.kind == "skip":
            position = replace(position, skipped={**position.skipped, marker.rev: marker.reason or ""})
        elif marker.carries_change and (marker.base or marker.rev != marker.merge):
            commit = marker.target if marker.base else marker.rev
            position = position.with_ahead(Ahead(commit, marker.base, marker.pull, marker.is_due))
        return Chain(position, self.parts)

    def _link(self, marker: Marker) -> "Chain":
        parts = self.parts if self.parts[-1:] == (marker.after,) else ()
        if marker.merge and not marker.to:
            return Chain(self.loose(marker).position, (*parts, marker.rev))
        position = self.position.advanced(commit_or_none(marker.target), (*marker.reached, *parts))
        if marker.dropped:
            position = position.without(marker.dropped)
        if marker.kind == "rules":
            position = replace(position, rules=marker.rules, paths=marker.paths or {}, moves=marker.moves or {})
        return Chain(position)


def commit_or_none(value: str | None) -> str | None:
    return None if value == ROOT else value
