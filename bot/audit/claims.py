"""The upstream changes that markers name."""

from collections.abc import Iterable

from msgspec.structs import replace

from bot.git.history import Commit
from bot.provenance.position import ROOT, Marker
from bot.replay.context import Context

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
