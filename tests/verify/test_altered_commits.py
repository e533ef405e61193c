"""`mirror verify` finds commits that differ from what their markers say."""

import pytest

from tests.support.repos import lines
from tests.support.verdicts import amend, failures, take_back, verdict


@pytest.mark.slow_except_last
@pytest.mark.parametrize(
    "files", [{"lib/a": "forged\n"}, {"lib/b": None}, {"lib/extra": "x\n"}, {"ci.sh": "x\n"}, {".gitmodules": "#\n"}]
)
def test_an_altered_commit_fails_even_after_later_syncs(world, files):
    world.up.commit({"a": "a\n", "b": "b\n"})
    world.sync()
    forged = amend(world, files)
    world.up.commit({"c": "c\n"})
    world.sync()
    assert failures(world) == [("mismatch", forged, *files)]
    assert f"{forged[:12]} (upstream " in world.mirror("verify", code=1).out
    assert verdict(world, f"--range={forged}..")["checked"] == 1


def test_a_marker_on_another_change_fails_and_a_quotation_does_not(world):
    world.up.commit({"a": "a\n"})
    world.sync()
    base = world.mono.rev()
    world.up.commit({"b": "b\n"})
    world.sync()
    message = world.mono.message()
    world.mono.reset(base)
    world.mono.commit({"NOTES": "x\n"}, "Explain\n\n> " + message.replace("\n", "\n> "))
    assert verdict(world)["failures"] == []
    forged = world.mono.commit({"lib/evil": "x\n"}, message)
    assert failures(world) == [("mismatch", forged, "lib/b")]


@pytest.mark.slow_except_last
@pytest.mark.parametrize("way", ["sync", "skip"])
@pytest.mark.parametrize("files", [{}, {"notes": "n\n"}, {"lib/own": "o\n"}])
def test_pasted_trailers_fail_only_until_their_commit_is_synced_or_skipped(world, files, way):
    world.up.commit({"a": "a\n"})
    owed = world.up.commit({"b": "b\n"})
    quote = world.mono.commit(files, f"Work around\n\n{take_back(world)}")
    assert failures(world) == [("mismatch", quote, "lib/b")]
    assert "`mirror sync`" in world.mirror("verify", code=1).out
    world.sync() if way == "sync" else world.mirror("skip", owed, "--reason=no")
    assert ("quoted", quote) in [(each["kind"], each["commit"]) for each in verdict(world)["remarks"]]


@pytest.mark.slow_except_last
@pytest.mark.parametrize("same_date", [False, True])
@pytest.mark.parametrize("files", [{}, {"ci.sh": "x\n"}])
def test_an_emptied_commit_fails_even_after_its_change_has_come(world, files, same_date):
    world.up.commit({"a": "a\n"})
    world.up.commit({"b": "b\n"})
    if same_date:
        world.sync()
        emptied = amend(world, files | {"lib/b": None}, f"Other\n\n{world.mono.message()}")
    else:
        emptied = world.mono.commit(files, take_back(world))
    world.sync()
    assert world.lib()["b"] == "b\n"
    assert failures(world) == [("mismatch", emptied, "lib/b")]


def test_the_trailers_of_any_earlier_commit_may_be_quoted(world):
    world.up.commit({"a": lines(), "gone": "g\n", "d/x": "x\n"})
    world.up.commit({"a": lines(l1="new"), "gone": None})
    world.sync()
    world.mirror("move", "lib/d", "tests")
    world.up.commit({"b": "b\n"})
    world.sync()
    for number, message in enumerate(world.mono.log("%B")[1:]):
        trailers = message.partition("\n\n")[2]
        world.mono.commit({"lib/a": lines(l1=f"ours {number}"), "notes": str(number)}, f"Follow up\n\n{trailers}")
    assert verdict(world)["failures"] == []


