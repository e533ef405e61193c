"""Kills and interrupts. After a kill, a plain rerun ends with every commit exactly once."""

import os
import random
import signal
import time

import pytest

from tests.support.processes import HANG, running_in, start_mirror
from tests.support.repos import World

KILLS = int(os.environ.get("KILLS", "2"))  # For each kind of run.


def kill_at_random(world, arguments, chance):
    """Kills the command and its children once it has started a random number of git processes."""
    trace = world.root / "trace"
    trace.write_text("")
    count, delay = chance.randrange(3, 45 if world.remote else 24), chance.random() / 200
    with start_mirror(
        world, *arguments, start_new_session=True, env=os.environ | {"GIT_TRACE2_EVENT": str(trace)}
    ) as process:
        while process.poll() is None and trace.read_text().count('"event":"start"') < count:
            time.sleep(0.001)
        time.sleep(delay)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    while running_in(world.root):  # The one that moves a local branch finishes.
        time.sleep(0.01)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["urls", "checkout"])
@pytest.mark.parametrize("command", ["sync", "replay", "resolve"])
def test_a_rerun_after_sigkill_brings_each_commit_once(tmp_path, kind, command):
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


@pytest.mark.slow
def test_a_rerun_after_sigkill_opens_one_pull_request(hosted):
    hosted.by_pull_request()
    hosted.remote, chance, commits = True, random.Random(4), [hosted.up.rev()]
    for round in range(KILLS):
        commits.append(hosted.upstream.commit({"b": str(round)}))
        kill_at_random(hosted, ["sync"], chance)
        hosted.sync()
        assert len(hosted.monorepo.pulls) == round + 1
        hosted.monorepo.pulls[-1].merge("rebase")
    assert hosted.mono.origins() == commits


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("thread", [min, max], ids=["main", "worker"])
def test_an_interrupt_leaves_no_child_process(world, ssh, number, thread):
    ssh(f"touch {world.root}/reached; {HANG}")
    with start_mirror(world, "sync") as process:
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
