"""`mirror verify` accepts what the bot really did."""

import pytest

from tests.support.exports import exporter, let_through
from tests.support.repos import BOB, lines, link, submodule
from tests.support.verdicts import amend, failures, verdict


@pytest.mark.slow_except_last
@pytest.mark.parametrize("history", ["linear", "squash"])
def test_a_varied_history_passes(either, history):
    world, up = either, either.up
    rules = {"history": history, "replace": [{"old": "line 2", "new": "two"}]}
    world.configure(**rules)
    base = up.commit({"a": lines(), "d/b": lines(name="b"), "l": link("a")})
    up.commit({"a": lines(l5="topic")}, branch="topic", parents=[base])
    up.commit({"t": "t\n"}, branch="topic", author=BOB)
    up.commit({"a": lines(l15="main")})
    up.merge("topic", {"evil": "merge's own\n"})
    world.sync()
    skipped = up.commit({"s": "s\n"})
    up.commit({"e": "e\n"})
    ahead = up.commit({"d/c": "c\n"})
    world.mirror("replay", ahead)
    world.mirror("skip", skipped, "--reason=no")
    world.sync()
    world.mono.move("lib/d", "elsewhere")
    up.commit({"d/b": lines(name="b", l1="x")})
    world.sync()
    world.mirror("move", "lib/e", "other/e")
    world.configure(paths={".": "lib", "e": "other/e"}, exclude=["t"], **rules)
    world.sync()
    up.commit({"pending": "p\n"})
    result = verdict(world, "--strict")
    assert result["checked"] == len(world.mono.log()) - 2
    assert [each["detail"] for each in result["remarks"]] == [
        "this commit was skipped: no",
        "the rules changed: upstream's e goes to other/e",
        "the rules changed: `exclude`, `rename` or `replace` is different",
    ]


def test_local_edits_and_resolved_conflicts_fail_only_if_strict(world):
    world.up.commit({"a": lines()})
    world.sync()
    world.mono.commit({"lib/a": lines(l1="ours")})
    world.up.commit({"a": lines(l20="theirs")})
    world.up.commit({"a": lines(l1="theirs", l20="theirs")})
    world.sync(code=1)
    folder = world.mirror("resolve", "--json").json["folder"]
    (world.root / folder / "lib/a").write_text(lines(l1="both", l20="theirs"))
    world.mirror("resolve", "--continue")
    assert verdict(world)["checked"] == 3
    tip = world.mono.rev()
    assert failures(world, "--strict") == [("resolved", tip, "lib/a"), ("local-edit", tip, "lib/a")]


def test_a_replay_from_outside_the_branch_is_fetched_and_checked(either):
    world = either
    base = world.up.commit({"a": "a\n"})
    world.sync()
    head = world.up.commit({"b": "b\n"}, branch="topic", parents=[base])
    world.up.git("update-ref", "refs/pull/3/head", head)
    world.up.git("branch", "-D", "topic")
    world.mirror("replay", head)
    amend(world, {}, world.mono.message().replace(" rules=", f" base={base} pull=3 note=unmerged rules="))
    world.drop_cache()
    assert verdict(world)["checked"] == 2
    world.up.git("update-ref", "-d", "refs/pull/3/head")
    world.up.forget_unreachable()
    world.drop_cache()
    assert failures(world) == [("unverifiable", world.mono.rev(), "lib/b")]


def test_a_rename_that_is_replayed_before_its_file_passes(world):
    world.up.commit({"a": "a\n"})
    world.sync()
    world.up.commit({"b": "b\n"})
    let_through(world, world.mirror("replay", world.up.move("b", "c"), code=1))
    assert verdict(world)["checked"] == 2
    world.sync()
    world.check()


def test_the_entries_for_upstreams_submodules_pass(world):
    declared = '[submodule "s"]\npath = s\nurl = https://example.com/s.git\n'
    world.up.commit({".gitmodules": declared, "s": submodule("1" * 40)})
    world.sync()
    assert ".gitmodules" in world.mono.files()
    assert verdict(world)["checked"] == 1


def test_each_file_that_a_person_adds_to_a_resolution_is_named(world):
    world.up.commit({"a": lines()})
    world.sync()
    base = world.mono.commit({"lib/a": lines(l1="ours")})
    world.up.commit({"a": lines(l1="theirs")})
    world.sync(code=1)
    folder = world.root / world.mirror("resolve", "--json").json["folder"]
    for path in ("lib/a", "BUILD"):
        (folder / path).write_text(lines(l1="theirs"))
    world.mirror("resolve", "--continue")
    remarks = verdict(world, f"--range={base}..")["remarks"]
    assert [(each["kind"], each["path"]) for each in remarks] == [("resolved", "lib/a"), ("resolved", "BUILD")]
    forged = amend(world, {"ci.sh": "x\n"})
    assert ("unexplained", forged, "ci.sh") in failures(world, f"--range={base}..")


def test_a_move_before_the_first_export_passes(world):
    world.up.commit({"a": lines()})
    world.sync()
    world.up.move("a", "b")
    world.mono.commit({"lib/c": "c"})
    exporter(world)()
    world.mirror("-c", world.root / "export.toml", "verify")
    assert world.up.files() == {"b": lines(), "c": "c"}
