"""`mirror watch`: syncs each mirror whenever its upstream moves."""

import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from bot.commands.sync import sync_one
from bot.config import Config, load
from bot.config.remembered import remember
from bot.errors import MirrorError
from bot.git import terminate_all
from bot.rules import fingerprint
from bot.service.watcher import Event, Watcher, WatchEventKind, stop_watchers
from bot.session import Options, Session

CONFIG_CHECK_SECONDS = 1.0


def watch(
    file: Path | str | None = None,
    names: Sequence[str] = (),
    *,
    interval: float = 60.0,
    on_event: Callable[[Event], None],
    stop: threading.Event,
    options: Options | None = None,
) -> None:
    """Runs until `stop` is set. Each mirror has a thread, so a slow remote holds up no other."""
    lock, ended = threading.Lock(), threading.Event()

    def log(event: WatchEventKind, mirror: str | None, message: str) -> None:
        with lock:
            if not ended.is_set() or event == "exiting":
                on_event(Event(datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), event, mirror, message))

    def start(config: Config, earlier: dict[str, Watcher]) -> dict[str, Watcher]:
        mirrors = config.select(names)
        for mirror in mirrors:
            remember(mirror, fingerprint(mirror))
        for watcher in earlier.values():
            watcher.retire.set()
        log("watching", None, f"{', '.join(mirror.name for mirror in mirrors)}, every {interval:g} s")
        return {
            x.name: Watcher(Session(config, options), x, sync_one, interval, log, earlier.get(x.name)) for x in mirrors
        }

    config = load(file)
    watchers, complaint = start(config, {}), None
    try:
        while not stop.wait(min(interval, CONFIG_CHECK_SECONDS)):
            try:
                if (changed := load(config.file)) != config:
                    watchers, config = start(changed, watchers), changed
                complaint = None
            except MirrorError as error:
                if complaint != str(error):
                    log("failed", None, f"{error} The earlier rules stay in use.")
                complaint = str(error)
    finally:
        stop_watchers(list(watchers.values()))
        ended.set()
        if any(watcher.thread.is_alive() for watcher in watchers.values()):
            terminate_all()  # Nothing is lost: a branch moves in one step, or not at all.
    log("exiting", None, "")
