"""The changes that make up a stretch of upstream's history, and what is left of it after skips."""

from dataclasses import replace

from tests.oracle.plain_git import PlainGit, overlaid
from tests.oracle.upstream import NOTHING, Commit, mainline
from tests.oracle.view import Change, View, cherry_pick


def steps(commits: list[Commit]) -> list[tuple[Commit, Commit]]:
    """Each commit with its base. A merge is its branch's commits, and then what a person changed in it."""
    return [(x.unsettled or x.parent, x) for commit in commits for x in (*commit.branch, commit)]


def given(git: PlainGit, position: Commit, skipped: set[Commit]) -> tuple[Commit, set[str]]:
    """Upstream's files at `position` without the skipped commits, and those that git cannot give so."""
    files, conflicts, identities = {}, set(), {}
    for commit in mainline(position):
        parts = steps([commit]) if skipped.intersection([*commit.branch, commit]) else [(commit.parent, commit)]
        for base, each in parts:
            identities |= each.identities
            if each not in skipped:
                change = Change.between(base, each, View())
                picked = cherry_pick(git, change, files)
                conflicts = change.with_partners(conflicts | picked.conflicts | picked.doubts)
                files = overlaid(picked.files, each.files, change.with_partners(picked.conflicts))
    return replace(NOTHING, files=files, identities={path: identities[path] for path in files}), conflicts
