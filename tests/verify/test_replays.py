"""`mirror verify` vouches for a replayed commit only if a ref of upstream has it."""

import pytest

from tests.support.verdicts import failures, reviews, verdict


def replay_from_topic(world):
    base = world.up.commit({"a": "a\n"})
    world.sync()
    replayed = world.up.commit({"b": "b\n"}, branch="topic", parents=[base])
    world.mirror("replay", replayed)
    return replayed


def test_a_commit_that_upstream_only_serves_by_its_id_fails(either):
    world, up = either, either.up
    replay_from_topic(world)
    later = up.commit({"c": "c\n"}, branch="topic")
    tag = up.git("mktag", stdin=f"object {later}\ntype commit\ntag v1\ntagger A <a@example.com> 1 +0000\n\n".encode())
    up.git("branch", "-D", "topic")
    for ref, target in (("heads/other/x", later), ("tags/v1", tag), ("pull/7/head", later)):
        up.git("update-ref", f"refs/{ref}", target)
        assert len(reviews(world, "--strict")) == 1
        up.git("update-ref", "-d", f"refs/{ref}")
    up.git("update-ref", "refs/forks/1/refs/heads/x", later)
    assert failures(world) == [("unverifiable", world.mono.rev(), "lib/b")]


@pytest.mark.slow_except_last
@pytest.mark.parametrize("is_merged", [False, True])
def test_a_commit_whose_branch_was_deleted_fails_until_it_is_reverted_or_merged(world, is_merged):
    replay_from_topic(world)
    replay = world.mono.rev()
    world.up.git("branch", "-D", "topic")
    world.mirror("move", "lib", "vendor")
    assert failures(world) == [("unverifiable", replay, "lib/b")]
    world.up.commit({"b": "b\n"}, "The same, squashed") if is_merged else world.mono.commit({"vendor/b": None})
    world.sync()
    assert ("dropped", replay) in [(each["kind"], each["commit"]) for each in verdict(world, "--strict")["remarks"]]


@pytest.mark.slow_except_last
@pytest.mark.parametrize("is_collected", [False, True])
def test_an_amended_pull_request_passes_once_its_new_head_is_replayed(world, is_collected):
    base = world.up.commit({"a": "a\n"})
    world.sync()

    def push(files):
        world.up.git("update-ref", "refs/pull/3/head", world.up.commit(files, branch="topic", parents=[base]))
        world.up.git("branch", "-D", "topic")

    push({"b": "first\n", "gone": "g\n"})
    world.mirror("replay", "#3")
    push({"b": "second\n"})
    world.paste(verdict(world, code=1)["failures"][0]["detail"].split("`")[1])
    if is_collected:
        world.up.forget_unreachable()
    assert verdict(world, "--strict")["remarks"][0]["kind"] == "dropped"


def test_a_checkpoint_cannot_vouch_for_a_forks_commit(world):
    at = world.up.commit({"a": "a\n"})
    world.sync()
    fork = world.up.commit({"b": "b\n"}, branch="topic", parents=[at])
    world.up.git("branch", "-D", "topic")
    rules, on = world.mono.message().split("rules=")[-1], world.mono.commit({"lib/b": "b\n"})
    forged = world.mono.commit({}, f"Tidy\n\nMirror-State: lib on={on} at={at} path=:lib ahead={fork}:: rules={rules}")
    assert failures(world) == [("unverifiable", forged, None)]


@pytest.mark.slow_except_last
@pytest.mark.parametrize("own", [{}, {"m": "the merge's own\n"}])
def test_a_dropped_middle_commit_of_an_unfolded_merge_is_unaccounted_for(world, own):
    base = world.up.commit({"a": "a\n"})
    world.up.git("branch", "topic", base)
    _, middle, _ = (world.up.commit({name: f"{name}\n"}, branch="topic") for name in "bcd")
    world.up.merge("topic", own)
    world.sync()
    commits = world.mono.log("%H")[3:]
    kept = [(name, world.mono.message(commit)) for name, commit in zip("cdm", commits, strict=False)][1:]
    world.mono.reset(world.mono.rev(f"{commits[0]}~"))
    for name, message in kept:
        world.mono.commit({f"lib/{name}": world.up.files()[name]}, message)
    found = verdict(world, code=1)["failures"]
    assert [(x["kind"], x["upstream_commit"], x["path"]) for x in found] == [("unaccounted", middle, "lib/c")]
    world.sync()
    verdict(world, "--strict")
