"""The three-way merge of one file, and of a set of changes."""

import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.engine.cherry_pick import cherry_pick
from bot.git import Change, ConflictKind, Entry, Versions, net_changes
from tests.support.engine import table
from tests.support.repos import executable, lines, link, submodule

BASE, TOP, BOTTOM = lines(), lines(l1="top"), lines(l20="bottom")
BOTH, RIVAL = lines(l1="top", l20="bottom"), lines(l1="rival")


def crlf(text):
    return text.replace("\n", "\r\n")


ONE_FILE = {
    "only upstream edits": (BASE, BASE, TOP, TOP),
    "only the monorepo edits": (BASE, TOP, BASE, TOP),
    "the same edit on both sides": (BASE, TOP, TOP, TOP),
    "edits far apart": (BASE, TOP, BOTTOM, BOTH),
    "edits with one line between": (BASE, TOP, lines(l3="x"), lines(l1="top", l3="x")),
    "edits of neighbouring lines": (BASE, TOP, lines(l2="x"), ConflictKind.LINES),
    "edits of one line": (BASE, TOP, RIVAL, ConflictKind.LINES),
    "the monorepo has the edit and more": (BASE, BOTH, TOP, BOTH),
    "both append": (BASE, BASE + "x\n", BASE + "y\n", ConflictKind.LINES),
    "CRLF is kept": (crlf(BASE), crlf(TOP), crlf(BOTTOM), crlf(BOTH)),
    "changed line ends are an edit": (BASE, crlf(BASE), BOTTOM, ConflictKind.LINES),
    "a missing last newline is kept": (BASE, TOP, BASE[:-1], TOP[:-1]),
    "upstream adds": (None, None, BASE, BASE),
    "both add the same": (None, BASE, BASE, BASE),
    "both add different text": (None, TOP, BOTTOM, ConflictKind.BOTH_ADDED),
    "both add with different modes": (None, BASE, executable(BASE), ConflictKind.BOTH_ADDED),
    "upstream deletes": (BASE, BASE, None, None),
    "both delete": (BASE, None, None, None),
    "upstream edits a deleted file": (BASE, None, TOP, ConflictKind.WE_DELETED),
    "upstream deletes an edited file": (BASE, TOP, None, ConflictKind.THEY_DELETED),
    "upstream's mode joins our edit": (BASE, TOP, executable(BASE), executable(TOP)),
    "our mode joins merged edits": (BASE, executable(TOP), BOTTOM, executable(BOTH)),
    "a mode joins a binary edit": ("\0a", "\0b", executable("\0a"), executable("\0b")),
    "binary edits far apart": (BASE + "\0", TOP + "\0", BOTTOM + "\0", ConflictKind.WHOLE),
    "links are not merged as text": (link(BASE), link(TOP), link(BOTTOM), ConflictKind.WHOLE),
    "an edited file becomes a link": (BASE, TOP, link("x"), ConflictKind.WHOLE),
    "both move a submodule": (submodule("1" * 40), submodule("2" * 40), submodule("3" * 40), ConflictKind.WHOLE),
}


def merged_by_git(repo, base, ours, theirs):
    """Whether `git merge-tree` is clean, and then its file."""
    start = repo.commit({"f": base}, parents=[])
    sides = [repo.commit({"f": content}, parents=[start]) for content in (ours, theirs)]
    done = subprocess.run(["git", "merge-tree", "--write-tree", *sides], cwd=repo.path, capture_output=True)
    assert len(done.stdout) > 40, done.stderr
    return (False, None) if done.returncode else (True, repo.files(done.stdout[:40].decode()).get("f"))


@table(("base", "ours", "theirs", "expected"), ONE_FILE)
def test_one_file_merges_as_in_git(lab, base, ours, theirs, expected):
    merged = lab.repos.merger.merge(Versions(*map(lab.entry, (base, ours, theirs))), lab.repos.monorepo)
    assert (merged if isinstance(merged, ConflictKind) else lab.content(merged)) == expected
    is_conflict = isinstance(expected, ConflictKind)
    assert merged_by_git(lab.mono, base, ours, theirs) == ((False, None) if is_conflict else (True, expected))


def picked(lab, changes, onto, **options):
    return cherry_pick(lab.repos, [lab.change(*x) for x in changes], onto, lab.repos.monorepo, **options)


