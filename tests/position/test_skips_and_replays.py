"""Skips and replays go by what the monorepo was really given, so the order of commands does not change the files."""

import pytest

from tests.support.repos import lines

FIXED = lines(l5="fix")


def skip(world, commit):
    world.mirror("skip", commit, "--reason", "not yet")


def resolve(world, stop, files):
    """Finishes the conflict of a stop with the commands that it suggests."""
    laid_out = world.paste(stop.suggestions[0])
    for path, text in files.items():
        (world.folder / ".mirror-resolve/lib" / path).write_text(text)
    world.paste(next(each for each in laid_out.suggestions if "--continue" in each))


@pytest.mark.slow_except_last
@pytest.mark.parametrize("left_out_by", ["a revert", "a skip"])
def test_a_reland_that_is_replayed_first_brings_what_was_left_out(world, left_out_by):
    up = world.up
    up.commit({"a": lines(), "b": "b"})
    world.sync()
    first = up.commit({"a": FIXED})
    if left_out_by == "a skip":
        skip(world, first)
    up.commit({"c": "c"})
    world.sync()
    if left_out_by == "a revert":
        world.mono.commit({"lib/a": lines()}, "Revert")
    up.commit({"d": "d"})
    up.commit({"a": lines()}, "Revert")
    world.mirror("replay", up.commit({"a": FIXED, "b": "mended"}, "Reland"))
    assert world.lib()["a"] == FIXED
    world.sync()
    assert world.status()["local_edits"] == []
    world.check()


def test_skipping_a_duplicate_on_a_branch_keeps_the_original(either):
    up = either.up
    up.commit({"a": lines()})
    up.git("branch", "side")
    up.commit({"a": FIXED}, "Fix")
    either.sync()
    duplicate = up.commit({"a": FIXED}, "Fix, cherry-picked", branch="side")
    up.commit({"a": lines(l5="fix", l15="more")}, branch="side")
    up.merge("side")
    skip(either, duplicate)
    either.sync()
    assert either.status()["local_edits"] == []
    either.check()


@pytest.mark.slow_except_last
@pytest.mark.parametrize(
    ("branch", "skipped", "expected"),
    [([FIXED, lines(), FIXED], 0, FIXED), ([FIXED, lines()], 1, FIXED)],
    ids=["relanded", "the revert is skipped"],
)
def test_a_merge_brings_what_cherry_picking_its_other_commits_would(world, branch, skipped, expected):
    up = world.up
    up.commit({"a": lines()})
    up.git("branch", "side")
    up.commit({"b": "b"})
    world.sync()
    commits = [up.commit({"a": text}, branch="side") for text in branch]
    up.merge("side")
    skip(world, commits[skipped])
    world.sync()
    assert (world.lib()["a"], world.status()["local_edits"]) == (expected, [])
    world.check(exact=False)


def test_a_commit_that_builds_on_a_skipped_one_in_the_same_merge_is_an_ordinary_conflict(world):
    up = world.up
    up.commit({"a": lines()})
    up.git("branch", "side")
    up.commit({"b": "b"})
    world.sync()
    skipped = up.commit({"a": FIXED}, branch="side")
    up.commit({"a": lines(l5="better fix"), "c": "c"}, branch="side")
    up.merge("side")
    skip(world, skipped)
    stop = world.sync(code=1)
    assert f"builds on the skipped commit {skipped[:12]}" in stop.err
    resolve(world, stop, {"lib/a": lines(l5="ours")})
    assert world.lib() == {"a": lines(l5="ours"), "b": "b", "c": "c"}
    world.check(exact=False)


@pytest.mark.slow_except_last
@pytest.mark.parametrize("name", ["renamed.x", "b.x"])
def test_a_skipped_line_does_not_land_with_a_file_that_was_excluded(world, name):
    up = world.up
    world.configure(exclude=["*.x"])
    up.commit({"a": "a", "b.x": lines(), "c.x": lines(name="c")})
    world.sync()
    skip(world, up.commit({"a": "skipped", "b.x": FIXED, "c.x": lines(name="c", l5="fix")}))
    up.commit({"b.x": None, name: FIXED})
    up.commit({name: lines(l5="fix", l6="next"), "c.x": lines(name="c", l5="fix", l15="far"), "d": "d"})
    world.sync()
    (world.folder / "earlier.toml").write_text(world.file.read_text())
    world.configure()
    stop = world.sync("--previous-config", "earlier.toml", code=1)
    assert f"lib/{name} (upstream: {name}): it builds on the skipped commit" in stop.err
    resolve(world, stop, {f"lib/{name}": lines(l6="next")})
    assert world.lib() == {"a": "a", name: lines(l6="next"), "c.x": lines(name="c", l15="far"), "d": "d"}


