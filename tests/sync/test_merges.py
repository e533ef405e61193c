"""Upstream merges: unfolded where that is right, and one credited commit where it is not."""

from tests.support.histories import forked
from tests.support.repos import ADA, BOB, CAT, lines


def test_blame_names_the_real_authors_and_no_file_flips(either):
    up = either.up
    forked(either)
    up.commit({"a": lines(l1="ada")}, "A1", author=ADA, branch="side")
    up.commit({"a": lines(l20="bob")}, "B1", author=BOB)
    up.commit({"a": lines(l1="ada", l5="ada")}, "A2", author=ADA, branch="side")
    up.commit({"a": lines(l15="bob", l20="bob")}, "B2", author=BOB)
    up.merge("side")
    either.sync()
    assert either.mono.log()[2:] == ["B1", "B2", "A1", "A2"]
    assert either.mono.blame("lib/a") == up.blame("a")
    assert either.mono.git("log", "--format=", "--numstat", "-4").split("\n") == ["1\t1\tlib/a"] * 4
    either.check()


def test_a_merges_own_change_is_a_commit_of_its_own(world):
    forked(world)
    member = world.up.commit({"b": "b"}, branch="side")
    merge = world.up.merge("side", {"a": lines(l3="evil")}, "Merge pull request #7 from side")
    world.sync()
    assert world.mono.origins()[1:] == [member, merge]
    assert world.mono.blame("lib/a")[2] == "Bob"
    assert all("pull=7" in message for message in world.mono.log("%B")[2:])
    world.check()


def test_a_merged_branch_with_a_commit_that_conflicts_locally_becomes_one_credited_commit(either):
    up = either.up
    forked(either)
    either.mono.commit({"lib/a": lines(l1="ours")})
    members = [
        up.commit({"a": lines(l1="try")}, f"Try\n\nCo-authored-by: {CAT}\n", author=BOB, branch="side"),
        up.commit({"a": lines()}, "Undo", author=ADA, branch="side"),
        up.commit({"a": lines(l20="kept")}, "Do", author=ADA, branch="side"),
    ]
    merge = up.merge("side")
    either.sync()
    assert either.mono.origins()[1:] == [merge]
    assert either.lib() == {"a": lines(l1="ours", l20="kept")}
    assert all(f"commit {member}" in either.mono.message() for member in members)
    assert either.mono.log("%an|%(trailers:key=Co-authored-by,valueonly)")[-1] == f"Ada|{BOB}\n{CAT}\n"


def test_a_branch_commit_that_conflicted_upstream_is_credited_in_the_merge_commit(world):
    up = world.up
    forked(world)
    clean = up.commit({"b": "b\n"}, author=CAT, branch="side")
    clashing = up.commit({"a": lines(l1="side")}, author=ADA, branch="side")
    main = up.commit({"a": lines(l1="main")}, author=BOB)
    merge = up.merge("side", {"a": lines(l1="both")})
    world.sync()
    assert world.mono.origins()[1:] == [main, clean, merge]
    assert f"commit {clashing}" in world.mono.message()
    assert world.mono.blame("lib/b") == ["Cat"]
    world.check()


def test_a_merge_that_takes_nothing_brings_nothing(world):
    base = forked(world)
    side = world.up.commit({"b": "b"}, branch="side")
    world.up.commit({}, parents=[base, side])
    world.sync()
    assert world.mono.origins() == [base]


def test_octopus_unrelated_and_back_merges_bring_each_commit_once(either):
    up = either.up
    base = forked(either)
    one = up.commit({"one": "1"}, branch="side")
    main = up.commit({"main": "m"})
    up.merge("main", branch="side")
    two = up.commit({"two": "2"}, branch="side")
    root = up.commit({"root": "r"}, branch="unrelated")
    up.commit({"one": "1", "two": "2", "root": "r"}, parents=[main, up.rev("side"), root])
    either.sync()
    assert either.mono.origins() == [base, main, one, two, root]
    either.check()


def test_the_position_may_end_up_on_a_second_parent(world):
    base = forked(world)
    main = world.up.commit({"main": "m"})
    world.sync()
    side = world.up.commit({"side": "s"}, branch="side")
    world.up.reset(world.up.merge("main", branch="side"))
    world.sync()
    assert world.mono.origins() == [base, main, side]
    world.check()


def test_limit_and_until_never_split_a_merge(world):
    base = forked(world)
    members = [world.up.commit({name: name}, branch="side") for name in "xyz"]
    merge = world.up.merge("side")
    world.up.commit({"later": "l"})
    assert f"inside the merge {merge[:12]}" in world.sync("--until", members[1], code=2).err
    world.sync("--limit", "1")
    assert world.mono.origins() == [base, *members]
    assert world.status()["position"] == merge


def test_commits_of_a_merged_branch_can_be_replayed_or_skipped(world):
    base = forked(world)
    x, y, z = (world.up.commit({name: name}, branch="side") for name in "xyz")
    world.up.merge("side")
    world.mirror("replay", z)
    world.mirror("skip", x, "--reason", "not for us")
    world.sync()
    assert world.mono.origins() == [base, z, y]
    assert world.lib().keys() == {"a", "y", "z"}
    world.mirror("replay", x)
    world.check()


def test_a_merge_can_be_replayed_ahead(world):
    base = forked(world)
    member = world.up.commit({"x": "x"}, branch="side")
    main = world.up.commit({"main": "m"})
    merge = world.up.merge("side")
    world.mirror("replay", merge)
    world.mirror("replay", member)
    world.sync()
    assert world.mono.origins() == [base, merge, main]
    world.check()


def test_the_merges_into_many_local_edits_share_a_process(world, tmp_path, monkeypatch):
    names = "abcdefghij"
    world.up.commit({name: lines(name=name) for name in names})
    world.sync()
    world.mono.commit({f"lib/{name}": lines(name=name, l1="ours") for name in names})
    for name in names:
        world.up.commit({name: lines(name=name, l20="theirs")})
    monkeypatch.setenv("GIT_TRACE2_EVENT", str(tmp_path / "trace"))
    world.sync()
    assert (tmp_path / "trace").read_text().count('"name":"merge-tree"') == 1
    assert world.lib() == {name: lines(name=name, l1="ours", l20="theirs") for name in names}


def test_the_file_merges_of_many_branches_share_a_process(world, tmp_path, monkeypatch):
    up, theirs = world.up, {}
    up.commit({"a": lines(60)})
    for number in range(1, 11):
        up.git("branch", "-f", "side")
        up.commit({"a": lines(60, **theirs, **{f"l{number}": "side"})}, branch="side", author=CAT)
        up.commit({"a": lines(60, **theirs, **{f"l{40 + number}": "main"})})
        up.merge("side")
        theirs |= {f"l{number}": "side", f"l{40 + number}": "main"}
    monkeypatch.setenv("GIT_TRACE2_EVENT", str(tmp_path / "trace"))
    world.sync()
    assert (tmp_path / "trace").read_text().count('"name":"merge-tree"') == 1
    assert world.mono.blame("lib/a")[:11] == ["Cat"] * 10 + ["Ada"]
    world.check()
