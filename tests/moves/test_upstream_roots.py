"""Upstream renames what `paths` names, or takes it to another repository."""

import pytest

from tests.support.exports import exporter
from tests.support.repos import ADA, BOB, CAT, Repo, lines

FILES = {"a": lines(name="a"), "sub/b": lines(name="b")}
EDITED = FILES | {"a": lines(name="a", l1="ours")}


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def started(world, **keys):
    world.configure(paths={"test": "lib"}, **keys)
    if world.checkout:
        world.mono.commit({"mirror.toml": world.file.read_text()})
    world.up.commit(under("test", FILES | {"secret": "s"} if keys else FILES) | {"src": "src"})
    world.sync()
    world.mono.commit({"lib/a": EDITED["a"]}, author=CAT)


@pytest.mark.slow_except_last
@pytest.mark.parametrize("how", ["copy, then delete", "rename"])
@pytest.mark.parametrize("place", ["world", "checkout"])
def test_a_renamed_folder_stops_and_offers_the_new_name(request, place, how):
    world = request.getfixturevalue(place)
    started(world, exclude=["test/secret"])
    if how != "rename":
        world.up.commit(under("tests", FILES | {"secret": "s"}), author=BOB)
    world.up.commit({"test": None} | under("tests", FILES | {"secret": "s"}), author=BOB)
    world.up.commit({"tests/c": "c"})
    stop = world.sync(code=1)
    assert (stop.suggestions[0], world.lib()) == ("mirror move --upstream test tests", EDITED)
    world.paste(stop.suggestions[0])
    world.sync()
    assert world.lib() == EDITED | {"c": "c"}
    assert set(world.mono.blame("lib/sub/b")) == {ADA.split()[0]}
    assert not world.checkout or world.mono.git("status", "--porcelain") == ""
    world.check(exact=False)


@pytest.mark.parametrize("is_skipped_too", [False, True])
def test_a_file_that_only_a_skip_has_kept_outlives_the_rename_of_the_folder(world, is_skipped_too):
    started(world)
    world.mirror("skip", world.up.move("test/sub/b", "test/c"), "--reason", "no")
    rename = world.up.move("test", "tests")
    if is_skipped_too:
        world.mirror("skip", rename, "--reason", "no")
    world.mirror("move", "--upstream", "test", "tests")
    world.sync()
    assert world.lib() == EDITED


def test_a_folder_that_upstream_deletes_goes(world):
    world.configure(paths={"test": "lib"})
    world.up.commit(under("test", FILES) | {"src": "src"})
    world.sync()
    world.up.commit({"test": None, "other": lines(name="unrelated")})
    world.sync()
    assert world.lib() == {}


def test_moving_an_exported_folder_does_not_empty_the_public_repository(world):
    world.mono.commit(under("lib", FILES))
    export = exporter(world)
    export()
    world.mono.move("lib", "third_party/lib")
    world.paste(export(code=1).suggestions[0])
    world.mono.commit({"third_party/lib/c": "c"})
    world.mirror("-c", world.root / "export.toml", "sync")
    assert world.up.files() == FILES | {"c": "c"}


@pytest.mark.slow_except_last
@pytest.mark.parametrize("way", [["adopt", "HEAD~"], ["sync", "--accept-rewrite"]], ids=["adopt", "accept"])
def test_a_folder_goes_on_as_the_root_of_a_new_repository(either, way):
    started(either)
    new = Repo(either.root / "split", bare=True)
    new.commit({"a": FILES["a"]})
    new.commit(FILES)
    new.commit({"a": lines(name="a", l20="theirs")})
    either.configure(upstream=either.address(new))
    either.sync(code=1)
    either.mirror(*way)
    either.sync()
    assert either.lib() == FILES | {"a": lines(name="a", l1="ours", l20="theirs")}
    assert [each["path"] for each in either.status()["local_edits"]] == ["lib/a"]
    either.check(exact=False)


@pytest.mark.slow_except_last
@pytest.mark.parametrize("stub", ["excluded", "later", "at once"])
def test_a_rename_stops_though_something_stays_under_the_old_name(world, stub):
    started(world, exclude=["test/secret"])
    left = {"excluded": {"test/secret": "s"}, "later": {}, "at once": {"test/README": "See tests/"}}[stub]
    world.up.commit({"test": None} | under("tests", FILES) | left)
    world.up.commit({"test/README": "See tests/"} if stub == "later" else {"tests/c": "c"})
    (move,) = world.sync(code=1).suggestions
    world.paste(move)
    world.sync()
    assert world.lib() == EDITED | ({} if stub == "later" else {"c": "c"})


def test_two_renames_are_followed_one_after_the_other_and_keep_a_move(world):
    started(world)
    world.mono.move("lib", "app")
    world.up.move("test", "tests")
    world.up.move("tests", "t3", {"t3/new": "new"})
    for _ in range(2):
        world.paste(world.sync(code=1).suggestions[0])
        assert world.lib("app") == EDITED
    world.sync()
    assert world.lib("app") == EDITED | {"new": "new"}
    world.check(exact=False)


def test_a_replay_of_the_rename_lets_the_files_go(world):
    started(world)
    world.mono.commit({"lib/a": FILES["a"]})
    world.mirror("replay", world.up.move("test", "tests"))
    assert world.lib() == {}
