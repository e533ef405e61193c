"""Which upstream file, and which upstream commit, is behind each path that a monorepo commit changed."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from bot.audit.claims import Span, span_of
from bot.audit.ledger import Line
from bot.git.history import Commit
from bot.git.objects import Change
from bot.provenance.position import ROOT, Marker, Position
from bot.replay.context import Context
from bot.replay.given import given_files
from bot.replay.step import RewrittenError
from bot.rules.paths import Layout, below, is_under, join


class Cause(NamedTuple):
    marker: Marker
    commit: Commit | None = None  # None: upstream was not asked, or no longer has it.
    change: Change | None = None


def claims_of(line: Line) -> list[Marker]:
    """The changes that a commit holds. One that was recognised by content gets the marker that it lacks."""
    claims = [marker for marker in line.held if marker.carries_change]
    if line.is_adopted and line.after.base and all(marker.kind != "adopt" for marker in line.held):
        claims.insert(0, Marker("sync", line.after.base, line.after.rules, base=line.before.base or ROOT))
    return claims


class Origins:
    def __init__(self, context: Context, line: Line, spans: Mapping[Span, Commit]) -> None:
        self._context = context
        self._line = line
        self.is_merge = bool(line.merged)
        self.claims = claims_of(line)
        self._commits = [spans.get(span_of(marker)) for marker in self.claims]
        self.decision = next((marker for marker in line.held if marker.kind in ("rules", "rewind")), None)

    @cached_property
    def layout(self) -> Layout:
        return self._context.view(self._line.after).layout

    @cached_property
    def changes(self) -> list[Change]:
        return [change for commit in self._commits if commit for change in commit.changes]

    @cached_property
    def listing(self) -> dict[bytes, bytes] | None:
        """The upstream path of every mirrored file after the commit, if upstream can still tell."""
        position = self._line.after
        with suppress(RewrittenError):
            if not position.base or self._context.objects.has_commit(position.base):
                return sources_by_place(self._context, position)
        return None

    def causes(self, place: bytes) -> list[Cause]:
        """The claims that may have changed `place`, oldest first. None of them: the monorepo did."""
        if len(self.claims) == 1 and not self._commits[0]:
            return [Cause(self.claims[0])]
        return self._by_place.get(place, [])

    def brought(self, place: bytes) -> bool:
        """Whether a file that the commit added is upstream's."""
        if place in self._by_place or (self.decision and self.listing is not None and place in self.listing):
            return True
        in_the_dark = None in self._commits or bool(self.decision and self.listing is None)
        if self._line.is_original and self.claims and self.claims[0].merge:
            in_the_dark = True  # A merge's last part holds more, or less, than the merge's own difference.
        return in_the_dark and place != b".gitmodules" and any(is_under(place, home) for home in self.layout.homes)

    def source(self, place: bytes) -> bytes | None:
        if causes := self._by_place.get(place):
            return next(cause.change[0] for cause in reversed(causes) if cause.change)
        if self.decision and self.listing is not None:
            return self.listing.get(place)
        return source_by_rules(self.layout, place)

    @cached_property
    def _by_place(self) -> dict[bytes, list[Cause]]:
        causes: dict[bytes, list[Cause]] = {}
        for marker, commit in zip(self.claims, self._commits, strict=True):
            # A deletion goes first: two upstream paths may take turns at one place.
            for change in sorted(commit.changes, key=lambda change: bool(change[2])) if commit else ():
                if place := self.layout.place(change[0]):
                    causes.setdefault(place, []).append(Cause(marker, commit, change))
        return causes


def sources_by_place(context: Context, position: Position) -> dict[bytes, bytes]:
    """The upstream path of each file that the monorepo has been given."""
    files, place_of = given_files(context, position, list(position.paths)), context.view(position).layout.place
    return {place: source for source in files if (place := place_of(source))}


def source_by_rules(layout: Layout, place: bytes) -> bytes | None:
    """The one upstream path that the rules send to `place`, if they can be read backward."""
    moved = [
        join(ruled, below(place, to)) for ruled, to in layout.moves.items() if to is not None and is_under(place, to)
    ]
    candidates = {
        join(source, below(ruled, home))
        for ruled in moved or [place]
        for source, home in layout.table.items()
        if is_under(ruled, home)
    }
    sources = [source for source in candidates if layout.place(source) == place]
    return sources[0] if len(sources) == 1 else None
