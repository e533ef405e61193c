"""`mirror watch`."""

import json
import queue
import signal
import subprocess
import sys
import threading

import pytest

import bot
from tests.support.repos import Repo


@pytest.fixture
def watching(world):
    """Starts a watch. The function that it returns waits for the next event of a kind."""
    events, stop = queue.Queue(), threading.Event()
    options = {"interval": 0.02, "on_event": events.put, "stop": stop}
    thread = threading.Thread(target=bot.watch, args=[world.file], kwargs=options)

    def next_event(kind):
        if not thread.ident:
            thread.start()
        while (event := events.get(timeout=60)).event != kind:
            pass
        return event

    yield next_event
    stop.set()
    thread.join()


def test_a_failing_remote_holds_up_no_other_and_recovers(world, watching):
    world.configure({"name": "other", "upstream": str(world.root / "other"), "paths": {".": "other"}})
    world.up.commit({"a": "1"})
    assert watching("failed").mirror == "other"
    commit = world.up.commit({"a": "2"})
    while commit not in watching("landed").message:
        pass
    Repo(world.root / "other", bare=True).commit({"o": "o"})
    assert watching("recovered").mirror == "other"
    assert world.lib("other") == {"o": "o"}


def test_an_upstream_that_goes_missing_for_a_while_is_not_taken_for_a_force_push(world, watching):
    world.up.commit({"a": "1"})
    watching("landed")
    world.up.path.rename(world.root / "away")
    watching("failed")
    (world.root / "away").rename(world.up.path)
    assert watching("recovered").mirror == "lib"


def test_a_changed_config_is_picked_up_and_a_broken_one_is_not(world, watching):
    world.up.commit({"a": "1"})
    watching("landed")
    world.file.write_text("[[mirror")
    assert "earlier rules stay" in watching("failed").message
    world.configure(paths={".": "new"})
    watching("landed")
    assert world.lib("new") == {"a": "1"}


def watch_until_landed(world, meanwhile=lambda: None, count=1):
    """Runs a watch until `count` commits have landed, and calls `meanwhile` after the first."""
    events, stop = [], threading.Event()

    def on_event(event):
        if event.event in ("landed", "stopped", "failed"):
            events.append(event.event)
            if len(events) == count or event.event != "landed":
                stop.set()
            elif len(events) == 1:
                meanwhile()

    bot.watch(world.file, interval=0.02, on_event=on_event, stop=stop)
    assert events == ["landed"] * count


@pytest.mark.parametrize("can_save", [True, False])
def test_rules_that_are_in_no_repository_can_be_edited_under_a_watch(world, monkeypatch, can_save):
    if not can_save:
        monkeypatch.setenv("XDG_STATE_HOME", str(world.file / "below a file"))
    world.up.commit({"a": "a", "b": "b", "hush": "h"})
    world.configure(exclude=["hush", "a"], replace=[{"old": "b", "new": "B"}])
    edited = world.file.with_name("edited")
    edited.write_text(world.file.read_text().replace('"a"', '"b"'))
    watch_until_landed(world, lambda: edited.replace(world.file), 2)
    assert world.lib() == {"a": "a"}


def test_watch_remembers_its_rules_over_a_restart_but_not_in_the_cache(world):
    world.up.commit({"a": "a", "hush": "h"})
    world.configure(exclude=["hush"], rename=[{"old": "a", "new": "b"}])
    watch_until_landed(world)
    assert not any(b"hush" in file.read_bytes() for file in (world.root / "cache").rglob("*") if file.is_file())
    world.drop_cache()
    world.configure()
    watch_until_landed(world)
    world.check()


def test_sigterm_ends_watch_cleanly_even_while_a_remote_hangs(over_http, monkeypatch):
    over_http.configure({"name": "slow", "upstream": "ssh://example.com/slow", "paths": {".": "slow"}})
    monkeypatch.setenv("GIT_SSH_COMMAND", "cat 3>&1 >/dev/null #")
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    program = "import bot.service.watcher as w, bot.cli; w.GRACE_SECONDS = 0.1; bot.cli.main()"
    command = [sys.executable, "-c", program, "-c", over_http.file, "watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        events = [json.loads(process.stdout.readline()) for _ in range(2)]
        process.send_signal(signal.SIGTERM)
        events += map(json.loads, process.stdout)
    assert process.returncode == 0
    assert [event["event"] for event in events] == ["watching", "landed", "exiting"]


def test_a_rate_limit_is_waited_out(hosted):
    hosted.configure(open_pulls={})
    hosted.sync()
    hosted.hub.rate_limit(3000, times=10**6)
    hosted.hub.calls.clear()
    events, stop = [], threading.Event()

    def on_event(event):
        events.append(event.event)
        if event.event == "failed":
            threading.Timer(0.2, stop.set).start()

    bot.watch(hosted.file, interval=0.001, on_event=on_event, stop=stop)
    assert (events, len(hosted.hub.calls)) == (["watching", "failed", "exiting"], 1)
