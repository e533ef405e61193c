"""Keeping the place: replays out of order, copied markers, squashes, reverts, copies and shallow clones."""

import tempfile
import textwrap

import pytest

from bot.replay import locate
from tests.support.exports import both_ways
from tests.support.repos import Repo, World, lines, run_mirror


def four_commits(world):
    return [world.up.commit({f"f{n}": f"{n}\n"}, f"c{n}") for n in range(1, 5)]


def test_replays_in_any_order_land_once(either):
    c1, c2, c3, c4 = four_commits(either)
    either.mirror("replay", c4)
    either.mirror("replay", c2[:8])
    assert "already there" in either.mirror("replay", c2).out
    assert either.status()["ahead"] == [c4, c2]
    either.sync()
    assert either.mono.origins() == [c4, c2, c1, c3]
    assert (either.status()["position"], either.status()["ahead"]) == (c4, [])
    assert "already there" in either.mirror("replay", c1, c4).out
    either.check()


def test_a_range_that_is_next_moves_the_position(either):
    c1, c2, c3, c4 = four_commits(either)
    either.mirror("replay", f"{c1}..{c3}", c1)
    assert either.mono.origins() == [c1, c2, c3]
    status = either.status()
    assert (status["position"], status["ahead"], len(status["pending"])) == (c3, [], 1)
    either.mirror("replay", "HEAD")
    assert either.mono.origins()[-1] == c4


@pytest.mark.parametrize("batch", [[], ["--limit", "1"]])
def test_a_line_that_came_ahead_survives_its_earlier_removal(world, batch):
    world.up.commit({"a": lines()})
    world.sync()
    world.up.commit({"a": lines() + "new\n", "b": "1"})
    world.up.commit({"a": lines(), "b": "2"})
    world.mirror("replay", world.up.commit({"a": lines() + "new\n"}))
    for _ in range(3):
        world.sync(*batch)
        assert world.lib()["a"].endswith("new\n")
    world.check()


def test_steps_that_no_longer_apply_are_folded_in(world):
    world.up.commit({"a": lines()})
    world.sync()
    c1 = world.up.commit({"a": lines(l5="one"), "stranded": "s"})
    c2 = world.up.commit({"a": lines(), "stranded": None, "b": "b"})
    c3 = world.up.commit({"a": lines(l5="three")})
    world.mirror("replay", c3)
    world.sync()
    assert world.mono.origins()[1:] == [c3, c2]
    assert f"commit {c1}" in world.mono.message()
    world.check()


def test_a_replay_that_needs_an_earlier_commit_names_it(either):
    either.up.commit({"a": lines()})
    either.sync()
    earlier = either.up.commit({"a": lines(l1="one")}, "The earlier one")
    either.up.commit({"b": "b"})
    stop = either.mirror("replay", either.up.commit({"a": lines(l1="two")}), code=1)
    assert f"needs {earlier[:12]} (The earlier one)" in stop.err
    either.paste(stop.suggestions[0])
    either.check()


def test_a_commit_from_another_branch_counts_as_a_local_edit(either):
    base = either.up.commit({"a": lines()})
    either.sync()
    either.up.commit({"a": lines(l1="side")}, branch="side", parents=[base])
    either.mirror("replay", "side")
    either.up.commit({"a": lines(l20="main")})
    either.drop_cache()
    either.sync()
    assert either.lib() == {"a": lines(l1="side", l20="main")}
    either.up.merge("side")
    either.sync()
    assert len(either.mono.origins()) == 3
    either.check()


def bot_branch(world):
    """Three commits that the bot made, and that main does not have yet."""
    world.up.commit({"a": lines()})
    world.sync()
    before = world.mono.rev()
    commits = [world.up.commit({f"f{n}": f"{n}\n"}, f"c{n}") for n in (1, 2, 3)]
    world.sync()
    made = world.mono.log("%H", f"{before}..main")
    world.mono.git("branch", "bot")
    world.mono.reset(before)
    return commits, made


def test_a_lone_cherry_pick_leaves_the_gap_pending(checkout):
    (c1, c2, c3), made = bot_branch(checkout)
    checkout.mono.git("cherry-pick", "-x", made[2])
    checkout.sync()
    assert checkout.mono.origins()[1:] == [c3, c1, c2]
    checkout.check()


@pytest.mark.parametrize("quoted", [0, 2])
@pytest.mark.parametrize("edit", [{"notes": "n"}, {"lib/own": "o"}])
def test_quoted_trailers_bring_nothing(world, quoted, edit):
    commits, made = bot_branch(world)
    world.mono.commit(edit, f"Work around\n\n{world.mono.message(made[quoted])}")
    world.sync()
    assert world.mono.origins()[-3:] == commits
    assert world.lib().keys() >= {"f1", "f2", "f3"}
    world.check(exact=False)


