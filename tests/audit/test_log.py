"""The audit log, and the summary with which a sync ends."""

import csv
import io
import json
import shutil

import pytest

import bot
from tests.support.repos import ADA, BOB, CAT, lines


def events(world, *filters):
    return [json.loads(line) for line in world.mirror("audit", "--format=jsonl", *filters).out.splitlines()]


def story(world, *filters):
    return [(each["event"], each["from_path"], each["path"]) for each in events(world, *filters)]


def summary(world):
    tests = world.sync("--json").json["mirrors"][0]["tests"]
    return [(line["event"], line["tests"], line["from_path"], line["path"]) for line in tests]


def test_renames_departures_and_deletions_are_told_apart(either):
    world = either
    world.configure(paths={"t": "lib"}, tests=["*.c"])
    files = {f"t/{name}.c": lines(name=name) for name in "abcd"}
    world.up.commit(files | {"t/README": "no test\n"})
    assert summary(world) == [("imported", 4, None, "lib/")]
    edited = lines(name="b", **{f"l{number}": "new" for number in range(1, 7)})
    after = {"t/x/a.c": files["t/a.c"], "t/b2.c": edited, "attic/c.c": files["t/c.c"]}
    origin = world.up.commit(dict.fromkeys(files) | after, "Tidy up (#7)", author=BOB)
    assert summary(world) == [
        ("renamed", 1, "lib/b.c", "lib/b2.c"),
        ("renamed", 1, "lib/a.c", "lib/x/a.c"),
        ("deleted", 1, None, "lib/d.c"),
        ("left", 1, None, "lib/c.c"),
    ]
    same, heavy, left, deleted = events(world, "--pull=7")
    assert same == {
        "mirror": "lib",
        "event": "renamed",
        "path": "lib/x/a.c",
        "from_path": "lib/a.c",
        "upstream_path": "t/x/a.c",
        "commit": world.mono.rev(),
        "upstream_commit": origin,
        "pull": 7,
        "author": BOB,
        "date": world.up.log("%aI")[-1],
        "similarity": 100,
        "detail": None,
    }
    assert (heavy["event"], heavy["path"]) == ("renamed", "lib/b2.c")
    assert 50 <= heavy["similarity"] < 90
    assert (left["event"], left["path"], left["detail"]) == ("left", "lib/c.c", "upstream moved it to attic/c.c")
    assert (deleted["event"], deleted["path"]) == ("deleted", "lib/d.c")
    warm = events(world)
    world.drop_cache()
    assert events(world) == warm


def test_a_rename_below_half_similarity_is_a_deletion_that_names_the_likely_new_file(world):
    world.up.commit({"a.c": lines()})
    world.sync()
    world.up.commit({"a.c": None, "a2.c": lines(5) + lines(15, "other")}, "Rewrite (#7)")
    world.sync()
    found = {event["event"]: event for event in events(world, "--pull=7")}
    assert (found["deleted"]["path"], found["imported"]["path"]) == ("lib/a.c", "lib/a2.c")
    assert "lib/a2.c" in found["deleted"]["detail"]


