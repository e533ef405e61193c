"""`forbid`: text that must not reach the monorepo."""

import pytest

from tests.support.histories import skip, sync_first_commit


@pytest.mark.parametrize(
    "commit",
    [
        {"files": {"b": "x\nSECRET-1\n"}},
        {"files": {"b": "\0SECRET-1"}},
        {"files": {"SECRET-1": "x"}},
        {"files": {"b": "x"}, "message": "Use SECRET-1"},
        {"files": {"b": "x"}, "author": "Ada <SECRET-1@example.com>"},
    ],
)
def test_forbidden_text_stops_the_run_and_is_not_repeated(either, commit):
    either.configure(forbid=[r"SECRET-\d"], replace=[{"files": ["a"], "old": "SECRET-1", "new": "redacted"}])
    first = either.up.commit({"a": "SECRET-1"})
    either.up.commit(**commit)
    error = either.sync(code=1).err
    assert "`forbid` entry 1" in error
    assert "SECRET-1" not in error
    assert either.mono.origins() == [first]
    assert "SECRET" not in either.mono.git("log", "-p")


def test_forbidden_text_in_a_skipped_commit_does_not_block_a_change_of_paths(world):
    world.configure(forbid=["SECRET"])
    sync_first_commit(world)
    skip(world, world.up.commit({"s": "SECRET\n"}))
    world.up.commit({"z": "z"})
    world.sync()
    world.configure(forbid=["SECRET"], paths={".": "new"})
    world.sync()
    assert world.lib("new").keys() == {"a", "d/b", "d/c", "z"}
