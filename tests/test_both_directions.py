"""A second config exports the monorepo's edits to upstream."""

import tempfile
from functools import partial
from pathlib import Path

import pytest
import tomlkit
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.repos import World, lines


def exporter(world):
    def run(code=0, **keys):
        mirror = {"name": "out", "upstream": world.address(world.mono), "paths": {"lib": "."}} | keys
        file = world.root / "export.toml"
        file.write_text(tomlkit.dumps({"destination": {"url": world.address(world.up)}, "mirror": [mirror]}))
        return world.mirror("-c", file, "sync", code=code)

    return run


@pytest.fixture
def export(either):
    return exporter(either)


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
    finish = world.paste(export(code=1).suggestions[0]).suggestions[0]
    world.paste(world.paste(finish, code=1).suggestions[0])
    world.paste(finish)
    assert world.up.files() == {"a": lines(l1="amended")}


def squash_since(repo, before, files=None):
    """One commit with a new message, dated like the other commits of a test."""
    changed = dict.fromkeys(repo.files(before)) | repo.files() | (files or {})
    return repo.commit(changed, "Update", parents=[before])


@pytest.mark.parametrize("history", ["linear", "squash"])
@pytest.mark.parametrize("fix", [{}, {"l12": "fixed in review"}])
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
    export(history=history)
    assert up.files() == {"a": lines(l20="ours", **fix), "old": "old"}
    either.sync()
    assert_quiet(either, export)
    either.check()


def test_a_line_can_go_back_and_forth_while_both_sides_squash(world):
    export = exporter(world)
    up, mono = world.up, world.mono
    up.commit({"a": lines()})
    world.sync()
    for side, text in [(mono, "x"), (mono, "line 1"), (mono, "x"), (up, "line 1"), (up, "x"), (mono, "line 1")]:
        side.commit({"a" if side is up else "lib/a": lines(l1=text)})
        other, run = (mono, world.sync) if side is up else (up, export)
        before = other.rev()
        run()
        squash_since(other, before)
        assert up.files() == world.lib() == {"a": lines(l1=text)}
    world.sync()
    export()
    assert up.files() == world.lib() == {"a": lines()}
    assert_quiet(world, export)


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


@settings(max_examples=settings().max_examples // 2)
@example(moves="tmtOOmimott", history="linear")
@example(moves="toIImtmmoIIt", history="squash")
@example(moves="titmotmom", history="linear")
@given(moves=st.text("tmioIO", min_size=6, max_size=14), history=st.sampled_from(["linear", "squash"]))
def test_both_sides_end_with_each_others_last_word(moves, history):
    """They (t) and the monorepo (m) each switch a line on and off. Runs go in and out; a capital one is squashed."""
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        up, mono, export = world.up, world.mono, partial(exporter(world), history=history)
        world.configure(history=history)
        up.commit({"a": lines()})
        world.sync()
        mono.commit({"lib/b": "b"})
        export()
        on = set()
        for move in moves:
            repo, path = (up, "a") if move in "toO" else (mono, "lib/a")
            before, text = repo.rev(), repo.files()[path]
            if move in "tm":
                switch = (f"line {3 if move == 't' else 17}\n", f"{move}\n")[:: -1 if move in on else 1]
                on ^= {move}
                repo.commit({path: text.replace(*switch)})
                continue
            (export if repo is up else world.sync)()
            if move.isupper() and repo.rev() != before:
                squash_since(repo, before)
        world.sync()
        export()
        last_words = {line: move for line, move in (("l3", "t"), ("l17", "m")) if move in on}
        assert up.files() == world.lib() == {"a": lines(**last_words), "b": "b"}
