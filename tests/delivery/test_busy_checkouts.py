"""A checkout in which git is in the middle of something, or which cannot be written to."""

import resource
import subprocess

import pytest

from tests.support.processes import start_mirror
from tests.support.repos import Repo, link

STARTS = {
    "am": "git format-patch -1 --stdout side | git am",
    "bisect": "git bisect start main main~2",
    "cherry-pick": "git cherry-pick side",
    "merge": "git merge side",
    "revert": "git revert --no-commit main",
    "rebase": "git rebase side",
}


def start(repo, command):
    subprocess.run(STARTS[command], shell=True, cwd=repo.path, capture_output=True)


def diverge(world, clone):
    clone.commit({"own": "side"}, branch="side", parents=[clone.rev()])
    clone.commit({"other": "o"})
    world.up.commit({"a": "a"})
    return clone.commit({"own": "main"})


@pytest.mark.slow_except_last
@pytest.mark.parametrize("command", STARTS)
def test_an_unfinished_git_command_stops_the_run(world, clone, command):
    tip, pushed = diverge(world, clone), world.mono.rev()
    start(clone, command)
    assert f"`git {command}`" in world.sync(code=1).err
    world.configure(destination={"url": str(clone.path), "branch": "main"})
    for flags in (["--dry-run"], ["--push"], []):
        assert f"`git {command}`" in world.sync(*flags, code=1).err
    assert (clone.rev(), world.mono.rev()) == (tip, pushed)
    clone.git(command, "reset" if command == "bisect" else "--abort")
    world.sync()
    assert (clone.path / "lib/a").read_text() == "a"


@pytest.mark.parametrize(("branch", "code"), [pytest.param("other", 0, marks=pytest.mark.slow), ("main", 1)])
def test_a_rebase_in_a_linked_worktree_stops_only_a_run_for_its_branch(world, clone, branch, code):
    tip, linked = diverge(world, clone), Repo(world.root / "linked", create=False)
    clone.git("branch", "other")
    clone.git("switch", "-qc", "work")
    clone.git("worktree", "add", "-q", str(linked.path), branch)
    start(linked, "rebase")
    world.configure(destination={"url": str(clone.path), "branch": "main"})
    assert (str(linked.path) in world.sync(code=code).err) == (clone.rev() == tip) == bool(code)


def pending_changes(world, clone):
    world.up.commit({"a": "1", "gone": "g", "to-folder": "f", "to-link/x": "x"})
    world.sync("--push")
    (world.root / "x").write_text("outside")
    changes = {"a": "2", "gone": None, "new/n": "n", "to-folder": None, "to-folder/f": "f", "to-link/x": None}
    world.up.commit(changes | {"to-link": link(str(world.root)), "z": "0" * 10**6})
    (clone.path / "README").write_text("draft")
    return clone.rev()


def assert_unchanged_and_rerun(world, clone, tip, *flags):
    assert (clone.rev(), clone.git("status", "--porcelain")) == (tip, " M README")
    assert (world.root / "x").read_text() == "outside"
    world.up.commit({"a": "3"})
    world.sync(*flags)
    assert (clone.rev("main:lib"), clone.git("status", "--porcelain")) == (world.up.rev("main^{tree}"), " M README")


@pytest.mark.slow_except_last
@pytest.mark.parametrize("flags", [["--push"], []])
@pytest.mark.parametrize("name", ["index", "HEAD", "refs/heads/main"])
def test_a_lock_leaves_the_checkout_as_it_was(world, clone, name, flags):
    tip, lock = pending_changes(world, clone), clone.path / f".git/{name}.lock"
    lock.touch()
    error = world.sync(*flags, code=3).err
    assert "Nothing changed there" in error
    assert ("`origin` has the new commits" in error) == (world.mono.rev() != tip)
    lock.unlink()
    assert_unchanged_and_rerun(world, clone, tip, *flags)


@pytest.mark.slow
def test_a_lock_leaves_a_checkout_with_no_commit_empty(world):
    empty = Repo(world.root / "empty")
    world.configure(destination={"url": str(empty.path)})
    world.up.commit({"a": "a"})
    (lock := empty.path / ".git/refs/heads/main.lock").touch()
    world.sync(code=3)
    assert empty.git("status", "--porcelain") == ""
    lock.unlink()
    world.sync()
    assert (empty.path / "lib/a").read_text() == "a"


def test_a_disk_that_fills_while_files_are_written_leaves_the_checkout_as_it_was(world, clone):
    """The large file fits under the cap while it is compressed, and not in the checkout."""
    tip = pending_changes(world, clone)
    with start_mirror(world, "sync", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**5,) * 2)) as run:
        assert "Nothing changed there" in run.stderr.read()
    assert run.returncode == 3
    assert_unchanged_and_rerun(world, clone, tip)


@pytest.mark.slow
def test_files_that_cannot_be_put_back_are_named_and_come_with_the_rerun(world, clone):
    world.up.commit({"z": "0" * 10**6})
    world.sync()
    world.up.commit({"z": "1" * 10**6})
    with start_mirror(world, "sync", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**5,) * 2)) as run:
        assert "it lacks lib/z" in run.stderr.read()
    world.sync()
    assert ((clone.path / "lib/z").read_text()[0], clone.git("status", "--porcelain")) == ("1", "")
