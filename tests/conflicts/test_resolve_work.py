"""All that a person does in the folder of `resolve` lands, or is still there afterwards."""

import shutil

import pytest

from tests.support.histories import conflicted, skip
from tests.support.lfs import TRACKED, pointer
from tests.support.repos import Repo, executable, lines, link, run_mirror, submodule

BOTH = lines(l1="both")
either_folder = pytest.mark.parametrize(
    "flags", [pytest.param([], id="files"), pytest.param(["--worktree"], id="worktree", marks=pytest.mark.slow)]
)


def settled(world, *flags):
    """Lays out a conflict in `lib/a`, and settles it. The monorepo also has `app/main.c`."""
    world.mono.commit({"app/main.c": lines(name="main"), "app/old.c": "old", ".gitignore": "*.o\n"})
    _, folder = conflicted(world)
    world.mirror("resolve", *flags)
    write(folder, {"lib/a": BOTH})
    return folder


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def finish(world, code=0):
    return world.mirror("resolve", "--continue", code=code)


@either_folder
def test_other_files_land_with_the_resolution_and_merge_with_newer_commits(either, flags):
    folder = settled(either, *flags)
    write(folder, {"lib/b": "mine", "app/main.c": lines(name="main", l1="mine"), "app/run": "go", "lib/a.orig": "x"})
    (folder / "app/run").chmod(0o755)
    (folder / "lib/to-a").symlink_to("a")
    either.mono.commit({"app/main.c": lines(name="main", l20="newer")})
    either.drop_cache()
    finish(either)
    assert either.lib() == {"a": BOTH, "b": "mine", "to-a": link("a")}
    main = lines(name="main", l1="mine", l20="newer")
    assert either.lib("app") == {"main.c": main, "old.c": "old", "run": executable("go")}
    assert "note=resolved" in either.mono.message()
    assert not folder.parent.exists()
    tip = either.mono.rev()
    either.sync()
    assert either.mono.rev() == tip


def test_work_that_conflicts_with_a_newer_commit_is_laid_out_in_turn(world):
    folder = settled(world)
    write(folder, {"app/main.c": lines(name="main", l1="mine")})
    tip = world.mono.commit({"app/main.c": lines(name="main", l1="newer")})
    (again,) = finish(world, code=1).suggestions
    assert world.mono.rev() == tip
    assert {"mine", "newer", "======="} < set((folder / "app/main.c").read_text().split())
    assert "conflict markers" in world.paste(again, code=1).err
    write(folder, {"app/main.c": "agreed"})
    world.paste(again)
    assert (world.lib()["a"], world.lib("app")["main.c"]) == (BOTH, "agreed")


@either_folder
def test_work_that_was_committed_in_the_folder_lands(world, flags):
    folder = settled(world, *flags)
    write(folder, {"lib/new": "new", "lib/a.orig": "x"})
    inside = Repo(folder, create=False)
    inside.git("add", "-A")
    inside.git("commit", "-m", "Mine")
    finish(world)
    assert world.lib() == {"a": BOTH, "b": "B", "new": "new"}
    assert not folder.parent.exists()


@pytest.mark.parametrize(
    "meanwhile",
    [
        pytest.param(lambda w: w.mono.commit({"lib/a": lines()}), id="the edit is reverted"),
        pytest.param(lambda w: skip(w, w.up.rev()), id="the commit is skipped"),
    ],
)
def test_work_stays_if_the_conflict_has_gone_away(world, meanwhile):
    folder = settled(world)
    write(folder, {"lib/new": "new"})
    meanwhile(world)
    tip = world.mono.rev()
    assert "Copy your work out" in finish(world, code=1).err
    assert (world.mono.rev(), (folder / "lib/a").read_text(), (folder / "lib/new").read_text()) == (tip, BOTH, "new")


