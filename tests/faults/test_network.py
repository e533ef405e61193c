"""Remotes that hang, drop the connection or refuse."""

import base64
import os
import resource
import shutil
import threading
from pathlib import Path

import pytest

import bot
from bot.commands import watch
from bot.git import network, remote
from tests.support.processes import HANG, running_in
from tests.support.repos import World


@pytest.mark.slow_except_last
@pytest.mark.parametrize("script", [HANG, 'sh -c "$last" | dd bs=1 count=700 2>/dev/null'])
def test_a_fetch_that_hangs_or_drops_fails_and_the_rerun_succeeds(world, ssh, monkeypatch, script):
    commit = world.up.commit({f"f{number}": str(number) for number in range(99)})
    ssh(script)
    with monkeypatch.context() as impatient:
        impatient.setattr(network, "PATIENCE_SECONDS", 0.3)
        impatient.setattr(network, "ATTEMPTS", 2)
        assert "Cannot read" in world.sync(code=3).err
    ssh()
    world.sync()
    assert world.mono.origins() == [commit]


def test_a_push_whose_reply_was_lost_counts_as_done(world, ssh):
    commit = world.up.commit({"a": "a"})
    (world.mono.path / "hooks").mkdir()
    (world.mono.path / "hooks/reference-transaction").write_text('#!/bin/sh\n[ "$1" != committed ] || kill -9 $PPID\n')
    (world.mono.path / "hooks/reference-transaction").chmod(0o755)
    ssh()
    assert "1 commit landed" in world.sync().out
    assert world.mono.origins() == [commit]


@pytest.mark.slow
def test_watch_leaks_nothing_while_a_remote_comes_and_goes(tmp_path, monkeypatch):
    world, polls, samples, stop = (
        World(tmp_path, remote=True),
        int(os.environ.get("POLLS", "40")),
        [],
        threading.Event(),
    )
    commits, away, sync_one = [world.up.commit({"a": "0"})], tmp_path / "away", watch.sync_one
    monkeypatch.setattr(remote, "PACKS_BEFORE_REPACK", 3)

    def poll(*arguments):
        packs = len(list((tmp_path / "cache").rglob("*.pack")))
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        samples.append(
            (len(os.listdir("/proc/self/fd")), threading.active_count(), len(running_in(tmp_path)), packs, pages)
        )
        if len(samples) % 4 == 1:
            commits.append(world.up.commit({"a": str(len(samples))}))
        elif len(samples) % 4 == 2:
            shutil.move(world.up.path, away)
        elif len(samples) % 4 == 3:
            shutil.move(away, world.up.path)
        if len(samples) >= polls:
            stop.set()
        return sync_one(*arguments)

    monkeypatch.setattr(watch, "sync_one", poll)
    bot.watch(world.file, interval=0.001, on_event=lambda event: None, stop=stop)
    assert world.mono.origins() == commits
    files, threads, children, packs, pages = zip(*samples[4:], strict=True)
    assert max(files) - min(files) <= 1  # The config may be open just then.
    assert (set(threads), set(children)) == ({threads[0]}, {0})
    assert max(packs) <= 12
    assert (max(pages) - pages[0]) * resource.getpagesize() < 20 * 2**20


def test_no_failure_puts_the_token_in_output_history_or_cache(over_http, monkeypatch):
    world, hub, said = over_http, over_http.hub, []
    monkeypatch.setenv("GIT_TRACE2_EVENT", str(world.root / "command-lines"))
    monkeypatch.setattr(network, "ATTEMPTS", 1)
    world.configure(destination={"deliver": "pull-request"})

    def provoke(*arguments, code):
        outcome = world.mirror(*arguments, "--json", code=code)
        said.append(outcome.out + outcome.err)

    provoke("sync", code=0)
    provoke("replay", "#99", code=2)
    provoke("replay", "f" * 40, code=2)
    world.upstream.commit({"b": "b"})
    for status in (401, 403, 404, 422, 500):
        hub.fail(status, times=99, body={"message": f"Bad token {hub.token}"}, headers={"Retry-After": "0"})
        provoke("sync", code=3)
        hub.recover()
    world.monorepo.protect(approvals=1)
    world.configure()
    provoke("sync", code=3)
    world.configure(upstream=world.upstream.url.replace("://", f"://x:{hub.token}@"))
    provoke("sync", code=2)
    world.configure(token_env=hub.token)
    provoke("status", code=2)
    world.configure()
    hub.revoke(hub.token)
    provoke("sync", code=3)
    said.append(world.mono.git("log", "--all", "-p"))
    stored = [world.root / "command-lines", *(world.root / "cache").rglob("*")]
    said += [file.read_text(errors="replace") for file in stored if file.is_file()]
    for secret in (hub.token, base64.b64encode(f"x-access-token:{hub.token}".encode()).decode()):
        assert not [text for text in said if secret in text]
