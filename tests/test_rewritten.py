"""A force-pushed upstream."""

import pytest

from tests.repos import lines


@pytest.fixture(params=["kept", "gone"])
def force_push(request, either):
    def push(parents, *versions):
        commits = [either.up.commit(versions[0], "Rewritten", parents=parents)]
        commits += [either.up.commit(files, "Rewritten") for files in versions[1:]]
        if request.param == "gone":
            either.up.forget_unreachable()
            either.drop_cache()
        return commits

    return push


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


def test_a_rewind_with_nothing_new(world):
    base = world.up.commit({"a": "1"})
    world.up.commit({"a": "2"})
    world.sync()
    world.up.reset(base)
    world.sync(code=1)
    world.sync("--accept-rewrite")
    world.check()


def test_what_a_squash_hid_and_upstream_lost_takes_a_person(world):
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


def test_a_skipped_commit_does_not_slip_in_under_a_new_id(either, force_push):
    base = either.up.commit({"a": "a"})
    either.sync()
    either.mirror("skip", either.up.commit({"unwanted": "u"}), "--reason", "no")
    again, _ = force_push([base], {"unwanted": "u"}, {"b": "b"})
    stop = either.sync(code=1)
    assert "which was skipped" in stop.err
    either.mirror("skip", again, "--reason", "no")
    either.paste(stop.suggestions[0])
    assert (either.lib(), either.status()["skipped"]) == ({"a": "a", "b": "b"}, {again: "no"})
    either.check(exact=False)


@pytest.mark.parametrize("how", ["squash", "copy", "copybara"])
def test_a_rewrite_is_noticed_at_a_place_that_no_marker_told(world, how):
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
