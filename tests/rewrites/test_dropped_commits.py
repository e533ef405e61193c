"""Upstream force-pushes: its dropped commits are undone, and the monorepo's work stays."""

import pytest

from tests.support.exports import run_export
from tests.support.histories import sync_first_commit
from tests.support.repos import World, lines


def test_dropped_commits_are_undone_and_local_edits_kept(either, force_push):
    up, mono = either.up, either.mono
    base = up.commit({"a": lines()})
    up.commit({"a": lines(l10="dropped"), "dropped": "d"})
    either.sync()
    mono.commit({"lib/a": lines(l1="ours", l10="dropped")})
    up.commit({"a": lines(l10="dropped", l15="dropped too")})
    either.sync()
    tip = mono.rev()
    new = force_push([base], {"a": lines(l20="new")}, {"b": "b"})

    stop = either.sync(code=1)
    assert mono.rev() == tip
    either.paste(stop.suggestions[0])

    assert either.lib() == {"a": lines(l1="ours", l20="new"), "b": "b"}
    assert mono.origins()[-2:] == new
    either.check(exact=False)


@pytest.mark.slow_except_last
@pytest.mark.parametrize("whole_history", [False, True])
def test_an_amended_commit_keeps_edits_to_the_file_that_it_added(either, force_push, whole_history):
    base = either.up.commit({"a": "a"})
    either.up.commit({"new": lines()})
    either.sync()
    either.mono.commit({"lib/new": lines(l1="ours")})
    force_push([] if whole_history else [base], {"a": "a", "new": lines(l20="amended")}, {"later": "l"})
    either.sync("--accept-rewrite")
    assert either.lib() == {"a": "a", "new": lines(l1="ours", l20="amended"), "later": "l"}
    either.check(exact=False)


def test_a_force_push_that_only_drops_commits_needs_accept_rewrite(world):
    base = world.up.commit({"a": "1"})
    world.up.commit({"a": "2"})
    world.sync()
    world.up.reset(base)
    world.sync(code=1)
    world.sync("--accept-rewrite")
    world.check()


def test_a_rewind_stops_when_the_dropped_commits_were_squashed_here_and_are_gone_upstream(world):
    base = world.up.commit({"a": "1"})
    world.sync()
    before = world.mono.rev()
    world.up.commit({"a": "2"})
    world.up.commit({"a": "3"})
    world.sync()
    world.mono.squash(before, "\n".join(world.mono.log("%B", f"{before}..main")))
    world.up.commit({"a": "4"}, parents=[base])
    world.up.forget_unreachable()
    stop = world.sync("--accept-rewrite", code=1)
    world.mono.commit({"lib/a": "4"})
    world.paste(stop.suggestions[0])
    world.check()


@pytest.mark.slow_except_last
@pytest.mark.parametrize("how", ["squash", "copy", "copybara"])
def test_a_force_push_is_noticed_when_the_position_came_from_no_marker(world, how):
    base = world.up.commit({"a": "a"})
    if how == "squash":
        world.sync()
    last = world.up.commit({"leak": "secret"})
    trailer = f"GitOrigin-RevId: {last}" if how == "copybara" else ""
    copy = world.mono.commit({"lib/a": "a", "lib/leak": "secret"}, f"Update lib\n\n{trailer}")
    world.sync()
    assert world.mono.log("%s", f"{copy}..main") == [f"Record that lib is at {last[:12]}"]
    world.check()
    world.up.commit({"b": "b"}, parents=[base])
    world.paste(world.sync(code=1).suggestions[0])
    world.check()


def test_a_rewind_respects_until(world):
    up = world.up
    base = up.commit({"a": "a"})
    up.commit({"new": lines()})
    world.sync()
    world.mono.commit({"lib/new": lines(l1="ours")})
    end = up.commit({"b": "b"}, parents=[base])
    up.commit({"later": "l"})
    up.commit({"new": lines()})
    world.sync("--accept-rewrite", "--until", end, code=None)
    assert "later" not in world.lib()


def test_a_rewind_brings_no_commit_that_depends_on_an_open_pull_request(hosted):
    base = hosted.up.rev()
    hosted.upstream.commit({"new": lines()})
    hosted.sync()
    hosted.monorepo.commit({"lib/new": lines(l1="ours")})
    feature = hosted.monorepo.open_pull({"feature": "f"})
    hosted.up.reset(base)
    hosted.upstream.open_pull({"held": "h"}, "Test", f"Depends on: example/mono#{feature.number}").merge("squash")
    hosted.upstream.commit({"new": lines(l20="amended")})
    hosted.sync("--accept-rewrite", code=None)
    assert "held" not in hosted.lib()


