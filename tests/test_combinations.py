"""Features in combination: skips, rewrites, squashes, moves and changed rules that meet."""

import pytest
import tomlkit

from tests.support.repos import World, lines, run_mirror


def start(w):
    commit = w.up.commit({"a": lines(), "d/b": lines(name="b"), "d/c": lines(name="c")}, "c0")
    w.sync()
    return commit


def revert(repo, commit="main"):
    before, after = repo.files(f"{commit}^"), repo.files(commit)
    repo.commit({p: before.get(p) for p in {*before, *after} if before.get(p) != after.get(p)}, "Revert")


def branch(w, name="side"):
    w.up.git("branch", name, "main")


def skip(w, commit):
    w.mirror("skip", commit, "--reason", "no")


def settle(w, text):
    w.mirror("resolve")
    (w.folder / ".mirror-resolve/lib/lib/a").write_text(text)
    w.mirror("resolve", "--continue")


def export(w, paths=None, *, code=0):
    folder = w.root / "out"
    folder.mkdir(exist_ok=True)
    mirror = {"name": "out", "upstream": w.address(w.mono), "paths": paths or {"lib": "."}}
    (folder / "mirror.toml").write_text(tomlkit.dumps({"destination": {"url": w.address(w.up)}, "mirror": [mirror]}))
    return run_mirror(folder, "sync", code=code)


def squash_joined(w, onto):
    w.mono.squash(onto, "Squash\n\n" + "\n".join(w.mono.log("%B", f"{onto}..main")))


@pytest.mark.parametrize("change", [lines(l3="fix"), None], ids=["edit", "delete"])
def test_an_undone_local_edit_does_not_swallow_a_later_upstream_commit(world, change):
    start(world)
    world.mono.commit({"lib/a": change})
    revert(world.mono)
    world.sync()
    world.up.commit({"a": change})
    world.sync()
    world.check()


def test_nor_does_one_whose_folder_has_moved_since(world):
    start(world)
    world.mono.commit({"lib/a": lines(l3="fix")})
    revert(world.mono)
    world.mono.move("lib", "new")
    world.up.commit({"a": lines(l3="fix")})
    world.sync()
    assert world.lib("new") == world.up.files()


@pytest.mark.parametrize("how", ["revert", "skip"])
def test_a_reworded_upstream_does_not_bring_back_what_was_refused(world, how):
    c0 = start(world)
    bad = world.up.commit({"a": lines(l3="bad")})
    world.up.commit({"z": "z"})
    if how == "skip":
        skip(world, bad)
    world.sync()
    if how == "revert":
        revert(world.mono, "main^")
    world.up.reset(c0)
    again = world.up.commit({"a": lines(l3="bad")}, "Reworded")
    world.up.commit({"z": "z"})
    if how == "skip":
        assert "skip the new id first" in world.sync(code=1).err
        skip(world, again)
    world.sync("--accept-rewrite")
    assert world.lib()["a"] == lines()
    world.mirror("verify")


def test_a_rewind_keeps_the_monorepos_exported_work(world):
    c0 = start(world)
    world.mono.commit({"lib/mine": "mine"})
    export(world)
    world.up.commit({"k": "k"})
    world.sync()
    world.up.reset(c0)
    world.sync("--accept-rewrite")
    assert "mine" in world.lib()
    world.mirror("verify")


def test_a_squash_mode_conflict_can_be_resolved(world):
    world.configure(history="squash")
    start(world)
    world.mono.commit({"lib/a": lines(l3="mine")})
    world.up.commit({"a": lines(l3="up")})
    world.up.commit({"a": lines(l3="up", l15="later")})
    world.sync(code=1)
    settle(world, lines(l3="both"))
    world.sync()
    assert world.lib()["a"] == lines(l3="both", l15="later")


