"""`mirror verify` accounts for every path that a marked commit changes, whatever its author and date."""

import pytest

import bot
from tests.support.repos import CAT, Repo, lines, submodule
from tests.support.verdicts import amend, failures, reviews, take_back, verdict

SMUGGLED = {"app/main.c": "smuggled\n"}


def make_marked_commit(world, kind):
    world.up.commit({"a": "a\n", "b": "b\n"})
    world.sync()
    pending = world.up.commit({"c": "c\n"})
    match kind:
        case "sync":
            world.sync()
        case "skip":
            world.mirror("skip", pending, "--reason=no")
        case "adopt":
            world.mono.commit({"lib/c": "ours\n"})
            world.mirror("adopt", pending)
        case "found":
            world.mono.commit({"lib/c": "c\n"})
            world.sync()
        case "rules":
            world.mirror("move", "lib", "vendor")
        case "deleted":
            world.mono.commit({"lib/b": None})
            world.mirror("confirm", "lib/b", "--deleted")
    assert f" {kind} rev=" in world.mono.message()


@pytest.mark.slow_except_last
@pytest.mark.parametrize("kind", ["sync", "adopt", "found", "rules", "deleted", "skip"])
def test_another_path_is_always_named_and_fails_a_range_or_a_strict_run(world, kind):
    make_marked_commit(world, kind)
    base, message = world.mono.rev("main~"), world.mono.message()
    amend(world, SMUGGLED)
    for is_disguised in (False, True):
        if is_disguised:
            world.mono.squash(base, message.replace("\n", " (#9)\n", 1))
        assert "app/main.c" in world.mirror("verify", code=None).out
        for option in ("--strict", f"--range={base}.."):
            assert (world.mono.rev(), "app/main.c") in [found[1:] for found in failures(world, option)]


def test_a_commit_that_only_quotes_a_marker_fails_a_range(world):
    world.up.commit({"a": "a\n"})
    world.up.commit({"b": "b\n"})
    message, base = take_back(world), world.mono.rev()
    forged = world.mono.commit(SMUGGLED, f"Other\n\n{message}", author=CAT)
    world.sync()
    assert verdict(world)["failures"] == []
    assert failures(world, f"--range={base}..") == [("quoted", forged, None), ("unexplained", forged, "app/main.c")]


def test_a_dropped_commit_and_an_adoption_hide_nothing(world):
    at = world.up.commit({"a": "a\n"})
    world.sync()
    base, rules = world.mono.rev(), world.mono.message().split("rules=")[-1]
    marker = f"Mirror-Source: lib - sync rev={'1' * 40} after={at} rules={rules}"
    forged = world.mono.commit({"lib/a": "forged\n", **SMUGGLED}, f"Fix\n\n{marker}")
    world.mirror("adopt", at)
    assert failures(world, f"--range={base}..") == [("unexplained", forged, path) for path in ("app/main.c", "lib/a")]


def modules(*names):
    declared = "".join(f'[submodule "{x}"]\npath = {x}\nurl = https://example.com/{x}.git\n' for x in names)
    return {".gitmodules": declared} | {name: submodule("1" * 40) for name in names}


def with_other_url(world):
    return {".gitmodules": world.mono.files()[".gitmodules"].replace("example.com/s.git", "example.com/fork.git")}


def test_another_url_in_gitmodules_is_a_mismatch(either):
    either.up.commit(modules("s"))
    either.sync()
    assert verdict(either, "--strict")["remarks"] == []
    forged = amend(either, with_other_url(either))
    assert failures(either) == [("mismatch", forged, ".gitmodules")]


@pytest.mark.slow
def test_a_relative_url_is_no_mismatch_after_upstream_has_moved(world):
    world.configure(repo="example/lib")
    world.up.commit(modules("s") | {".gitmodules": '[submodule "s"]\npath = s\nurl = ../s.git\n'})
    world.sync()
    world.configure(repo="elsewhere/lib")
    assert [(each["kind"], each["path"]) for each in verdict(world)["remarks"]] == [("unexplained", ".gitmodules")]


