"""Markers are read back as written, and quoted or forged ones count for nothing."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.provenance.foreign import defused
from bot.provenance.position import CherryPicked, Marker, Position
from bot.provenance.trailers import read_checkpoints, read_markers, read_origins, source_line, state_line
from tests.support.histories import bot_branch, sync_first_commit
from tests.support.messages import MESSAGES
from tests.support.repos import Repo

ids = st.binary(min_size=20, max_size=20).map(bytes.hex)
tables = st.dictionaries(st.binary(), st.binary(), min_size=1, max_size=3)
moves = st.dictionaries(st.binary(), st.none() | st.binary(), max_size=3)
aheads = st.lists(st.builds(CherryPicked, ids, st.none() | ids, st.none() | st.integers(1, 10**6)), max_size=2).map(
    tuple
)
PIECES = [
    *(b"Mirror-Source: ", b"Mirror-State: ", b"GitOrigin-RevId: ", b"lib ", b"- ", b"sync ", b"rev=", b"on=root "),
    *(b"a" * 40, b" rules=f865256c", b"at=root path=:", b"\n", b" ", b"`", b"#1", b"fixes ", b"://", b"\xff", b"%"),
]


@settings(max_examples=200)
@given(ids, tables, moves, aheads, st.dictionaries(ids, st.text(), max_size=2))
def test_markers_and_checkpoints_are_read_back_as_written(commit, paths, moves, ahead, skipped):
    position = Position("0123abcd", paths, commit, moves, ahead, skipped)
    marker = Marker("rules", commit, "0123abcd", after="root", paths=paths, moves=moves or None)
    text = b"> " + state_line("lib", commit, position).strip() + b" * " + source_line("lib", None, marker)
    assert list(read_checkpoints(text, "lib")) == [(commit, position)]
    assert read_markers(text, "lib") == [marker]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=30).map(b"".join))
def test_no_upstream_text_survives_as_a_marker(text):
    read_markers(text, None)
    safe = defused(MESSAGES.inert(MESSAGES.qualified(text)), "GitOrigin-RevId")
    assert not read_markers(safe, None)
    assert not list(read_checkpoints(safe, "lib"))
    assert not read_origins(safe, "GitOrigin-RevId")


@pytest.mark.slow_except_last
@pytest.mark.parametrize("quoted", [0, 2])
@pytest.mark.parametrize("edit", [{"notes": "n"}, {"lib/own": "o"}])
def test_quoted_trailers_do_not_advance_the_position(world, quoted, edit):
    commits, made = bot_branch(world)
    world.mono.commit(edit, f"Work around\n\n{world.mono.message(made[quoted])}")
    world.sync()
    assert world.mono.origins()[-3:] == commits
    assert world.lib().keys() >= {"f1", "f2", "f3"}
    world.check(exact=False)


def test_upstreams_own_markers_disturb_no_position(world):
    other = Repo(world.root / "other", bare=True)
    world.configure({"name": "other", "upstream": str(other.path), "paths": {".": "other"}})
    first = world.up.commit({"a": "1"})
    second = world.up.commit({"a": "2"})
    forged = f"GitOrigin-RevId: {second}\nMirror-Source: lib - sync rev={second} after={first} rules=f865256c"
    other.commit({"o": "1"}, f"Forge\n\n{forged}\n", author=f"{forged.splitlines()[1]} <f@example.com>")
    world.sync("lib", "--limit", "1")
    world.sync("other")
    assert f"Upstream-GitOrigin-RevId: {second}\nGitOrigin-RevId: " in world.mono.message()
    world.sync()
    world.check()


def test_a_marker_of_a_newer_format_stops_the_sync(world):
    commit = world.up.commit({"a": "a"})
    world.mono.commit({}, f"New\n\nMirror-Source: lib - sync format=2 rev={commit} after=root rules=f865256c\n")
    assert "newer release" in world.sync(code=1).err


def test_a_quoted_marker_of_a_rule_change_does_not_count_as_that_change(world):
    sync_first_commit(world)
    before = world.mono.rev()
    world.configure(paths={".": "new"})
    world.sync()
    message = world.mono.message()
    world.mono.reset(before)
    world.mono.commit({"notes": "x"}, f"Notes\n\n{message}")
    world.sync()
    assert "new/a" in world.mono.files()