MESSAGES = {
    "joined": lambda messages: "\n".join(messages),
    "reversed": lambda messages: "\n".join(reversed(messages)),
    "indented": lambda messages: textwrap.indent("\n".join(messages), "    "),
    "decorated": lambda messages: " * ".join(" ".join(message.split()) for message in messages),
    "first only": lambda messages: messages[0],
    "last only": lambda messages: messages[-1],
    "replaced": lambda messages: "Update lib",
}


@pytest.mark.parametrize("style", MESSAGES)
@pytest.mark.parametrize("first_import", [False, True])
def test_after_a_squash_merge_only_what_is_new_arrives(either, style, first_import):
    up, mono = either.up, either.mono
    up.commit({"a": "x\n" * 9})
    if not first_import:
        either.sync()
    before = mono.rev()
    for count in (10, 11, 12):  # Applied again, these would add lines twice.
        up.commit({"a": "x\n" * count, f"f{count}": "f"})
    either.sync()
    mono.squash(before, "Squash\n\n" + MESSAGES[style](mono.log("%B", f"{before}..main")))
    squash = mono.commit({"unrelated": "u"})
    up.commit({"a": "x\n" * 13}, "New")
    either.sync()
    assert mono.log("%s", f"{squash}..main") == ["New"]
    either.check()


def test_an_unmarked_squash_is_found_beside_local_edits_and_review_fixes(either):
    up, mono = either.up, either.mono
    up.commit({"a": lines()})
    either.sync()
    before = mono.commit({"lib/a": lines(l1="ours")})
    up.commit({"a": lines(l10="one")})
    up.commit({"a": lines(l10="two")})
    either.sync()
    mono.commit({"lib/a": lines(l1="ours", l5="fix", l10="two")})
    mono.squash(before, "Update lib")
    up.commit({"a": lines(l10="three")})
    either.sync()
    assert either.lib() == {"a": lines(l1="ours", l5="fix", l10="three")}


def test_a_merged_or_rebased_bot_branch_keeps_the_place(checkout):
    commits, _ = bot_branch(checkout)
    mono = checkout.mono
    meanwhile = mono.commit({"other": "o"})
    for land in (lambda: mono.merge("bot"), lambda: mono.git("cherry-pick", "main..bot")):
        mono.reset(meanwhile)
        land()
        assert checkout.status()["position"] == commits[-1]
        checkout.check()


def test_a_rebase_that_drops_the_checkpoints_commit(checkout):
    mono, root = checkout.mono, checkout.mono.rev()
    mono.commit({"local": "l"})
    commits = four_commits(checkout)
    checkout.sync("--limit", "3")
    mono.git("rebase", "-q", "--onto", mono.commit({"other": "o"}, branch="theirs", parents=[root]), root)
    mono.forget_unreachable()
    checkout.sync()
    assert mono.origins() == commits
    checkout.check()


def test_a_revert_stays(checkout):
    checkout.up.commit({"a": lines()})
    checkout.up.commit({"a": lines(l1="unwanted")})
    checkout.sync()
    checkout.mono.git("revert", "--no-edit", "HEAD")
    checkout.up.commit({"a": lines(l1="unwanted", l20="wanted")})
    checkout.sync()
    assert checkout.lib() == {"a": lines(l20="wanted")}
    assert [edit["path"] for edit in checkout.status()["local_edits"]] == ["lib/a"]


@pytest.mark.parametrize("trailer", ["GitOrigin-RevId", "Lib-RevId"])
def test_takes_over_from_copybaras_trailer(either, trailer):
    either.configure(trailer=trailer)
    c1, c2, _, _ = four_commits(either)
    either.mono.commit({"lib/f1": "transformed\n"}, f"c1\n\n{trailer}: {c1}\n")
    either.mono.commit({"lib/f2": "2\n"}, f"c2\n\n{trailer}: {c2}\n")
    either.mono.commit({"elsewhere": "e"}, f"Another folder\n\n{trailer}: {either.up.rev()}\n")
    either.sync()
    assert either.mono.log()[-3:] == ["Another folder", "c3", "c4"]
    assert either.lib()["f1"] == "transformed\n"
    either.check(exact=False)


def test_goes_on_from_a_plain_copy_that_was_edited_since(either):
    up, mono = either.up, either.mono
    up.commit({"a": lines(l9="old"), "gone": "g"})
    up.commit({"a": lines(), "gone": None, "b": "b"})
    mono.commit({"lib/a": lines(), "lib/b": "b", "lib/BUILD": "ours"}, "Vendor lib")
    mono.commit({"lib/a": lines(l1="ours")})
    new = up.commit({"a": lines(l20="theirs")})
    either.sync()
    assert mono.origins() == [new]
    assert either.lib()["a"] == lines(l1="ours", l20="theirs")
    either.check(exact=False)


