"""The picks that lead from a position to upstream's tip, and how they are joined and split."""

import pytest

from bot.engine import Edit, Pick, Shape
from bot.engine.expected import listing_diff
from bot.engine.plan import Plan, RewrittenError, squash_groups, squashed, unfold
from bot.errors import UsageError
from bot.git import Change, Commit, Entry
from tests.support.engine import Step, encoded, rules_with, table
from tests.support.repos import lines

BASE, TOP, BOTTOM = lines(), lines(l1="top"), lines(l20="bottom")
BOTH, AGAIN, RIVAL = lines(l1="top", l20="bottom"), lines(l1="again", l20="bottom"), lines(l1="rival")
HISTORY = {
    "start": Step("", {"a": BASE}),
    "top": Step("start", {"a": TOP}),
    "docs": Step("top", {"notes.md": "excluded"}),
    "bottom": Step("docs", {"a": BOTH}, "Edit the last line (#7)"),
    "again": Step("bottom", {"a": AGAIN}),
    # A branch, and several ways of merging it.
    "add-c": Step("start", {"c": "c"}),
    "add-d": Step("add-c", {"d": "d"}),
    "merge": Step("top add-d", {"c": "c", "d": "d"}, "Merge pull request #8 from example/branch"),
    "later": Step("merge", {"a": BOTH}),
    "evil-merge": Step("top add-d", {"c": "c", "d": "d", "e": "e"}),
    "back-merge": Step("add-d top", {"a": TOP}),
    "squash": Step("top", {"c": "c", "d": "d"}, "Add two files (#8)"),
    # Branches that overlap the mainline, or themselves.
    "edit-c": Step("add-c", {"c": "edited"}),
    "merge-edit-c": Step("top edit-c", {"c": "edited"}),
    "far": Step("start", {"a": BOTTOM}),
    "merge-far": Step("top far", {"a": BOTH}),
    "twin": Step("add-c", {"a": TOP}),
    "merge-twin": Step("top twin", {"c": "c"}),
    "rival": Step("add-c", {"a": RIVAL}),
    "merge-rival": Step("top rival", {"a": RIVAL, "c": "c"}),
    # The first line is changed, changed back beside another edit, and changed again.
    "swap": Step("top", {"a": BOTTOM}),
    "redo": Step("swap", {"a": AGAIN}),
}
ADD_C, ADD_D, ADD_E = {"c": (None, "c")}, {"d": (None, "d")}, {"e": (None, "e")}
TO_TOP, TO_BOTH = ("top", {"a": (BASE, TOP)}), ("bottom", {"a": (TOP, BOTH)})


@pytest.fixture
def lab(lab):
    return lab.having(HISTORY)


def plan(lab, tip, base, until=None, since=None, **position):
    rules = rules_with(exclude=["*.md"], since=lab.ids[since])
    return Plan(lab.at(tip), rules, lab.position(rules, base, **position), lab.ids[until])


def effects(lab, picks):
    """Picks that change nothing are left out, since a plan is free to have them."""
    return [(lab.name(pick.commit.id), lab.diff(pick.changes)) for pick in picks if pick.changes]


def members(lab, pick):
    return [lab.name(commit.id) for commit in pick.members]


@table(
    ("tip", "base", "options", "expected"),
    {
        "nothing is pending": ("top", "top", {}, []),
        "from the first commit": ("top", None, {}, [("start", {"a": (None, BASE)}), TO_TOP]),
        "an excluded change gives nothing": ("bottom", "start", {}, [TO_TOP, TO_BOTH]),
        "a merge is one pick": ("merge", "start", {}, [TO_TOP, ("merge", ADD_C | ADD_D)]),
        "the base is a second parent": ("back-merge", "top", {}, [("back-merge", ADD_C | ADD_D)]),
        "since starts with all files": ("bottom", None, {"since": "top"}, [("top", {"a": (None, TOP)}), TO_BOTH]),
        "since has no effect on a position": ("bottom", "start", {"since": "bottom"}, [TO_TOP, TO_BOTH]),
        "until includes that commit": ("again", "start", {"until": "bottom"}, [TO_TOP, TO_BOTH]),
        "until a merge": ("later", "top", {"until": "merge"}, [("merge", ADD_C | ADD_D)]),
        "until a passed commit": ("again", "bottom", {"until": "top"}, []),
        "a skipped commit": ("bottom", "start", {"skipped": ["top"]}, [TO_BOTH]),
        "a skipped merge": ("merge", "start", {"skipped": ["merge"]}, [TO_TOP]),
        "a skip inside a merge": ("merge", "top", {"skipped": ["add-c"]}, [("merge", ADD_D)]),
        "a skip before since": (
            "bottom",
            None,
            {"since": "bottom", "skipped": ["top"]},
            [("bottom", {"a": (None, BOTTOM)})],
        ),
        "an earlier commit goes on top of a pick": (
            "again",
            "start",
            {"picked": ["bottom"]},
            [("top", {"a": (BOTTOM, BOTH)}), ("again", {"a": (BOTH, AGAIN)})],
        ),
        "a pick inside a merge": ("merge", "top", {"picked": ["add-d"]}, [("merge", ADD_C)]),
        "a picked pull request that is merged": ("merge", "start", {"picked": ["start..add-d#8"]}, [TO_TOP]),
        "a picked pull request that is squashed": ("squash", "start", {"picked": ["start..add-d#8"]}, [TO_TOP]),
        "a pick from another branch is a local edit": ("top", "start", {"picked": ["far"]}, [TO_TOP]),
    },
)
def test_the_pending_picks(lab, tip, base, options, expected):
    assert effects(lab, plan(lab, tip, base, **options).picks()) == expected


