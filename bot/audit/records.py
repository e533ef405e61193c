"""What the audit tells. `--json` prints these as they are."""

from typing import Literal

from msgspec import Struct

from bot.text import counted

EventKind = Literal["imported", "renamed", "moved", "deleted", "left", "disabled", "enabled", "skipped"]


class AuditEvent(Struct, frozen=True, gc=False):
    """One thing that happened to one test."""

    mirror: str
    event: EventKind
    path: str | None  # In the monorepo afterwards, or where it last was. None: only upstream could tell.
    from_path: str | None = None
    upstream_path: str | None = None
    commit: str | None = None
    upstream_commit: str | None = None  # None: the monorepo did it.
    pull: int | None = None
    author: str | None = None
    date: str | None = None
    similarity: int | None = None
    detail: str | None = None


class SummaryLine(Struct, frozen=True):
    """Events of one kind on one test, or on several in the folder `path`, which then ends with a slash."""

    event: EventKind
    tests: int
    path: str
    from_path: str | None = None
    detail: str | None = None

    def __str__(self) -> str:
        where = f"{self.from_path} → {self.path}" if self.from_path else self.path
        return f"{self.event:8}  {self.count}: {where}" + (f" ({self.detail})" if self.detail else "")

    @property
    def count(self) -> str:
        return counted(self.tests, "test")


class FileHistory(Struct, gc=False):
    """One mirrored file, under all of its names."""

    is_test: bool
    now: str | None  # None: the monorepo does not have it.
    events: list[AuditEvent]


class TracedCommit(Struct, frozen=True, gc=False):
    """A monorepo commit, and one thing that it records. `local` is an edit of the monorepo's own."""

    commit: str
    kind: str
    subject: str
    upstream_commit: str | None = None
    base: str | None = None  # It holds all from this upstream commit on.
    pull: int | None = None
    note: str | None = None


class Log(Struct):
    """All that one mirror's history tells."""

    mirror: str
    files: list[FileHistory] = []
    order: list[int] = []  # The file of each event, oldest event first.
    commits: list[TracedCommit] = []
    touched: dict[str, list[int]] = {}  # The files that each monorepo commit changed.
    notes: list[str] = []

    def test_events(self) -> list[tuple[int, AuditEvent]]:
        """Oldest first, each with the number of its file."""
        queues = [iter(file.events) for file in self.files]
        return [(number, next(queues[number])) for number in self.order if self.files[number].is_test]


class Sites(Struct, frozen=True):
    """The repositories' web addresses, where they are on a forge."""

    monorepo: str | None
    upstreams: dict[str, str]  # By mirror.


class Audit(Struct, frozen=True):
    """The result of `mirror audit`."""

    events: list[AuditEvent]
    summary: list[SummaryLine]
    tests: list[FileHistory]  # Those that `events` are about, with their whole histories.
    sites: Sites
    notes: list[str]


class MirrorTrace(Struct, frozen=True):
    """What one mirror knows about a query."""

    mirror: str
    commits: list[TracedCommit] = []
    files: list[FileHistory] = []
    reason: str | None = None  # Why it never arrived, or not as a commit of its own.


class Trace(Struct, frozen=True):
    """The result of `mirror trace`."""

    query: str
    mirrors: list[MirrorTrace]
    notes: list[str] = []

    @property
    def exit_code(self) -> int:
        return 0 if self.mirrors else 1


FindingKind = Literal[
    "mismatch", "unaccounted", "lost", "unverifiable", "unexplained", "quoted", "local-edit", "resolved", "dropped",
    "review",
]  # fmt: skip


class Finding(Struct, frozen=True):
    """One failure or remark of `mirror verify`."""

    kind: FindingKind
    commit: str | None
    upstream_commit: str | None
    path: str | None
    detail: str


class MirrorVerdict(Struct, frozen=True):
    """What `mirror verify` found in one mirror."""

    mirror: str
    checked: int = 0  # Commits that were recomputed.
    failures: list[Finding] = []
    remarks: list[Finding] = []
    error: str | None = None  # What kept it from being checked in full.
    exit_code: int = 0


class Verdict(Struct, frozen=True):
    """The result of `mirror verify`."""

    mirrors: list[MirrorVerdict]

    @property
    def exit_code(self) -> int:
        return max(each.exit_code for each in self.mirrors)