@pytest.mark.parametrize("licence", [{}, {"LICENSE": "l"}])
def test_a_copy_that_matches_no_commit_offers_adopt(either, licence):
    up, mono = either.up, either.mono
    up.commit(licence)
    up.commit({"a": lines(l9="old"), "b": "old"})
    copied = up.commit({"a": lines(), "b": "b"})
    new = up.commit({"a": lines(l20="theirs"), "b": "new"})
    tip = mono.commit({"lib/a": lines(l1="ours"), "lib/b": "b"} | {f"lib/{path}": x for path, x in licence.items()})
    stop = either.sync(code=1)
    assert mono.rev() == tip
    assert stop.suggestions[0] == f"mirror adopt {copied}"
    either.paste(stop.suggestions[0])
    either.sync()
    assert mono.origins() == [copied, new]
    assert either.lib()["a"] == lines(l1="ours", l20="theirs")


def test_a_file_that_jumped_ahead_by_hand_is_a_doubt(world):
    base = world.up.commit({"a": "x\n" * 9, "b": "0"})
    world.sync()
    world.up.commit({"a": "x\n" * 10, "b": "1"})
    world.up.commit({"a": "x\n" * 11})
    world.mono.commit({"lib/a": "x\n" * 11})
    assert world.sync(code=1).suggestions[-1] == f"mirror adopt {base}"


def test_empty_unmirrored_and_wordless_commits(either):
    either.configure(paths={"src": "lib"})
    up = either.up
    first = up.commit({"src/a": "a"}, "")
    up.commit({})
    up.commit({"docs": "d"})
    either.sync()
    assert either.mono.origins() == [first]
    assert "touches nothing" in either.mirror("replay", "HEAD").out
    either.check(exact=False)


def test_what_the_monorepo_already_had_is_never_applied_later(either):
    up, mono = either.up, either.mono
    up.commit({"a": lines(), "b": "b"})
    either.sync()
    up.commit({"b": "B"})
    present = up.commit({"a": lines(l1="same")})
    mono.commit({"lib/a": lines(l1="same")})
    either.sync()
    assert mono.origins()[-1] == present
    mono.commit({"lib/a": lines()})
    either.check(exact=False)
    assert either.lib() == {"a": lines(), "b": "B"}


def test_upstreams_own_markers_disturb_no_position(world):
    other = Repo(world.root / "other", bare=True)
    world.configure({"name": "other", "upstream": str(other.path), "paths": {".": "other"}})
    first = world.up.commit({"a": "1"})
    second = world.up.commit({"a": "2"})
    forged = f"GitOrigin-RevId: {second}\nMirror-Source: lib - sync rev={second} after={first} rules=f865256c"
    other.commit({"o": "1"}, f"Forge\n\n{forged}\n", author=f"{forged.splitlines()[1]} <f@example.com>")
    world.sync("lib", "--limit", "1")
    world.sync("other")
    assert f"Upstream-GitOrigin-RevId: {second}\nUpstream-Mirror-Source: lib" in world.mono.message()
    world.sync()
    world.check()


def test_since_starts_with_one_commit(either):
    c1, c2, c3, c4 = four_commits(either)
    either.up.git("tag", "-a", "-m", "Release", "v1", c2)
    either.configure(since="v1")
    assert "older than `since`" in either.sync("--until", c1, code=2).err
    either.sync()
    assert either.mono.origins() == [c2, c3, c4]
    assert either.mono.log("%an: %s")[1] == f"Tester: Import lib at {c2[:12]}"
    either.check()


def test_a_shallow_monorepo_is_never_taken_for_a_first_import(world):
    commits = four_commits(world)
    world.sync("--limit", "2")
    world.mono.commit({"lib": None})
    world.mono.commit({"other": "o"})
    shallow = world.mono.clone(world.root / "shallow", "--depth=1")
    world.configure(destination={"url": str(shallow.path)})
    world.paste(world.sync(code=1).suggestions[0])
    world.sync()
    assert shallow.origins() == commits


def test_a_shallow_upstream_is_refused_unless_it_reaches_the_position(world):
    commits = four_commits(world)
    shallow = world.up.clone(world.root / "shallow", "--depth=2")
    for address in (str(shallow.path), shallow.url):
        world.configure(upstream=address)
        assert "shallow" in world.sync(code=1).err
    world.configure()
    world.sync("--limit", "3")
    world.configure(upstream=str(shallow.path))
    world.sync()
    assert world.mono.origins() == commits


