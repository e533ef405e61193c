"""How far a mirror has come, and how each marker changes that."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from functools import reduce

from msgspec import Struct
from msgspec.structs import replace

from bot.git import Change, is_under_any, longest_match, translate
from bot.rules import Rules, smallest_moves

ROOT = "root"  # In a marker, stands for the time before the first commit.


class Span(Struct, frozen=True, gc=False):
    """An upstream change: all from `base` to `commit`. With no `base`, it is that one commit's."""

    commit: str
    base: str | None = None


class Kind(StrEnum):
    """The word in a marker that says which operation made the commit."""

    SYNC = "sync"  # A Pick in order.
    REPLAY = "replay"  # A Pick out of order.
    SKIP = "skip"
    ADOPT = "adopt"
    RULES = "rules"  # ChangeRules or Move.
    REWIND = "rewind"
    FOUND = "found"  # Record.
    MOVED = "moved"  # ConfirmMove.
    DELETED = "deleted"  # ConfirmDeletion.


class Marker(Struct, frozen=True, gc=False):
    """One `Mirror-Source` line. docs/provenance.md defines its fields. `rev`, `after`, `to` and `base` may be ROOT."""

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
    deleted: tuple[bytes, ...] = ()  # Upstream's paths.
    refuted: tuple[bytes, ...] = ()  # The keys of possible moves that were none.

    @property
    def target(self) -> str:
        """The position after the commit, if the marker is in order."""
        return self.to or self.rev

    @property
    def span(self) -> Span:
        """The upstream change that the commit holds."""
        is_branch_commit = self.merge and self.rev != self.merge
        return Span(self.target, self.base) if self.base and not is_branch_commit else Span(self.rev)

    @property
    def is_pick(self) -> bool:
        """Whether a `Pick` wrote it, so that the commit holds an upstream change."""
        return self.kind in (Kind.SYNC, Kind.REPLAY)

    @property
    def resets_position(self) -> bool:
        """Whether the marker sets the position outright, so that the commit's files are not checked against it."""
        return self.kind in (Kind.ADOPT, Kind.REWIND)

    @property
    def is_resolved(self) -> bool:
        return self.note == "resolved"

    def as_cherry_picked(self) -> "CherryPicked":
        return CherryPicked(self.target if self.base else self.rev, self.base, self.pull, self.is_due)


class CherryPicked(Span, frozen=True):
    """An upstream change that the monorepo got out of order."""

    pull: int | None = None
    is_due: bool = False  # It was on upstream's branch, so a sync will reach it unless upstream is rewritten.


class Rework(Struct, frozen=True):
    """A commit of the monorepo's own that undid or altered an earlier one's edit to a file."""

    commit: str
    change: Change  # Its path is upstream's.


class Position(Struct, frozen=True):
    """What the monorepo has of upstream, and under which rules."""

    rules: str  # The fingerprint of `exclude`, `rename` and `replace`.
    paths: dict[bytes, bytes]
    at: str | None = None  # This upstream commit and all of its ancestors are accounted for.
    moves: dict[bytes, bytes | None] = {}
    cherry_picked: tuple[CherryPicked, ...] = ()
    skipped: dict[str, str] = {}  # The reason, by commit.
    possible_moves: dict[bytes, bytes] = {}  # Like `moves`, but only a look-alike suggests them. Nothing follows them.
    deleted: tuple[bytes, ...] = ()  # The upstream paths of the files that a person has said are to stay deleted.
    # Recognised commits that wait for a decision, each with the commit that undid it and an upstream path.
    undone: dict[str, tuple[str, bytes]] = {}
    reworks: tuple[Rework, ...] = ()  # Oldest first.

    @classmethod
    def initial(cls, rules: Rules) -> "Position":
        """Under today's rules, before the first commit."""
        return cls(rules.fingerprint, rules.paths)

    @property
    def mapping(self) -> tuple[object, ...]:
        """All that decides where upstream's files go, and how they are rewritten."""
        return self.rules, self.paths, self.moves

    @property
    def picked_commits(self) -> list[str]:
        return [each.commit for each in self.cherry_picked]

    def follows(self, rules: Rules) -> bool:
        return (self.rules, self.paths) == (rules.fingerprint, rules.paths)

    def under(self, rules: Rules) -> "Position":
        """With today's rules, for an upstream that has nothing in common with the last one. The moves stay."""
        moves = {old: new for old, new in self.moves.items() if is_under_any(old, rules.paths.values())}
        return replace(self, rules=rules.fingerprint, paths=rules.paths, moves=moves)

    def has_rules_of(self, other: "Position") -> bool:
        return (self.rules, self.paths) == (other.rules, other.paths)

    def with_mapping_of(self, other: "Position | Marker") -> "Position":
        return replace(self, rules=other.rules, paths=other.paths or {}, moves=other.moves or {})

    def advanced(self, at: str | None, reached: Iterable[str] = ()) -> "Position":
        """Moves to another commit. `reached` are the cherry-picked commits that this one accounts for."""
        if not self.cherry_picked:
            return replace(self, at=at)
        gone = {at, *reached}
        return replace(self, at=at, cherry_picked=tuple(x for x in self.cherry_picked if x.commit not in gone))

    def without(self, dropped: Collection[str]) -> "Position":
        """Forgets that these commits were skipped, cherry-picked or undone."""
        undone = {commit: own for commit, own in self.undone.items() if commit not in dropped}
        skipped = {commit: reason for commit, reason in self.skipped.items() if commit not in dropped}
        kept = tuple(each for each in self.cherry_picked if each.commit not in dropped)
        return replace(self, cherry_picked=kept, skipped=skipped, undone=undone)

    def with_cherry_picked(self, new: CherryPicked) -> "Position":
        """Adds `new`, and ends any skip of that commit. A whole pull request replaces its earlier heads."""
        position = self.without([new.commit])
        others = [each for each in position.cherry_picked if not (new.base and new.pull and each.pull == new.pull)]
        return replace(position, cherry_picked=(*others, new))

    def with_confirmation(self, marker: Marker) -> "Position":
        """Adds what a person has said of files that are gone from their place."""
        moves = marker.moves or {}
        # An entry that leaves a file where it is answers nothing.
        answered = {*marker.refuted, *(old for old, new in moves.items() if new != translate(self.moves, old))}
        return replace(
            self,
            moves=smallest_moves(self.moves, moves),
            possible_moves={old: new for old, new in self.possible_moves.items() if old not in answered},
        )

    def possible_move_of(self, rule_path: bytes | None) -> bytes | None:
        """The key of the possible move that would take this path along."""
        return longest_match(self.possible_moves, rule_path) if rule_path and self.possible_moves else None

    def with_deleted(self, upstream_paths: Collection[bytes]) -> "Position":
        return replace(self, deleted=tuple(sorted({*self.deleted, *upstream_paths}))) if upstream_paths else self


