"""A second config exports the monorepo's edits to upstream."""

import pytest
import tomlkit

from tests.repos import lines


@pytest.fixture
def export(either):
    def run(code=0, **keys):
        mirror = {"name": "out", "upstream": either.address(either.mono), "paths": {"lib": "."}} | keys
        file = either.root / "export.toml"
        file.write_text(tomlkit.dumps({"destination": {"url": either.address(either.up)}, "mirror": [mirror]}))
        return either.mirror("-c", file, "sync", code=code)

    return run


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