def test_changed_directives_are_logged_as_disabled_or_enabled_tests(world):
    cases = {
        "added": ("", "// UNSUPPORTED: cuda", [("disabled", "UNSUPPORTED: cuda")]),
        "widened": ("// UNSUPPORTED: hip", "// UNSUPPORTED: cuda || hip", [("disabled", "UNSUPPORTED: cuda")]),
        "narrowed": ("// XFAIL: *", "// XFAIL: gpu", [("enabled", "XFAIL: *")]),
        "swapped": ("# XFAIL: a", "# XFAIL: b", [("disabled", "XFAIL: b"), ("enabled", "XFAIL: a")]),
        "reordered": ("// REQUIRES: a, b", "// REQUIRES: b && a", []),
        "demanding": ("// REQUIRES: a", "// REQUIRES: a && (b || c)", [("disabled", "REQUIRES: (b || c)")]),
        "relaxed": ("// REQUIRES: a", "// REQUIRES: a || b", [("enabled", "REQUIRES: a")]),
        "lookalike": ("", "// NOT_XFAIL: a\nint DISABLED_FLAG = 1;", []),
        "pytest": ("", '@pytest.mark.skip(reason="slow")', [("disabled", 'pytest.mark.skip(reason="slow")')]),
        "reformatted": ("@pytest.mark.xfail(x)", "@pytest.mark.xfail(\n    x,\n)", []),
        "googletest": ("TEST(A, DISABLED_B) {}", "TEST(A, B) {}", [("enabled", "DISABLED_B")]),
        "own": ("", "@Ignore", [("disabled", "@Ignore")]),
        "binary": ("\0", "\0 XFAIL: *", []),
    }
    world.configure(disabled_by=["lit", "pytest", "googletest", r"^@Ignore\b"])
    for side in (0, 1):
        world.up.commit({name: f"{case[side]}\n" for name, case in cases.items()})
    world.sync()
    found = events(world, "--event=disabled", "--event=enabled")
    told = {name: [(e["event"], e["detail"]) for e in found if e["upstream_path"] == name] for name in cases}
    assert told == {name: case[2] for name, case in cases.items()}


def test_the_monorepos_own_changes_are_logged_and_the_log_needs_no_upstream(world):
    world.up.commit({f"runner/{name}": lines(name=name) for name in "abc"})
    world.sync()
    world.mono.move("lib/runner", "gpu/cuda")
    world.up.commit({"runner/d": "d\n"})
    world.sync()
    world.mono.commit(
        {"gpu/cuda/a": "// XFAIL: *\n" + lines(name="a"), "gpu/cuda/b": None, "gpu/cuda/own": "x"}, author=CAT
    )
    world.mono.move("gpu/cuda/c", "far/c")
    world.mono.move("far/c", "farther/c")
    assert "3 tests: lib/runner/ → gpu/cuda/" in world.mirror("audit", "--format=summary").out
    assert story(world)[6:] == [
        ("imported", None, "gpu/cuda/d"),
        ("deleted", None, "gpu/cuda/b"),
        ("disabled", None, "gpu/cuda/a"),
        ("moved", "gpu/cuda/c", "far/c"),
        ("moved", "far/c", "farther/c"),
    ]
    (disabled,) = events(world, "--event=disabled")
    assert (disabled["author"], disabled["upstream_commit"], disabled["upstream_path"]) == (CAT, None, "runner/a")
    with_upstream = events(world)
    shutil.rmtree(world.up.path)
    assert events(world) == with_upstream
    assert "without upstream" in world.mirror("audit").err
    assert "\n  farther/c\n" in world.mirror("trace", "runner/c").out
    assert "gpu/cuda/b: deleted by the monorepo" in world.mirror("verify", code=3).out


def test_changed_rules_and_skips_are_logged(world):
    world.up.commit({"a": "a\n", "b": "b\n"})
    world.sync()
    world.configure(paths={".": "new"}, exclude=["b"])
    assert summary(world) == [("moved", 1, "lib/a", "new/a"), ("left", 1, None, "lib/b")]
    unwanted = world.up.commit({"c": "c\n"})
    assert "skipped   1 test: new/c (flaky)" in world.mirror("skip", unwanted, "--reason=flaky").out
    assert story(world)[2:] == [("moved", "lib/a", "new/a"), ("left", None, "lib/b"), ("skipped", None, "new/c")]
    assert events(world)[-1]["detail"] == "flaky"


@pytest.mark.parametrize("how", ["squash", "merge"])
def test_events_keep_their_origin_through_a_pull_request(world, how):
    start = world.mono.rev()
    first = world.up.commit({"a": lines()}, "Add (#1)")
    world.sync()
    base = world.mono.rev() if how == "squash" else start
    second = world.up.commit({"a": lines(l1="XFAIL: *")}, "Turn off (#2)", author=BOB)
    world.up.commit({"a": lines(l1="XFAIL: *", l9="x")}, "Edit (#3)")
    world.sync()
    if how == "squash":
        world.mono.squash(base, "\n".join(world.mono.log("%B", f"{base}..main")))
    else:
        world.mono.git("branch", "bot")
        world.mono.reset(base)
        world.mono.merge("bot", author=CAT)
    assert [(e["event"], e["upstream_commit"], e["pull"], e["author"]) for e in events(world)] == [
        ("imported", first, 1, ADA),
        ("disabled", second, 2, BOB),
    ]


