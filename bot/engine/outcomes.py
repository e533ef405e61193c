"""What `apply` returns: new commits, or the problems that block them."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from bot.engine.operations import Edit
from bot.errors import NeedsPersonError, Ways
from bot.git import Changes, Commit, Entry, Versions
from bot.provenance import Marker, Position


class CommitText(Struct, frozen=True, gc=False):
    """What a new commit says."""

    message: bytes  # Up to where the markers go.
    author: bytes | None = None  # None: the committer.
    date: bytes | None = None  # None: now.


class NewCommit(Struct, frozen=True, gc=False):
    """A commit that is yet to be written. Its parent is the new commit before it, or else the monorepo's tip."""

    text: CommitText
    marker: Marker
    changes: Changes = {}
    edits: Sequence[Edit] = ()  # What `changes` were made from.


class Applied(Struct, frozen=True, gc=False):
    """The commits of one operation, which are delivered together or not at all."""

    commits: Sequence[NewCommit]
    before: Position
    after: Position
    was_present: bool = False  # A pick had edits, but they changed nothing. See `Series.record_present_pick`.


class Problem(Struct, frozen=True):
    """Why one file cannot be changed. Both paths are empty if the cause is the commit as a whole."""

    upstream_path: bytes
    path: bytes
    cause: str
    versions: Versions | None = None  # Set if a person can resolve it by choosing the file's content.


class Blocked(Struct, frozen=True):
    """An operation that cannot be applied."""

    what: str
    commit: str | None  # Upstream's. None for a decision.
    problems: Sequence[Problem]
    answers: Ways = ()  # Set if it waits for the answer to a question, and not for a resolution.

    @classmethod
    def at(cls, commit: Commit, problems: Sequence[Problem], answers: Ways = ()) -> "Blocked":
        return cls(f"{commit.id[:12]} ({commit.subject[:100]})", commit.id, problems, answers)

    @property
    def is_resolvable(self) -> bool:
        return not self.answers and all(problem.versions for problem in self.problems)


class BlockedError(NeedsPersonError):
    """Ends a run at an operation that is blocked."""

    def __init__(self, blocked: Blocked) -> None:
        super().__init__(blocked.what)
        self.blocked = blocked


Resolutions = Mapping[tuple[bytes, Versions], Entry | None]  # What a person chose, for this conflict at this path.
Refusals = Mapping[tuple[bytes, Entry | None], Problem]  # Why this path must not get this file.
