"""`mirror verify` finds mirrored tests that the monorepo deleted."""

import pytest

from tests.support.repos import lines
from tests.support.verdicts import amend, failures, reviews, verdict


def test_a_lost_test_fails_until_a_decision_is_recorded(world):
    world.configure(tests=["*.t"])
    world.up.commit({"a.t": "a\n", "notes": "n\n", "b": "b\n"})
    world.sync()
    loser = world.mono.commit({"lib/a.t": None, "lib/notes": None})
    assert failures(world) == [("lost", loser, "lib/a.t")]
    world.configure(tests=["*.t"], exclude=["a.t"])
    world.sync()
    assert [each["path"] for each in verdict(world)["remarks"]] == [None, "lib/notes"]


def test_a_lost_test_names_the_command_that_confirms_its_deletion(world):
    world.up.commit({"a b.t": "a\n", "b": "b\n"})
    world.sync()
    world.mono.commit({"lib/a b.t": None})
    world.paste(verdict(world, code=1)["failures"][0]["detail"].split("`")[1])
    assert reviews(world) == ["upstream's a b.t is to stay deleted"]


@pytest.mark.slow_except_last
@pytest.mark.parametrize("keep", [True, False])
def test_a_resolution_excuses_only_the_loss_that_it_decided(world, keep):
    world.up.commit({"a": lines()})
    world.sync()
    world.mono.commit({"lib/a": lines(l1="ours")})
    world.up.commit({"a": lines(l1="theirs")})
    world.sync(code=1)
    file = world.root / world.mirror("resolve", "--json").json["folder"] / "lib/a"
    file.write_text(lines(l1="both")) if keep else file.unlink()
    world.mirror("resolve", "--continue")
    loser = world.mono.commit({"lib/a": None})
    world.up.move("a", "b")
    world.sync()
    found = verdict(world, code=int(keep))["failures"]
    assert [(each["kind"], each["commit"], each["path"]) for each in found] == [("lost", loser, "lib/b")] * keep


def test_a_range_reports_a_loss_whatever_else_happened_to_the_commit_or_the_file(world):
    world.up.commit({"a": "a\n", "b": "b\n"})
    world.sync()
    base = amend(world, {"lib/a": "forged\n"})
    loser = world.mono.commit({"lib/a": None})
    assert failures(world, f"--range={base}..") == [("lost", loser, "lib/a")]
    world.mono.reset(base)
    world.up.commit({"c": "c\n"})
    loser = world.mono.commit({"lib/c": "c\n", "lib/b": None}, "A squash with a new message")
    assert failures(world, f"--range={base}..") == [("lost", loser, "lib/b")]


def test_a_loss_is_followed_through_a_move_of_its_folder(world):
    world.up.commit({"d/a": "a\n", "d/b": "b\n"})
    world.sync()
    base, loser = world.mono.rev(), world.mono.commit({"lib/d/a": None})
    world.mono.move("lib/d", "tests")
    assert failures(world, f"--range={base}..") == [("lost", loser, "tests/a")]


def test_a_confirmed_move_is_listed_for_review(world):
    world.up.commit({"old/a": lines(), "b": "b\n"})
    world.sync()
    world.mono.commit({"lib/old": None, "app/c": lines(l9="ours")})
    world.mirror("confirm", "lib/old/a", "--moved-to", "app/c")
    assert reviews(world) == ["a person confirmed that it moved to app/c"]
