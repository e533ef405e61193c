"""Upstream force-pushes over commits that were replayed ahead, skipped or reverted."""

import pytest

from tests.support.histories import revert, skip, sync_first_commit
from tests.support.repos import lines


@pytest.mark.slow_except_last
@pytest.mark.parametrize("synced", [0, 1, 3], ids=["nothing synced", "still ahead", "reached"])
def test_a_dropped_commit_that_was_replayed_ahead_is_undone(either, force_push, synced):
    up = either.up
    base = up.commit({"a": lines()})
    up.commit({"pending": "p"})
    either.mirror("replay", up.commit({"leak": "secret"}))
    up.commit({"last": "l"})
    if synced:
        either.sync("--limit", synced)
    force_push([base], {"new": "n"})
    tip, stop = either.mono.rev(), either.sync(code=1)
    assert ("was rewritten" in stop.err, either.mono.rev()) == (True, tip)
    either.paste(stop.suggestions[0])
    assert either.status()["ahead"] == []
    either.check()


def test_an_amended_commit_that_was_replayed_ahead_keeps_its_edits(either, force_push):
    either.up.commit({"a": "a"})
    either.sync()
    pending = either.up.commit({"pending": "p"})
    either.mirror("replay", either.up.commit({"new": lines()}))
    either.mono.commit({"lib/new": lines(l1="ours")})
    force_push([pending], {"new": lines(l20="amended")})
    either.sync("--accept-rewrite")
    assert either.lib() == {"a": "a", "pending": "p", "new": lines(l1="ours", l20="amended")}
    either.check(exact=False)


@pytest.mark.slow_except_last
@pytest.mark.parametrize("passed", [False, True])
def test_a_skipped_commit_does_not_slip_in_under_a_new_id(either, force_push, passed):
    base = either.up.commit({"a": "a"})
    either.sync()
    either.mirror("skip", either.up.commit({"unwanted": "u"}), "--reason", "no")
    if passed:
        either.up.commit({"b": "b"})
        either.sync()
    again, _ = force_push([base], {"unwanted": "u"}, {"b": "b"})
    stop = either.sync(code=1)
    assert "which was skipped" in stop.err
    either.mirror("skip", again, "--reason", "no")
    either.paste(stop.suggestions[0])
    assert (either.lib(), either.status()["skipped"]) == ({"a": "a", "b": "b"}, {again: "no"})
    either.check(exact=False)


def test_an_older_skip_for_the_same_reason_does_not_stand_for_a_dropped_one(either, force_push):
    either.up.commit({"a": "a"})
    either.sync()
    first, second = (either.up.commit({name: name}) for name in ("first", "second"))
    for commit in (second, first):
        either.mirror("skip", commit, "--reason", "no")
    force_push([first], {"second": "second"})
    assert "--end-skips" in either.sync("--accept-rewrite", code=1).err
    assert either.lib() == {"a": "a"}


def test_a_rewind_keeps_out_a_commit_that_is_still_skipped(either, lose):
    up = either.up
    up.commit({"a": "a"})
    either.sync()
    skipped = up.commit({"unwanted": "u"})
    either.mirror("skip", skipped, "--reason", "no")
    up.commit({"new": lines()})
    either.sync()
    either.mono.commit({"lib/new": lines(l1="ours")})
    up.commit({"new": lines(l20="amended")}, parents=[skipped])
    lose()
    either.sync("--accept-rewrite")
    assert either.status()["skipped"] == {skipped: "no"}
    assert either.lib() == {"a": "a", "new": lines(l1="ours", l20="amended")}


def test_a_rewind_keeps_out_a_pending_skipped_commit(world):
    up = world.up
    up.commit({"a": "a"})
    world.sync()
    skipped = up.commit({"unwanted": "u"})
    world.mirror("skip", skipped, "--reason", "no")
    world.mirror("replay", up.commit({"new": lines()}))
    world.mono.commit({"lib/new": lines(l1="ours")})
    up.commit({"new": lines(l20="amended")}, parents=[skipped])
    world.sync("--accept-rewrite")
    assert "unwanted" not in world.lib()


