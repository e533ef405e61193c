"""The upstream changes that markers name."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from bot.git.bulk import Files, Renames, scored_renames
from bot.git.history import Commit, History
from bot.git.objects import Change, is_regular
from bot.git.workbench import Workbench
from bot.provenance.position import ROOT, Marker
from bot.replay.context import Context
from bot.rules.paths import Layout
from bot.rules.patterns import shown

Span = tuple[str, str | None]  # An upstream commit, and where its change starts from. None: its own parent.


def span_of(marker: Marker) -> Span:
    is_member = marker.merge and marker.rev != marker.merge
    return (marker.target, marker.base) if marker.base and not is_member else (marker.rev, None)


def read_spans(context: Context, spans: Iterable[Span]) -> dict[Span, Commit]:
    """Each with all of its changes, mirrored or not. Those that upstream no longer has are left out."""
    upstream, has = context.upstream, context.objects.has_commit
    known = [(id, base) for id, base in dict.fromkeys(spans) if has(id) and (base in (None, ROOT) or has(base or ""))]
    # Once git is given another parent for a commit it keeps that one, so the plain ones go first.
    known.sort(key=lambda span: span[1] not in (None, ROOT))
    pairs = [(id, None if base == ROOT else base) for id, base in known]
    commits = dict(zip(known, upstream.commits(pairs, empty_too=True), strict=True)) if known else {}
    for id, base in known:
        if base == ROOT:
            commits[id, base] = replace(commits[id, base], changes=upstream.diff(None, id))
    return commits


def departures(context: Context, cases: Sequence[tuple[Layout, list[Change], set[bytes]]]) -> list[Renames]:
    """For each upstream change: which of the given deleted files it moved to a path that the rules leave out."""
    groups = []
    for layout, changes, sources in cases:
        deleted = {path: old for path, old, new in changes if old and not new and path in sources}
        added = {path: new for path, old, new in changes if new and not old and layout.place(path) is None}
        groups.append((deleted, added))
    return find_scored(context.bench, context.upstream, groups)


def departure_detail(target: bytes) -> str:
    return f"upstream moved it to {shown(target)}"


def find_scored(bench: Workbench, side: History, groups: Sequence[tuple[Files, Files]]) -> list[Renames]:
    side.need(
        entry for group in groups if all(group) for files in group for entry in files.values() if is_regular(entry)
    )
    return scored_renames(bench, groups)


def split(changes: Iterable[Change]) -> tuple[Files, Files]:
    """The deleted files, and the added ones."""
    changes = list(changes)
    return (
        {path: old for path, old, new in changes if old and not new},
        {path: new for path, old, new in changes if new and not old},
    )
