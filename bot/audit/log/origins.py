"""Which upstream file, and which upstream commit, is behind each path that a monorepo commit changed."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct

from bot.engine import expected_paths, view_at
from bot.git import GITMODULES, Change, Commit, deletions_first, is_under_any
from bot.history import CommitRecord
from bot.provenance import ROOT, Kind, Marker, Span
from bot.repos import Repos
from bot.rules import Layout, Rules

# The decisions that add, move or delete files with no upstream commit, and the reason that the log gives for that.
FILE_DECISIONS: dict[str | None, str] = {Kind.RULES: "the rules changed", Kind.REWIND: "upstream was rewritten"}


class Cause(Struct, frozen=True, gc=False):
    """A marker that may have changed a file."""

    marker: Marker
    commit: Commit | None = None  # Upstream's. None: it was not read, or upstream no longer has it.
    change: Change | None = None


def claims_of(record: CommitRecord) -> list[Marker]:
    """The markers for the upstream changes in a commit. One that was recognised by content gets a marker here."""
    claims, base = [marker for marker in record.confirmed if marker.is_pick], record.after.at
    if record.has_jumped and base and all(marker.kind != Kind.ADOPT for marker in record.confirmed):
        claims.insert(0, Marker(Kind.SYNC, base, record.after.rules, base=record.before.at or ROOT))
    return claims


class Origins:
    """The upstream side of one monorepo commit."""

    def __init__(self, repos: Repos, rules: Rules, record: CommitRecord, spans: Mapping[Span, Commit]) -> None:
        self._repos, self._rules, self.record = repos, rules, record
        self.claims = claims_of(record)
        self._commits = [spans.get(marker.span) for marker in self.claims]
        self.decision = next((marker.kind for marker in record.confirmed if marker.kind in FILE_DECISIONS), None)

    @cached_property
    def layout(self) -> Layout:
        return view_at(self._repos, self._rules, self.record.after).layout

    @cached_property
    def changes(self) -> list[Change]:
        return [change for commit in self._commits if commit for change in commit.changes]

    @cached_property
    def upstream_paths(self) -> dict[bytes, bytes] | None:
        """The upstream path of every mirrored file after the commit, if upstream can still tell."""
        position = self.record.after
        if position.at and not self._repos.objects.has_commit(position.at):
            return None
        return {path: key for key, path in expected_paths(self._repos, self._rules, position).items()}

    def causes(self, path: bytes) -> list[Cause]:
        """The markers that changed the file, oldest first. If there is none, the monorepo did."""
        if len(self.claims) == 1 and not self._commits[0]:
            return [Cause(self.claims[0])]
        return self._by_path.get(path, [])

    def brought(self, path: bytes) -> bool:
        """Whether a file that the commit added is upstream's."""
        if path in self._by_path or (self.decision and self.upstream_paths is not None and path in self.upstream_paths):
            return True
        # The last part of an unfolded merge holds more, or less, than the merge's own diff.
        is_part = self.record.is_as_written and self.claims and self.claims[0].merge
        is_unknown = bool(is_part or None in self._commits or (self.decision and self.upstream_paths is None))
        return is_unknown and path != GITMODULES and is_under_any(path, self.layout.mirror_roots)

    def upstream_path(self, path: bytes) -> bytes | None:
        if causes := self._by_path.get(path):
            return next(cause.change.path for cause in reversed(causes) if cause.change)
        upstream_paths = self.upstream_paths if self.decision else None
        return self.layout.upstream_path_of(path) if upstream_paths is None else upstream_paths.get(path)

    @cached_property
    def _by_path(self) -> dict[bytes, list[Cause]]:
        causes: dict[bytes, list[Cause]] = {}
        for marker, commit in zip(self.claims, self._commits, strict=True):
            for change in deletions_first(commit.changes) if commit else ():
                if path := self.layout.path_of(change.path):
                    causes.setdefault(path, []).append(Cause(marker, commit, change))
        return causes