class Chain(Struct, frozen=True):
    """Follows markers from a position. A marker is in order if its `after` is where the chain has come to."""

    position: Position
    parts: tuple[str, ...] = ()  # The commits so far of an unfolded merge. Until its last, they count as cherry-picked.

    def sort(self, markers: Iterable[Marker]) -> tuple[list[Marker], list[Marker]]:
        """Returns the markers that are in order, as they follow one another, and the loose ones."""
        chain, in_order = self, []
        waiting: dict[str | None, list[Marker]] = {}
        for marker in markers:
            waiting.setdefault(marker.after, []).append(marker)
        # The next marker follows the last part of an unfolded merge, or else the position.
        while group := waiting.get(chain.parts[-1] if chain.parts else "") or waiting.get(chain.position.at or ROOT):
            # A change of rules leaves the position where it is, so it comes before a marker that moves on.
            marker = min(group, key=lambda marker: marker.target != marker.after)
            group.remove(marker)
            in_order.append(marker)
            chain = chain.advance(marker)
        return in_order, [marker for group in waiting.values() for marker in group]

    def follow(self, markers: Iterable[Marker]) -> "Chain":
        """The chain after the markers of one commit, in whatever order they stand there."""
        in_order, rest = self.sort(markers)
        return reduce(Chain.add_loose, rest, reduce(Chain.advance, in_order, self))

    def advance(self, marker: Marker) -> "Chain":
        """Follows a marker that is in order, which moves the position to its target."""
        parts = self.parts if self.parts[-1:] == (marker.after,) else ()
        if marker.merge and not marker.to:
            return Chain(self.add_loose(marker).position, (*parts, marker.rev))
        position = self.position.advanced(commit_or_none(marker.target), (*marker.reached, *parts))
        if marker.deleted:
            position = position.with_deleted(marker.deleted)
        if marker.dropped:
            position = position.without(marker.dropped)
        return Chain(position.with_mapping_of(marker) if marker.paths else position)

    def add_loose(self, marker: Marker) -> "Chain":
        """Follows a skip, a confirmation or a cherry-pick. It ignores the other kinds, which count only in order."""
        position = self.position.with_deleted(marker.deleted)
        if marker.kind == Kind.SKIP:
            skipped = {**position.skipped, marker.rev: marker.reason or ""}
            undone = {commit: own for commit, own in position.undone.items() if commit != marker.rev}
            position = replace(position, skipped=skipped, undone=undone).without(marker.dropped)
        elif marker.kind in (Kind.MOVED, Kind.DELETED):
            position = position.with_confirmation(marker)
        # The commit for an unfolded merge itself holds only what its parts left over, and not the whole merge.
        elif marker.is_pick and (marker.base or marker.rev != marker.merge):
            position = position.with_cherry_picked(marker.as_cherry_picked())
        return Chain(position, self.parts)


def commit_or_none(value: str | None) -> str | None:
    return None if value == ROOT else value