def test_an_ignored_file_lands_only_if_it_was_added_and_is_otherwise_kept(world):
    folder = settled(world)
    write(folder, {"lib/a.o": "built", "lib/wanted.o": "wanted"})
    Repo(folder, create=False).git("add", "lib/wanted.o")
    assert "lib/a.o" in finish(world).out
    assert world.lib() == {"a": BOTH, "b": "B", "wanted.o": "wanted"}
    assert [file.read_text() for file in folder.parent.glob("*/lib/a.o")] == ["built"]
    finish(world, code=2)


@pytest.mark.slow_except_last
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"lib/a": "SECRET-1"}, "`forbid` entry 1"),
        ({"lib/SECRET-1": "x"}, "`forbid` entry 1"),
        ({".github/workflows/x.yml": "x"}, "steers the monorepo"),
        ({"lib/git~1/x": "x"}, "git does not allow"),
        ({"app/.gitattributes": "x" * 3000 + " text\n"}, "gitattributesLineLength"),
        ({"README/x": "x"}, "is in its way"),
        ({"app/new": "SECRET-1"}, "`forbid` entry 1"),
    ],
)
def test_a_persons_files_pass_the_same_checks(world, files, cause):
    world.configure(forbid=[r"SECRET-\d"])
    folder = settled(world)
    tip = world.mono.rev()
    write(folder, files)
    error = finish(world, code=1).err
    assert (cause in error, "SECRET-1" in error, world.mono.rev()) == (True, False, tip)
    for path in files:
        (folder / path).unlink()
    write(folder, {"lib/a": BOTH})
    finish(world)
    assert world.lib() == {"a": BOTH, "b": "B"}


@either_folder
@pytest.mark.slow_except_last
@pytest.mark.parametrize("keep", ["file", "folder"])
@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        ({}, {"lib/p": "file"}, {"p/x": "inside"}),
        ({}, {"lib/p/x": "inside"}, {"p": "file"}),
        ({"p": "old"}, {"lib/p": "file"}, {"p": None, "p/x": "inside"}),
        ({"p/x": "old"}, {"lib/p/x": "inside"}, {"p/x": None, "p": "file"}),
    ],
)
def test_a_conflict_between_a_file_and_a_folder_can_end_either_way(world, base, ours, theirs, keep, flags):
    world.up.commit({"k": "k", **base})
    world.sync()
    world.mono.commit(ours)
    world.up.commit(theirs)
    world.mirror("resolve", *flags)
    folder = world.folder / ".mirror-resolve/lib"
    finish(world, code=1)
    (file,) = folder.glob("lib/p~*")
    shutil.rmtree(folder / "lib/p") if keep == "file" else file.unlink()
    finish(world)
    assert world.lib() == {"k": "k", **({"p": "file"} if keep == "file" else {"p/x": "inside"})}
    world.sync()
    world.mono.git("fsck", "--strict")


def test_a_link_in_the_way_of_a_folder_is_never_followed(world):
    outside = world.root / "outside"
    outside.mkdir()
    world.up.commit({"k": "k"})
    world.sync()
    world.mono.commit({"lib/p": link(str(outside))})
    world.up.commit({"p/x": "x"})
    world.mirror("resolve", "--worktree")
    shutil.rmtree(world.folder / ".mirror-resolve/lib/lib/p")
    finish(world)
    assert (world.lib()["p"], list(outside.iterdir())) == (link(str(outside)), [])


def test_a_secret_path_is_left_out_and_is_nowhere_in_the_folder(world):
    world.configure(forbid=[r"SECRET-\d"])
    world.up.commit({"a": lines()})
    world.sync()
    world.mono.commit({"lib/a": lines(l1="ours")})
    world.up.commit({"a": None, "SECRET-1": lines(), "b": "b"})
    shown = world.mirror("resolve", "--worktree").out
    folder = world.folder / ".mirror-resolve/lib"
    assert "SECRET" not in shown + str(list(folder.rglob("*"))) + Repo(folder, create=False).git("ls-files")
    Repo(folder, create=False).git("add", "lib/a")
    finish(world)
    assert world.lib() == {"a": lines(l1="ours"), "b": "b"}