def test_a_replay_that_overlaps_a_pending_commit_is_an_ordinary_conflict(either):
    up = either.up
    up.commit({"a": lines()})
    either.sync()
    earlier = up.commit({"a": lines(l5="first", l15="kept")}, "Earlier")
    later = up.commit({"a": lines(l5="second", l15="kept")})
    stop = either.mirror("replay", later, code=1)
    assert f"it needs {earlier[:12]} (Earlier), which is still pending" in stop.err
    assert stop.suggestions == [f"mirror resolve {later}"]
    resolve(either, stop, {"lib/a": lines(l5="second")})
    assert either.lib() == {"a": lines(l5="second")}
    either.sync()
    either.check()


def test_an_edit_arrives_after_the_rename_of_its_file_was_replayed(world):
    up = world.up
    up.commit({"a": lines()})
    world.sync()
    up.commit({"a": FIXED})
    world.mirror("replay", up.move("a", "b"))
    assert world.lib() == {"b": lines()}
    world.sync()
    world.check()


def test_a_skipped_commit_between_two_that_are_folded_stays_out(world):
    up = world.up
    up.commit({"a": lines()})
    world.sync()
    up.commit({"a": lines(l1="for a while")})
    skip(world, up.commit({"a": lines(l1="for a while", l15="skipped"), "b": "b"}))
    up.commit({"a": lines(l15="skipped"), "c": "c"})
    world.mirror("replay", up.commit({"a": lines(l1="last", l15="skipped")}))
    world.sync()
    assert world.lib() == {"a": lines(l1="last"), "c": "c"}
    world.check(exact=False)


@pytest.mark.slow_except_last
@pytest.mark.parametrize("rename_is", ["pending", "skipped"])
def test_an_edit_goes_to_the_old_name_while_the_rename_is_left_out(either, rename_is):
    up = either.up
    up.commit({"a": lines()})
    either.sync()
    rename, edit = up.move("a", "b"), up.commit({"b": FIXED})
    if rename_is == "skipped":
        skip(either, rename)
        either.sync()
    else:
        either.mirror("replay", edit)
    assert either.lib() == {"a": FIXED}
    either.sync()
    assert (list(either.lib()), either.status()["local_edits"]) == (["a" if rename_is == "skipped" else "b"], [])
    either.check(exact=rename_is == "pending")


def test_a_replay_under_the_old_name_that_was_undone_stays_undone(world):
    up = world.up
    up.commit({"a": lines()})
    world.sync()
    up.move("a", "b")
    world.mirror("replay", up.commit({"b": FIXED}))
    world.mono.commit({"lib/a": lines()})
    world.sync()
    assert world.lib() == {"b": lines()}
    world.check(exact=False)


@pytest.mark.slow_except_last
@pytest.mark.parametrize("history", ["squash", "linear"])
@pytest.mark.parametrize("then", ["deletes", "renames"])
def test_a_commit_that_takes_away_a_file_whose_rename_was_skipped_stops(either, then, history):
    up = either.up
    either.configure(history=history)
    up.commit({"a": lines(), "other": "other"})
    either.sync()
    skip(either, up.move("a", "b"))
    up.commit({"b": None}) if then == "deletes" else up.move("b", "c")
    assert "builds on the skipped commit" in either.sync(code=1).err
    assert list(either.lib()) == ["a", "other"]


def test_the_replay_of_a_deletion_stops_while_the_rename_of_its_file_is_pending(world):
    up = world.up
    up.commit({"a": lines(), "other": "other"})
    world.sync()
    up.move("a", "b")
    stop = world.mirror("replay", up.commit({"b": None}), code=1)
    assert "lib/a (upstream: b): it has another name since" in stop.err
    world.sync()
    assert world.lib() == {"other": "other"}


def test_the_reland_of_a_rename_can_be_replayed_ahead_of_the_revert(world):
    up = world.up
    up.commit({"b": lines()})
    world.sync()
    world.mono.commit({"lib/b": lines(l20="ours")})
    up.move("b", "a")
    world.mirror("replay", up.move("a", "b", {"b": FIXED}))
    assert world.lib() == {"b": FIXED.replace("line 20", "ours")}
    world.sync()
    assert world.lib() == {"b": FIXED.replace("line 20", "ours")}
    world.check(exact=False)


def test_a_skipped_duplicate_of_a_rename_does_not_hide_the_name_that_the_file_has(world):
    up = world.up
    up.commit({"a": lines()})
    world.sync()
    up.git("branch", "side")
    up.move("a", "b")
    duplicate = up.commit({"a": None, "b": lines()}, "The same", branch="side")
    up.merge("side")
    skip(world, duplicate)
    skip(world, up.move("b", "c"))
    up.commit({"c": FIXED})
    world.sync()
    assert (world.lib(), world.status()["local_edits"]) == ({"b": FIXED}, [])


def test_a_replayed_duplicate_of_a_skipped_commit_stays(world):
    up = world.up
    up.commit({"a": lines()})
    world.sync()
    up.commit({"b": "b"})
    up.git("branch", "side")
    skip(world, up.commit({"a": FIXED}))
    duplicate = up.commit({"a": FIXED}, "Again", branch="side")
    up.merge("side")
    world.mirror("replay", duplicate)
    world.sync()
    assert world.lib() == {"a": FIXED, "b": "b"}
