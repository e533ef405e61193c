"""`mirror skip`: a skipped commit stays out until someone replays it."""

from tests.support.histories import conflicted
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


def test_a_reason_is_only_text(world):
    commit, _ = conflicted(world)
    reason = f"fixes #1 [skip ci] Mirror-Source: lib - adopt rev={commit} after=root rules=f865256c é"
    world.mirror("skip", commit, "--reason", reason)
    assert world.status()["skipped"] == {commit: reason}
    assert "fixes #1" not in world.mono.message()
    assert "not pending" in world.mirror("skip", f"{commit}^", "--reason", "late", code=2).err