@pytest.mark.slow
def test_following_upstreams_rename_of_a_folder_passes(checkout):
    checkout.configure(paths={"test": "lib"})
    checkout.mono.commit({"mirror.toml": checkout.file.read_text()})
    checkout.up.commit({"test/a": "a\n"})
    checkout.sync()
    checkout.up.move("test", "tests")
    checkout.mirror("move", "--upstream", "test", "tests")
    checkout.sync()
    assert reviews(checkout, "--strict")[0] == "the rules changed: upstream's tests goes to lib"


@pytest.mark.slow
def test_gitmodules_is_recomputed_for_a_move_a_resolution_and_a_rewind(world):
    base = world.up.commit({"a": lines(), **modules("s")})
    world.sync()
    own = '[submodule "own"]\npath = lib/own\nurl = https://example.com/own.git\n'
    world.mono.commit({".gitmodules": world.mono.files()[".gitmodules"] + own, "lib/own": submodule("2" * 40)})
    world.mirror("move", "lib", "vendor")
    world.up.commit(modules("s", "t"))
    world.sync()
    world.up.reset(base)
    world.sync("--accept-rewrite")
    world.mono.commit({"vendor/a": lines(l1="ours")})
    world.up.commit({"a": lines(l1="theirs"), **modules("s", "u")})
    world.sync(code=1)
    (world.root / world.mirror("resolve", "--json").json["folder"] / "vendor/a").write_text(lines(l1="both"))
    world.mirror("resolve", "--continue")
    result = verdict(world, "--range=main")
    assert (result["checked"], [each for each in result["remarks"] if each["path"] == ".gitmodules"]) == (4, [])


@pytest.mark.slow
def test_a_change_of_rules_does_not_bring_a_skipped_url(world):
    world.configure(exclude=["s"])
    world.up.commit({"a": "a\n", **modules("s")})
    world.sync()
    skipped = world.up.commit({"a": "b\n", ".gitmodules": modules("s")[".gitmodules"].replace("s.git", "new.git")})
    world.mirror("skip", skipped, "--reason=no")
    world.up.commit({"b": "b\n"})
    world.sync()
    earlier = world.file.rename(world.folder / "earlier.toml")
    world.configure()
    world.sync("--previous-config", earlier)
    assert "example.com/s.git" in world.mono.files()[".gitmodules"]
    verdict(world, "--strict", "--previous-config", earlier)


def test_one_commit_may_hold_the_markers_of_two_mirrors(world):
    other = Repo(world.root / "other", bare=True)
    world.configure({"name": "other", "upstream": str(other.path), "paths": {".": "other"}})
    base = world.mono.rev()
    world.up.commit({"a": "a\n", **modules("s")})
    other.commit({"b": "b\n", **modules("t")})
    world.sync()
    message = "\n".join(world.mono.log("%B", f"{base}..main"))
    world.mono.squash(base, message)
    honest = world.mono.rev()
    for names in ((), ("lib",)):
        assert verdict(world, "--strict", *names)["remarks"] == []
    for files in (SMUGGLED, {"other/b": "smuggled\n"}, with_other_url(world)):
        world.mono.commit(files, parents=[honest])
        world.mono.squash(base, message)
        assert [path for _, _, path in failures(world, "--strict", "lib")] == [*files]


def test_a_move_may_change_only_its_paths_in_the_config(checkout):
    world, mono = checkout, checkout.mono
    world.configure(paths={".": "third_party/lib"})
    mono.commit({"mirror.toml": world.file.read_text(), "third_party/NOTICE": "n\n"})
    world.up.commit({"a": "a\n"})
    world.sync()
    world.mirror("move", "third_party", "vendor")
    assert [(each["path"], each["detail"]) for each in verdict(world, "--strict")["remarks"]] == [
        ("third_party/NOTICE", "it is no part of the mirror, and was moved along with it"),
        (None, "the rules changed: upstream's . goes to vendor/lib"),
    ]
    forged = amend(world, {"mirror.toml": world.file.read_text().replace("name =", 'tests = ["none"]\nname =')})
    assert failures(world) == [("mismatch", forged, "mirror.toml")]


