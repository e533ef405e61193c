"""The expected files: upstream's at a position, plus what was cherry-picked, minus what was skipped."""

import pytest

from bot.engine.expected import expected_files, expected_listing, expected_paths, has_mirrored_files, local_edits
from tests.support.engine import Step, encoded, mirror_with, rules_with, table
from tests.support.repos import executable, lines

BASE, TOP, BOTTOM = lines(), lines(l1="top"), lines(l20="bottom")
BOTH, AGAIN = lines(l1="top", l20="bottom"), lines(l1="again", l20="bottom")
START = {"a": BASE, "sub/b": "b"}
HISTORY = {
    "start": Step("", START),
    "top": Step("start", {"a": TOP}),
    "revert": Step("top", {"a": BASE}),
    "bottom": Step("top", {"a": BOTH}),
    "again": Step("bottom", {"a": AGAIN}),
    "delete": Step("again", {"sub/b": None}),
    "add-c": Step("start", {"c": "c"}),
    "add-d": Step("add-c", {"d": "d"}),
    "merge": Step("delete add-d", {"c": "c", "d": "d"}),
}
RULES = rules_with()


@pytest.fixture
def lab(lab):
    return lab.having(HISTORY)


@table(
    ("base", "picked", "skipped", "differences"),
    {
        "upstream's files at the base": ("top", [], [], {"a": TOP}),
        "a pick brings only its own change": ("start", ["bottom"], [], {"a": BOTTOM}),
        "picks add up in any order": ("start", ["bottom", "top"], [], {"a": BOTH}),
        "a pick builds on an earlier pick": ("start", ["top", "again"], [], {"a": lines(l1="again")}),
        "a picked deletion": ("start", ["delete"], [], {"sub/b": None}),
        "a picked range": ("start", ["start..add-d"], [], {"c": "c", "d": "d"}),
        "a picked merge brings its branch": ("start", ["merge"], [], {"c": "c", "d": "d"}),
        "a pick that does not apply is a local edit": ("start", ["again"], [], {}),
        "a passed skip is undone": ("bottom", [], ["top"], {"a": BOTTOM}),
        "a pending skip changes nothing": ("top", [], ["bottom"], {"a": TOP}),
        "nor does a pending skip of a revert": ("start", [], ["revert"], {}),
        "a skipped deletion keeps the file": ("delete", [], ["delete"], {"a": AGAIN}),
        "skips are undone newest first": ("again", [], ["top", "again"], {"a": BOTTOM}),
        "a skip that was built on stays in": ("again", [], ["top"], {"a": AGAIN}),
        "a skip inside a passed merge": ("merge", [], ["add-c"], {"a": AGAIN, "sub/b": None, "d": "d"}),
        "a skipped merge": ("merge", [], ["merge"], {"a": AGAIN, "sub/b": None}),
        "a skip inside a picked range": ("start", ["start..add-d"], ["add-c"], {"d": "d"}),
        "a skip inside a picked merge": ("start", ["merge"], ["add-c"], {"d": "d"}),
    },
)
def test_the_files_that_a_position_implies(lab, base, picked, skipped, differences):
    files = expected_files(lab.at("merge"), RULES, lab.position(RULES, base, picked, skipped))
    assert files == lab.entries({path: text for path, text in (START | differences).items() if text})


@table(("picked", "expected"), {"nothing": ([], {}), "just a pick": (["add-c"], {"c": "c"})})
def test_the_files_before_the_first_commit(lab, picked, expected):
    assert lab.contents(expected_files(lab.at("merge"), RULES, lab.position(RULES, None, picked))) == expected


@table(
    ("keys", "moves", "expected"),
    {
        "paths": ({"paths": {"sub": "x"}}, {}, {"sub/b": ("x/b", "b")}),
        "exclude": ({"exclude": ["/a"]}, {}, {"sub/b": ("lib/sub/b", "b")}),
        "a move": ({}, {"lib/sub": "app"}, {"a": ("lib/a", BASE), "sub/b": ("app/b", "b")}),
        "replace": (
            {"replace": [{"old": "line", "new": "row"}]},
            {},
            {"a": ("lib/a", lines(name="row")), "sub/b": ("lib/sub/b", "b")},
        ),
    },
)
def test_the_rules_place_and_rewrite_the_expected_files(lab, keys, moves, expected):
    rules = rules_with(**keys)
    arguments = lab.at("merge"), rules, lab.position(rules, "start", moves=moves)
    assert expected_paths(*arguments) == encoded({old: path for old, (path, _) in expected.items()})
    assert lab.contents({path: x.new for path, x in expected_listing(*arguments).items()}) == dict(expected.values())


@table(
    ("differences", "position", "expected"),
    {
        "none": ({}, {}, {}),
        "an edit": ({"lib/a": TOP}, {}, {"lib/a": (BASE, TOP)}),
        "a mode": ({"lib/a": executable(BASE)}, {}, {"lib/a": (BASE, executable(BASE))}),
        "a deletion": ({"lib/a": None}, {}, {"lib/a": (BASE, None)}),
        "a file among the mirrored ones": ({"lib/own": "x"}, {}, {"lib/own": (None, "x")}),
        "not a file elsewhere": ({"library": "x"}, {}, {}),
        "not a file of a nested mirror": ({"lib/nested/x": "x"}, {}, {}),
        "not a cherry-picked change": ({"lib/a": TOP}, {"picked": ["top"]}, {}),
        "a file in a moved folder": (
            {"lib/sub/b": None, "app/b": "b", "app/own": "x"},
            {"moves": {"lib/sub": "app"}},
            {"app/own": (None, "x")},
        ),
    },
)
def test_local_edits_lead_from_the_expected_files_to_the_monorepos(lab, differences, position, expected):
    files = {path: text for path, text in ({"lib/a": BASE, "lib/sub/b": "b"} | differences).items() if text}
    mirrors = [RULES.mirror, mirror_with(name="nested", paths={".": "lib/nested"})]
    edits = local_edits(lab.at("merge", files), RULES, lab.position(RULES, "start", **position), mirrors)
    assert lab.diff(edits) == expected


@table(
    ("paths", "expected"),
    {
        "a folder": ({".": "lib"}, True),
        "a file": ({"a": "lib/a"}, True),
        "only the start of a name": ({".": "li"}, False),
        "one entry of several": ({"x": "app", "y": "lib"}, True),
    },
)
def test_whether_the_monorepo_has_mirrored_files(lab, paths, expected):
    tree = lab.repos.tree(lab.commit_of({"lib/a": "a"}))
    assert has_mirrored_files(tree, lab.position(rules_with(paths=paths))) is expected