def test_a_submodule_with_an_unfit_url_lands_with_an_entry_of_the_persons(world):
    entry = '[submodule "{0}"]\n\tpath = {0}\n\turl = {1}\n'.format
    modules = entry("dep", "../dep") + entry("fine", "https://example.com/fine")
    world.up.commit({"dep": submodule("1" * 40), "fine": submodule("2" * 40), ".gitmodules": modules})
    world.mirror("resolve")
    folder = world.folder / ".mirror-resolve/lib"
    Repo(folder, create=False).git("add", "lib/dep")
    assert "has no entry" in finish(world, code=1).err
    write(folder, {".gitmodules": entry("lib/dep", "https://example.com/dep")})
    finish(world)
    assert world.lib() == {"dep": submodule("1" * 40), "fine": submodule("2" * 40), ".gitmodules": modules}
    assert world.mono.files()[".gitmodules"].count("https://example.com/") == 2


def test_a_worktree_is_a_checkout_at_the_conflict(either):
    either.mono.commit({"mirror.toml": "not this one", "app/run": executable("x"), "app/old": "old", "to": link("app")})
    either.mono.commit({".gitignore": "build/\n"})
    either.up.commit({"a": lines(), "b": "b"})
    either.sync()
    either.mono.commit({"lib/a": lines(l1="ours")})
    either.up.commit({"earlier": "e"}, "Earlier")
    either.up.commit({"a": lines(l1="theirs"), "b": "B"}, "Clash")
    tip, folder = either.mono.rev(), either.folder / ".mirror-resolve/lib"
    either.mirror("resolve", "--worktree")
    either.drop_cache()
    inside = Repo(folder, create=False)
    assert inside.git("status", "--porcelain").split("\n") == ["UU lib/a", "M  lib/b"]
    assert (inside.log("%s", "-1", "HEAD"), either.mono.rev()) == (["Earlier"], tip)
    assert ((folder / "to/run").stat().st_mode & 0o100, (folder / "lib/earlier").read_text()) == (0o100, "e")
    inside.git("fsck", "--no-dangling")

    write(folder, {"lib/a": BOTH, "build/out": "built"})
    (folder / "app/old").unlink()
    run_mirror(folder / "app", "resolve", "--continue")

    assert either.lib() == {"a": BOTH, "b": "B", "earlier": "e"}
    assert either.mono.git("diff", "--name-status", "main^", "main") == "D\tapp/old\nM\tlib/a\nM\tlib/b"
    assert not folder.parent.exists()


def test_a_worktree_can_be_dropped_from_inside(checkout):
    checkout.mono.git("add", "mirror.toml")
    checkout.mono.git("commit", "-m", "Add the config")
    folder = settled(checkout, "--worktree")
    run_mirror(folder, "resolve", "--abort")
    assert checkout.mono.git("status", "--porcelain", "--ignored") == ""


def test_a_worktree_with_a_stash_is_kept(world):
    folder = settled(world, "--worktree")
    inside = Repo(folder, create=False)
    inside.git("add", "-A")
    inside.git("commit", "-m", "Mine")
    write(folder, {"app/main.c": "an idea"})
    inside.git("stash")
    assert "a stash" in finish(world).out
    (kept,) = folder.parent.glob("lib~*")
    assert Repo(kept, create=False).git("show", "stash:app/main.c") == "an idea"


def test_a_problem_that_shows_only_after_the_conflict_is_laid_out_in_turn(world):
    world.mono.commit(TRACKED)
    world.up.commit({"a": lines()})
    world.sync()
    world.mono.commit({"lib/a": lines(l1="ours")})
    world.up.commit({"a": lines(l1="theirs"), **TRACKED, "x.bin": pointer("lost")})
    world.mirror("resolve")
    folder = world.folder / ".mirror-resolve/lib"
    write(folder, {"lib/a": BOTH})
    assert "lib/x.bin: its LFS object" in finish(world, code=1).err
    (folder / "lib/x.bin").unlink()
    finish(world)
    assert world.lib() == {"a": BOTH, **TRACKED}