@pytest.mark.parametrize("message", ["Copy", "Import\n\nGitOrigin-RevId: {}"])
def test_files_that_came_before_the_bot_are_imported(world, message):
    origin = world.up.commit({"a": "a\n"})
    copy = world.mono.commit({"lib/a": "a\n", "lib/BUILD": "own\n"}, message.format(origin))
    world.up.commit({"b": "b\n"})
    world.sync()
    found = events(world)
    assert [each["path"] for each in found] == ["lib/a", "lib/b"]
    assert (found[0]["commit"], found[0]["upstream_commit"]) == (copy, origin)


@pytest.mark.slow_except_last
@pytest.mark.parametrize("merged", [False, True])
def test_the_log_starts_at_copybaras_first_commit(either, merged):
    world, mono, start = either, either.mono, either.mono.rev()
    history = {
        "Add (#1)": {"a": lines(), "b": "b\n"},
        "Turn off (#2)": {"a": lines(l1="XFAIL: *")},
        "Rename (#3)": {"a": None, "c": lines(l1="XFAIL: *")},
        "Drop (#4)": {"b": None},
    }
    made = []
    for subject, files in history.items():
        origin, files = world.up.commit(files, subject), {f"lib/{path}": text for path, text in files.items()}
        made.append((origin, mono.commit(files, f"{subject}\n\nGitOrigin-RevId: {origin}", author=BOB)))
        mono.commit({"lib/BUILD": subject}, f"Fix the build\n\nGitOrigin-RevId: {'1' * 40}")
    if merged:
        mono.git("branch", "copybara")
        mono.reset(start)
        mono.merge("copybara")
    wanted = [
        (kind, *made[n], n + 1)
        for n, kind in ((0, "imported"), *enumerate(("imported", "disabled", "renamed", "deleted")))
    ]
    assert [(e["event"], e["upstream_commit"], e["commit"], e["pull"]) for e in events(world)] == wanted
    world.up.commit({"d": "d\n"})
    world.sync()
    assert [(e["event"], e["upstream_commit"], e["commit"], e["pull"]) for e in events(world)[:-1]] == wanted
    assert f"{made[1][1][:12]}  (sync: Copybara)" in world.mirror("trace", "#2").out
    world.check(exact=False)


def test_the_log_is_filtered_by_path_range_date_and_mirror(either):
    world = either
    world.up.commit({"x/a": "a\n", "xy/b": "b\n"})
    world.sync()
    first = world.mono.rev()
    world.up.commit({"x/a": None})
    world.sync()
    day = events(world)[0]["date"][:10]
    assert story(world, "--path=lib/x/") == story(world, "--path=x") == story(world)[::2]
    assert story(world, f"--range={first}..") == [("deleted", None, "lib/x/a")]
    assert story(world, f"--range={first}") == story(world)[:2]
    assert story(world, f"--since={day}", "--until=2999-01-01", "--mirror=lib") == story(world)
    assert story(world, "--until=2001-01-01") == story(world, "--since=2999-01-01") == []
    assert "no mirror `other`" in world.mirror("audit", "other", code=2).err


