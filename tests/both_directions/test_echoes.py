"""With an import and an export, no change returns to the side that it came from."""

import tempfile
from functools import partial
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.exports import assert_quiet, both_ways, exporter, let_through, squash_since
from tests.support.repos import World, lines


@pytest.mark.slow_except_last
@pytest.mark.parametrize("history", ["linear", "squash"])
def test_no_commit_is_sent_back_to_the_side_that_it_came_from(either, export, history):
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


def test_a_deleted_line_stays_deleted_after_a_squashed_export_that_includes_imports(either, export):
    either.up.commit({"a": lines()})
    either.sync()
    either.mono.commit({"lib/a": lines() + "ours\n"})
    either.up.commit({"a": lines(l1="theirs")})
    export(history="squash")
    either.mono.commit({"lib/a": lines()})
    either.sync()
    assert either.lib() == {"a": lines(l1="theirs")}


def test_imported_merges_and_a_since_snapshot_are_not_exported_back(either, export):
    up = either.up
    up.commit({"a": lines(l1="old")})
    either.configure(since=up.commit({"a": lines()}))
    up.git("branch", "side")
    up.commit({"a": lines(l1="side")}, branch="side")
    up.commit({"a": lines(l20="main")})
    up.merge("side", {"evil": "e"})
    either.sync()
    assert_quiet(either, export)


def test_a_change_amended_into_an_exported_commit_is_imported(either, export):
    up = either.up
    up.commit({"a": lines()})
    either.sync()
    either.mono.commit({"lib/a": lines(l1="ours")})
    export()
    up.commit({"a": lines(l1="ours", l20="smuggled")}, up.message(), parents=[up.rev("main^")])
    either.sync()
    either.check()


def test_an_amended_import_is_exported_only_after_resolve(world):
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


def test_a_commit_that_upstream_force_pushed_away_is_not_exported_back(world):
    export, tip = both_ways(world), world.up.rev()
    world.up.commit({"leak": "secret"})
    world.sync()
    world.up.reset(tip)
    world.sync("--accept-rewrite")
    world.paste(export(code=1).suggestions[-1])
    export()
    assert not world.up.git("log", "-Ssecret", "main")
    world.check()


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 3)
@example(moves="tmtOOmimott", history="linear")
@example(moves="toIImtmmoIIt", history="squash")
@example(moves="titmotmom", history="linear")
@given(moves=st.text("tmioIO", min_size=6, max_size=14), history=st.sampled_from(["linear", "squash"]))
def test_both_sides_end_with_each_others_latest_edit_in_any_order_of_runs(moves, history):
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
