"""Imports and exports whose markers a squash merge removed."""

from functools import partial

import pytest

from tests.support.exports import assert_quiet, both_ways, exporter, squash_since
from tests.support.repos import lines


@pytest.mark.slow
@pytest.mark.parametrize(("history", "fix"), [("squash", {}), ("linear", {"l12": "fixed in review"})])
def test_an_import_that_lost_its_markers_is_not_exported(either, export, history, fix):
    up, mono = either.up, either.mono
    up.commit({"a": lines(), "old": "old"})
    either.sync()
    before = mono.commit({"lib/a": lines(l20="ours")})
    up.commit({"a": lines(l3="bad"), "leak": "leak"})
    up.commit({"a": lines(l3="worse"), "old": None})
    either.sync()
    squash_since(mono, before, {"lib/a": lines(l3="worse", l20="ours", **fix)})
    up.commit({"a": lines(), "leak": None, "old": "old"}, "Revert")
    assert "sync the other direction first" in export(history=history, code=1).err
    either.sync()
    export(history=history)
    assert up.files() == {"a": lines(l20="ours", **fix), "old": "old"}
    assert_quiet(either, export)
    either.check()


@pytest.mark.slow_except_last
@pytest.mark.parametrize("how", ["on a branch", "followed move", "ruled move"])
def test_an_export_that_lost_its_markers_brings_no_deleted_line_back(world, how):
    export, up, mono = both_ways(world), world.up, world.mono
    start, ours = mono.rev(), {"lib/a": lines() + "ours\n"}
    if how == "on a branch":
        up.commit({"b": "2"})
        world.sync()
        mono.commit(ours | {"lib/b": "2"}, "Merge", parents=[start, mono.commit(ours, "Fix in review")])
    else:
        mono.commit(ours)
    before = up.rev()
    export()
    squash_since(up, before)
    mono.commit({"lib/a": lines()})
    if "move" in how:
        mono.move("lib", "new")
        world.configure(paths={".": "new" if "ruled" in how else "lib"})
    assert "has since been undone" in world.sync(code=1).err


def test_an_upstream_commit_equal_to_a_reverted_unexported_edit_is_not_dropped(world):
    export = partial(both_ways(world), history="squash")
    world.mono.commit({"lib/a": lines(l3="x")})
    world.mono.commit({"lib/a": lines()}, "Revert")
    export()
    world.up.commit({"a": lines(l3="x")}, "Upstream's own")
    world.paste(world.sync(code=1).suggestions[0])
    export()
    assert_quiet(world, export)
    assert world.up.files()["a"] == lines(l3="x")
    world.check()


def test_a_first_export_that_lost_its_markers_is_not_sent_again(world):
    export = exporter(world)
    before = world.up.commit({"a": lines()})
    world.sync()
    world.mono.commit({"lib/a": lines(l1="ours")})
    export()
    squash_since(world.up, before)
    world.up.commit({"a": lines(l1="theirs")})
    export()
    world.sync()
    world.check()


def test_an_import_whose_pull_request_was_squashed_is_not_exported(hosted):
    hosted.configure(destination={"deliver": "pull-request"})
    export = exporter(hosted)
    for files in ({}, {"a": lines(l3="bad")}):
        hosted.upstream.commit(files or {"b": "b"})
        hosted.sync()
        hosted.monorepo.pulls[-1].merge("squash", "Update lib")
    hosted.upstream.commit({"a": lines()}, "Revert")
    hosted.monorepo.commit({"lib/b": "ours"})
    export()
    assert hosted.up.files() == {"a": lines(), "b": "ours"}
