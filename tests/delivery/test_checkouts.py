"""Moving the destination's branch: checkouts, pushes, races, and what the user's git settings may change."""

import os
import subprocess
import sys

import pytest

from bot.replay.write import Writer
from tests.support.repos import Repo, World, lines


def hook(repo, name, script):
    file = repo.path / ("hooks" if repo.bare else ".git/hooks") / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


@pytest.fixture
def meanwhile(monkeypatch):
    """Has someone act once, between the plan and its delivery."""

    def arrange(action):
        finish = Writer.finish

        def finish_late(self):
            monkeypatch.setattr(Writer, "finish", finish)
            action()
            return finish(self)

        monkeypatch.setattr(Writer, "finish", finish_late)

    return arrange


@pytest.fixture
def clone(world):
    """The world's monorepo gains a checkout, which the config names."""
    checkout = world.mono.clone(world.root / "clone")
    world.configure(destination={"url": str(checkout.path)})
    return checkout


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


def test_a_branch_that_is_not_checked_out(checkout):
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


def test_a_push_from_a_checkout_undoes_no_rewind(world, clone):
    before = world.mono.rev()
    world.up.commit({"a": "a"})
    world.sync("--push")
    world.mono.reset(before)
    assert "rewound" in world.sync("--push", code=1).err
    assert world.mono.rev() == before


def test_a_rejected_push_changes_nothing(world, clone):
    hook(world.mono, "pre-receive", "echo protected branch >&2; exit 1")
    tip = world.mono.rev()
    world.up.commit({"a": "a"})
    assert "protected branch" in world.sync("--push", code=3).err
    world.configure(destination={"url": world.mono.url})
    assert "protected branch" in world.sync(code=3).err
    assert world.mono.rev() == clone.rev() == tip


@pytest.mark.parametrize("kind", [{}, {"remote": True}, {"checkout": True}])
@pytest.mark.parametrize("rewind", [False, True])
def test_who_loses_a_race_replans(tmp_path, meanwhile, kind, rewind):
    world = World(tmp_path, **kind)
    start = world.mono.rev()
    world.mono.commit({"mistake": "m"})
    commit = world.up.commit({"a": "a"})
    meanwhile(lambda: world.mono.reset(start) if rewind else world.mono.commit({"theirs": "t"}))
    world.sync()
    assert world.mono.files().keys() == {"README", "lib/a"} | (set() if rewind else {"mistake", "theirs"})
    assert world.mono.origins() == [commit]


@pytest.mark.parametrize("shared_cache", [True, False])
def test_racing_runners_all_succeed_and_each_commit_lands_once(tmp_path, shared_cache):
    world = World(tmp_path, remote=True)
    commits = [world.up.commit({"a": str(number)}) for number in range(5)]
    runners = [
        subprocess.Popen(
            [sys.executable, "-m", "bot", "-c", world.file, "sync"],
            env=os.environ
            | {"GIT_COMMITTER_NAME": f"Runner {number}"}
            | ({} if shared_cache else {"MIRROR_CACHE_DIR": str(tmp_path / f"cache{number}")}),
        )
        for number in range(4)
    ]
    assert [runner.wait() for runner in runners] == [0] * 4
    assert world.mono.origins() == commits


def test_the_users_git_settings_change_no_result(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "1700000000 +0000")
    world = World(tmp_path, remote=True)
    world.up.commit({"a": lines(), "crlf": "a\r\n"}, "# Café")
    world.sync()
    start = world.mono.commit({"lib/a": lines(l1="ours")})
    replaced = world.up.commit({"a": None, "b": lines(l20="theirs")}, "Déplacer")
    world.sync()
    expected = world.mono.rev()
    world.mono.reset(start)
    world.drop_cache()
    world.up.git("replace", replaced, world.up.commit({"x": "x"}, branch="other"))
    (tmp_path / "attributes").write_text("* -merge -diff text\n")
    hook(Repo(tmp_path / "hooked", bare=True), "pre-push", "exit 1")
    settings = {
        "core": f"autocrlf = true\nattributesFile = {tmp_path}/attributes\nhooksPath = {tmp_path}/hooked/hooks",
        "diff": "renames = copies\nrenameLimit = 1\nnoprefix = true\nexternal = false",
        "log": "showSignature = true\nshowRoot = false\nmailmap = true",
        "i18n": "logOutputEncoding = latin1\ncommitEncoding = latin1",
        "commit": "gpgSign = true",
        "color": "ui = always",
        "init": "defaultBranch = other",
        "protocol": "version = 0",
        "safe": "bareRepository = explicit",
        'remote "origin"': "url = /nowhere\nmirror = true",
    }
    with (tmp_path / "home/.gitconfig").open("a") as file:
        file.writelines(f"[{section}]\n{text}\n" for section, text in settings.items())
    with monkeypatch.context() as inside_a_hook:
        for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"):
            inside_a_hook.setenv(name, "nowhere")
        world.sync()
    assert (world.mono.path / "refs/heads/main").read_text().strip() == expected


def test_only_the_blobs_that_are_needed_are_fetched(tmp_path):
    world = World(tmp_path, remote=True)
    world.configure(paths={"src": "lib"})
    world.up.commit({"src/a": "needed", "big": "not needed"})
    world.sync()
    stores = [Repo(path.parent, create=False) for path in (tmp_path / "cache").glob("repositories/*/objects")]
    cached = "".join(store.git("cat-file", "--batch-all-objects", "--batch-check") for store in stores)
    assert cached.count(" blob ") == 1
    assert world.up.rev("main:src/a") in cached


def test_a_blobless_checkout_as_the_destination(world):
    world.up.commit({"a": lines()})
    world.sync()
    world.mono.commit({"lib/a": lines(l1="ours")})
    sparse = world.mono.clone(world.root / "sparse", "--filter=blob:none", "--sparse")
    world.configure(destination={"url": str(sparse.path)})
    world.up.commit({"a": lines(l20="theirs")})
    world.sync("--push")
    assert world.lib() == {"a": lines(l1="ours", l20="theirs")}


def test_ssh_uses_the_users_own_command_and_a_dropped_connection_is_retried(world, monkeypatch):
    ssh = world.root / "ssh"
    ssh.write_text(
        f'#!/bin/sh\nfor last; do :; done\nmkdir {world.root}/once 2>/dev/null && exit 255\nexec sh -c "$last"\n'
    )
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(ssh))
    world.up.commit({"a": "a"})
    world.configure(
        upstream=f"git@example.com:{world.up.path}", destination={"url": f"ssh://example.com{world.mono.path}"}
    )
    world.sync()
    world.check()


def test_sha256_is_refused_by_name(world):
    world.up.git("init", "-q", "-b", "main", "--object-format=sha256", str(world.root / "new"))
    new = Repo(world.root / "new", create=False)
    new.commit({"a": "a"})
    for address in (str(new.path), new.url):
        world.configure(upstream=address)
        assert "SHA-256" in world.sync(code=2).err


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