def test_files_that_are_merged_together_each_get_their_own_result(lab):
    # The padding makes them cases that the merger has not met.
    rows = [[x + f"{n}\n" for x in (BASE, TOP, RIVAL if n % 3 else BOTTOM, BOTH)] for n in range(12)]
    onto = lab.entries({str(n): row[1] for n, row in enumerate(rows)})
    merged = picked(lab, [(str(n), row[0], row[2]) for n, row in enumerate(rows)], onto)
    assert lab.diff(merged.changes) == {str(n): (rows[n][1], rows[n][3]) for n in (0, 3, 6, 9)}
    assert [int(path) for path in merged.conflicts] == [1, 2, 4, 5, 7, 8, 10, 11]


@table(
    ("changes", "ours", "expected"),
    {
        "a change that is there already is none": ([("a", BASE, TOP)], BOTH, {}),
        "a change builds on the one before": ([("a", BASE, TOP), ("a", TOP, RIVAL)], BASE, {"a": (BASE, RIVAL)}),
        "each keeps the local edit": (
            [("a", BASE, RIVAL), ("a", RIVAL, TOP)],
            BOTTOM,
            {"a": (BOTTOM, BOTH)},
        ),
        "added and then deleted": ([("a", None, TOP), ("a", TOP, None)], None, {}),
        "a deletion": ([("a", BASE, None)], BASE, {"a": (BASE, None)}),
    },
)
def test_changes_are_picked_in_order(lab, changes, ours, expected):
    onto = lab.entries({"a": ours, "other": BASE})
    merged = picked(lab, changes, onto)
    assert (lab.diff(merged.changes), merged.conflicts) == (expected, {})
    assert onto == lab.entries({"a": ours, "other": BASE})


@table(("force", "expected"), {"it leaves the file": (False, RIVAL), "with force it replaces the file": (True, TOP)})
def test_a_conflict_is_reported_and_the_other_files_still_merge(lab, force, expected):
    merged = picked(lab, [("a", BASE, TOP), ("b", BASE, TOP)], lab.entries({"a": RIVAL, "b": BOTTOM}), force=force)
    assert merged.conflicts == {b"a": ConflictKind.LINES}
    assert lab.contents(merged.files) == {"a": expected, "b": BOTH}


@table(
    ("ours", "contains", "may_contain"),
    {
        "upstream's new version": (TOP, True, True),
        "the change and a local edit": (BOTH, True, True),
        "upstream's old version": (BASE, False, False),
        "a conflicting edit": (RIVAL, False, False),
        "the new line in another place": (lines(l20="top"), False, True),
    },
)
def test_whether_a_file_has_a_change(lab, ours, contains, may_contain):
    merger, entry, change = lab.repos.merger, lab.entry(ours), lab.change("a", BASE, TOP)
    assert merger.contains(entry, change, lab.repos.monorepo) is contains
    assert merger.may_contain(entry, change) is may_contain


@settings(max_examples=15)
@given(st.dictionaries(st.sampled_from(range(1, 20, 2)), st.booleans(), min_size=2))
def test_a_pick_and_then_its_revert_leave_just_the_local_edits(lab, is_ours):
    """Only odd lines are edited, each by one side, so git has a common line between any two edits."""
    ours, theirs = ({f"l{n}": f"edit {n}" for n in is_ours if is_ours[n] is side} for side in (True, False))
    onto = lab.entries({"a": lines(**ours)})
    there = picked(lab, [("a", BASE, lines(**theirs))], onto)
    assert (lab.contents(there.files), there.conflicts) == ({"a": lines(**ours, **theirs)}, {})
    revert = lab.change("a", BASE, lines(**theirs)).reverted()
    back = cherry_pick(lab.repos, [revert], there.files, lab.repos.monorepo)
    assert (back.files, back.conflicts) == (onto, {})


ENTRIES = [Entry(mode, oid * 40) for mode in (b"100644", b"100755") for oid in (b"1", b"2")]


@settings(max_examples=50)
@given(st.lists(st.dictionaries(st.sampled_from([b"a", b"b"]), st.sampled_from(ENTRIES)), min_size=2, max_size=5))
def test_net_changes_are_the_difference_between_the_first_and_the_last_tree(trees):
    def diff(old, new):
        return [Change(x, old.get(x), new.get(x)) for x in sorted(old | new) if old.get(x) != new.get(x)]

    net = net_changes(change for changes in map(diff, trees, trees[1:]) for change in changes)
    assert sorted(net, key=lambda change: change.path) == diff(trees[0], trees[-1])
