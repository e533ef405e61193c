"""Upstream's commits are three-way changes, so the monorepo's own edits survive."""

import pytest

from tests.support.exports import both_ways
from tests.support.repos import executable, lines, link


def test_local_work_survives_until_a_real_conflict(either):
    up, mono = either.up, either.mono
    up.commit({"a": lines(), "b": "b\n"})
    either.sync()
    mono.commit({"lib/a": lines(l1="ours"), "lib/BUILD": "build\n"})
    landed = [up.commit({"b": "B\n"}), up.commit({"a": lines(l20="theirs")})]
    third = up.commit({"a": lines(l1="theirs", l20="theirs"), "b": "never\n"})

    stop = either.sync(code=1)

    assert mono.origins()[1:] == landed
    assert either.lib() == {"a": lines(l1="ours", l20="theirs"), "b": "B\n", "BUILD": "build\n"}
    assert third[:12] in stop.err
    assert "lib/a (upstream: a)" in stop.err
    status = either.status()
    assert [(e["path"], e["action"]) for e in status["local_edits"]] == [("lib/BUILD", "added"), ("lib/a", "modified")]
    assert status["stop"]["upstream_commit"] == third
    assert [each["commit"] for each in status["pending"]] == [third]


@pytest.mark.slow_except_last
@pytest.mark.parametrize("change", [{}, {"l20": "theirs"}])
def test_a_local_edit_follows_an_upstream_rename(either, change):
    either.up.commit({"a": lines(), "other": lines(name="other")})
    either.sync()
    either.mono.commit({"lib/a": lines(l1="ours")})
    either.up.commit({"a": None, "dir/b": lines(**change), "other": None, "dir/c": lines(name="other")})
    either.sync()
    assert either.lib() == {"dir/b": lines(l1="ours", **change), "dir/c": lines(name="other")}
    either.check(exact=False)


def test_a_locally_deleted_file_stays_deleted_when_renamed(world):
    world.up.commit({"a": lines(), "keep": "k"})
    world.sync()
    world.mono.commit({"lib/a": None})
    world.up.move("a", "b")
    world.sync()
    assert world.lib() == {"keep": "k"}
    world.check("lost", exact=False)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("edited\n", None), (None, "edited\n"), ("\0ours", "\0theirs"), (link("x"), "edited\n")],
)
def test_changes_that_cannot_be_merged_stop(either, ours, theirs):
    either.up.commit({"a": "a\n", "keep": "k"})
    either.sync()
    tip = either.mono.commit({"lib/a": ours})
    either.up.commit({"a": theirs})
    assert "lib/a" in either.sync(code=1).err
    assert either.mono.rev() == tip


def test_a_mode_change_merges_with_an_edit(world):
    world.up.commit({"a": "a\n"})
    world.sync()
    world.mono.commit({"lib/a": "ours\n"})
    world.up.commit({"a": executable("a\n")})
    world.sync()
    assert world.lib() == {"a": executable("ours\n")}


def test_upstreams_moves_and_deletions_leave_the_monorepos_own_files(either):
    either.up.commit({"d/.dot": "1", "d/e/f": "2"})
    either.sync()
    either.mono.commit({"lib/BUILD": "ours"})
    either.up.move("d", "n")
    either.sync()
    assert either.lib() == {"BUILD": "ours", "n/.dot": "1", "n/e/f": "2"}
    either.up.commit({"n": None})
    either.sync()
    assert either.lib() == {"BUILD": "ours"}
    either.check(exact=False)


@pytest.mark.parametrize(("ours", "theirs"), [("lib/d/own", {"d/x": None, "d": "file"}), ("lib/e", {"e/y": "y"})])
def test_a_file_and_folder_conflict_never_replaces_the_monorepos_file(world, ours, theirs):
    world.up.commit({"d/x": "x"})
    world.sync()
    tip = world.mono.commit({ours: "ours"})
    world.up.commit(theirs)
    world.sync(code=1)
    assert world.mono.rev() == tip


@pytest.mark.slow_except_last
@pytest.mark.parametrize("directions", [1, 2])
def test_local_edits_are_not_each_merged_with_each_pending_commit(world, tmp_path, monkeypatch, directions):
    if directions == 2:
        both_ways(world)
    else:
        world.up.commit({"a": lines()})
        world.sync()
    for number in range(10):
        world.mono.commit({"lib/a": lines(l1=f"ours {number}")})
        world.up.commit({"a": lines(l20=f"theirs {number}")})
    monkeypatch.setenv("GIT_TRACE2_EVENT", str(tmp_path / "trace"))
    world.sync()
    assert (tmp_path / "trace").read_text().count('"name":"merge-tree"') == 10
    assert world.lib()["a"] == lines(l1="ours 9", l20="theirs 9")
