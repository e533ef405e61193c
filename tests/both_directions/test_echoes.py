"""A second config exports the monorepo's edits to upstream."""

import tempfile
from functools import partial
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.exports import both_ways, exporter
from tests.support.repos import World, lines


@pytest.fixture
def export(either):
    return exporter(either)


def let_through(world, stop):
    finish = world.paste(stop.suggestions[0]).suggestions[0]
    world.paste(world.paste(finish, code=1).suggestions[0])
    world.paste(finish)


def assert_quiet(world, export):
    tips = world.up.rev(), world.mono.rev()
    for _ in range(2):
        world.sync()
        export()
        world.drop_cache()
    assert (world.up.rev(), world.mono.rev()) == tips


@pytest.mark.parametrize("history", ["linear", "squash"])
def test_nothing_echoes(either, export, history):
    up, mono = either.up, either.mono
    either.configure(history=history)
    for text in ("first", "second", "third"):
        up.commit({"a": lines(l1=text)})
    either.sync()
    assert_quiet(either, export)
    mono.commit({"lib/a": lines(l1="third", l20="ours 1")})
    mono.commit({"lib/a": lines(l1="third", l20="ours 2"), "lib/new": "n", "private": "p"})
    up.commit({"a": lines(l1="fourth")})
    up.commit({"a": lines(l1="fifth")})
    either.sync()
    export(history=history)
    assert up.files() == either.lib() == {"a": lines(l1="fifth", l20="ours 2"), "new": "n"}
    assert_quiet(either, export)


def test_an_exported_line_that_was_since_deleted_stays_deleted(either, export):
    either.up.commit({"a": lines()})
    either.sync()
    either.mono.commit({"lib/a": lines() + "ours\n"})
    export()
    tip = either.mono.commit({"lib/a": lines()})
    either.sync()
    assert either.mono.rev() == tip
    export()
    assert_quiet(either, export)
    either.check()


def test_so_does_one_that_was_exported_in_a_squash_with_imports(either, export):
    either.up.commit({"a": lines()})
    either.sync()
    either.mono.commit({"lib/a": lines() + "ours\n"})
    either.up.commit({"a": lines(l1="theirs")})
    export(history="squash")
    either.mono.commit({"lib/a": lines()})
    either.sync()
    assert either.lib() == {"a": lines(l1="theirs")}


def test_unfolded_merges_and_snapshots_do_not_echo(either, export):
    up = either.up
    up.commit({"a": lines(l1="old")})
    either.configure(since=up.commit({"a": lines()}))
    up.git("branch", "side")
    up.commit({"a": lines(l1="side")}, branch="side")
    up.commit({"a": lines(l20="main")})
    up.merge("side", {"evil": "e"})
    either.sync()
    assert_quiet(either, export)


def test_a_marker_hides_no_change(either, export):
    up = either.up
    up.commit({"a": lines()})
    either.sync()
    either.mono.commit({"lib/a": lines(l1="ours")})
    export()
    up.commit({"a": lines(l1="ours", l20="smuggled")}, up.message(), parents=[up.rev("main^")])
    either.sync()
    either.check()


def test_dropping_a_copy_does_not_delete_the_original(either, export):
    tip = either.up.commit({"a": "a", "b": "b"})
    either.sync()
    either.configure(exclude=["b"])
    either.sync()
    assert "changed its rules" in export(code=1).err
    assert either.up.rev() == tip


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


def test_an_amended_import_is_exported_on_a_persons_word(world):
    export = exporter(world)
    world.configure(exclude=["b"])
    world.up.commit({"a": lines()})
    world.sync()
    work = world.mono.clone(world.root / "work")
    (work.path / "lib/a").write_text(lines(l1="amended"))
    work.git("commit", "--all", "--amend", "--no-edit")
    work.git("push", "--force")
    let_through(world, export(code=1))
    assert world.up.files() == {"a": lines(l1="amended")}


def squash_since(repo, before, files=None):
    """One commit with a new message, dated like the other commits of a test."""
    changed = dict.fromkeys(repo.files(before)) | repo.files() | (files or {})
    return repo.commit(changed, "Update", parents=[before])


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


def test_upstreams_own_change_is_not_dropped_for_being_like_one_that_was_never_sent(world):
    export = partial(both_ways(world), history="squash")
    world.mono.commit({"lib/a": lines(l3="x")})
    world.mono.commit({"lib/a": lines()}, "Revert")
    export()
    world.up.commit({"a": lines(l3="x")}, "Upstream's own")
    let_through(world, world.sync(code=1))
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


@pytest.mark.parametrize("skipped", [False, True])
@pytest.mark.parametrize("how", ["by hand", "command"])
def test_the_export_follows_a_move_once_its_paths_do(world, how, skipped):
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


def test_a_first_export_finds_its_place_after_a_move(world):
    world.up.commit({"a": lines()})
    world.sync()
    world.mirror("move", "lib", "third/lib")
    world.mono.commit({"third/lib/a": lines(l1="ours")})
    exporter(world)(paths={"third/lib": "."})
    assert world.up.files() == {"a": lines(l1="ours")}


def test_what_upstream_dropped_is_not_sent_back(world):
    export, tip = both_ways(world), world.up.rev()
    world.up.commit({"leak": "secret"})
    world.sync()
    world.up.reset(tip)
    world.sync("--accept-rewrite")
    world.paste(export(code=1).suggestions[-1])
    export()
    assert not world.up.git("log", "-Ssecret", "main")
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


@settings(max_examples=settings().max_examples // 3)
@example(moves="tmtOOmimott", history="linear")
@example(moves="toIImtmmoIIt", history="squash")
@example(moves="titmotmom", history="linear")
@given(moves=st.text("tmioIO", min_size=6, max_size=14), history=st.sampled_from(["linear", "squash"]))
def test_both_sides_end_with_each_others_last_word(moves, history):
    """They (t) and the monorepo (m) each switch a line on and off. Runs go in and out; a capital one is squashed."""
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        up, mono, export = world.up, world.mono, partial(both_ways(world), history=history)
        world.configure(history=history)
        on = set()
        for move in moves:
            repo, path = (up, "a") if move in "toO" else (mono, "lib/a")
            before, text = repo.rev(), repo.files()[path]
            if move in "tm":
                switch = (f"line {3 if move == 't' else 17}\n", f"{move}\n")[:: -1 if move in on else 1]
                on ^= {move}
                repo.commit({path: text.replace(*switch)})
                continue
            (export if repo is up else world.sync)(code=None)  # It may have to wait for the other direction.
            if move.isupper() and repo.rev() != before:
                squash_since(repo, before)
        for run in (world.sync, export):
            run(code=None)
        world.sync()
        export()
        last_words = {line: move for line, move in (("l3", "t"), ("l17", "m")) if move in on}
        assert up.files() == world.lib() == {"a": lines(**last_words), "b": "b", "c": "c"}