@pytest.mark.parametrize("hidden", [False, True])
def test_a_dropped_commit_is_unaccounted_for(world, hidden):
    first, second, _ = (world.up.commit({name: f"{name}\n"}) for name in "abc")
    world.sync()
    message = world.mono.message()
    world.mono.reset(world.mono.rev("main~2"))
    world.mono.commit({"lib/c": "c\n"}, message.replace(f"after={second}", f"after={first}") if hidden else message)
    found = verdict(world, code=1)["failures"][0]
    assert (found["kind"], found["upstream_commit"], found["path"]) == ("unaccounted", second, "lib/b")
    world.sync()
    assert bool(verdict(world, code=None)["failures"]) == hidden


def test_verify_checks_a_range_on_the_detached_merge_of_a_pull_request(checkout):
    world, mono = checkout, checkout.mono
    mono.git("add", "mirror.toml")
    mono.git("commit", "-qm", "Configure")
    base = mono.rev()
    world.up.commit({"a": "a\n"})
    world.sync()
    for name, files in (("honest", {}), ("forged", {"lib/a": "forged\n"})):
        mono.git("branch", name, amend(world, files))
    for name, found in (("honest", []), ("forged", [mono.rev("forged")])):
        mono.git("checkout", "-q", "--detach", base)
        mono.git("merge", "-q", "--no-ff", "--no-edit", name)
        result = verdict(world, f"--range={base}..HEAD", code=len(found))
        assert [each["commit"] for each in result["failures"]] == found


def test_the_commits_of_an_open_pull_request_are_checked_one_by_one(world):
    base = world.up.commit({"a": lines()})
    world.sync()
    first = world.up.commit({"b": "b\n"}, branch="topic", parents=[base])
    for files in ({"a": lines(l1="XFAIL: *")}, {"b": "amended\n"}):
        world.up.git("update-ref", "refs/pull/3/head", world.up.commit(files, branch="topic"))
        world.mirror("replay", "#3")
    assert verdict(world)["checked"] == 4
    imported, disabled = world.mirror("audit", "--pull=3", "--json").json["events"]
    assert (imported["upstream_commit"], disabled["upstream_commit"]) == (first, world.up.rev("topic~"))
    forged = amend(world, {"lib/b": "forged\n"})
    assert failures(world) == [("mismatch", forged, "lib/b")]


def test_a_merge_commit_that_drops_changes_of_its_branch_fails(either):
    world, mono = either, either.mono
    world.up.commit({"a": lines(), "b": "b\n"})
    world.sync()
    base = mono.rev()
    world.up.commit({"a": lines(l1="theirs"), "n": "n\n"})
    world.sync()
    branch = mono.commit({"lib/b": "edited\n"})
    mono.reset(base)
    main = mono.commit({"lib/a": lines(l20="ours")})
    mono.merge(branch)
    assert verdict(world, f"--range={main}..")["failures"] == []
    for kind, files in (
        ("mismatch", {"lib/a": lines(l20="ours")}),
        ("mismatch", {"lib/n": None}),
        ("lost", {"lib/b": None}),
    ):
        mono.reset(main)
        merge = mono.merge(branch, files)
        assert failures(world, f"--range={main}..") == [(kind, merge, *files)]


def test_a_move_takes_along_only_the_monorepos_files_in_that_folder(world):
    world.up.commit({"d/a": "a\n", "b": "b\n"})
    world.sync()
    world.mono.commit({"lib/d/BUILD": "own\n", "ci/check": "c\n"})
    world.mirror("move", "lib/d", "tests")
    assert verdict(world)["checked"] == 2
    forged = amend(world, {"ci/check": None, "attic/check": "c\n"})
    assert failures(world) == [("mismatch", forged, "attic/check"), ("mismatch", forged, "ci/check")]


def test_a_trailer_that_names_another_commit_fails(world):
    first, second = (world.up.commit({name: f"{name}\n"}) for name in "ab")
    world.sync()
    forged = amend(world, {}, world.mono.message().replace(f"RevId: {second}", f"RevId: {first}"))
    assert failures(world) == [("mismatch", forged, None)]
