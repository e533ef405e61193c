"""A checkout as the destination."""

import pytest

from tests.support.repos import lines


def test_a_checkout_is_fast_forwarded_around_uncommitted_work(checkout):
    checkout.up.commit({"a": "a"})
    (checkout.folder / "README").write_text("draft")
    checkout.sync()
    assert (checkout.folder / "lib/a").read_text() == "a"
    assert checkout.mono.git("status", "--porcelain") == " M README\n?? mirror.toml"


@pytest.mark.parametrize("name", ["a", "untracked", "ignored.o"])
@pytest.mark.parametrize("push", [[], ["--push"]])
def test_uncommitted_work_is_never_overwritten(world, clone, name, push):
    clone.commit({".gitignore": "*.o\n"})
    clone.git("config", "merge.autoStash", "true")
    world.up.commit({"a": "1"})
    world.sync("--push")
    tip = clone.rev()
    world.up.commit({name: "2"})
    (clone.path / "lib" / name).write_text("draft")
    assert "Commit or stash" in world.sync(*push, code=1).err
    assert (clone.rev(), world.mono.rev(), (clone.path / "lib" / name).read_text()) == (tip, tip, "draft")


def test_syncing_a_branch_that_is_not_checked_out_leaves_the_work_tree_alone(checkout):
    checkout.up.commit({"a": "a"})
    checkout.mono.git("switch", "-qc", "work")
    checkout.configure(destination={"branch": "main"})
    checkout.sync()
    assert checkout.lib() == {"a": "a"}
    assert checkout.mono.git("status", "--porcelain") == "?? mirror.toml"


def test_a_checkout_is_pushed_only_when_asked(world, clone):
    before = world.mono.rev()
    world.up.commit({"a": "a"})
    world.sync()
    assert world.mono.rev() == before
    world.sync("--push")
    assert world.mono.rev() == clone.rev() != before
    world.mono.commit({"theirs": "t"})
    world.up.commit({"a": "b"})
    world.sync("--push")
    assert world.mono.rev() == clone.rev()
    assert clone.files().keys() == {"README", "theirs", "lib/a"}


def test_a_push_from_a_checkout_does_not_restore_commits_that_the_remote_dropped(world, clone):
    before = world.mono.rev()
    world.up.commit({"a": "a"})
    world.sync("--push")
    world.mono.reset(before)
    assert "rewound" in world.sync("--push", code=1).err
    assert world.mono.rev() == before


def test_a_blobless_sparse_checkout_can_be_the_destination(world):
    world.up.commit({"a": lines()})
    world.sync()
    world.mono.commit({"lib/a": lines(l1="ours")})
    sparse = world.mono.clone(world.root / "sparse", "--filter=blob:none", "--sparse")
    world.configure(destination={"url": str(sparse.path)})
    world.up.commit({"a": lines(l20="theirs")})
    world.sync("--push")
    assert world.lib() == {"a": lines(l1="ours", l20="theirs")}


@pytest.mark.slow_except_last
@pytest.mark.parametrize("path", ["a", "d/new", "d", "d/new/deeper"])
def test_a_dry_run_foresees_uncommitted_work(checkout, path):
    checkout.up.commit({"a": "1", "other": "o"})
    checkout.sync()
    checkout.up.commit({"a": "2", "d/new": "n"})
    (checkout.mono.path / "lib/other").write_text("mine")
    (checkout.mono.path / "lib/a").unlink()
    checkout.sync("--dry-run")
    (checkout.mono.path / "lib" / path).parent.mkdir(parents=True, exist_ok=True)
    (checkout.mono.path / "lib" / path).write_text("mine")
    for flags in (["--dry-run"], []):
        assert "Commit or stash" in checkout.sync(*flags, code=1).err


def test_a_checkout_that_converts_upstreams_line_ends_is_told_what_helps(checkout):
    checkout.mono.commit({".gitattributes": "* text eol=lf\n"})
    checkout.up.commit({"a": "1\r\n"})
    checkout.sync()
    checkout.up.commit({"a": "2\r\n"})
    (checkout.mono.path / "lib/a").touch()
    assert "lib/** -text" in checkout.sync(code=1).err
    (checkout.mono.path / ".gitattributes").write_text("* text eol=lf\nlib/** -text\n")
    checkout.mono.git("commit", "-m", "Keep line ends", ".gitattributes")
    checkout.sync()
    checkout.check()