def test_a_position_found_by_content_is_recorded_though_the_next_commit_conflicts(world):
    base = world.up.commit({"a": lines()})
    world.sync()
    world.up.commit({"leak": "secret"})
    world.mono.commit({"lib/leak": "secret"}, "Update lib")
    world.mono.commit({"lib/a": lines(l1="ours")})
    world.up.commit({"a": lines(l1="theirs")})
    world.sync(code=1)
    world.up.commit({"b": "b"}, parents=[base])
    world.sync(code=1)


def test_a_pull_request_that_starts_by_recording_the_position_loses_commits_that_upstream_drops(hosted):
    hosted.by_pull_request()
    kept = hosted.upstream.commit({"b": "b"})
    hosted.monorepo.commit({"lib/b": "b"})
    hosted.sync()
    hosted.upstream.commit({"leak": "secret"})
    hosted.sync()
    hosted.up.commit({"c": "c"}, parents=[kept])
    hosted.sync()
    assert "leak" not in hosted.on_branch(hosted.monorepo.pulls[-1])


@pytest.mark.slow_except_last
@pytest.mark.parametrize("how", ["squashed in", "resolved"])
@pytest.mark.parametrize("gone", [False, True])
def test_what_a_person_added_to_a_dropped_commit_is_not_undone(world, how, gone):
    base = world.up.commit({"a": lines()})
    world.sync()
    before = world.mono.commit({"lib/a": lines(l5="ours")})
    if how == "resolved":
        world.up.commit({"a": lines(l5="theirs")})
        world.mirror("resolve")
        (world.folder / ".mirror-resolve/lib/lib/a").write_text(lines(l5="ours", l15="by hand"))
        world.mirror("resolve", "--continue")
    else:
        world.up.commit({"a": lines(l1="dropped")})
        world.sync()
        world.mono.commit(
            {"lib/a": lines(l1="dropped", l5="ours", l15="by hand")}, world.mono.message(), parents=[before]
        )
    world.up.commit({"b": "b"}, parents=[base])
    if gone:
        world.up.forget_unreachable()
    world.sync("--accept-rewrite", code=1 if gone or how == "resolved" else 0)
    assert "by hand" in world.lib()["a"]


def test_a_rewind_keeps_a_fix_that_the_monorepo_made_first(either, lose):
    base = either.up.commit({"a": lines(), "b": "1"})
    either.sync()
    either.mono.commit({"lib/a": lines(l5="fix")})
    either.up.commit({"a": lines(l5="fix"), "b": "2"})
    either.sync()
    either.up.reset(base)
    lose()
    either.sync("--accept-rewrite")
    assert either.lib() == {"a": lines(l5="fix"), "b": "1"}


def test_a_reworded_rename_keeps_the_edits_that_followed_it(either, force_push):
    base = either.up.commit({"a": lines()})
    either.sync()
    either.mono.commit({"lib/a": lines(l5="ours")})
    either.up.move("a", "b")
    either.sync()
    force_push([base], {"a": None, "b": lines()})
    either.sync("--accept-rewrite")
    assert either.lib() == {"b": lines(l5="ours")}


def test_a_rewind_keeps_monorepo_work_whose_export_upstream_dropped(world):
    c0 = sync_first_commit(world)
    world.mono.commit({"lib/mine": "mine"})
    run_export(world)
    world.up.commit({"k": "k"})
    world.sync()
    world.up.reset(c0)
    world.sync("--accept-rewrite")
    assert "mine" in world.lib()
    world.mirror("verify")


def test_a_rewind_works_when_the_cache_has_a_dropped_commit_but_not_its_blobs(tmp_path):
    world = World(tmp_path, remote=True)
    c0 = sync_first_commit(world)
    world.up.commit({"a": lines(l3="x")})
    world.sync()
    world.mono.commit({"lib/a": lines(l3="x", l15="mine")})
    world.drop_cache()
    world.status()  # The cache now has the commit, but not its blob.
    world.up.reset(c0)
    world.up.commit({"r": "r"})
    world.up.forget_unreachable()
    warm = world.sync("--accept-rewrite", "--dry-run", code=None)
    world.drop_cache()
    world.sync("--accept-rewrite")
    assert warm.code == 0, warm.err


def test_a_question_that_the_rewind_asks_can_be_answered(either, force_push):
    up, mono = either.up, either.mono
    base = up.commit({"a": lines(), "b": "b"})
    up.commit({"b": "dropped"})
    either.sync()
    mono.commit({"lib/a": None, "app/z": lines(l1="ours")})
    force_push([base], {"a": lines(l20="new")})

    either.mirror("confirm", "lib/a", "--moved-to", "app/z")
    either.sync("--accept-rewrite")

    assert (either.lib(), either.lib("app")) == ({"b": "b"}, {"z": lines(l1="ours", l20="new")})
