"""What the commands return. `--json` prints these as they are."""

from typing import Literal

from msgspec import Struct

from bot.audit.records import SummaryLine
from bot.errors import Ways
from bot.git import Action, shown


class FileChange(Struct, frozen=True, gc=False):
    """What happened to one file of the monorepo."""

    path: str
    upstream_path: str | None
    action: Action


class Landed(Struct, frozen=True, gc=False):
    """A commit made in the monorepo."""

    commit: str | None  # None on a dry run.
    kind: str  # Of its marker.
    upstream_commit: str | None
    subject: str
    pull: int | None
    files: list[FileChange]


class StopPath(Struct, frozen=True):
    """One file that a stop is about."""

    path: str
    upstream_path: str
    cause: str


class Stop(Struct, frozen=True):
    """Why a mirror did not get through all of its work."""

    exit_code: int
    message: str
    upstream_commit: str | None = None
    paths: list[StopPath] = []
    commands: list[str] = []  # The ways to go on, as `message` gives them.
    is_resolvable: bool = False  # `mirror resolve` can lay it out, and it lasts until a tip or a rule changes.
    retry_after: float | None = None  # Seconds, if a remote said when to come back.
    ways: Ways = ()  # The purpose and the words of each of `commands`, without the options of this run.


class Held(Struct, frozen=True):
    """The first commit that waits for other pull requests. All after it wait too."""

    upstream_commit: str
    pull: int | None
    waits_for: list[str]

    def __str__(self) -> str:
        return f"{self.upstream_commit[:12]} and what follows wait for {', '.join(self.waits_for)}"


class Remarks(Struct):
    """What a job has to tell besides its commits."""

    notes: list[str] = []
    held: Held | None = None


class MirroredPull(Struct, frozen=True):
    """What became of an open upstream pull request."""

    number: int
    state: Literal["waiting", "mirrored", "stopped", "failed", "landed", "closed"]
    pull_request: str | None = None  # The monorepo's.
    detail: str = ""

    def __str__(self) -> str:
        return ": ".join(filter(None, [f"#{self.number} {self.state}", self.pull_request, self.detail]))


class MirrorResult(Struct, frozen=True):
    """What a command did for one mirror."""

    mirror: str
    commits: list[Landed] = []
    head: str | None = None  # The tip of the branch that was delivered to, afterwards.
    notes: list[str] = []
    stop: Stop | None = None
    held: Held | None = None
    pull_request: str | None = None  # The URL of the bot's.
    pulls: list[MirroredPull] = []
    tests: list[SummaryLine] = []  # What `commits` do to the tests, all in all.


class Report(Struct, frozen=True):
    """The result of a command that can write."""

    mirrors: list[MirrorResult]
    dry_run: bool = False

    @property
    def exit_code(self) -> int:
        return max((result.stop.exit_code for result in self.mirrors if result.stop), default=0)


def file_change(path: bytes, upstream_path: bytes | None, action: Action) -> FileChange:
    return FileChange(shown(path), shown(upstream_path) if upstream_path else None, action)
