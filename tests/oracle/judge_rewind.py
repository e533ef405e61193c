"""Plays `sync --accept-rewrite` up to the commit from which the sync goes on as usual."""

from tests.oracle.landing import land_as_one, look_for_blind_spots
from tests.oracle.person import Stop, Visit
from tests.oracle.questions import repeats
from tests.oracle.steps import given
from tests.oracle.truth import Ahead, Truth
from tests.oracle.upstream import Commit, mainline, with_branches
from tests.oracle.view import Change


def rewind(truth: Truth, visit: Visit, stops: list[Stop], tip: Commit) -> None:
    """`mirror` may choose the commit to go to: the last one in common, or any of the new ones."""
    kept, chosen = with_branches(mainline(tip)), [oid for kind, oid in visit.landed if kind == "rewind"]
    common = [each for each in mainline(truth.position) if each in kept] or [truth.position]
    target = next((each for each in mainline(tip) if each.oid in chosen), common[-1])
    target = common[-1] if target in common else target  # `mirror`'s own record may lag behind a replayed commit.
    if not visit.chose("--end-skips"):
        truth.skipped |= {each for each in kept if each.rebased_from in truth.skipped}
    for each in truth.ahead:
        if each.commit not in kept:
            truth.unjudged |= each.paths if each.is_by_hand else {path for edit in each.edits for path in edit.paths}
    # Where the monorepo made the same change as a dropped commit, that may stay as its own.
    for commit in (each for each in with_branches(mainline(truth.position)) if each not in kept):
        dropped = Change.between(commit.parent, commit, truth.view)
        truth.unjudged |= {x for own in truth.own_changes if repeats(dropped, own) for x in own.paths & dropped.paths}
    if target is not truth.position:
        (old, unclear), (new, more) = (given(truth.table.git, x, truth.skipped) for x in (truth.position, target))
        change = Change.between(old, new, truth.view)
        truth.unjudged |= {truth.view.path(path) for path in unclear | more} - {None}
        look_for_blind_spots(truth, old, new)
        land_as_one(truth, change, truth.pick(change), stops, "the rewind")
        _keep_reverts(truth, visit, kept[kept.index(target) + 1 :])
    truth.reach(with_branches(mainline(target)))
    truth.ahead = [each for each in truth.ahead if each.commit in kept]
    truth.position = target


def _keep_reverts(truth: Truth, visit: Visit, pending: list[Commit]) -> None:
    """A commit that the monorepo reverted stays reverted when it comes back under a new id."""
    for commit in pending:
        if commit.rebased_from in truth.reverted and all(stop.commit != commit.oid for stop in visit.stops):
            undo = Change.between(commit, commit.parent, truth.view)
            truth.ahead.append(Ahead(commit, undo.paths, [undo]))
