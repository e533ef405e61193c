"""`mirror verify` on the bot's commits after a squash merge."""

import pytest

from tests.support.repos import ADA, CAT, lines
from tests.support.verdicts import failures, reviews, take_back, verdict


@pytest.mark.slow_except_last
@pytest.mark.parametrize("history", ["linear", "squash"])
@pytest.mark.parametrize("extra", ["lib/a", "ci.sh"])
def test_an_altered_commit_with_a_new_date_does_not_pass_as_a_squash_merge(world, history, extra):
    world.configure(history=history, message={"prefix": "[lib] "})
    world.up.commit({"a": "a\n"})
    world.sync()
    base, earlier = world.mono.rev(), world.mono.message().splitlines()[-2]
    world.up.commit({"b": "b\n"}, "Add b (#3)")
    message, files = take_back(world), {"lib/b": "b\n", extra: "smuggled\n"}
    assert earlier.startswith("Mirror-Source")
    for author, text in ((ADA, message), ("Ada <other@example.com>", message), (ADA, f"{message}{earlier}\n")):
        forged = world.mono.commit(files, text, author=author, parents=[base])
        assert failures(world) == [("mismatch", forged, extra)]
    for author, text in ((CAT, message), (ADA, message.replace("\n", " (#9)\n", 1))):
        world.mono.commit(files, text, author=author, parents=[base])
        assert verdict(world)["failures"] == []
        assert failures(world, f"--range={base}..") == [("unexplained", world.mono.rev(), extra)]


def test_the_fixes_that_are_squashed_with_a_move_are_named(world):
    world.up.commit({"d/a": "a\n"})
    world.sync()
    base = world.mono.rev()
    world.mirror("move", "lib/d", "tests")
    message = world.mono.message()
    world.mono.commit({"CMakeLists.txt": "add_subdirectory(tests)\n"})
    world.mono.squash(base, f"Move the tests (#4)\n\n* {message}\n* Fix the build\n")
    assert verdict(world)["checked"] == 2
    assert failures(world, "--strict") == [("unexplained", world.mono.rev(), "CMakeLists.txt")]


def test_in_a_squash_merge_extra_changes_are_unexplained_and_missing_ones_fail(world):
    base = world.mono.rev()
    world.up.commit({"a": lines()})
    world.up.commit({"b": "b\n"})
    world.sync()
    message = "\n".join(world.mono.log("%B", f"{base}..main")[::-1])
    world.mono.commit({"lib/a": lines(l3="review"), "elsewhere": "x\n"})
    world.mono.squash(base, message)
    assert failures(world, "--strict") == [("unexplained", world.mono.rev(), path) for path in ("elsewhere", "lib/a")]
    world.mono.commit({"lib/b": None})
    world.mono.squash(base, message)
    assert failures(world) == [("mismatch", world.mono.rev(), "lib/b")]


def test_in_a_squash_merge_another_edit_does_not_stand_in_for_upstreams(either):
    world = either
    world.up.commit({"a": lines()})
    world.sync()
    base = world.mono.rev()
    world.up.commit({"a": lines(l1="fix"), "b": "b\n"})
    world.sync()
    message = world.mono.message()
    for text, found in ((lines(l1="a better fix"), []), (lines(l20="unrelated"), ["lib/a"])):
        world.mono.commit({"lib/a": text})
        world.mono.squash(base, message)
        assert [each["path"] for each in verdict(world, code=len(found))["failures"]] == found


def test_an_open_pull_request_that_was_squashed_here_and_then_amended_passes(hosted):
    hosted.configure(open_pulls={})
    hosted.sync()
    source = hosted.upstream.open_pull({"a": lines(l1="one"), "gone": "g"})
    hosted.sync()
    hosted.monorepo.pulls[0].merge("squash", "Add")
    source.push({"a": lines(l1="two"), "gone": None})
    source.merge("squash")
    hosted.sync()
    assert verdict(hosted, "--strict")["checked"] == 2


def test_a_resolution_that_was_squashed_under_a_new_message_passes(world):
    world.up.commit({"a": lines()})
    world.sync()
    rules = world.mono.message().split("rules=")[-1]
    world.mono.commit({"lib/a": lines(l1="ours")})
    at = world.up.commit({"a": lines(l1="theirs")})
    on = world.mono.commit({"lib/a": lines(l1="both")}, "Update")
    world.mono.commit({}, f"Go on\n\nMirror-State: lib on={on} at={at} path=:lib rules={rules}")
    assert [each["kind"] for each in verdict(world)["remarks"]] == ["resolved", "local-edit"]


@pytest.mark.slow
def test_a_skip_that_a_squash_merge_dropped_passes_once_it_is_restated(hosted):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "1"})
    hosted.mirror("skip", hosted.upstream.commit({"unwanted": "u"}), "--reason=no")
    for round, merge in enumerate((("squash", "Update"), ("rebase",))):
        hosted.upstream.commit({"b": f"round {round}"})
        hosted.sync()
        hosted.monorepo.pulls[round].merge(*merge)
    assert reviews(hosted, "--strict") == ["only a checkpoint says that this commit was skipped: no"]
