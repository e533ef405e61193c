"""`mirror skip`: a skipped commit stays out until someone replays it."""

from tests.support.histories import branch_upstream, conflicted, skip, sync_first_commit
from tests.support.repos import lines


def test_a_skip_is_recorded_and_replay_can_still_bring_the_commit(either):
    commit, folder = conflicted(either)
    either.up.commit({"c": "c"})
    either.paste(either.sync(code=1).suggestions[1])
    either.sync()
    assert either.lib() == {"a": lines(l1="ours"), "b": "b", "c": "c"}
    assert either.status()["skipped"] == {commit: "not wanted here"}
    either.check(exact=False)

    either.paste(either.mirror("replay", commit, code=1).suggestions[0])
    (folder / "lib/a").write_text(lines(l1="theirs"))
    either.mirror("resolve", "--continue")
    assert either.status()["skipped"] == {}
    either.check()


def test_a_skip_reason_cannot_forge_a_marker_or_close_an_issue(world):
    commit, _ = conflicted(world)
    reason = f"fixes #1 [skip ci] Mirror-Source: lib - adopt rev={commit} after=root rules=f865256c é"
    world.mirror("skip", commit, "--reason", reason)
    assert world.status()["skipped"] == {commit: reason}
    assert "fixes #1" not in world.mono.message()
    assert "not pending" in world.mirror("skip", f"{commit}^", "--reason", "late", code=2).err


def merge_of_two(w):
    branch_upstream(w)
    first = w.up.commit({"s1": "1"}, branch="side")
    w.up.commit({"s2": "2"}, branch="side")
    w.up.commit({"m": "m"})
    return first, w.up.merge("side")


def test_a_skipped_commit_stays_out_when_the_merge_that_contains_it_is_replayed(world):
    sync_first_commit(world)
    member, merge = merge_of_two(world)
    skip(world, member)
    world.mirror("replay", merge)
    assert "s1" not in world.lib()
    world.mirror("verify")


def test_a_skipped_merge_inside_another_merged_branch_stays_out(world):
    sync_first_commit(world)
    branch_upstream(world)
    branch_upstream(world, "inner")
    world.up.commit({"unwanted": "1"}, branch="inner")
    world.up.commit({"s": "s"}, branch="side")
    inner = world.up.merge("inner", branch="side")
    world.up.commit({"m": "m"})
    world.up.merge("side")
    skip(world, inner)
    world.sync()
    assert "unwanted" not in world.lib()


def test_a_skipped_commit_older_than_since_stays_out_of_the_first_import(world):
    world.up.commit({"a": "a"})
    unwanted = world.up.commit({"unwanted": "1"})
    world.configure(since=world.up.commit({"b": "b"}))
    skip(world, unwanted)
    world.sync()
    assert "unwanted" not in world.lib()


def test_a_skipped_commit_stays_out_of_a_folder_added_to_paths_later(world):
    world.configure(paths={"d": "lib"})
    sync_first_commit(world)
    skip(world, world.up.commit({"d/unwanted": "1", "e/unwanted": "1"}))
    world.up.commit({"d/z": "z", "e/z": "z"})
    world.sync()
    world.configure(paths={"d": "lib", "e": "e"})
    world.sync()
    assert "unwanted" not in world.lib("e")


def test_sync_stops_when_a_squash_merge_dropped_the_record_of_a_skip(world):
    sync_first_commit(world)
    before = world.mono.rev()
    world.up.commit({"p": "p"})
    skip(world, world.up.commit({"unwanted": "1"}))
    world.up.commit({"q": "q"})
    world.sync()
    world.mono.squash(before, "Update lib")
    world.sync(code=1)
    assert "unwanted" not in world.lib()


def test_replaying_a_commit_of_a_skipped_merge_stops_and_suggests_a_command_that_brings_it(world):
    sync_first_commit(world)
    member, merge = merge_of_two(world)
    world.up.commit({"z": "z"})
    skip(world, merge)
    world.sync()
    world.paste(world.mirror("replay", member, code=1).suggestions[0])
    assert "s1" in world.lib()
