"""Reading the upstream changes that markers name."""

from collections.abc import Iterable

from msgspec.structs import replace

from bot.git import Commit
from bot.provenance import ROOT, Span, commit_or_none
from bot.repos import Repos


def read_spans(repos: Repos, spans: Iterable[Span]) -> dict[Span, Commit]:
    """Reads all changes of each span, mirrored or not. Spans that upstream no longer has are left out."""
    upstream, has = repos.upstream, repos.objects.has_commit
    known = [x for x in dict.fromkeys(spans) if has(x.commit) and (x.base in (None, ROOT) or has(x.base or ""))]
    # diff-tree --stdin remembers a parent that was overridden, so commits with their own parents go first.
    known = [x for x in known if not commit_or_none(x.base)] + [x for x in known if commit_or_none(x.base)]
    pairs = [(span.commit, commit_or_none(span.base)) for span in known]
    commits = dict(zip(known, upstream.diffs(pairs, empty_too=True), strict=True)) if known else {}
    return commits | {x: replace(commits[x], changes=upstream.diff(None, x.commit)) for x in known if x.base == ROOT}
