"""Upstream brings a change that the monorepo once had by a commit of its own. Dates decide nothing."""

import pytest

from tests.support.exports import assert_quiet, both_ways, exporter, squash_since
from tests.support.repos import lines

BASE, FIXED = lines(), lines(l3="fix")


def started(world):
    world.up.commit({"a": BASE, "b": "b"})
    world.sync()


def asked(world, commit):
    """The commands that bring the commit, and that leave it out."""
    stop = world.sync(code=1)
    assert "has since been undone" in stop.err
    replay, skip = stop.suggestions
    assert (replay, skip.split()[:3]) == (f"mirror replay {commit}", ["mirror", "skip", commit])
    return replay, skip


@pytest.mark.slow_except_last
@pytest.mark.parametrize("change", [None, FIXED], ids=["delete", "edit"])
@pytest.mark.parametrize("answer", [0, 1], ids=["replay", "skip"])
@pytest.mark.parametrize("is_older", [False, True])
def test_the_same_edit_made_and_reverted_stops_at_any_date(world, change, answer, is_older):
    started(world)
    side = {"branch": "side", "parents": [world.up.rev()]}
    commit = world.up.commit({"a": change}, **side) if is_older else None
    world.mono.commit({"lib/a": change})
    world.mono.commit({"lib/a": BASE}, "Revert")
    world.up.reset(commit := commit or world.up.commit({"a": change}, **side))
    world.paste(asked(world, commit)[answer])
    world.sync()
    assert world.lib().get("a") == (BASE if answer else change)
    world.check(exact=not answer)


@pytest.mark.slow_except_last
@pytest.mark.parametrize("shape", ["with another edit", "in a merge", "in a squashed history", "plain"])
def test_it_is_remembered_past_other_syncs(either, shape):
    up = either.up
    either.configure(history="squash" if "squash" in shape else "linear")
    started(either)
    for number, text in enumerate([FIXED, lines(l20="and more")]):
        either.mono.commit({"lib/a": text})
        up.commit({"b": str(number)})
        either.sync()
    either.drop_cache()
    up.git("branch", "side")
    up.commit({"b": "before it"})
    theirs = lines(l3="fix", l10="review") if "edit" in shape else FIXED
    commit = up.commit({"a": theirs}, branch="side" if "merge" in shape else "main")
    if "merge" in shape:
        up.merge("side")
    either.paste(asked(either, commit)[0])
    assert either.lib() == {"a": theirs.replace("line 20", "and more"), "b": "before it"}
    either.check(exact=False)


def test_each_undone_commit_of_a_squash_merge_is_asked_about(world):
    started(world)
    before = world.mono.rev()
    first, _, last = (world.up.commit(files) for files in ({"a": FIXED}, {"b": "kept"}, {"c": "c"}))
    world.sync()
    world.mono.squash(before, "Update lib")
    world.mono.commit({"lib/a": BASE, "lib/c": None})
    world.paste(asked(world, first)[1])
    world.paste(asked(world, last)[0])
    world.sync()
    assert world.lib() == {"a": BASE, "b": "kept", "c": "c"}
    world.check(exact=False)


@pytest.mark.parametrize("answer", [0, 1], ids=["replay", "skip"])
def test_the_question_comes_before_a_change_of_rules_that_depends_on_it(world, answer):
    started(world)
    commit = world.up.commit({"a": FIXED})
    world.mono.commit({"lib/a": FIXED})
    world.mono.commit({"lib/a": BASE}, "Revert")
    world.configure(exclude=["a"])
    world.paste(asked(world, commit)[answer])
    world.sync()
    assert world.lib() == {"b": "b"}
    world.check(exact=False)


def test_a_file_that_came_edited_in_a_squash_merge_was_never_deleted_here(world):
    started(world)
    before = world.mono.rev()
    world.up.commit({"c": BASE})
    world.sync()
    message = world.mono.git("log", "-1", "--format=%B")
    world.mono.commit({"lib/c": FIXED})
    world.mono.squash(before, message)
    world.up.move("c", "d")
    world.sync()
    assert world.lib() == {"a": BASE, "b": "b", "d": FIXED}


def test_a_reworked_file_keeps_its_edit_while_upstream_renames_it_back_and_forth(world):
    started(world)
    for text in (FIXED, BASE, lines(l20="ours")):
        world.mono.commit({"lib/a": text})
    for old, new in ("ac", "ca", "ac"):
        world.up.move(old, new)
    world.sync()
    assert world.lib() == {"b": "b", "c": lines(l20="ours")}
    world.check(exact=False)


def test_a_change_that_the_monorepo_still_has_is_recorded(world):
    started(world)
    world.mono.commit({"lib/a": FIXED})
    world.up.commit({"a": FIXED})
    world.sync()
    world.mono.commit({"lib/a": BASE}, "Revert")
    world.sync()
    assert world.lib()["a"] == BASE
    world.check(exact=False)


def test_a_line_does_not_come_back_from_an_export_that_left_no_marker_at_all(world):
    started(world)
    before = world.up.rev()
    world.mono.commit({"lib/a": BASE + "ours\n"})
    exporter(world)()
    commit = squash_since(world.up, before)
    world.mono.commit({"lib/a": BASE})
    world.paste(asked(world, commit)[1])
    world.sync()
    exporter(world)()
    assert world.lib()["a"] == world.up.files()["a"] == BASE


@pytest.mark.slow_except_last
@pytest.mark.parametrize("is_first", [True, False])
def test_two_exports_of_one_line_that_lost_their_markers_bring_nothing(world, is_first):
    export = both_ways(world)
    if not is_first:
        world.up.commit({"b": "upstream's own"})
    for text in ("one", "two"):
        world.mono.commit({"lib/a": lines(l3=text)})
        before = world.up.rev()
        export()
        squash_since(world.up, before)
    world.sync()
    assert world.lib()["a"] == lines(l3="two")
    export()
    assert_quiet(world, export)
    world.check()


@pytest.mark.slow_except_last
@pytest.mark.parametrize("keeps_markers", [True, False])
@pytest.mark.parametrize(("kind", "old", "new"), [("replace", "line 1\n", "internal\n"), ("rename", "n", "internal")])
def test_what_the_rules_rewrite_is_not_exported_after_a_squash_merge(world, kind, old, new, keeps_markers):
    world.configure(**{kind: [{"old": old, "new": new}]})
    world.up.commit({"b": "b"})
    world.sync()
    exporter(world)()
    before, tip = world.mono.rev(), world.up.commit({"n": BASE})
    world.sync()
    world.mono.squash(before, "Update (#1)\n\n" + world.mono.message() * keeps_markers)
    exporter(world)(code=1)
    assert world.up.rev() == tip


def test_a_change_that_both_sides_have_undone_is_passed_over_and_verifies_for_good(world):
    started(world)
    for text in (FIXED, BASE):
        world.mono.commit({"lib/a": text})
    for files in ({"b": "first"}, {"a": FIXED, "c": "c"}, {"a": BASE}):
        world.up.commit(files)
    world.sync()
    world.check()
    world.paste(asked(world, world.up.commit({"a": FIXED}))[0])
    world.mirror("verify", "--strict")


def test_the_first_export_asks_about_a_change_that_upstream_had_and_undid(world):
    started(world)
    world.up.commit({"b": None})
    world.up.commit({"b": "b"})
    world.mono.commit({"lib/b": None})
    assert "has since been undone" in exporter(world)(code=1).err
    assert world.up.files()["b"] == "b"
