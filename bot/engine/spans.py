"""Reading the upstream changes that markers and positions name."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from bot.engine.view import View
from bot.git import Change, Commit, GitError
from bot.provenance import ROOT, Span, commit_or_none
from bot.repos import Repos


def read_spans(repos: Repos, spans: Iterable[Span], within: Sequence[bytes] = ()) -> dict[Span, Commit]:
    """The last commit of each span, with all of the span's changes. Those that upstream no longer has are left out."""
    upstream, has = repos.upstream, repos.objects.has_commit
    known = [x for x in dict.fromkeys(spans) if has(x.commit) and (x.base in (None, ROOT) or has(x.base or ""))]
    # diff-tree --stdin remembers a parent that was overridden, so commits with their own parents go first.
    known.sort(key=lambda span: bool(commit_or_none(span.base)))
    pairs = [(span.commit, commit_or_none(span.base)) for span in known]
    commits = dict(zip(known, upstream.diffs(pairs, within, empty_too=True), strict=True)) if known else {}
    from_root = (span for span in known if span.base == ROOT)
    return commits | {x: replace(commits[x], changes=upstream.diff(None, x.commit, within)) for x in from_root}


def changes_of(repos: Repos, view: View, spans: Sequence[Span]) -> dict[str, list[Change]]:
    """The changes of each span to mirrored files, by its commit, in the given order."""
    commits = read_spans(repos, spans, view.layout.upstream_roots)
    if lost := next((span for span in spans if span.base and span not in commits), None):
        raise GitError(f"Cannot read upstream's commits {lost.base}..{lost.commit}.")
    return {span.commit: view.relevant(commits[span].changes) if span in commits else [] for span in spans}


def commits_inside(repos: Repos, picked: Span) -> Collection[str]:
    """The commit, with the rest of its range or all that it merges."""
    parents = repos.objects.header(picked.commit).parents
    if not picked.base and len(parents) < 2:
        return [picked.commit]
    return repos.upstream.graph(picked.commit, beyond=commit_or_none(picked.base or parents[0]))
