"""`mirror init`."""

import tomllib

import pytest

from tests.support.repos import Repo, run_mirror


def test_init_refuses_the_same_mirror_twice(world):
    world.up.commit({"a": "a"})
    assert "already, as `lib`" in world.mirror("init", world.up.path, "--map", ".=lib/", code=2).err


def test_init_counts_commits_writes_the_config_and_adds_to_an_existing_one(checkout):
    up, folder = checkout.up, checkout.folder
    first = up.commit({"src/a": "1"})
    up.commit({"doc/d": "1"})
    up.commit({"src/a": "2"})
    checkout.file.unlink()
    assert "[[mirror]]" in checkout.mirror("init", "../upstream", "--map", "src=lib", "--dry-run").out
    assert not checkout.file.exists()
    assert "would bring 2 commits" in checkout.mirror("init", "../upstream", "--map", "src/=lib").out
    checkout.file.write_text(f"# Ours.\n{checkout.file.read_text()}")
    (folder / "sub").mkdir()
    assert "already" in run_mirror(folder / "sub", "init", "../../upstream", "--map", "doc=docs", code=2).err
    options = ["--map", ".=all", "--name", "all", "--since", first[:8], "--exclude", "doc/", "--json"]
    assert run_mirror(folder / "sub", "init", "../../upstream", *options).json["commits"] == 2
    assert checkout.file.read_text().startswith("# Ours.\n")
    assert [each["upstream"] for each in tomllib.loads(checkout.file.read_text())["mirror"]] == ["../upstream"] * 2
    run_mirror(folder / "sub", "sync")
    assert checkout.mono.files().keys() == {"README", "lib/a", "all/src/a"}


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["../nowhere", "--map", ".=lib"], 3),
        (["../upstream", "--map", "nope=lib"], 2),
        (["../upstream", "--map", "x"], 2),
    ],
)
def test_a_failed_init_writes_nothing(checkout, arguments, code):
    checkout.up.commit({"a": "a"})
    checkout.file.unlink()
    checkout.mirror("init", *arguments, code=code)
    assert not checkout.file.exists()


def test_init_and_sync_work_with_an_empty_destination(world):
    world.up.commit({"a": "a"})
    world.file.unlink()
    empty = Repo(world.root / "empty", bare=True)
    world.mirror("init", world.up.url, "--map", ".=.", "--destination", empty.url)
    world.sync()
    assert empty.rev("main^{tree}") == world.up.rev("main^{tree}")
