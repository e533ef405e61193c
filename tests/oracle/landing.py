"""Putting one change into the twin, and judging the stops that `mirror` made at it."""

from tests.oracle import questions
from tests.oracle.content import is_within
from tests.oracle.person import Answer, Stop
from tests.oracle.plain_git import changed, overlaid
from tests.oracle.store import Files
from tests.oracle.table import WRONG, FaultError
from tests.oracle.truth import Truth
from tests.oracle.upstream import Commit
from tests.oracle.view import Change, Picked


def land(truth: Truth, change: Change, picked: Picked, stops: list[Stop], name: str) -> None:
    """The twin gets git's result and the person's answers. A conflict of git's needs an answer."""
    answer = {path: text for stop in stops for path, text in stop.answer.items()}
    answered, replayed = answered_paths(change, truth.files, picked, answer), change.with_partners(truth.replayed_paths)
    truth.unjudged = change.with_partners(truth.unjudged | (replayed & (answered | picked.conflicts)))
    truth.unjudged |= answered - answer.keys()
    for each in truth.ahead:
        each.paths = change.with_partners(each.paths)
    if (passed := picked.conflicts - answered - truth.unjudged) and not truth.is_blind:
        raise FaultError(WRONG, f"no stop at a conflict of git's: {name} in {', '.join(sorted(passed))}")
    truth.files = overlaid(picked.files, answer, set(answer))
    truth.own -= change.theirs.keys()


def answered_paths(change: Change, ours: Files, picked: Picked, answer: Answer) -> set[str]:
    """The files that the person settled, also under the other names by which git may know them."""
    followed = (changed(ours, picked.files) | picked.conflicts) - change.paths if answer else set()
    return change.with_partners(answer.keys() | followed)


def require_cause(truth: Truth, stop: Stop, change: Change, picked: Picked) -> None:
    """The stop is needless unless git stops too, or the design asks there."""
    is_asked = questions.is_asked_by_design(truth, stop, change) or _renames_a_moved_file(truth, change)
    if not (picked.conflicts or picked.doubts or truth.is_blind or is_asked):
        truth.table.needless(f"git goes on: {stop}")


def land_as_one(truth: Truth, change: Change, picked: Picked, stops: list[Stop], name: str) -> None:
    """For a change of rules or a rewind, which is no commit of upstream's."""
    for stop in [] if any("confirm" in each.chosen for each in stops) else stops:
        if stop.paths and not (truth.replayed_paths | truth.unjudged).intersection(stop.paths):
            require_cause(truth, stop, change, picked)
    land(truth, change, picked, stops, name)


def look_for_blind_spots(truth: Truth, base: Commit, commit: Commit) -> None:
    view = truth.view
    added = [path for path in commit.identities.keys() - base.identities.keys() if view.ruled(path)]
    if any(view.ruled(path) in view.moves for path in added):
        truth.go_blind("a moved file came back")
    is_back = view.gone & (set(commit.identities.values()) - set(base.identities.values()))
    if is_back or any(view.path(path) in truth.confirmed for path in added):
        truth.go_blind("a file that was confirmed as deleted came back")


def _renames_a_moved_file(truth: Truth, change: Change) -> bool:
    """Git has a conflict there, which the twin does not show since it sees upstream's files where they were moved."""
    return any(is_within(path, *truth.view.moves.values()) for path in change.renames)
