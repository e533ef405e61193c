"""Plays a replay as `git cherry-pick` does, and judges its stops."""

from tests.oracle import questions
from tests.oracle.landing import answered_paths, require_cause
from tests.oracle.person import Visit
from tests.oracle.plain_git import changed, overlaid
from tests.oracle.steps import given
from tests.oracle.store import Files
from tests.oracle.table import WRONG, FaultError
from tests.oracle.truth import Ahead, Truth
from tests.oracle.upstream import Commit, mainline, with_branches
from tests.oracle.view import Change


def judge_replay(truth: Truth, visit: Visit, commit: Commit, before: Files, after: Files) -> None:
    for stop in visit.chose("confirm"):
        questions.take_confirmation(truth, stop, [commit.parent, commit])
    if any(stop.chosen[0] not in ("resolve", "confirm", "replay") for stop in visit.stops):
        truth.go_blind("a replay turned into another command")
    if not visit.landed and visit.stops:
        return truth.table.require_files(before, after, set(), "after a replay that was given up")
    change = Change.between(commit.parent, commit, truth.view)
    yet_to_come = commit.parent.files.keys() - truth.position.files.keys()
    if visit.chose("confirm") and yet_to_come & changed(commit.parent.files, commit.files):
        truth.go_blind("a file was confirmed under a name that it has yet to get")
    picked = truth.pick(change, before)
    answer = {path: text for stop in visit.stops for path, text in stop.answer.items()}
    answered = answered_paths(change, before, picked, answer)
    for stop in visit.stops:
        if stop.git_goes_on:
            require_cause(truth, stop, change, picked)
    # A commit that is next in order lands as in a sync, so what it does to replayed files is judged with the next sync.
    is_in_order = any(kind == "sync" for kind, _ in visit.landed)
    excused = answered | (change.with_partners(truth.replayed_paths) if is_in_order else set())
    if not truth.is_blind:
        if passed := change.with_partners(picked.conflicts) - excused:
            raise FaultError(WRONG, f"no stop at a conflict of git's: replay of {commit} in {min(passed)}")
        expected = overlaid(picked.files, answer, set(answer))
        truth.table.require_files(expected, after, excused - answer.keys(), "after a replay")
    truth.skipped.discard(commit)
    if commit in with_branches(mainline(truth.position)):
        truth.unjudged |= changed(before, after) & truth.replayed_paths | _undone_since(truth, commit, before, after)
        truth.files = overlaid(truth.files, after, changed(before, after))
    elif visit.landed:
        # Upstream's own file, in place of one with no local edits, must not change how the sync ends. Any other answer
        # may be meant as a local edit or not.
        unedited = answer.keys() - changed(truth.files, truth.view.files(truth.position)) - truth.replayed_paths
        truth.taken_whole |= {path for path in unedited if answer[path] == change.theirs.get(path)}
        truth.unjudged |= answered - (unedited & truth.taken_whole)
        truth.ahead.append(Ahead(commit, change.paths | changed(before, after)))
    return None


def _undone_since(truth: Truth, commit: Commit, before: Files, after: Files) -> set[str]:
    """The files in which a late replay of a skipped commit gives another result than never having skipped it.

    Git keeps the first, and "the same files whatever was replayed first" asks for the second.
    """
    old, new = (given(truth.table.git, truth.position, x)[0] for x in (truth.skipped | {commit}, truth.skipped))
    unskipped = truth.pick(Change.between(old, new, truth.view), before)
    return changed(unskipped.files, after) | unskipped.conflicts