@table(
    ("tip", "base", "options", "error", "words"),
    {
        "the base is on another branch": ("top", "add-c", {}, RewrittenError, None),
        "the branch was rewound": ("top", "bottom", {}, RewrittenError, None),
        "until inside a merge": ("later", "top", {"until": "add-c"}, UsageError, "inside the merge"),
        "until on another branch": ("bottom", "top", {"until": "add-c"}, UsageError, "not on the upstream branch"),
        "until before since": ("bottom", None, {"since": "top", "until": "start"}, UsageError, "older than `since`"),
        "since on another branch": ("bottom", None, {"since": "add-c"}, UsageError, "not on the upstream branch"),
    },
)
def test_what_cannot_be_planned(lab, tip, base, options, error, words):
    with pytest.raises(error, match=words):
        plan(lab, tip, base, **options)


@table(
    ("tip", "base", "options", "expected"),
    {
        "a commit": ("bottom", "docs", {}, (Shape.COMMIT, "docs", 7, [], [])),
        "a merge": ("merge", "top", {}, (Shape.MERGE, "top", 8, ["add-c", "add-d"], [])),
        "a snapshot": ("top", None, {"since": "top"}, (Shape.SNAPSHOT, None, None, [], [])),
        "a skipped member is dropped": ("merge", "top", {"skipped": ["add-c"]}, (Shape.MERGE, "top", 8, ["add-d"], [])),
        "a picked member is reached": (
            "merge",
            "top",
            {"picked": ["add-d"]},
            (Shape.MERGE, "top", 8, ["add-c"], ["add-d"]),
        ),
        "a squash reaches its pull request": (
            "squash",
            "top",
            {"picked": ["start..add-d#8"]},
            (Shape.COMMIT, "top", 8, [], ["add-d"]),
        ),
    },
)
def test_what_a_pick_is_made_of(lab, tip, base, options, expected):
    (pick,) = plan(lab, tip, base, **options).picks()
    assert lab.name(pick.end) == tip
    reached = [lab.name(commit) for commit in pick.reached]
    assert (pick.shape, lab.name(pick.start), pick.pull, members(lab, pick), reached) == expected


def test_a_commit_that_conflicts_with_a_picked_one_is_folded_into_the_next(lab):
    fold, redo = plan(lab, "redo", "start", picked=["redo"]).picks()
    assert effects(lab, [fold, redo]) == [("swap", {"a": (lines(l1="again"), AGAIN)})]
    assert (fold.shape, lab.name(fold.start), members(lab, fold)) == (Shape.FOLD, "start", ["top"])


def test_a_merge_that_builds_on_its_skipped_commit_is_planned_as_a_conflict(lab):
    (pick,) = plan(lab, "merge-edit-c", "top", skipped=["add-c"]).picks()
    assert pick.conflicts == {b"c": f"it builds on the skipped commit {lab.ids['add-c'][:12]}"}


@table(
    ("tip", "expected", "folded"),
    {
        "a clean merge adds no commit": ("merge", [("add-c", ADD_C), ("add-d", ADD_D)], []),
        "its own change comes last": ("evil-merge", [("add-c", ADD_C), ("add-d", ADD_D), ("evil-merge", ADD_E)], []),
        "members build on each other": ("merge-edit-c", [("add-c", ADD_C), ("edit-c", {"c": ("c", "edited")})], []),
        "a member is rebased": ("merge-far", [("far", {"a": (TOP, BOTH)})], []),
        "a member that the mainline has is dropped": ("merge-twin", [("add-c", ADD_C)], []),
        "a conflicting member is folded": (
            "merge-rival",
            [("add-c", ADD_C), ("merge-rival", {"a": (TOP, RIVAL)})],
            ["rival"],
        ),
    },
)
def test_unfolding_a_merge(lab, tip, expected, folded):
    (merge,) = plan(lab, tip, "top").picks()
    parts = unfold(lab.repos, merge)
    assert (effects(lab, parts), len(parts), members(lab, parts[-1])) == (expected, len(expected), folded)


def version(number):
    return None if number is None else Entry(b"100644", b"%040d" % number)


