"""`mirror verify` checks the position and the rules that a commit claims."""

import pytest

from tests.support.verdicts import failures, reviews


@pytest.mark.slow_except_last
@pytest.mark.parametrize(
    ("tables", "rules", "files", "found"),
    [
        ("path=d:lib/d", None, {}, ("mismatch", "lib/a")),
        ("path=:attic", None, {}, ("mismatch", "attic/a")),
        ("path=:lib move=lib/a:attic/a", None, {"attic/a": "a\n"}, ("mismatch", "lib/a")),
        ("path=:lib move=lib/future:ci", None, {}, ("mismatch", "lib/future")),
        ("path=d:lib/d", None, {"lib/a": None}, ("unverifiable", None)),
        ("path=:lib path=future:ci", None, {}, ("unverifiable", None)),
        ("path=:lib", "0" * 8, {}, ("unverifiable", None)),
    ],
)
def test_a_checkpoint_cannot_bring_in_other_rules(world, tables, rules, files, found):
    at = world.up.commit({"a": "a\n", "d/b": "b\n"})
    world.sync()
    rules = rules or world.mono.message().split("rules=")[-1]
    on = world.mono.commit(files)
    world.mono.commit({})
    base = world.mono.rev()
    forged = world.mono.commit({}, f"Tidy\n\nMirror-State: lib on={on} at={at} {tables} rules={rules}")
    world.mono.commit({"lib/a": None})
    assert (found[0], forged, found[1]) in failures(world, f"--range={base}..")


@pytest.mark.slow_except_last
@pytest.mark.parametrize("keys", [{"paths": {".": "new"}}, {"exclude": ["a"]}, {"replace": [{"old": "a", "new": "x"}]}])
def test_a_checkpoint_may_restate_rules_that_a_squash_merge_dropped(world, keys):
    world.up.commit({"a": "a\n", "b": "b\n"})
    world.sync()
    base = world.mono.rev()
    world.configure(**keys)
    world.up.commit({"a": "a a\n", "b": "b b\n"})
    world.sync()
    world.mirror("skip", world.up.commit({"c": "c\n"}), "--reason=no")
    message, described = world.mono.message(), world.mono.rev("main~")
    world.mono.squash(base, "Update")
    world.mono.commit({}, message.replace(described, world.mono.rev()))
    stated, skipped = sorted(reviews(world, "--strict"))
    assert stated.startswith("only a checkpoint says that the rules changed: ")
    assert skipped == "this commit was skipped: no"


def test_a_forged_checkpoint_hides_nothing(world):
    world.up.commit({"a": "a\n"})
    world.sync()
    hidden = world.up.commit({"a": "fixed\n"})
    rules = world.mono.message().split("rules=")[-1]
    world.mono.commit({}, f"Tidy\n\nMirror-State: lib on={world.mono.rev()} at={hidden} path=:lib rules={rules}")
    assert ("unaccounted", world.mono.rev(), "lib/a") in failures(world)


@pytest.mark.parametrize(
    "claim",
    [
        "Mirror-Source: lib - adopt rev={nowhere} after={at}",
        "Mirror-Source: lib - rewind rev={nowhere} after={at}",
        "Mirror-State: lib on={on} at={nowhere} path=:lib",
    ],
)
def test_a_position_that_upstream_does_not_have_hides_nothing(world, claim):
    at = world.up.commit({"a": "a\n", "b": "b\n"})
    world.sync()
    on, rules = world.mono.rev(), world.mono.message().split("rules=")[-1]
    forged = world.mono.commit({"lib/a": None}, f"Tidy\n\n{claim.format(on=on, at=at, nowhere='1' * 40)} rules={rules}")
    assert failures(world) == [("unverifiable", forged, None)]
    assert ("unverifiable", forged, None) in failures(world, f"--range={on}..")
