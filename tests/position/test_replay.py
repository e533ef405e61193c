"""`mirror replay` brings commits out of order, and each still arrives once."""

import pytest

from tests.support.exports import let_through
from tests.support.histories import branch_upstream, four_commits, sync_first_commit
from tests.support.repos import lines


def test_replays_in_any_order_land_once(either):
    c1, c2, c3, c4 = four_commits(either)
    either.mirror("replay", c4)
    either.mirror("replay", c2[:8])
    assert "already there" in either.mirror("replay", c2).out
    assert either.status()["ahead"] == [c4, c2]
    either.sync()
    assert either.mono.origins() == [c4, c2, c1, c3]
    assert (either.status()["position"], either.status()["ahead"]) == (c4, [])
    assert "already there" in either.mirror("replay", c1, c4).out
    either.check()


def test_replaying_the_next_pending_commits_advances_the_position(either):
    c1, c2, c3, c4 = four_commits(either)
    either.mirror("replay", f"{c1}..{c3}", c1)
    assert either.mono.origins() == [c1, c2, c3]
    status = either.status()
    assert (status["position"], status["ahead"], len(status["pending"])) == (c3, [], 1)
    either.mirror("replay", "HEAD")
    assert either.mono.origins()[-1] == c4


@pytest.mark.slow_except_last
@pytest.mark.parametrize("batch", [[], ["--limit", "1"]])
def test_a_line_replayed_ahead_survives_an_earlier_commit_that_removes_it(world, batch):
    world.up.commit({"a": lines()})
    world.sync()
    world.up.commit({"a": lines() + "new\n", "b": "1"})
    world.up.commit({"a": lines(), "b": "2"})
    world.mirror("replay", world.up.commit({"a": lines() + "new\n"}))
    for _ in range(3):
        world.sync(*batch)
        assert world.lib()["a"].endswith("new\n")
    world.check()


def test_a_commit_that_no_longer_applies_after_a_replay_is_squashed_into_the_next(world):
    world.up.commit({"a": lines()})
    world.sync()
    c1 = world.up.commit({"a": lines(l5="one"), "stranded": "s"})
    c2 = world.up.commit({"a": lines(), "stranded": None, "b": "b"})
    c3 = world.up.commit({"a": lines(l5="three")})
    world.mirror("replay", c3)
    world.sync()
    assert world.mono.origins()[1:] == [c3, c2]
    assert f"commit {c1}" in world.mono.message()
    world.check()


def test_a_replay_that_needs_an_earlier_commit_names_it(either):
    either.up.commit({"a": lines()})
    either.sync()
    earlier = either.up.commit({"a": lines(l1="one")}, "The earlier one")
    either.up.commit({"b": "b"})
    stop = either.mirror("replay", either.up.commit({"a": lines(l1="two")}), code=1)
    assert f"needs {earlier[:12]} (The earlier one)" in stop.err
    either.sync()
    either.check()


def test_a_commit_from_another_branch_counts_as_a_local_edit(either):
    base = either.up.commit({"a": lines()})
    either.sync()
    either.up.commit({"a": lines(l1="side")}, branch="side", parents=[base])
    either.mirror("replay", "side")
    either.up.commit({"a": lines(l20="main")})
    either.drop_cache()
    either.sync()
    assert either.lib() == {"a": lines(l1="side", l20="main")}
    either.up.merge("side")
    either.sync()
    assert len(either.mono.origins()) == 3
    either.check()


def test_replaying_a_commit_of_an_already_replayed_merge_changes_nothing(world):
    sync_first_commit(world)
    branch_upstream(world)
    member = world.up.commit({"a": "debug\n" + lines()}, branch="side")
    world.up.commit({"a": lines(), "k": "k"}, branch="side")
    world.up.commit({"m": "m"})
    world.mirror("replay", world.up.merge("side"))
    world.mirror("replay", member)
    assert world.lib()["a"] == lines()


def test_a_file_changed_and_changed_back_around_a_replay_ends_at_upstreams_version(world):
    world.up.commit({"a": "Y\n", "b": "B\n"})
    world.sync()
    world.up.commit({"a": "X\n", "b": "T\n"})
    world.up.commit({"b": "B\n"})
    world.mirror("replay", world.up.commit({"a": "Y\n", "b": "R\n"}))
    world.sync()
    assert world.lib() == {"a": "Y\n", "b": "R\n"}
    world.check()


def test_a_file_added_and_renamed_around_a_replay_has_only_its_new_name(world):
    world.up.commit({"keep": "keep\n"})
    world.sync()
    start, edited = world.up.commit({"old": lines()}), lines(l1="edited")
    world.up.commit({"old": edited}, branch="side", parents=[start])
    rename = world.up.commit({"old": None, "new": edited}, branch="side")
    world.up.merge("side")
    stop = world.mirror("replay", rename, code=1)
    assert "it renames old, and needs" in stop.err
    let_through(world, stop)
    world.sync()
    assert world.lib() == {"keep": "keep\n", "new": edited}
    world.check()


def test_a_commit_that_undoes_what_a_replay_redid_is_not_held_back(world):
    world.up.commit({"a": "old\n"})
    world.sync()
    world.up.commit({"a": "first\n"})
    undo = world.up.commit({"a": "old\n", "e": "new\n"})
    world.mirror("replay", world.up.commit({"a": "second\n"}))
    world.sync("--until", undo)
    assert world.lib() == {"a": "second\n", "e": "new\n"}
