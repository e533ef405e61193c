"""Finding the position in shallow clones and with the cache."""

import tempfile

import pytest

from bot.history import read
from tests.support.histories import four_commits
from tests.support.repos import World, lines, run_mirror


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


@pytest.mark.slow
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


def test_the_end_of_a_long_walk_is_cached_without_changing_an_answer(world, monkeypatch):
    monkeypatch.setattr(read, "LONG_WALK", 0)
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