def test_a_merge_answers_for_its_own_changes_and_not_for_a_reviewers_commit(either):
    world, mono = either, either.mono
    base = mono.commit({"app/old.c": lines()})
    world.up.commit({"a": "a\n"})
    world.sync()
    branch = mono.commit({"app/old.c": lines(l1="review")})
    mono.reset(base)
    main = mono.move("app/old.c", "app/new.c")
    mono.merge(branch)
    assert verdict(world, "--strict")["remarks"] == []
    for files in (SMUGGLED, {"app/new.c": lines()}):
        mono.reset(main)
        merge = mono.merge(branch, files)
        assert failures(world, f"--range={main}..") == [("unexplained", merge, *files)]


@pytest.mark.slow
def test_a_merge_inside_a_branch_answers_for_its_own_changes(world):
    mono, base = world.mono, world.mono.rev()
    world.up.commit({"a": "a\n"})
    world.sync()
    mono.git("branch", "topic")
    main = mono.commit({"notes": "n\n"}, parents=[base])
    inner = mono.merge(main, SMUGGLED, branch="topic")
    mono.merge("topic")
    assert failures(world, f"--range={main}..") == [("unexplained", inner, "app/main.c")]


@pytest.mark.slow
def test_a_branch_may_merge_the_mainline_and_then_change_the_rules(world):
    mono = world.mono
    world.up.commit({"a": "a\n"})
    world.sync()
    base, own = mono.rev(), mono.commit({"notes": "n\n"})
    mono.reset(base)
    world.up.commit({"b": "b\n"})
    world.sync()
    main = mono.rev()
    mono.reset(own)
    mono.merge(main)
    world.mirror("move", "lib", "vendor")
    branch = mono.rev()
    mono.reset(main)
    mono.merge(branch)
    assert len(reviews(world, "--strict")) == 1


@pytest.mark.slow_except_last
@pytest.mark.parametrize("way", ["squash", "merge"])
@pytest.mark.parametrize("is_reached", [False, True])
def test_a_branch_with_a_replay_and_new_paths_passes_once_it_is_merged(world, is_reached, way):
    world.up.commit({"a": "a\n"})
    world.sync()
    base, first, second = world.mono.rev(), world.up.commit({"b": "b\n"}), world.up.commit({"c": "c\n"})
    world.mirror("replay", second)
    if is_reached:
        world.mirror("replay", first)
    world.configure(paths={".": "vendor"})
    world.sync()
    verdict(world, "--strict")
    branch = world.mono.rev()
    if way == "squash":
        world.mono.squash(base, "\n".join(world.mono.log("%B", f"{base}..main")))
    else:
        world.mono.reset(base)
        world.mono.merge(branch)
    assert reviews(world, "--strict")[0] == "the rules changed: upstream's . goes to vendor"


def test_every_decision_is_listed_in_text_and_markdown(world):
    at = world.up.commit({"a": "a\n"})
    world.sync()
    rules = world.mono.message().split("rules=")[-1]
    skips = "".join(f"Mirror-Source: lib - skip rev={n:040} reason=why{n}%3Cb%3E rules={rules}" for n in range(60))
    world.mono.commit({}, f"Skip\n\n{skips}")
    world.mirror("adopt", at)
    text, markdown = world.mirror("verify", "--strict").out, bot.verdict_markdown(bot.verify(bot.load(world.file)))
    assert all("why59" in each and "a person declared" in each for each in (text, markdown))
    assert "<b>" not in markdown
