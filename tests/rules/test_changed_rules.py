"""A change of rules is one commit."""

import pytest

from tests.support.histories import branch_upstream, sync_first_commit
from tests.support.repos import lines

REPLACE = [{"files": ["a"], "old": "line 10", "new": "ten"}]


@pytest.mark.slow_except_last
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"paths": {"src": "lib", "doc": "lib/doc"}}, {"lib/a": {}, "lib/b": "b", "lib/doc/d": "2"}),
        ({"paths": {"src": "new"}}, {"new/a": {}, "new/b": "b"}),
        ({"paths": {"src/a": "lib/b", "src/b": "lib/a"}}, {"lib/b": {}, "lib/a": "b"}),
        ({"paths": {"src/a": "lib/a"}}, {"lib/a": {}}),
        ({"exclude": ["b"]}, {"lib/a": {}}),
        ({"replace": REPLACE}, {"lib/a": {"l10": "ten"}, "lib/b": "b"}),
        ({"rename": [{"old": "^a$", "new": "x/y", "regex": True}]}, {"lib/x/y": {}, "lib/b": "b"}),
    ],
)
def test_one_commit_applies_changed_rules_and_keeps_local_edits(either, keys, expected):
    up, mono = either.up, either.mono
    either.configure(paths={"src": "lib"})
    up.commit({"src/a": lines(), "src/b": "b"}, "First")
    up.commit({"doc/d": "1"})
    up.commit({"doc/d": "2"})
    either.sync()
    before = mono.commit({"lib/a": lines(l1="ours")}, "Ours")
    either.configure(**{"paths": {"src": "lib"}} | keys)
    assert either.status()["rules_changed"]
    either.sync()
    assert len(mono.log("%s", f"{before}..main")) == 1
    files = {path: lines(l1="ours", **x) if isinstance(x, dict) else x for path, x in expected.items()}
    assert mono.files() == {"README": "monorepo\n"} | files
    place = next(path for path, x in expected.items() if isinstance(x, dict))
    if place != "lib/b":
        assert {"First", "Ours"} <= set(mono.git("log", "--follow", "--format=%s", "main", "--", place).split("\n"))
    up.commit({"src/a": lines(l20="later")})
    either.sync()
    assert mono.files()[place].endswith("later\n")
    either.check(exact=False)


def test_earlier_rules_come_from_the_history_of_the_file(checkout):
    checkout.up.commit({"a": lines(), "secret-name": "s"})
    checkout.configure(exclude=["secret-name"], replace=REPLACE)
    checkout.mono.commit({"mirror.toml": checkout.file.read_text()})
    checkout.sync()
    assert "secret" not in checkout.mono.message()
    checkout.configure()
    checkout.mono.commit({"mirror.toml": checkout.file.read_text()})
    checkout.sync()
    checkout.check()


def test_earlier_rules_that_are_not_in_history_need_previous_config(world):
    world.up.commit({"a": "a", "b": "b"})
    world.configure(exclude=["b"])
    world.sync()
    earlier = world.file.rename(world.root / "earlier.toml")
    world.configure()
    assert "--previous-config" in world.sync(code=1).err
    world.sync("--previous-config", earlier)
    world.check("unverifiable")


def test_an_outdated_config_does_not_move_the_files_back(checkout):
    checkout.up.commit({"a": "a"})
    outdated = checkout.file.read_text()
    checkout.mono.commit({"mirror.toml": outdated})
    checkout.sync()
    checkout.mirror("move", "lib", "new")
    checkout.file.write_text(outdated)
    assert "since replaced" in checkout.sync(code=1).err
    checkout.mono.commit({"mirror.toml": outdated})
    checkout.sync()
    checkout.check()


def test_excluding_a_locally_edited_file_stops_until_resolved(world):
    world.up.commit({"a": "a", "b": "b"})
    world.sync()
    tip = world.mono.commit({"lib/b": "ours"})
    world.configure(exclude=["b"])
    stop = world.sync(code=1)
    assert world.mono.rev() == tip
    finish = world.paste(stop.suggestions[0]).suggestions[0]
    world.paste(world.paste(finish, code=1).suggestions[0])
    world.paste(finish)
    assert world.lib() == {"a": "a", "b": "ours"}
    world.check(exact=False)


def test_a_change_that_sends_two_files_to_one_path_stops(world):
    world.up.commit({"p/x": "1", "q/x": "1"})
    world.sync()
    world.configure(paths={"p": "lib", "q": "lib"})
    assert "lib/x (upstream: q/x): the rules send upstream's p/x" in world.sync(code=1).err


def test_a_new_path_rule_updates_old_copies_and_stops_at_edited_ones(either):
    either.configure(paths={"src": "lib"})
    either.up.commit({"src/a": "a", "doc/copied": "1", "doc/edited": "1"})
    either.up.commit({"doc/copied": "2", "doc/edited": "2"})
    either.sync()
    either.mono.commit({"doc/copied": "1", "doc/edited": "ours"})
    either.configure(paths={"src": "lib", "doc": "doc"})
    assert [each["path"] for each in either.sync("--json", code=1).json["mirrors"][0]["stop"]["paths"]] == [
        "doc/edited"
    ]
    either.mono.commit({"doc/edited": None})
    either.sync()
    assert either.lib("doc") == {"copied": "2", "edited": "2"}
    either.check(exact=False)


@pytest.mark.parametrize("more", [{"source/new": "n"}, {"source/a": lines(l1="unwanted")}])
def test_following_a_skipped_rename_in_the_rules_stops_at_its_other_changes(world, more):
    world.configure(paths={"src": "lib"})
    world.up.commit({"src/a": lines(), "src/b": "b"})
    world.sync()
    world.mirror("skip", world.up.move("src", "source", more), "--reason", "no")
    world.configure(paths={"source": "lib"})
    stop = world.sync("--json", code=1).json["mirrors"][0]["stop"]
    assert [each["upstream_path"] for each in stop["paths"]] == list(more)
    assert world.lib() == {"a": lines(), "b": "b"}


def test_a_commit_replayed_from_another_branch_moves_with_a_change_of_paths(world):
    sync_first_commit(world)
    branch_upstream(world)
    world.mirror("replay", world.up.commit({"n": "n"}, branch="side"))
    world.configure(paths={".": "new"})
    world.sync()
    world.up.commit({"m": "m"})
    world.up.merge("side")
    world.sync()
    assert (world.lib("new"), world.lib()) == (world.up.files(), {})


@pytest.mark.slow_except_last
@pytest.mark.parametrize("batch", [[], ["--limit", "1"]])
def test_paths_may_name_a_folder_that_a_pending_upstream_rename_creates(world, batch):
    world.configure(paths={"d": "lib"})
    sync_first_commit(world)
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


def test_earlier_rules_that_cannot_be_found_fail_even_a_command_with_nothing_to_do(world):
    world.configure(exclude=["*.x"])
    world.up.commit({"a": "1\n"})
    world.sync()
    skipped = world.up.commit({"a": "2\n"})
    world.mirror("skip", skipped, "--reason", "no")
    world.configure(exclude=["*.y"])
    assert "rules" in world.mirror("skip", skipped, "--reason", "no", code=1).err
