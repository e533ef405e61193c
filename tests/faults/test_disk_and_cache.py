"""A full disk, and a cache that is damaged or cannot be written."""

import random
import resource
from pathlib import Path

import pytest

from tests.support.processes import start_mirror
from tests.support.repos import World, lines


@pytest.mark.slow
@pytest.mark.parametrize("room", [0, 300, 20_000])
def test_a_full_disk_changes_nothing_and_the_rerun_succeeds(either, room):
    """A cap on the size of files fails writes as a full disk does."""
    commit, tip = either.up.commit({"a": random.Random(1).randbytes(99_999)}), either.mono.rev()
    with start_mirror(
        either, "sync", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    ) as process:
        assert "Traceback" not in process.stderr.read()
    assert (process.returncode, either.mono.rev()) == (3, tip)
    either.sync()
    assert either.mono.origins() == [commit]
    either.check()


@pytest.mark.slow_except_last
@pytest.mark.parametrize("victims", ["*", "*.pack", "*.idx", "config", "main", "[0-9a-f]*[0-9a-f]"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(b"\xff" * file.stat().st_size)])
def test_a_damaged_cache_heals(tmp_path, victims, damage):
    world = World(tmp_path, remote=True)
    commits = [world.up.commit({"a": lines()})]
    world.sync()
    world.mono.commit({"lib/a": lines(l1="ours")})
    commits.append(world.up.commit({"a": lines(l20="theirs")}))
    world.status()
    for file in list((tmp_path / "cache").rglob(victims)):
        if file.is_file():
            file.chmod(0o644)
            damage(file)
    world.sync()
    assert world.mono.origins() == commits
    assert world.lib() == {"a": lines(l1="ours", l20="theirs")}


def test_sync_works_when_the_cache_cannot_be_written(tmp_path, monkeypatch):
    world = World(tmp_path, remote=True)
    commit = world.up.commit({"a": "a"})
    monkeypatch.setenv("MIRROR_CACHE_DIR", str(world.file / "below a file"))
    world.sync()
    assert world.mono.origins() == [commit]
