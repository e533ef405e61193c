"""Pairing deleted with added files: as git does, and with the help of their folders."""

from bot.engine import renames
from bot.engine.renames import moved_along, pair_renames, rename_targets
from bot.git import RenamedTo
from tests.support.engine import encoded, table
from tests.support.repos import executable, lines, link

ONE, TWO, OTHER = lines(name="first"), lines(name="second"), lines(name="quite unlike")
EDITED = lines(name="first", l1="edited")


def rewritten(count):
    """ONE, with that many of its 20 lines replaced."""
    return lines(name="first", **{f"l{n}": f"other {n}" for n in range(1, count + 1)})


# The deleted files, the added ones, and the pairs.
BY_CONTENT = {
    "unchanged": ({"a": ONE}, {"b": ONE}, {"a": "b"}),
    "edited": ({"a": ONE}, {"b": EDITED}, {"a": "b"}),
    "more than half the same": ({"a": ONE}, {"b": rewritten(8)}, {"a": "b"}),
    "less than half the same": ({"a": ONE}, {"b": rewritten(12)}, {}),
    "the name alone is not enough": ({"x/a": ONE}, {"y/a": OTHER}, {}),
    "content counts before names": ({"x/a": ONE, "x/b": TWO}, {"y/a": TWO, "y/b": ONE}, {"x/a": "y/b", "x/b": "y/a"}),
    "the closer of two": ({"a": ONE}, {"b": rewritten(6), "c": EDITED}, {"a": "c"}),
    "an exact copy before an edited one": ({"a": ONE}, {"b": EDITED, "c": ONE}, {"a": "c"}),
    "made executable": ({"a": ONE}, {"b": executable(ONE)}, {"a": "b"}),
    "a link": ({"a": link("target")}, {"b": link("target")}, {"a": "b"}),
    "odd names": ({"a\tb": ONE}, {'ü/"c"\n': EDITED}, {"a\tb": 'ü/"c"\n'}),
    "an empty file": ({"a": ""}, {"b": ""}, {"a": "b"}),
    "nothing added": ({"a": ONE}, {}, {}),
}
# The same, with git's pairs and then those by folder. None: it went to one of several.
BY_FOLDER = {
    "a rewritten file follows its neighbour": (
        {"x/a": ONE, "x/b": TWO},
        {"y/a": ONE, "y/b": OTHER},
        {"x/a": "y/a"},
        {"x/a": "y/a", "x/b": "y/b"},
    ),
    "a subfolder follows its parent": (
        {"x/a": ONE, "x/sub/b": TWO},
        {"y/a": EDITED, "y/sub/b": OTHER},
        {"x/a": "y/a"},
        {"x/a": "y/a", "x/sub/b": "y/sub/b"},
    ),
    "a renamed neighbour leads nowhere": (
        {"x/a": ONE, "x/b": TWO},
        {"y/c": ONE, "y/b": OTHER},
        {"x/a": "y/c"},
        {"x/a": "y/c"},
    ),
    "a split folder leads nowhere": (
        {"x/a": ONE, "x/b": TWO, "x/c": "old"},
        {"y/a": ONE, "z/b": TWO, "y/c": "new", "z/c": "newer"},
        {"x/a": "y/a", "x/b": "z/b"},
        {"x/a": "y/a", "x/b": "z/b"},
    ),
    "an empty file with a choice is no rename": ({"a": ""}, {"b": "", "c": ""}, {"a": "b"}, {}),
    "short files that gain a header together": (
        {"x/a": "a\n", "x/b": "b\n"},
        {"y/a": "a long header\na\n", "y/b": "a long header\nb\n"},
        {},
        {"x/a": "y/a", "x/b": "y/b"},
    ),
    "near-identical files stay in their modules": (
        {"p/old/t": lines(l1="old", l2="x"), "q/old/t": lines(l1="old")},
        {"p/new/u": lines(l1="new"), "q/new/u": lines(l1="new", l2="x")},
        {"p/old/t": "q/new/u", "q/old/t": "p/new/u"},
        {"p/old/t": "p/new/u", "q/old/t": "q/new/u"},
    ),
    "an empty file follows its neighbour": (
        {"x/a": ONE, "x/init": ""},
        {"b/init": "", "y/a": ONE, "y/init": ""},
        {"x/a": "y/a", "x/init": "b/init"},
        {"x/a": "y/a", "x/init": "y/init"},
    ),
    "identical files stay with their folders": (
        {"p/a": ONE, "p/init": "same", "q/b": TWO, "q/init": "same"},
        {"z/a": ONE, "z/init": "same", "y/b": TWO, "y/init": "same"},
        {"p/a": "z/a", "q/b": "y/b", "p/init": "y/init", "q/init": "z/init"},
        {"p/a": "z/a", "q/b": "y/b", "p/init": "z/init", "q/init": "y/init"},
    ),
    "of two copies the one with its name": ({"x/b": ONE}, {"y/a": ONE, "y/b": ONE}, {"x/b": "y/a"}, {"x/b": "y/b"}),
    "two copies and nothing says which": ({"a": ONE}, {"b": ONE, "c": ONE}, {"a": "b"}, {"a": None}),
}
ROWS = {name: (*row, row[-1]) for name, row in BY_CONTENT.items()} | BY_FOLDER
COLUMNS = ("deleted", "added", "by_git", "by_folder")


