"""The questions that the design asks although git would go on, and what their answers mean."""

from itertools import takewhile

from tests.oracle.content import is_within
from tests.oracle.person import Stop
from tests.oracle.store import Files
from tests.oracle.truth import Truth
from tests.oracle.upstream import Commit
from tests.oracle.view import Change

# What a history can give cause to ask about.
LOOK_ALIKE, REWRITE, NEW_TOP = "look-alike", "rewrite", "renamed mapped folder"
UNMARKED, LOST_DECISION, LOST_RULES = "upstream's change with no marker", "lost decision", "lost change of rules"
PRUNED = "dropped commits are gone"
_BY_ADVICE = [
    ("--moved-to", LOOK_ALIKE),
    ("--upstream", NEW_TOP),
    ("adopt", UNMARKED),
    ("adopt", PRUNED),
]


def is_asked_by_design(truth: Truth, stop: Stop, change: Change) -> bool:
    if any(stop.suggests(word) and cause in truth.questions for word, cause in _BY_ADVICE):
        return True
    if stop.suggests("--accept-rewrite") and not stop.paths:
        return REWRITE in truth.questions
    if stop.suggests("replay") and stop.suggests("skip"):
        return UNMARKED in truth.questions or any(repeats(change, own) for own in truth.own_changes)
    return False


def repeats(change: Change, earlier: Change) -> bool:
    """The two changes add the same line, or remove the same line."""
    ours, theirs = ((_lines(each.base), _lines(each.theirs)) for each in (change, earlier))
    return bool((ours[0] - ours[1]) & (theirs[0] - theirs[1]) or (ours[1] - ours[0]) & (theirs[1] - theirs[0]))


def _lines(files: Files) -> set[tuple[str, str]]:
    return {(path.rpartition("/")[2], line) for path, text in files.items() for line in text.splitlines()}


def take_confirmation(truth: Truth, stop: Stop, commits: list[Commit]) -> None:
    """Follows `mirror confirm`. `commits` are those in which the files are looked for.

    A deleted folder stands for the files that it has in the first of them. What upstream adds to it later still lands.
    """
    view, paths = truth.view, list(takewhile(lambda word: not word.startswith("--"), stop.chosen[1:]))
    look_alikes = [words[words.index("--moved-to") + 1] for words in stop.commands if "--moved-to" in words]
    if "--moved-to" in stop.chosen:
        view.move(paths[0], look_alikes[0])
        truth.own -= {place for commit in commits for place in view.files(commit)}
        # The look-alike lacks what was replayed into the old file, which may or may not count as a revert.
        for each in truth.ahead:
            if any(is_within(path, paths[0]) for path in each.paths):
                truth.unjudged |= {x for commit in commits for x in view.files(commit) if is_within(x, look_alikes[0])}
        return
    # If it really was a move, the twin has the files at the look-alike, which is now the monorepo's own.
    truth.confirmed.update(paths)
    if any(place != each and is_within(place, each) for place in view.moves.values() for each in look_alikes):
        truth.go_blind("a file was said to have moved, and its folder not")
        return
    truth.own |= {path for path in truth.files if is_within(path, *look_alikes)}
    for commit in commits:
        for path, number in commit.identities.items():
            place, is_named = view.path(path), {view.path(path), view.ruled(path)}.intersection(paths)
            if is_named or (place and commit is commits[0] and is_within(place, *paths, *look_alikes)):
                view.gone.add(number)
    view.moves = {ruled: place for ruled, place in view.moves.items() if not is_within(place, *look_alikes)}
