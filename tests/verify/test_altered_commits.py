"""`mirror verify`: what it proves, and what it catches."""

import pytest

from tests.support.repos import ADA, BOB, CAT, lines, link, submodule


def verdict(world, *options, code=0):
    return world.mirror("verify", "--json", *options, code=code).json["mirrors"][0]


def failures(world, *options):
    return [(each["kind"], each["commit"], each["path"]) for each in verdict(world, *options, code=1)["failures"]]


def amend(world, files, message=None):
    """Changes the last commit as `git commit --amend` does, which keeps its author date."""
    mono = world.mono
    head = mono.git("cat-file", "commit", "main").partition("\n\n")[0].partition("\n")[2]
    text = message or mono.message()
    tree = mono.rev(mono.commit(files) + "^{tree}")
    mono.reset(mono.git("hash-object", "-tcommit", "-w", "--stdin", stdin=f"tree {tree}\n{head}\n\n{text}".encode()))
    return mono.rev()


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
    result = verdict(world)
    assert result["checked"] == len(world.mono.log()) - 2
    assert result["remarks"] == []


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


def take_back(world):
    """Syncs, and drops the last commit again. Returns its message."""
    world.sync()
    message = world.mono.message()
    world.mono.reset(world.mono.rev("main~"))
    return message


@pytest.mark.parametrize("way", ["sync", "skip"])
@pytest.mark.parametrize("files", [{}, {"notes": "n\n"}, {"lib/own": "o\n"}])
def test_pasted_trailers_fail_only_while_their_commit_is_owed(world, files, way):
    world.up.commit({"a": "a\n"})
    owed = world.up.commit({"b": "b\n"})
    quote = world.mono.commit(files, f"Work around\n\n{take_back(world)}")
    assert failures(world) == [("mismatch", quote, "lib/b")]
    assert "`mirror sync`" in world.mirror("verify", code=1).out
    world.sync() if way == "sync" else world.mirror("skip", owed, "--reason=no")
    assert ("quoted", quote) in [(each["kind"], each["commit"]) for each in verdict(world)["remarks"]]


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


@pytest.mark.parametrize("history", ["linear", "squash"])
@pytest.mark.parametrize("extra", ["lib/a", "ci.sh"])
def test_a_new_date_does_not_make_a_squash_merge(world, history, extra):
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


def test_a_move_may_be_squashed_with_the_fixes_that_it_needs(world):
    world.up.commit({"d/a": "a\n"})
    world.sync()
    base = world.mono.rev()
    world.mirror("move", "lib/d", "tests")
    message = world.mono.message()
    world.mono.commit({"CMakeLists.txt": "add_subdirectory(tests)\n"})
    world.mono.squash(base, f"Move the tests (#4)\n\n* {message}\n* Fix the build\n")
    assert verdict(world, "--strict")["checked"] == 2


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
    assert verdict(world, "--strict")["remarks"] == []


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


def test_a_forged_checkpoint_hides_nothing(world):
    world.up.commit({"a": "a\n"})
    world.sync()
    hidden = world.up.commit({"a": "fixed\n"})
    rules = world.mono.message().split("rules=")[-1]
    world.mono.commit({}, f"Tidy\n\nMirror-State: lib on={world.mono.rev()} at={hidden} path=:lib rules={rules}")
    assert ("unaccounted", world.mono.rev(), "lib/a") in failures(world)


def test_a_lost_test_fails_until_a_decision_is_recorded(world):
    world.configure(tests=["*.t"])
    world.up.commit({"a.t": "a\n", "notes": "n\n", "b": "b\n"})
    world.sync()
    loser = world.mono.commit({"lib/a.t": None, "lib/notes": None})
    assert failures(world) == [("lost", loser, "lib/a.t")]
    world.configure(tests=["*.t"], exclude=["a.t"])
    world.sync()
    assert [each["path"] for each in verdict(world)["remarks"]] == ["lib/notes"]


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


def test_in_a_squash_merge_extra_changes_are_local_edits_and_missing_ones_fail(world):
    base = world.mono.rev()
    world.up.commit({"a": lines()})
    world.up.commit({"b": "b\n"})
    world.sync()
    message = "\n".join(world.mono.log("%B", f"{base}..main")[::-1])
    world.mono.commit({"lib/a": lines(l3="review"), "elsewhere": "x\n"})
    world.mono.squash(base, message)
    assert failures(world, "--strict") == [("local-edit", world.mono.rev(), "lib/a")]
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


def test_as_a_check_on_the_detached_merge_of_a_pull_request(checkout):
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
    world.mirror("replay", world.up.move("b", "c"))
    assert verdict(world, "--strict")["checked"] == 2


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
    assert failures(world, "--strict") == [("mismatch", forged, "ci.sh"), ("local-edit", forged, "lib/a")]


def test_rules_that_are_not_known_prove_nothing(world):
    world.configure(replace=[{"old": "a", "new": "x"}])
    world.up.commit({"a": "a\n"})
    world.sync()
    earlier = world.file.rename(world.folder / "earlier.toml")
    world.configure(replace=[{"old": "a", "new": "y"}])
    world.sync("--previous-config", earlier)
    assert {kind for kind, _, _ in failures(world)} == {"unverifiable"}
    assert verdict(world, "--previous-config", earlier)["checked"] == 2


def test_a_merge_answers_for_what_it_does_to_its_branchs_files(either):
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
    assert failures(world, f"--range={on}..") == [("unverifiable", forged, None)]


def test_the_entries_for_upstreams_submodules_pass(world):
    declared = '[submodule "s"]\npath = s\nurl = https://example.com/s.git\n'
    world.up.commit({".gitmodules": declared, "s": submodule("1" * 40)})
    world.sync()
    assert ".gitmodules" in world.mono.files()
    assert verdict(world)["checked"] == 1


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


def test_a_loss_is_followed_through_a_move_of_its_folder(world):
    world.up.commit({"d/a": "a\n", "d/b": "b\n"})
    world.sync()
    base, loser = world.mono.rev(), world.mono.commit({"lib/d/a": None})
    world.mono.move("lib/d", "tests")
    assert failures(world, f"--range={base}..") == [("lost", loser, "tests/a")]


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


def test_a_skip_that_a_squash_merge_dropped_passes_once_it_is_restated(hosted):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "1"})
    hosted.mirror("skip", hosted.upstream.commit({"unwanted": "u"}), "--reason=no")
    for round, merge in enumerate((("squash", "Update"), ("rebase",))):
        hosted.upstream.commit({"b": f"round {round}"})
        hosted.sync()
        hosted.monorepo.pulls[round].merge(*merge)
    assert verdict(hosted, "--strict")["remarks"] == []


def test_a_mirror_that_cannot_tell_its_place_is_not_verified(world):
    world.up.commit({"a": "theirs\n"})
    copy = world.mono.commit({"lib/a": "like none of them\n"})
    assert failures(world) == [("unverifiable", copy, "lib/a")]
