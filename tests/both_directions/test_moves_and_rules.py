"""Moves and changed rules, with an import and an export."""

from functools import partial

import pytest
import tomlkit

from tests.support.exports import assert_quiet, both_ways, exporter, let_through, run_export
from tests.support.histories import sync_first_commit
from tests.support.repos import lines


def test_excluding_a_file_from_the_import_does_not_delete_it_upstream(either, export):
    tip = either.up.commit({"a": "a", "b": "b"})
    either.sync()
    either.configure(exclude=["b"])
    either.sync()
    assert "changed its rules" in export(code=1).err
    assert either.up.rev() == tip


@pytest.mark.slow_except_last
@pytest.mark.parametrize("history", ["linear", "squash"])
@pytest.mark.parametrize(("kind", "old", "new"), [("replace", "line 1\n", "internal\n"), ("rename", "a", "internal")])
def test_what_the_rules_rewrite_is_not_exported(world, history, kind, old, new):
    export = partial(exporter(world), history=history)
    world.configure(**{kind: [{"old": old, "new": new}]})
    tip = world.up.commit({"a": lines()})
    world.sync()
    assert "Give this mirror the inverse" in export(code=1).err
    export(**{kind: [{"old": new, "new": old}]})
    assert world.up.rev() == tip


def test_a_move_out_of_the_exported_paths_deletes_nothing_unasked(world):
    export, files = both_ways(world), world.up.files()
    world.mono.move("lib/b", "private/b")
    stop = export(code=1)
    assert ("moved to private/b" in stop.err, world.up.files()) == (True, files)
    finish = world.paste(stop.suggestions[0]).suggestions[0]
    (world.root / ".mirror-resolve/out/b").unlink()
    world.paste(finish)
    world.sync()
    assert ("b" in world.up.files(), world.mono.files()["private/b"]) == (False, "b")


def test_a_move_out_stops_though_a_skipped_commit_fills_its_old_path(world):
    world.configure(exclude=["private/**"])
    both_ways(world)
    world.sync()
    world.up.commit({"a": None, "private/a": lines()}, branch="topic", parents=[world.up.rev()])
    stub = world.up.commit({"a": "stub"}, branch="topic")
    world.up.merge("topic")
    world.mirror("skip", stub, "--reason=No stub")
    assert "moved to private/a" in world.sync(code=1).err
    assert world.lib()["a"] == lines()


@pytest.mark.slow_except_last
@pytest.mark.parametrize("skipped", [False, True])
@pytest.mark.parametrize("how", ["by hand", "command"])
def test_the_export_follows_a_move_once_its_paths_are_updated(world, how, skipped):
    export, files = both_ways(world), world.up.files()
    if how == "by hand":
        world.mono.move("lib", "third/lib")
    else:
        world.mirror("move", "lib", "third/lib")
    stop = export(code=1)
    if skipped:
        world.paste(stop.suggestions[-1])
        export()
    world.mono.commit({"third/lib/b": "edited"})
    export(paths={"third/lib": "."})
    world.sync()
    assert world.up.files() == world.lib("third/lib") == files | {"b": "edited"}
    world.mirror("-c", world.root / "export.toml", "verify")


def test_narrowing_the_export_keeps_upstreams_own_file(world):
    export = both_ways(world)
    stop = export(exclude=["/lib/b"], code=1)
    assert "may be the original" in stop.err
    let_through(world, stop)
    assert world.up.files()["b"] == world.lib()["b"] == "b"
    assert_quiet(world, partial(export, exclude=["/lib/b"]))
    world.mirror("-c", world.root / "export.toml", "verify")


def test_a_first_export_finds_its_position_after_a_move(world):
    world.up.commit({"a": lines()})
    world.sync()
    world.mirror("move", "lib", "third/lib")
    world.mono.commit({"third/lib/a": lines(l1="ours")})
    exporter(world)(paths={"third/lib": "."})
    assert world.up.files() == {"a": lines(l1="ours")}


def test_an_export_whose_paths_follow_each_move_leaves_upstreams_tree_unchanged(world):
    sync_first_commit(world)
    run_export(world)
    world.mirror("move", "lib/d", "x/d")
    run_export(world, code=1)
    tree = world.up.rev("main^{tree}")
    run_export(world, {"lib": ".", "x/d": "d"})
    world.mirror("move", "lib", "new")
    run_export(world, {"new": ".", "x/d": "d"})
    assert set(world.up.log("%T")) == {tree}


def test_a_replayed_pull_request_that_moves_a_file_out_of_the_mirror_is_not_called_resolved(world):
    world.configure(paths={"t": "lib"})
    world.up.commit({"t/a": lines(name="a"), "t/b": lines(name="b")})
    world.sync()
    back = {"name": "back", "upstream": str(world.mono.path), "paths": {"lib": "t"}}
    (world.folder / "back.toml").write_text(
        tomlkit.dumps({"destination": {"url": str(world.up.path)}, "mirror": [back]})
    )
    world.mono.commit({"lib/b": lines(name="b", l1="ours")})
    world.mirror("-c", "back.toml", "sync")
    world.sync()
    head = world.up.commit({"t/a": None, "out/a": lines(name="a")}, branch="topic", parents=[world.up.rev()])
    world.up.git("update-ref", "refs/pull/7/head", head)
    world.mirror("replay", "#7")
    assert "a" not in world.lib()
    assert '"resolved"' not in world.mirror("verify", "--json").out


def test_a_name_is_free_again_once_its_rename_was_exported(world):
    export = both_ways(world)
    world.mono.move("lib/a", "lib/renamed")
    export()
    world.up.commit({"a": "another file"})
    world.sync()
    assert world.lib() == world.up.files()
    assert_quiet(world, export)
    world.check()


def test_renames_there_and_back_do_not_come_back(world):
    export = both_ways(world)
    world.mono.move("lib/a", "lib/z")
    world.mono.move("lib/z", "lib/a")
    export()
    tip = world.mono.move("lib/a", "lib/z")
    world.sync()
    assert world.mono.rev() == tip
