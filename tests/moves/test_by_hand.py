"""The monorepo moves mirrored files with git, and upstream's changes follow them."""

import pytest

from tests.support.histories import started
from tests.support.repos import lines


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


def test_any_number_of_moves_and_edits(either):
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


def test_a_move_that_is_moved_back(world):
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


def test_the_monorepos_own_file_moved_out_of_the_way_attracts_nothing(world):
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


def test_a_move_that_lands_before_the_bots_squashed_branch(checkout):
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
