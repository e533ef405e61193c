"""Skipped commits that a force-push has dropped, and that may be back under new ids, as after a rebase."""

import posixpath
from collections.abc import Collection, Iterable
from itertools import chain

from bot.engine import Skips, view_at
from bot.errors import ExternalError, GuidedError, Ways
from bot.git import Change, Commit, line_changes, shown
from bot.provenance import Position
from bot.repos import Repos
from bot.rules import Rules

_Lines = set[tuple[bytes, int, bytes]]


def require_skips_settled(
    repos: Repos, rules: Rules, position: Position, kept: Position, dropped: Collection[str]
) -> None:
    """Stops unless each dropped skip is plainly not back, or a person has skipped its new id."""
    if not (lost := [commit for commit in position.skipped if commit in dropped]):
        return
    view, graph = view_at(repos, rules, kept), repos.upstream.graph(repos.upstream_tip, beyond=kept.at)
    # Files that are not mirrored count too, since a change of rules may bring them later.
    new = list(repos.upstream.commits(commit for commit in reversed(graph) if len(graph[commit]) < 2))
    covered = Skips(repos, view, kept).covered
    coming = {commit.id for commit in new}.difference(covered, kept.picked_commits)
    for old in lost if coming else ():
        if not repos.objects.has_commit(old):
            advice = f"If it is back, skip the new id first, for the same reason: {position.skipped[old]}"
            raise _ask(position, old, f"Upstream no longer serves it, so it may be among the new ones. {advice}", None)
        if heir := _heir(repos, repos.upstream.commit(old).changes, new, covered, coming):
            path = heir.changes[0].path
            where = f"{shown(ours)} (upstream: {shown(path)})" if (ours := view.layout.path_of(path)) else shown(path)
            raise _ask(position, old, f"{heir.label} makes much the same change to {where}.", heir.id)


def _heir(
    repos: Repos, changes: list[Change], new: list[Commit], skipped: Collection[str], coming: Collection[str]
) -> Commit | None:
    """The coming commit that is most like `changes`, less what the `skipped` among the new commits have of them."""
    names = {posixpath.basename(change.path) for change in changes} | {change.new for change in changes if change.new}
    related = [x for x in new if any(posixpath.basename(y.path) in names or y.new in names for y in x.changes)]
    settled, candidates = [x for x in related if x.id in skipped], [x for x in related if x.id in coming]
    if not candidates:
        return None
    try:
        repos.upstream.prefetch_changes(chain(changes, *(commit.changes for commit in related)))
    except ExternalError:  # The cache may have the commit, while upstream no longer serves its files.
        return None if settled else candidates[0]
    return _most_alike(repos, _lines(repos, changes) - _lines(repos, chain(*(x.changes for x in settled))), candidates)


def _most_alike(repos: Repos, lines: _Lines, commits: list[Commit]) -> Commit | None:
    """The commit with the most of these lines, if that is at least half of them or of its own."""
    theirs = {commit.id: _lines(repos, commit.changes) for commit in commits}
    shared = {commit: len(own & lines) for commit, own in theirs.items()}
    alike = [x for x in commits if shared[x.id] and 2 * shared[x.id] >= min(len(lines), len(theirs[x.id]))]
    return max(alike, key=lambda commit: shared[commit.id], default=None)


def _lines(repos: Repos, changes: Iterable[Change]) -> _Lines:
    """What the changes remove and add. A line counts in any file, and the rest, such as a mode, only in its own."""
    return {
        (change.path if line.startswith(b"\n") else b"", side, line)
        for change in changes
        for side, lines in enumerate(line_changes(repos.objects, change.old, change.new))
        for line in lines
        if line.strip()
    }


def _ask(position: Position, old: str, finding: str, new: str | None) -> GuidedError:
    ways: Ways = [
        *([("If that is its new id", ["skip", new, "--reason", position.skipped[old] or "as before"])] if new else []),
        ("To bring all the new commits that are not skipped", ["sync", "--accept-rewrite", "--end-skips"]),
    ]
    return GuidedError(f"Upstream dropped {old[:12]}, which was skipped. {finding}", ways, new)
