"""Faults of the machine and the network. After each, a plain rerun ends with every commit exactly once."""

import base64
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import bot
from bot.git import network, remote
from bot.workflows import watch
from tests.support.repos import World, lines

KILLS = int(os.environ.get("KILLS", "2"))  # For each kind of run.


def start(world, *arguments, **options):
    command = [sys.executable, "-m", "bot", "-c", world.file, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def kill_at_random(world, arguments, chance):
    """Kills the command and its children once it has started a random number of git processes."""
    trace = world.root / "trace"
    trace.write_text("")
    count, delay = chance.randrange(3, 45 if world.remote else 24), chance.random() / 200
    with start(world, *arguments, start_new_session=True, env=os.environ | {"GIT_TRACE2_EVENT": str(trace)}) as process:
        while process.poll() is None and trace.read_text().count('"event":"start"') < count:
            time.sleep(0.001)
        time.sleep(delay)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    while running_in(world.root):  # The one that moves a local branch finishes.
        time.sleep(0.01)


def running_in(folder):
    """The processes that were started with the test's home."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"HOME={folder}/home".encode() in (process / "environ").read_bytes():
                found.append((process / "cmdline").read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.parametrize("kind", ["urls", "checkout"])
@pytest.mark.parametrize("command", ["sync", "replay", "resolve"])
def test_sigkill_at_any_moment(tmp_path, kind, command):
    world, chance = World(tmp_path, remote=kind == "urls", checkout=kind == "checkout"), random.Random(kind + command)
    commits = [world.up.commit({"a": "0\n"})]
    world.sync()
    for round in range(KILLS):
        commits += [world.up.commit({"a": f"theirs {round}\n"}), world.up.commit({f"f{round}": "f"})]
        arguments = {"sync": ["sync"], "replay": ["replay", commits[-1]], "resolve": ["resolve", "--continue"]}[command]
        if command == "resolve":
            world.mono.commit({"lib/a": f"ours {round}\n"})
            world.mirror("resolve")
            (world.folder / ".mirror-resolve/lib/lib/a").write_text(f"theirs {round}\n")
        if chance.random() < 0.5:
            world.drop_cache()
        kill_at_random(world, arguments, chance)
        again = world.mirror(*arguments, code=None)
        assert again.code == 0 or "No conflict is laid out" in again.err, again.err
        world.sync()
        assert sorted(world.mono.origins()) == sorted(commits)
    world.check()


def test_sigkill_while_delivering_a_pull_request(hosted):
    hosted.by_pull_request()
    hosted.remote, chance, commits = True, random.Random(4), [hosted.up.rev()]
    for round in range(KILLS):
        commits.append(hosted.upstream.commit({"b": str(round)}))
        kill_at_random(hosted, ["sync"], chance)
        hosted.sync()
        assert len(hosted.monorepo.pulls) == round + 1
        hosted.monorepo.pulls[-1].merge("rebase")
    assert hosted.mono.origins() == commits


@pytest.fixture
def ssh(world, monkeypatch):
    """Reaches both sides through a stand-in for ssh. `ssh(script)` says what it does with git's command, `$last`."""
    file = world.root / "ssh"
    monkeypatch.setenv("GIT_SSH_COMMAND", str(file))
    monkeypatch.setenv("GIT_SSH_VARIANT", "ssh")
    world.configure(
        upstream=f"ssh://example.com{world.up.path}", destination={"url": f"ssh://example.com{world.mono.path}"}
    )

    def behave(script='exec sh -c "$last"'):
        file.write_text(f"#!/bin/sh\nfor last; do :; done\n{script}\n")
        file.chmod(0o755)

    return behave


HANG = "exec cat 3>&1 >/dev/null"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("thread", [min, max], ids=["main", "worker"])
def test_an_interrupt_leaves_no_child_process(world, ssh, number, thread):
    ssh(f"touch {world.root}/reached; {HANG}")
    with start(world, "sync") as process:
        while not (world.root / "reached").exists():
            time.sleep(0.01)
        # Linux offers the signal first to the thread that is named.
        os.kill(thread(map(int, os.listdir(f"/proc/{process.pid}/task"))), number)
        try:
            assert "Interrupted" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    while running_in(world.root):
        time.sleep(0.01)


@pytest.mark.parametrize("script", [HANG, 'sh -c "$last" | dd bs=1 count=700 2>/dev/null'])
def test_a_remote_that_hangs_or_drops_mid_fetch(world, ssh, monkeypatch, script):
    commit = world.up.commit({f"f{number}": str(number) for number in range(99)})
    ssh(script)
    with monkeypatch.context() as impatient:
        impatient.setattr(network, "PATIENCE_SECONDS", 0.3)
        impatient.setattr(network, "ATTEMPTS", 2)
        assert "Cannot read" in world.sync(code=3).err
    ssh()
    world.sync()
    assert world.mono.origins() == [commit]


def test_a_push_whose_reply_was_lost(world, ssh):
    commit = world.up.commit({"a": "a"})
    (world.mono.path / "hooks").mkdir()
    (world.mono.path / "hooks/reference-transaction").write_text('#!/bin/sh\n[ "$1" != committed ] || kill -9 $PPID\n')
    (world.mono.path / "hooks/reference-transaction").chmod(0o755)
    ssh()
    assert "1 commit landed" in world.sync().out
    assert world.mono.origins() == [commit]


@pytest.mark.parametrize("room", [0, 300, 20_000])
def test_a_full_disk(either, room):
    """A cap on the size of files fails writes as a full disk does."""
    commit, tip = either.up.commit({"a": random.Random(1).randbytes(99_999)}), either.mono.rev()
    with start(either, "sync", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))) as process:
        assert "Traceback" not in process.stderr.read()
    assert (process.returncode, either.mono.rev()) == (3, tip)
    either.sync()
    assert either.mono.origins() == [commit]
    either.check()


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


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    world = World(tmp_path, remote=True)
    commit = world.up.commit({"a": "a"})
    monkeypatch.setenv("MIRROR_CACHE_DIR", str(world.file / "below a file"))
    world.sync()
    assert world.mono.origins() == [commit]


def test_watch_stays_flat_while_a_remote_flaps(tmp_path, monkeypatch):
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


def test_a_planted_token_is_found_nowhere(over_http, monkeypatch):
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