def test_an_off_branch_replay_follows_a_change_of_paths(world):
    start(world)
    branch(world)
    world.mirror("replay", world.up.commit({"n": "n"}, branch="side"))
    world.configure(paths={".": "new"})
    world.sync()
    world.up.commit({"m": "m"})
    world.up.merge("side")
    world.sync()
    assert (world.lib("new"), world.lib()) == (world.up.files(), {})


def merge_of_two(w):
    branch(w)
    first = w.up.commit({"s1": "1"}, branch="side")
    w.up.commit({"s2": "2"}, branch="side")
    w.up.commit({"m": "m"})
    return first, w.up.merge("side")


def test_a_skip_holds_when_its_merge_is_replayed_ahead(world):
    start(world)
    member, merge = merge_of_two(world)
    skip(world, member)
    world.mirror("replay", merge)
    assert "s1" not in world.lib()
    world.mirror("verify")


def test_a_skip_of_an_inner_merge_holds(world):
    start(world)
    branch(world)
    branch(world, "inner")
    world.up.commit({"unwanted": "1"}, branch="inner")
    world.up.commit({"s": "s"}, branch="side")
    inner = world.up.merge("inner", branch="side")
    world.up.commit({"m": "m"})
    world.up.merge("side")
    skip(world, inner)
    world.sync()
    assert "unwanted" not in world.lib()


def test_a_skip_before_since_holds(world):
    world.up.commit({"a": "a"})
    unwanted = world.up.commit({"unwanted": "1"})
    world.configure(since=world.up.commit({"b": "b"}))
    skip(world, unwanted)
    world.sync()
    assert "unwanted" not in world.lib()


def test_a_skip_holds_when_paths_widen(world):
    world.configure(paths={"d": "lib"})
    start(world)
    skip(world, world.up.commit({"d/unwanted": "1", "e/unwanted": "1"}))
    world.up.commit({"d/z": "z", "e/z": "z"})
    world.sync()
    world.configure(paths={"d": "lib", "e": "e"})
    world.sync()
    assert "unwanted" not in world.lib("e")


def test_a_skip_that_a_squash_dropped_stops_the_run(world):
    start(world)
    before = world.mono.rev()
    world.up.commit({"p": "p"})
    skip(world, world.up.commit({"unwanted": "1"}))
    world.up.commit({"q": "q"})
    world.sync()
    world.mono.squash(before, "Update lib")
    world.sync(code=1)
    assert "unwanted" not in world.lib()


def test_a_member_of_a_replayed_merge_is_already_there(world):
    start(world)
    branch(world)
    member = world.up.commit({"a": "debug\n" + lines()}, branch="side")
    world.up.commit({"a": lines(), "k": "k"}, branch="side")
    world.up.commit({"m": "m"})
    world.mirror("replay", world.up.merge("side"))
    world.mirror("replay", member)
    assert world.lib()["a"] == lines()


def test_a_member_of_a_skipped_merge_comes_with_that_merge(world):
    start(world)
    member, merge = merge_of_two(world)
    world.up.commit({"z": "z"})
    skip(world, merge)
    world.sync()
    world.paste(world.mirror("replay", member, code=1).suggestions[0])
    assert "s1" in world.lib()


def test_a_quoted_rules_marker_is_ignored(world):
    start(world)
    before = world.mono.rev()
    world.configure(paths={".": "new"})
    world.sync()
    message = world.mono.message()
    world.mono.reset(before)
    world.mono.commit({"notes": "x"}, f"Notes\n\n{message}")
    world.sync()
    assert "new/a" in world.mono.files()


def test_a_hand_move_squashed_with_a_rules_commit_is_followed(world):
    start(world)
    before = world.mono.rev()
    world.mirror("move", "lib", "new")
    world.mono.move("new/d", "x/d")
    squash_joined(world, before)
    world.up.commit({"d/n": "n"})
    world.sync()
    assert "x/d/n" in world.mono.files()
    world.mirror("verify")