def pick_of(name, path=None, old=None, new=1, **fields):
    """By default it adds a file of its own name."""
    changes = [Change((path or name).encode(), version(old), version(new))] if old != new else []
    return Pick(Commit(name), changes, f"before {name}", name, **fields)


A, B, C = map(pick_of, "abc")
P, Q, R = pick_of("p", pull=1), pick_of("q", pull=1), pick_of("r", pull=2)
IDLE = pick_of("i", new=None)
MERGE = pick_of("m", shape=Shape.MERGE, members=[Commit("x"), Commit("y")])


@table(
    ("picks", "limit", "by_pull", "expected"),
    {
        "no picks": ([], None, True, []),
        "a run of commits": ([A, B, C], None, True, ["abc"]),
        "a pull request ends a run": ([A, P, B, C], None, True, ["a", "p", "bc"]),
        "one for each pull request": ([P, Q, R], None, True, ["pq", "r"]),
        "all as one": ([A, P, R], None, False, ["apr"]),
        "an idle commit splits nothing": ([P, IDLE, Q], None, True, ["piq"]),
        "a snapshot stands alone": ([pick_of("s", shape=Shape.SNAPSHOT), A], None, True, ["s", "a"]),
        "edits that follow on": ([A, pick_of("b", "a", 1, 2)], None, True, ["ab"]),
        "a skipped edit between two": ([A, pick_of("b", "a", 2, 3)], None, True, ["a", "b"]),
        "the limit counts commits": ([A, B, C], 2, True, ["ab"]),
        "the limit counts across groups": ([A, P, B], 2, True, ["a", "p"]),
        "the limit does not count an idle commit": ([A, IDLE, B, C], 2, True, ["aib"]),
        "the limit counts a merge's commits": ([MERGE, A], 2, True, ["m"]),
        "the limit splits no pull request": ([P, Q, R], 1, True, ["pq"]),
    },
)
def test_squash_groups(picks, limit, by_pull, expected):
    groups = squash_groups(picks, limit, by_pull=by_pull)
    assert ["".join(pick.end for pick in group) for group in groups] == expected


@table(
    ("group", "paths", "credited", "pull"),
    {
        "a pull request keeps its number": ([P, Q], b"pq", "pq", 1),
        "several pull requests have none": ([P, R], b"pr", "pr", None),
        "an idle commit is passed and not credited": ([P, IDLE], b"p", "p", 1),
        "a merge credits its branch": ([A, MERGE], b"am", "axy", None),
        "a change and its revert cancel": ([A, B, pick_of("c", "a", 1, None)], b"b", "abc", None),
    },
)
def test_a_squashed_group(group, paths, credited, pull):
    pick = squashed(group)
    assert (pick.shape, pick.start, pick.end, pick.pull) == (Shape.SQUASH, group[0].start, group[-1].end, pull)
    assert b"".join(change.path for change in pick.changes) == paths
    assert "".join(commit.id for commit in pick.members) == credited


@table(
    ("before", "after", "edits", "renames"),
    {
        "nothing differs": ({"a": ("x", 1)}, {"a": ("x", 1)}, [], {}),
        "a file comes": ({}, {"a": ("x", 1)}, [("x", None, 1)], {}),
        "a file goes": ({"a": ("x", 1)}, {}, [("x", 1, None)], {}),
        "a file is rewritten": ({"a": ("x", 1)}, {"a": ("x", 2)}, [("x", 1, 2)], {}),
        "moved and rewritten": ({"a": ("x", 1)}, {"a": ("y", 2)}, [("x", 1, None), ("y", None, 2)], {"x": "y"}),
        "equal content is no rename": ({"a": ("x", 1)}, {"b": ("y", 1)}, [("x", 1, None), ("y", None, 1)], {}),
        "a path changes hands": ({"a": ("x", 1)}, {"b": ("x", 2)}, [("x", 1, None), ("x", None, 2)], {"x": "x"}),
        "two files swap": (
            {"a": ("x", 1), "b": ("y", 2)},
            {"a": ("y", 1), "b": ("x", 2)},
            [("x", 1, None), ("y", None, 1), ("y", 2, None), ("x", None, 2)],
            {"x": "y", "y": "x"},
        ),
        "a file moves onto one that goes": (
            {"a": ("x", 1), "b": ("y", 2)},
            {"a": ("y", 1)},
            [("x", 1, None), ("y", None, 1), ("y", 2, None)],
            {"x": "y"},
        ),
    },
)
def test_the_difference_between_two_listings(before, after, edits, renames):
    def listing(files):
        return {x.encode(): Edit(x.encode(), path.encode(), None, version(n)) for x, (path, n) in files.items()}

    found, paired = listing_diff(listing(before), listing(after))
    assert [edit.change for edit in found] == [Change(x.encode(), version(old), version(new)) for x, old, new in edits]
    assert paired == encoded(renames)