def renamed_by_git(repo, deleted, added):
    commits = [repo.commit(files, parents=[]) for files in (deleted, added)]
    fields = repo.raw("diff", "-M", "-z", "--name-status", "--diff-filter=R", *commits).split(b"\0")[:-1]
    found = zip(fields[::3], fields[1::3], fields[2::3], strict=True)
    return {old: RenamedTo(new, int(status[1:])) for status, old, new in found}


@table(COLUMNS, ROWS)
def test_files_are_paired_as_git_does_unless_their_folders_know_better(lab, deleted, added, by_git, by_folder):
    assert rename_targets(lab.repos.upstream, lab.entries(deleted), lab.entries(added)) == encoded(by_folder)
    assert {old: new.path for old, new in renamed_by_git(lab.up, deleted, added).items()} == encoded(by_git)


def test_groups_that_are_asked_together_stay_apart(lab):
    groups = [(lab.entries(deleted), lab.entries(added)) for deleted, added, *_ in ROWS.values()]
    pairs = [{old: new and new.path for old, new in each.items()} for each in pair_renames(lab.repos.upstream, groups)]
    assert pairs == [encoded(row[3]) for row in ROWS.values()]


def test_files_that_are_too_many_to_compare_are_not_taken_for_deleted(lab, monkeypatch):
    monkeypatch.setattr(renames, "_MANY_COMPARISONS", 1)
    monkeypatch.setattr(renames, "RENAME_LIMIT", 1)
    group = lab.entries({"a": ONE, "b": TWO}), lab.entries({"c": EDITED, "d": OTHER})
    assert rename_targets(lab.repos.upstream, *group) == {b"a": None, b"b": None}


def test_similarity_is_gits_and_is_missing_where_only_the_folder_pairs(lab):
    deleted, added = {"x/a": ONE, "x/b": TWO, "x/c": "old"}, {"y/a": EDITED, "y/b": TWO, "y/c": "new"}
    (found,) = pair_renames(lab.repos.upstream, [(lab.entries(deleted), lab.entries(added))])
    gits = renamed_by_git(lab.up, deleted, added)[b"x/a"]
    assert found == {b"x/a": gits, b"x/b": RenamedTo(b"y/b", 100), b"x/c": RenamedTo(b"y/c", None)}


@table(
    ("old", "new", "content", "expected"),
    {
        "between the same folders": ("x/b", "y/b", TWO, True),
        "in a subfolder": ("x/sub/b", "y/sub/b", TWO, True),
        "to another folder": ("x/b", "z/b", TWO, False),
        "edited on the way": ("x/b", "y/b", OTHER, False),
        "renamed on the way": ("x/b", "y/c", TWO, False),
    },
)
def test_whether_a_file_moved_along_with_another(lab, old, new, content, expected):
    moved = [lab.change("x/a", ONE, None), lab.change("y/a", None, ONE)]
    others = [lab.change(old, TWO, None), lab.change(new, None, content)]
    assert moved_along(moved, others) == ({old.encode(), new.encode()} if expected else set())
