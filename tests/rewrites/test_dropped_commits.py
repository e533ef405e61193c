"""A force-pushed upstream."""

import pytest

from tests.support.repos import World, lines


@pytest.fixture(params=["paths-kept", "urls-kept", "urls-gone"])
def fate(request):
    """Of the dropped commits."""
    return request.param


@pytest.fixture
def either(fate, tmp_path):
    return World(tmp_path, remote="urls" in fate)


@pytest.fixture
def lose(fate, either):
    def forget():
        if "gone" in fate:
            either.up.forget_unreachable()
            either.drop_cache()

    return forget


@pytest.fixture
def force_push(either, lose):
    def push(parents, *versions):
        commits = [either.up.commit(versions[0], "Rewritten", parents=parents)]
        commits += [either.up.commit(files, "Rewritten") for files in versions[1:]]
        lose()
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


def test_one_of_two_commits_replayed_ahead_is_dropped(world):
    up = world.up
    up.commit({"a": "a"})
    world.sync()
    up.commit({"pending": "p"})
    first = up.commit({"new": "1"})
    world.mirror("replay", first, up.commit({"new": "2"}))
    up.reset(first)
    world.sync("--accept-rewrite")
    world.check()


def test_a_dropped_commit_that_built_on_one_that_came_ahead(either, lose):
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


def test_a_rewind_lands_no_held_commit(hosted):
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


def test_a_place_found_by_content_is_recorded_though_the_next_commit_conflicts(world):
    base = world.up.commit({"a": lines()})
    world.sync()
    world.up.commit({"leak": "secret"})
    world.mono.commit({"lib/leak": "secret"}, "Update lib")
    world.mono.commit({"lib/a": lines(l1="ours")})
    world.up.commit({"a": lines(l1="theirs")})
    world.sync(code=1)
    world.up.commit({"b": "b"}, parents=[base])
    world.sync(code=1)


def test_a_pull_request_that_began_with_that_record_forgets_what_upstream_dropped(hosted):
    hosted.by_pull_request()
    kept = hosted.upstream.commit({"b": "b"})
    hosted.monorepo.commit({"lib/b": "b"})
    hosted.sync()
    hosted.upstream.commit({"leak": "secret"})
    hosted.sync()
    hosted.up.commit({"c": "c"}, parents=[kept])
    hosted.sync()
    assert "leak" not in hosted.on_branch(hosted.monorepo.pulls[-1])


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
