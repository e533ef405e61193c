"""The monorepo moves mirrored files with git, and upstream's changes follow them."""

import pytest

from tests.support.histories import revert, started, sync_first_commit
from tests.support.repos import lines


@pytest.mark.slow_except_last
@pytest.mark.parametrize("update_rules", [False, True])
def test_edits_and_new_files_follow_a_moved_folder(either, update_rules):
    started(either)
    either.mono.commit({"lib/d/BUILD": "ours"})
    either.mono.move("lib/d", "new/place", {"lib/d/BUILD": "stays", "new/place/BUILD": None})
    if update_rules:
        either.configure(paths={".": "lib", "d": "new/place"})
    either.up.commit({"d/a": lines(name="a", l1="edit"), "d/new": "n", "d/deeper/new": "n", "top2": "t"})
    either.sync()
    either.up.commit({"d/new": "edited", "d/b": None})
    either.drop_cache()
    either.sync()
    assert either.mono.rev("main:new/place") == either.up.rev("main:d")
    assert either.lib().keys() == {"top", "top2", "d/BUILD"}
    assert either.status()["moves"] == ({} if update_rules else {"lib/d": "new/place"})
    either.check(exact=False)


def test_upstream_changes_follow_a_chain_of_moves_and_edits(either):
    mono = either.mono
    started(either)
    mono.move("lib/d", "one", {"one/a": lines(name="a", l1="ours")})
    mono.move("one/a", "one/renamed")
    mono.commit({"one/renamed": lines(name="a", l1="ours", l5="ours")})
    mono.move("one", "two")
    mono.move("lib", "third_party/lib")
    either.up.commit({"d/a": lines(name="a", l20="theirs"), "d/sub/new": "n", "d/new": "n", "top2": "t"})
    either.sync()
    assert either.lib("two")["renamed"] == lines(name="a", l1="ours", l5="ours", l20="theirs")
    assert either.lib("two").keys() == {"renamed", "b", "sub/c", "sub/new", "new"}
    assert either.lib("third_party/lib").keys() == {"top", "top2"}
    either.check(exact=False)


def test_a_folder_that_is_moved_back_leaves_no_recorded_move(world):
    started(world)
    world.mono.move("lib", "away")
    world.up.commit({"d/new": "1"})
    world.sync()
    world.mono.move("away", "lib")
    world.up.commit({"d/new": "2"})
    world.sync()
    assert world.status()["moves"] == {}
    world.check()


def test_identical_and_empty_files_go_with_their_folders(world):
    world.up.commit({f"{d}/{name}": x for d in "pq" for name, x in (("init", ""), ("same", "same\n"), ("own", d))})
    world.sync()
    files = world.mono.files()
    moves = {"lib/p": "x", "lib/q": "y"}
    world.mono.commit({"lib": None} | {moves[p[:5]] + p[5:]: x for p, x in files.items() if p.startswith("lib")})
    world.up.commit({"p/init": "p", "q/same": "q"})
    world.sync()
    assert world.mono.rev("main:x") == world.up.rev("main:p")
    assert world.mono.rev("main:y") == world.up.rev("main:q")


def test_a_file_left_in_place_of_a_moved_one_is_not_touched(world):
    started(world)
    world.mono.move("lib/d/a", "elsewhere/a")
    world.mono.commit({"lib/d/a": "see elsewhere\n"})
    world.up.commit({"d/a": lines(name="a", l1="edit"), "d/new": "n"})
    world.sync()
    assert world.lib()["d/a"] == "see elsewhere\n"
    assert world.lib("elsewhere") == {"a": lines(name="a", l1="edit")}
    assert "d/new" in world.lib()


def test_moving_the_monorepos_own_file_away_does_not_redirect_upstreams(world):
    started(world)
    world.mono.commit({"lib/x": lines(name="ours")})
    world.up.commit({"x": "theirs"})
    world.sync(code=1)
    world.mono.move("lib/x", "ours/x")
    world.sync()
    assert world.lib("ours") == {"x": lines(name="ours")}
    world.check()


def test_a_new_file_of_a_split_folder_stops_until_a_rule_says_where(world):
    started(world)
    files = world.lib()
    world.mono.commit({"lib/d": None, "x/a": files["d/a"], "y/b": files["d/b"], "y/sub/c": files["d/sub/c"]})
    world.up.commit({"d/a": lines(name="a", l1="edit")})
    world.up.commit({"d/new": "n"})
    assert "more than one place" in world.sync(code=1).err
    assert world.lib("x") == {"a": lines(name="a", l1="edit")}
    world.configure(paths={".": "lib", "d": "y"})
    world.sync()
    assert world.lib("y").keys() == {"b", "sub/c", "new"}
    assert world.lib("x").keys() == {"a"}


def test_a_file_moved_to_two_places_or_by_both_sides_stops(world):
    started(world)
    files = world.lib()
    world.mono.commit({"lib/d/a": None, "x/a": files["d/a"], "y/a": files["d/a"], "lib/d/b": None, "z": files["d/b"]})
    tip = world.mono.rev()
    for change, cause in (({"d/a": "new"}, "more than one place"), ({"d/b": None, "d/e": files["d/b"]}, "renamed")):
        base = world.up.rev()
        world.up.commit(change)
        assert cause in world.sync(code=1).err
        world.up.reset(base)
    assert world.mono.rev() == tip


def test_a_move_is_followed_when_the_bots_commit_is_cherry_picked_onto_it(checkout):
    mono = checkout.mono
    started(checkout)
    before = mono.rev()
    checkout.up.commit({"d/a": lines(name="a", l1="one")})
    checkout.sync()
    made = mono.rev()
    mono.reset(before)
    mono.move("lib/d", "new")
    mono.git("cherry-pick", made)
    checkout.up.commit({"d/a": lines(name="a", l1="two")})
    checkout.sync()
    assert mono.rev("main:new") == checkout.up.rev("main:d")


def squash_joined(w, onto):
    w.mono.squash(onto, "Squash\n\n" + "\n".join(w.mono.log("%B", f"{onto}..main")))


def test_an_upstream_commit_equal_to_a_reverted_local_edit_can_be_brought_to_the_moved_folder(world):
    sync_first_commit(world)
    world.mono.commit({"lib/a": lines(l3="fix")})
    revert(world.mono)
    world.mono.move("lib", "new")
    world.up.commit({"a": lines(l3="fix")})
    world.paste(world.sync(code=1).suggestions[0])
    assert world.lib("new") == world.up.files()


def test_a_move_by_hand_squashed_with_a_mirror_move_commit_is_followed(world):
    sync_first_commit(world)
    before = world.mono.rev()
    world.mirror("move", "lib", "new")
    world.mono.move("new/d", "x/d")
    squash_joined(world, before)
    world.up.commit({"d/n": "n"})
    world.sync()
    assert "x/d/n" in world.mono.files()
    world.mirror("verify")


def test_a_move_by_hand_squashed_with_a_change_of_exclude_is_followed(world):
    sync_first_commit(world)
    before = world.mono.rev()
    world.configure(exclude=["*.tmp"])
    world.up.commit({"p": "p"})
    world.sync()
    world.mono.move("lib/d", "x/d")
    squash_joined(world, before)
    world.up.commit({"d/n": "n"})
    world.sync()
    assert "x/d/n" in world.mono.files()


def test_an_upstream_rename_inside_a_squash_merge_is_not_taken_for_a_monorepo_move(world):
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
