"""`mirror trace`."""

from tests.support.repos import lines


def traced(world, query):
    (found,) = world.mirror("trace", query, "--json").json["mirrors"]
    return found


def test_every_name_leads_to_where_the_file_is_now(world):
    world.configure(repo="example/lib")
    origin = world.up.commit({"a": lines()}, "Add (#12)")
    world.sync()
    landed = world.mono.rev()
    world.up.move("a", "b")
    world.sync()
    mover = world.mono.move("lib/b", "tests/b")
    pulls = ("#12", "12", "example/lib#12", "https://example.com/example/lib/pull/12/files")
    for query in (origin, landed[:9], mover, *pulls, "a", "lib/a", "./lib/b", "tests/"):
        (file,) = traced(world, query)["files"]
        assert (file["now"], [each["event"] for each in file["events"]]) == (
            "tests/b",
            ["imported", "renamed", "moved"],
        )
    assert f"{origin[:12]} -> {landed[:12]}" in world.mirror("trace", origin).out
    for unknown in ("other/repo#12", "#13", "nowhere", "../a", "f" * 40):
        assert "No mirror knows" in world.mirror("trace", unknown, code=1).err


def test_an_empty_name_is_refused(world):
    world.up.commit({"a": "a\n"})
    world.sync()
    assert "Give a commit id" in world.mirror("trace", "", code=2).err
    assert "is empty" in world.mirror("audit", "--path=", code=2).err


def test_trace_says_why_a_commit_or_file_never_arrived(either):
    world = either
    world.configure(paths={"t": "lib"}, exclude=["*.big"])
    world.up.commit({"t/a": "a\n", "t/x.big": "x\n"})
    outside = world.up.commit({"docs/d": "d\n"})
    skipped = world.up.commit({"t/s": "s\n"})
    world.mirror("skip", skipped, "--reason=needs a GPU")
    world.sync()
    stray = world.up.commit({"t/o": "o\n"}, branch="other", parents=[outside])
    pending = world.up.commit({"t/p": "p\n"}, "Later (#5)")
    reasons = {
        outside: "touches nothing",
        skipped: "skipped: needs a GPU",
        stray: "not on the upstream branch",
        pending: "pending",
        "#5": "pending",
        "t/p": "pending",
        "lib/p": "pending",
        "t/x.big": "`exclude`",
        "docs/d": "no `paths` entry",
    }
    for query, reason in reasons.items():
        assert reason in traced(world, query)["reason"]
    assert "lib/s (not in the monorepo)" in world.mirror("trace", "t/s").out


def test_trace_finds_a_commit_inside_a_squash_and_the_commits_of_a_merge(world):
    world.configure(history="squash")
    inner = world.up.commit({"a": "a\n"})
    base = world.up.commit({"b": "b\n"})
    world.sync()
    assert [each["commit"] for each in traced(world, inner)["commits"]] == [world.mono.rev()]
    world.configure()
    member = world.up.commit({"c": "c\n"}, branch="topic", parents=[base])
    merge = world.up.merge("topic")
    world.sync()
    assert [each["upstream_commit"] for each in traced(world, merge)["commits"]] == [member]


def test_trace_finds_a_skip_that_only_a_checkpoint_records(world):
    at = world.up.commit({"a": "a\n"})
    world.sync()
    skipped, rules = world.up.commit({"s": "s\n"}), world.mono.message().split("rules=")[-1]
    state = f"Mirror-State: lib on={world.mono.rev()} at={at} path=:lib skip={skipped}:flaky rules={rules}"
    world.mono.commit({}, f"Tidy\n\n{state}")
    world.up.commit({"b": "b\n"})
    world.sync()
    assert traced(world, skipped)["reason"] == "It was skipped: flaky"
    assert "lib/s" in world.mirror("audit", "--event=skipped").out


def test_a_commit_that_was_folded_into_its_merge_leads_to_that_commit(world):
    base = world.up.commit({"a": lines()})
    folded = world.up.commit({"a": lines(l1="topic")}, branch="topic", parents=[base])
    world.up.commit({"b": "b\n"}, branch="topic")
    world.up.commit({"a": lines(l1="main")})
    merge = world.up.merge("topic", {"a": lines(l1="both")})
    world.sync()
    (carrier,) = traced(world, folded)["commits"]
    assert (carrier["commit"], carrier["upstream_commit"]) == (world.mono.rev(), merge)


def test_a_rename_that_was_skipped_and_then_replayed_is_one_file(world):
    world.up.commit({"a": lines()})
    world.sync()
    rename = world.up.move("a", "b")
    world.mirror("skip", rename, "--reason=no")
    world.mirror("replay", rename)
    for query in ("lib/b", rename):
        (file,) = traced(world, query)["files"]
        assert [each["event"] for each in file["events"]] == ["imported", "skipped", "renamed"]