def test_a_cold_run_deepens_only_to_the_checkpoint(tmp_path):
    world = World(tmp_path, remote=True)

    def busy(count):
        commit = "commit refs/heads/main\ncommitter Cat <cat@example.com> 1700000000 +0000\ndata 0\n"
        world.mono.git("fast-import", "--quiet", stdin=f"{commit}from main^0\n{commit * count}".encode())

    busy(3000)
    commits = four_commits(world)
    world.sync("--limit", "2")
    busy(500)
    world.drop_cache()
    world.sync()
    assert world.mono.origins() == commits
    assert list((tmp_path / "cache").glob("**/shallow"))
    assert not (world.mono.path / "shallow").exists()


def test_a_newer_format_stops(world):
    commit = world.up.commit({"a": "a"})
    world.mono.commit({}, f"New\n\nMirror-Source: lib - sync format=2 rev={commit} after=root rules=f865256c\n")
    assert "newer release" in world.sync(code=1).err


def test_the_end_of_a_long_walk_is_cached_without_changing_an_answer(world, monkeypatch):
    monkeypatch.setattr(locate, "LONG_WALK", 0)
    world.up.commit({"a": lines()})
    world.sync()
    events = [
        lambda: world.mono.commit({"other": "o"}),
        lambda: world.mono.move("lib", "new"),
        lambda: world.up.commit({"a": lines(l1="theirs")}),
        lambda: world.mono.commit({"new/a": lines(l1="theirs")}),
        lambda: world.up.commit({"b": "b"}),
        world.sync,
        lambda: world.mono.reset("main~2"),
    ]
    for event in events:
        event()
        warm = world.status()
        assert list((world.root / "cache/notes").glob("*/*"))
        with monkeypatch.context() as cold:
            cold.setenv("MIRROR_CACHE_DIR", tempfile.mkdtemp(dir=world.root))
            assert world.status() == warm


def test_init_in_a_shallow_clone_checks_upstream_and_says_what_sync_needs(world):
    commits = four_commits(world)
    world.mono.commit({"other": "o"})
    shallow = world.mono.clone(world.root / "shallow", "--depth=1")
    assert "never had" in run_mirror(shallow.path, "init", world.up.path, "--map", "typo=lib", code=2).err
    world.paste(run_mirror(shallow.path, "init", world.up.path, "--map", ".=lib").suggestions[0])
    run_mirror(shallow.path, "sync")
    assert shallow.origins() == commits


def test_a_copy_of_a_release_on_a_merged_branch_is_recognised(either):
    up = either.up
    up.commit({"a": lines(), "version": "1.0"})
    up.git("branch", "stable")
    release = up.commit({"a": lines(l1="fix"), "version": "1.1"}, branch="stable")
    up.commit({"a": lines(l20="feature"), "version": "2.0"})
    up.merge("stable", {"a": lines(l1="fix", l20="feature"), "version": "2.0"})
    either.mono.commit({f"lib/{path}": text for path, text in up.files(release).items()}, "Vendor 1.1")
    assert either.status()["position"] == release
    either.sync()
    either.check()


@pytest.mark.parametrize("directions", [1, 2])
def test_local_edits_are_not_each_merged_with_each_pending_commit(world, tmp_path, monkeypatch, directions):
    if directions == 2:
        both_ways(world)
    else:
        world.up.commit({"a": lines()})
        world.sync()
    for number in range(10):
        world.mono.commit({"lib/a": lines(l1=f"ours {number}")})
        world.up.commit({"a": lines(l20=f"theirs {number}")})
    monkeypatch.setenv("GIT_TRACE2_EVENT", str(tmp_path / "trace"))
    world.sync()
    assert (tmp_path / "trace").read_text().count('"name":"merge-tree"') == 10
    assert world.lib()["a"] == lines(l1="ours 9", l20="theirs 9")


def test_a_later_copy_need_not_descend_from_a_copied_branch(world):
    up = world.up
    base = up.commit({"a": lines(), "version": "1.0"})
    mainline = up.commit({"a": lines(l1="feature"), "version": "2.0"})
    release = up.commit({"a": lines(l10="fix"), "version": "1.1"}, branch="stable", parents=[base])
    up.merge("stable", {"version": "2.0"})
    for commit in (release, mainline):
        world.mono.commit({f"lib/{path}": text for path, text in up.files(commit).items()})
    world.sync()
    world.check()


def test_a_squashed_deletion_of_a_line_that_is_there_twice_stays_reverted(world):
    world.up.commit({"a": lines(l3="import os")})
    world.sync()
    ours = lines(l3="import os") + "import os\n"
    before = world.mono.commit({"lib/a": ours})
    world.up.commit({"a": lines().replace("line 3\n", "")})
    world.sync()
    world.mono.squash(before, "Update lib")
    world.mono.commit({"lib/a": ours}, "Revert")
    world.sync()
    assert world.lib() == {"a": ours}