def test_hostile_names_are_escaped_in_every_format(world):
    world.configure(paths={".": "."})
    names = ["=cmd()", "a|b`@all [x](y)", "esc\x1b[2J\nline\u202e", b"latin\xe9"]
    world.up.commit({name: f"{name!r}\n" for name in names}, author="+Eve\x1b[1m <eve@example.com>")
    result = bot.sync(bot.load(world.file))
    assert "imported | 4 |" in bot.summary_markdown(result.mirrors[0].tests)
    assert [each["path"] for each in events(world)] == [*names[:3], "latin\\xe9"]
    outputs = {name: world.mirror("audit", f"--format={name}").out for name in ("table", "jsonl", "csv", "markdown")}
    outputs["trace"] = world.mirror("trace", ".").out
    assert not any(character in text for text in outputs.values() for character in "\x1b\u202e")
    assert len(outputs["table"].splitlines()) == 5
    rows = list(csv.DictReader(io.StringIO(outputs["csv"])))
    assert (rows[0]["path"], rows[0]["author"][:5]) == ("'=cmd()", "'+Eve")
    assert "| `` a\\|b`@all [x](y) `` |" in outputs["markdown"]


def test_a_dry_run_prints_the_real_runs_summary_and_an_idle_run_prints_none(either):
    world = either
    world.up.commit({"a": lines()})
    world.sync()
    world.up.move("a", "b")
    world.up.commit({"b": lines(l1="// REQUIRES: gpu"), "brief": "x\n"})
    world.up.commit({"brief": None})
    wanted = "  Tests:\n    renamed   1 test: lib/a → lib/b\n    disabled  1 test: lib/b (REQUIRES: gpu)\n"
    assert world.sync("--dry-run").out.endswith(wanted)
    assert world.sync().out.endswith(wanted)
    assert summary(world) == []
    assert bot.summary_markdown([]) == ""


@pytest.mark.parametrize("line", ["l2", "l10"])
def test_a_merge_commit_logs_only_directives_that_neither_parent_has(either, line):
    world, mono = either, either.mono
    world.up.commit({"a": lines()})
    world.sync()
    branch = mono.commit({"lib/a": lines(**{line: "edit"})}, branch="topic", parents=[mono.rev()])
    main = mono.commit({"lib/a": lines(l1="XFAIL: *")})
    mono.merge(branch, {"lib/a": lines(l1="XFAIL: *", **{line: "edit"})})
    assert [each["commit"] for each in events(world, "--event=disabled")] == [main]
    mono.reset(main)
    merge = mono.merge(branch, {"lib/a": lines(l20="UNSUPPORTED: cuda", l1="XFAIL: *", **{line: "edit"})})
    assert [each["commit"] for each in events(world, "--event=disabled")] == [main, merge]


def test_a_rewinds_moves_and_deletions_give_the_rewrite_as_their_reason(world):
    base = world.up.commit({"a": lines()})
    world.up.commit({"a": None, "b": lines(), "c": "c"})
    world.sync()
    world.up.git("update-ref", "refs/heads/main", base)
    world.sync("--accept-rewrite")
    assert story(world)[-2:] == [("moved", "lib/b", "lib/a"), ("deleted", None, "lib/c")]
    assert [each["detail"] for each in events(world)[-2:]] == 2 * ["upstream was rewritten"]


def test_an_edited_file_that_moves_with_its_folder_has_a_similarity(world):
    world.up.commit({"d/x.c": lines(), "d/y.c": lines()})
    world.sync()
    world.mono.commit({"lib/d/x.c": None, "lib/d/y.c": None, "lib/e/x.c": lines(), "lib/e/y.c": lines() + "more\n"})
    scores = {each["path"]: each["similarity"] for each in events(world)[-2:]}
    assert scores["lib/e/x.c"] == 100
    assert 90 <= scores["lib/e/y.c"] < 100


def test_a_test_that_is_deleted_restored_and_moved_away_in_one_run_has_left(world):
    world.configure(paths={"t": "lib"})
    world.up.commit({"t/a.c": lines(), "t/b.c": lines(name="b"), "t/c.c": lines(name="c")})
    world.sync()
    world.up.commit({"t/a.c": None})
    world.up.commit({"t/a.c": lines()})
    world.up.commit({"t/a.c": None, "attic/a.c": lines(), "t/b.c": None})
    summary = world.sync("--json").json["mirrors"][0]["tests"]
    assert {line["event"]: line["tests"] for line in summary} == {"deleted": 1, "left": 1}
