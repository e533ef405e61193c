"""Pushes to the destination's branch: rejections, races and branch protection."""

import os
import subprocess
import sys
import tomllib

import pytest

from bot.git import FastImport
from tests.support.repos import World, hook


@pytest.fixture
def meanwhile(monkeypatch):
    """Has someone act once, between the plan and its delivery."""

    def arrange(action):
        finish = FastImport.finish

        def finish_late(self):
            monkeypatch.setattr(FastImport, "finish", finish)
            action()
            return finish(self)

        monkeypatch.setattr(FastImport, "finish", finish_late)

    return arrange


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
def test_a_run_that_loses_a_race_starts_again_from_the_new_tip(tmp_path, meanwhile, kind, rewind):
    world = World(tmp_path, **kind)
    start = world.mono.rev()
    world.mono.commit({"mistake": "m"})
    commit = world.up.commit({"a": "a"})
    meanwhile(lambda: world.mono.reset(start) if rewind else world.mono.commit({"theirs": "t"}))
    world.sync()
    assert world.mono.files().keys() == {"README", "lib/a"} | (set() if rewind else {"mistake", "theirs"})
    assert world.mono.origins() == [commit]


@pytest.mark.slow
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


def test_branch_protection_and_missing_permissions_are_named_by_init_dry_run_and_push(over_http, monkeypatch):
    over_http.monorepo.protect(approvals=1)
    for arguments in (["--dry-run"], []):
        assert 'deliver = "pull-request"' in over_http.sync(*arguments, code=3).err
    over_http.file.unlink()
    monkeypatch.setenv("GITHUB_TOKEN", over_http.hub.workflow_token(over_http.monorepo, contents="read"))
    assert (
        "`contents: write`"
        in over_http.mirror("init", "example/lib", "--map", ".=lib", "--destination", "example/mono").out
    )
    assert tomllib.loads(over_http.file.read_text())["destination"] == {
        "url": "example/mono",
        "deliver": "pull-request",
    }
    assert over_http.hub.writes == []
    monkeypatch.delenv("GITHUB_TOKEN")
    assert "Set GITHUB_TOKEN" in over_http.sync(code=2).err


def test_signed_commits_pass_a_branch_that_requires_them(over_http, program, monkeypatch):
    key = over_http.root / "key"
    subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    over_http.monorepo.protect(signatures=True)
    over_http.upstream.commit({"b": "b"}, author="ada")
    assert "sign = true" in over_http.sync(code=3).err
    over_http.configure(destination={"sign": True})
    monkeypatch.setenv("MIRROR_SIGNING_KEY", key.read_text())
    over_http.sync()
    (over_http.root / "signers").write_text(f"tester@example.com {key.with_suffix('.pub').read_text()}")
    over_http.mono.git("config", "gpg.ssh.allowedSignersFile", str(over_http.root / "signers"))
    assert over_http.mono.log("%G? %an %at")[1:] == [f"G {line}" for line in over_http.up.log("%an %at")]
    over_http.check()
