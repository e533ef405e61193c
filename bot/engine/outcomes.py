"""What `apply` returns: new commits, or the problems that block them."""

import hashlib
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from bot.engine.operations import Edit
from bot.errors import NeedsPersonError, Ways
from bot.git import Change, Changes, Commit, Entry, Versions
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
    """Why one file cannot be changed. Both paths are empty if they are secret, or the whole commit is at fault."""

    upstream_path: bytes
    path: bytes
    cause: str
    versions: Versions | None = None  # What a person has to choose from. `apply` gives each problem of a file these,
    left_out: bytes | None = None  # or else this: a path that may not be written. Only `path` may be shown.
    in_resolution: bool = False  # It is about what a person has put there.
    is_refusal: bool = False  # It is one of `Refusals`, so it may depend on more than the two tips and the rules.


class Blocked(Struct, frozen=True):
    """An operation that cannot be applied."""

    what: str
    commit: str | None  # Upstream's. None for a decision.
    problems: Sequence[Problem]
    answers: Ways = ()  # Set if it waits for the answer to a question, and not for a resolution.
    applied: Changes = {}  # The part that does apply, without the files of `problems`.
    may_skip: bool = True  # False: the commit was cherry-picked before, and only its remainder is blocked.

    @classmethod
    def at(cls, commit: Commit, problems: Sequence[Problem], answers: Ways = ()) -> "Blocked":
        return cls(commit.label, commit.id, problems, answers)

    @property
    def is_resolvable(self) -> bool:
        return not self.answers and all(problem.versions or problem.left_out for problem in self.problems)

    @property
    def key(self) -> str:
        """Names the operation in `Resolutions`."""
        return self.commit or self.what


class BlockedError(NeedsPersonError):
    """Ends a run at an operation that is blocked."""

    def __init__(self, blocked: Blocked) -> None:
        super().__init__(blocked.what)
        self.blocked = blocked


class Choice(Struct, frozen=True):
    """What a person chose for one file. It holds only for the versions that they were shown."""

    versions: Versions
    entry: Entry | None


class Resolution(Struct, frozen=True):
    """What a person made of one blocked operation."""

    choices: Mapping[bytes, Choice] = {}  # By path.
    extras: Sequence[Change] = ()  # Their changes to other files, from how those were with the operation applied.
    left_out: Collection[str] = ()  # The `path_digest` of each path that they were told cannot be written.
    is_for_a_part: bool = False  # It is tried on one commit of a merge, which need not have all the conflicts.


def path_digest(path: bytes) -> str:
    """Stands for a path that must not be saved."""
    return hashlib.sha256(path).hexdigest()


Resolutions = Mapping[str, Resolution]  # By `Blocked.key`.
Refusals = Mapping[tuple[bytes, Entry | None], Problem]  # Why this path must not get this file.