def test_a_hand_move_squashed_with_an_exclude_change_is_followed(world):
    start(world)
    before = world.mono.rev()
    world.configure(exclude=["*.tmp"])
    world.up.commit({"p": "p"})
    world.sync()
    world.mono.move("lib/d", "x/d")
    squash_joined(world, before)
    world.up.commit({"d/n": "n"})
    world.sync()
    assert "x/d/n" in world.mono.files()


def test_a_warm_cache_survives_a_rewrite_as_a_cold_one_does(tmp_path):
    world = World(tmp_path, remote=True)
    c0 = start(world)
    world.up.commit({"a": lines(l3="x")})
    world.sync()
    world.mono.commit({"lib/a": lines(l3="x", l15="mine")})
    world.drop_cache()
    world.status()  # The cache now has the commit, but not its blob.
    world.up.reset(c0)
    world.up.commit({"r": "r"})
    world.up.forget_unreachable()
    warm = world.sync("--accept-rewrite", "--dry-run", code=None)
    world.drop_cache()
    world.sync("--accept-rewrite")
    assert warm.code == 0, warm.err


def test_changing_the_export_rules_to_match_gets_past_a_move(world):
    start(world)
    export(world)
    world.mirror("move", "lib/d", "x/d")
    export(world, code=1)
    tree = world.up.rev("main^{tree}")
    export(world, {"lib": ".", "x/d": "d"})
    world.mirror("move", "lib", "new")
    export(world, {"new": ".", "x/d": "d"})
    assert set(world.up.log("%T")) == {tree}


def test_a_skipped_forbidden_file_does_not_block_a_move_of_paths(world):
    world.configure(forbid=["SECRET"])
    start(world)
    skip(world, world.up.commit({"s": "SECRET\n"}))
    world.up.commit({"z": "z"})
    world.sync()
    world.configure(forbid=["SECRET"], paths={".": "new"})
    world.sync()
    assert world.lib("new").keys() == {"a", "d/b", "d/c", "z"}


def test_a_resolution_inside_a_merge_is_recorded(world):
    start(world)
    world.mono.commit({"lib/a": lines(l3="mine")})
    branch(world)
    world.up.commit({"a": lines(l3="up")}, branch="side")
    world.up.commit({"s": "s"}, branch="side")
    world.up.commit({"m": "m"})
    world.up.merge("side")
    world.sync(code=1)
    settle(world, lines(l3="mine"))
    assert "note=resolved" in "".join(world.mono.log("%B"))


def test_upstreams_rename_in_a_squash_is_not_a_move_of_the_monorepo(world):
    world.up.commit({"d/b": lines(name="b"), "k/x": lines(name="x"), "a": lines()})
    world.sync()
    before = world.mono.rev()
    world.up.commit({"k/x": "t\n" + lines(name="x")})
    world.up.move("d", "e")
    world.sync()
    world.mono.move("lib/k", "other/k")
    world.up.commit({"k/x": "t\n" + lines(name="x", l9="up")})
    world.up.commit({"k/x": "t\n" + lines(name="x", l9="up", l20="up")})
    world.sync()
    world.mono.squash(before, "Update lib")
    moves = world.status()["moves"]
    world.up.commit({"d/new": "new"})
    world.sync()
    assert ("lib/d/new" in world.mono.files(), moves) == (True, {"lib/k": "other/k"})


@pytest.mark.parametrize("batch", [[], ["--limit", "1"]])
def test_the_rules_may_name_a_folder_that_upstream_is_about_to_rename(world, batch):
    world.configure(paths={"d": "lib"})
    start(world)
    world.mono.commit({"lib/b": lines(name="b", l1="ours")})
    world.up.commit({"d/c": "edited"})
    world.up.move("d", "e")
    world.up.commit({"e/new": "n"})
    world.configure(paths={"e": "lib"})
    for _ in range(3):
        world.sync(*batch)
    assert world.lib() == {"b": lines(name="b", l1="ours"), "c": "edited", "new": "n"}
    assert world.mono.git("log", "--diff-filter=D", "main") == ""
    assert not world.status()["rules_changed"]
