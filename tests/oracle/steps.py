"""The changes that make up a stretch of upstream's history, and what is left of it after skips."""

from dataclasses import replace

from tests.oracle.plain_git import PlainGit, overlaid
from tests.oracle.upstream import NOTHING, Commit, mainline
from tests.oracle.view import Change, View, cherry_pick


def steps(commits: list[Commit], singled_out: set[Commit]) -> list[tuple[Commit, Commit]]:
    """Each commit with its base.

    A merge that holds a commit of `singled_out` is its branch's commits, and then what a person changed in it.
    """
    parts = []
    for commit in commits:
        if singled_out.intersection([*commit.branch, commit]):
            parts += [(each.unsettled or each.parent, each) for each in (*commit.branch, commit)]
        else:
            parts.append((commit.parent, commit))
    return parts


def given(git: PlainGit, position: Commit, skipped: set[Commit]) -> tuple[Commit, set[str]]:
    """Upstream's files at `position` without the skipped commits, and those that git cannot give so."""
    files, conflicts, identities = {}, set(), {}
    for base, commit in steps(mainline(position), skipped):
        identities |= commit.identities
        if commit not in skipped:
            change = Change.between(base, commit, View())
            picked = cherry_pick(git, change, files)
            conflicts = change.with_partners(conflicts | picked.conflicts | picked.doubts | base.contested)
            files = overlaid(picked.files, commit.files, change.with_partners(picked.conflicts))
    return replace(NOTHING, files=files, identities={path: identities[path] for path in files}), conflicts
