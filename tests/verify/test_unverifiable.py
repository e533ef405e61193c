"""`mirror verify` after a force-push, with unknown rules, or with no position."""

from tests.support.repos import lines
from tests.support.verdicts import amend, failures, reviews, verdict


def test_a_rewritten_upstream_fails_until_that_is_accepted(world):
    base = world.up.commit({"a": "a\n"})
    world.up.commit({"b": "b\n"})
    world.sync()
    world.up.commit({"c": "c\n"}, parents=[base])
    assert failures(world) == [("unverifiable", world.mono.rev(), "lib/b")]
    world.sync("--accept-rewrite")
    assert [each["kind"] for each in verdict(world, "--strict")["remarks"]] == ["dropped", "dropped"]


def test_a_rewind_is_judged_the_same_with_and_without_the_dropped_commits(world):
    base = world.up.commit({"a": "a\n"})
    world.up.commit({"b": "b\n"})
    world.sync()
    before = world.mono.rev()
    world.up.reset(base)
    world.sync("--accept-rewrite")
    forged = world.mono.commit({"lib/b": None, "lib/a": "x", "ci.sh": "x"}, world.mono.message(), parents=[before])
    warm = verdict(world, code=1)
    world.up.forget_unreachable()
    assert verdict(world, code=1) == warm
    assert failures(world) == [("mismatch", forged, "ci.sh"), ("mismatch", forged, "lib/a")]


def test_commits_made_under_unknown_rules_are_unverifiable_without_previous_config(world):
    world.configure(replace=[{"old": "a", "new": "x"}])
    world.up.commit({"a": "a\n"})
    world.sync()
    earlier = world.file.rename(world.folder / "earlier.toml")
    world.configure(replace=[{"old": "a", "new": "y"}])
    world.sync("--previous-config", earlier)
    assert {kind for kind, _, _ in failures(world)} == {"unverifiable"}
    assert verdict(world, "--previous-config", earlier)["checked"] == 2


def test_a_mirror_with_no_known_position_is_unverifiable(world):
    world.up.commit({"a": "theirs\n"})
    copy = world.mono.commit({"lib/a": "like none of them\n"})
    assert failures(world) == [("unverifiable", copy, "lib/a")]


def test_a_rewind_that_cannot_be_recomputed_is_listed_with_what_it_leaves(world):
    first = world.up.commit({"a": lines()})
    world.sync()
    base = world.mono.commit({"lib/a": lines(l1="ours")})
    world.up.commit({"a": lines(l10="dropped")})
    world.up.commit({"a": lines(l10="dropped", l20="too")})
    world.sync()
    world.mono.squash(base, "\n".join(world.mono.log("%B", f"{base}..main")))
    world.up.reset(first)
    world.sync("--accept-rewrite")
    assert (verdict(world)["checked"], reviews(world)) == (2, [])
    world.up.forget_unreachable()
    unknown, left = reviews(world, "--range=main")
    assert (unknown[:23], left) == ("it cannot be recomputed", "it leaves this file unlike upstream's")
    forged = amend(world, {"ci.sh": "x\n"})
    assert failures(world) == [("mismatch", forged, "ci.sh")]
