"""Plays a change of rules: a merge from the given files under the old rules to the same files under the new."""

from dataclasses import replace

from tests.oracle import questions
from tests.oracle.landing import land_as_one
from tests.oracle.person import Stop
from tests.oracle.rules import Rules
from tests.oracle.steps import given
from tests.oracle.truth import Truth
from tests.oracle.view import Change, View


def change_rules(truth: Truth, rules: Rules, stops: list[Stop], upstream_paths: set[str]) -> None:
    old, new = truth.view, replace(truth.view, rules=rules)
    if questions.LOST_RULES in truth.questions:
        truth.go_blind("the rules changed again after their marker was lost")
    if any(old.ruled(path) not in (old.path(path), new.ruled(path)) for path in upstream_paths):
        truth.go_blind("the rules of a moved file changed")
    files, unclear = given(truth.table.git, truth.position, truth.skipped)
    change = Change.between(files, files, old, new)
    picked = truth.pick(change)
    entangled = unclear & _entangled_with_skips(truth) & truth.position.files.keys()
    stuck = {new.path(path) for path in entangled if not old.path(path)} & change.paths
    picked.conflicts |= stuck
    truth.unjudged |= {view.path(path) for path in unclear for view in (old, new)} & change.paths - stuck
    for each in truth.ahead:
        truth.unjudged |= {path for edit in each.edits for path in edit.paths}
        each.paths |= Change.between(each.commit.parent, each.commit, new).paths
    truth.unjudged |= {new.path(path) for path in upstream_paths if old.path(path) in truth.unjudged} - {None}
    land_as_one(truth, change, picked, stops, "the change of rules")
    truth.view = new


def _entangled_with_skips(truth: Truth) -> set[str]:
    """Upstream's files from which git cannot revert a skipped commit."""
    undos = [Change.between(commit, commit.parent, View()) for commit in truth.skipped]
    merges = [truth.table.git.merge(undo.base, truth.position.files, undo.theirs) for undo in undos]
    return {path for merged in merges for path in merged.conflicts}
