"""What the planner hands on, and why a step may not land."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal

from msgspec import Struct

from bot.errors import NeedsPersonError
from bot.git.history import Commit
from bot.git.objects import Change, Entry
from bot.replay.merge import Sides


class Step(Struct, gc=False):
    """The difference between two planned trees, in upstream's paths. It lands whole or not at all."""

    commit: Commit  # Gives the step its message.
    changes: list[Change]
    previous: str | None  # The position before it.
    reaches: str  # The position after it.
    shape: Literal["commit", "merge", "fold", "squash", "snapshot"] = "commit"
    members: Sequence[Commit] = ()  # The other commits that it holds, oldest first.
    reached: Sequence[str] = ()  # Commits that were replayed ahead, and are in order from here on.
    pull: int | None = None
    merged: Sequence[str] = ()  # All the other commits that it holds, whatever they change.
    is_unmerged: bool = False  # A pull request that upstream has not merged.

    @property
    def originals(self) -> Sequence[Commit]:
        """The upstream commits whose work this is. A merge that only joins is none of them."""
        return (*self.members, self.commit) if self.shape == "fold" else self.members or (self.commit,)


class Problem(Struct, frozen=True):
    source: bytes
    place: bytes
    cause: str
    sides: Sides | None = None  # Set if a person can settle it by choosing the file's content.


Landing = tuple[bytes, Entry | None]  # A monorepo path, and what it is to become.
Refusals = dict[Landing, Problem]


class BlockedError(NeedsPersonError):
    """A step cannot land. `commit` is None for a step that is no upstream commit, such as a change of rules."""

    def __init__(self, what: str, commit: str | None, problems: Sequence[Problem]) -> None:
        super().__init__(what)
        self.commit = commit
        self.problems = problems
        self.is_resolvable = all(problem.sides for problem in problems)


class RewrittenError(NeedsPersonError):
    """The position is no longer on the upstream branch."""


def blocked(commit: Commit, problems: Sequence[Problem]) -> BlockedError:
    return BlockedError(f"{commit.id[:12]} ({commit.subject[:100]})", commit.id, problems)


def compose(changes: Sequence[Sequence[Change]]) -> list[Change]:
    """The net effect of changes that follow one another."""
    net: dict[bytes, Change] = {}
    for batch in changes:
        for path, old, new in batch:
            net[path] = (path, net[path][1] if path in net else old, new)
    return [change for change in net.values() if change[1] != change[2]]


def in_batches(steps: Iterable[Step], size: int | None) -> Iterator[list[Step]]:
    """Batches that start at `size` and grow; None gives one. If the planner stops, the steps before that still come."""
    steps = iter(steps)
    while True:
        batch: list[Step] = []
        try:
            batch += islice(steps, size)
        except BlockedError:
            yield batch
            raise
        yield batch
        if not size or len(batch) < size:
            return
        size *= 4