def test_a_rewind_undoes_only_the_dropped_one_of_two_commits_replayed_ahead(world):
    up = world.up
    up.commit({"a": "a"})
    world.sync()
    up.commit({"pending": "p"})
    first = up.commit({"new": "1"})
    world.mirror("replay", first, up.commit({"new": "2"}))
    up.reset(first)
    world.sync("--accept-rewrite")
    world.check()


def test_a_rewind_undoes_a_dropped_commit_and_keeps_its_parent_that_was_replayed_ahead(either, lose):
    up = either.up
    up.commit({"a": "a"})
    either.sync()
    up.commit({"pending": "p"})
    first = up.commit({"new": "1"})
    either.mirror("replay", first)
    up.commit({"new": "2"})
    either.sync()
    up.reset(first)
    lose()
    either.sync("--accept-rewrite")
    either.check()


@pytest.mark.parametrize("how", ["revert", "skip"])
def test_a_reverted_or_skipped_commit_stays_out_after_upstream_rewords_it(world, how):
    c0 = sync_first_commit(world)
    bad = world.up.commit({"a": lines(l3="bad")})
    world.up.commit({"z": "z"})
    if how == "skip":
        skip(world, bad)
    world.sync()
    if how == "revert":
        revert(world.mono, "main^")
    world.up.reset(c0)
    again = world.up.commit({"a": lines(l3="bad")}, "Reworded")
    world.up.commit({"z": "z"})
    if how == "skip":
        assert "skip the new id first" in world.sync(code=1).err
        skip(world, again)
    world.sync("--accept-rewrite")
    assert world.lib()["a"] == lines()
    world.mirror("verify")


def test_a_rewrite_is_accepted_without_the_content_of_skipped_commits_that_upstream_dropped(either):
    base = either.up.commit({"a": "0\n", "b": "0\n", "c": "0\n"})
    either.sync()
    for version in ("1\n", "2\n"):
        either.mirror("skip", either.up.commit({"a": f"a{version}", "b": f"b{version}"}), "--reason", "no")
    either.up.commit({"c": "dropped\n"})
    either.sync()
    either.up.reset(base)
    either.up.commit({"c": "kept\n"})
    if either.remote:  # The cached clone still has the commits, but never fetched their files.
        either.up.forget_unreachable()
    either.mono.commit({"lib/b": None})
    either.sync("--accept-rewrite")
    assert either.lib() == {"a": "0\n", "c": "kept\n"}


@pytest.mark.slow_except_last
@pytest.mark.parametrize("rebased", [lines(l1="main", l9="unwanted"), lines(l1="main", l9="unwanted", l15="amended")])
def test_a_rebased_skip_does_not_land_unasked(world, rebased):
    base = world.up.commit({"a": lines()})
    world.sync()
    skip(world, world.up.commit({"a": lines(l9="unwanted")}))
    world.up.commit({"b": "b"})
    world.sync()
    world.up.commit({"a": lines(l1="main")}, parents=[base])
    again = world.up.commit({"a": rebased})
    world.up.commit({"b": "b"})
    stop = world.sync("--accept-rewrite", code=1)
    assert stop.suggestions[0].startswith(f"mirror skip {again}")
    world.paste(stop.suggestions[0])
    world.sync("--accept-rewrite")
    assert world.lib() == {"a": lines(l1="main"), "b": "b"}
    world.check(exact=False)


def test_a_dropped_skip_that_is_not_back_raises_no_question(world):
    base = world.up.commit({"a": lines()})
    world.sync()
    skip(world, world.up.commit({"a": lines(l9="unwanted")}))
    world.up.commit({"a": lines(l1="other")}, parents=[base])
    world.sync("--accept-rewrite")
    world.check()


def test_a_dropped_skip_that_is_gone_for_good_needs_a_persons_word(world):
    base = world.up.commit({"a": lines()})
    world.sync()
    skip(world, world.up.commit({"n": "unwanted"}))
    world.up.commit({"b": "b"}, parents=[base])
    world.up.forget_unreachable()
    stop = world.sync("--accept-rewrite", code=1)
    assert stop.suggestions == ["mirror sync --accept-rewrite --end-skips"]
    world.paste(stop.suggestions[0])
    world.check()
