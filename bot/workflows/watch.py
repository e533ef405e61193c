"""`mirror watch`: syncs each mirror whenever its upstream moves."""

import threading
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from bot.config import Config, Mirror, load
from bot.errors import ExternalError, MirrorError, NeedsPersonError
from bot.git.process import terminate_all
from bot.workflows.results import MirrorResult
from bot.workflows.session import Options, Session
from bot.workflows.sync import sync_one

LONGEST_BACKOFF = 900.0
GRACE_SECONDS = 5.0  # Container runtimes kill after ten.
CONFIG_CHECK_SECONDS = 1.0

Kind = Literal[
    "watching", "landed", "pull-request", "upstream-pull", "held", "stopped", "failed", "recovered", "exiting"
]


class Event(Struct, frozen=True):
    time: str
    event: Kind
    mirror: str | None
    message: str


Log = Callable[[Kind, str | None, str], None]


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

    def log(event: Kind, mirror: str | None, message: str) -> None:
        with lock:
            if not ended.is_set() or event == "exiting":
                on_event(Event(datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), event, mirror, message))

    def start(config: Config, earlier: dict[str, _Watcher]) -> dict[str, _Watcher]:
        mirrors = config.select(list(names))
        for watcher in earlier.values():
            watcher.retire.set()
        log("watching", None, f"{', '.join(mirror.name for mirror in mirrors)}, every {interval:g} s")
        return {
            each.name: _Watcher(Session(config, options), each, interval, log, earlier.get(each.name))
            for each in mirrors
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
        _wait_for(list(watchers.values()))
        ended.set()
        if any(watcher.thread.is_alive() for watcher in watchers.values()):
            terminate_all()  # Nothing is lost: a branch moves in one step, or not at all.
    log("exiting", None, "")


def _wait_for(watchers: list["_Watcher"]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    for watcher in watchers:
        watcher.retire.set()
    for watcher in watchers:
        watcher.thread.join(max(deadline - time.monotonic(), 0))


class _Watcher:
    def __init__(self, session: Session, mirror: Mirror, interval: float, log: Log, earlier: "_Watcher | None") -> None:
        self._session = session
        self._mirror = mirror
        self._interval = interval
        self._log = log
        self._standing: set[tuple[Kind, str]] = set()  # What was logged and still holds.
        self.retire = threading.Event()
        self.thread: threading.Thread = threading.Thread(
            target=self._run, args=[earlier and earlier.thread], daemon=True
        )
        self.thread.start()

    def _run(self, predecessor: threading.Thread | None) -> None:
        if predecessor:
            predecessor.join()  # Old and new rules must not take turns.
        pause = 0.0
        while not self.retire.wait(pause):
            self._session.sides.forget_tips()
            try:
                result = sync_one(self._session, self._mirror)
            except Exception as error:  # A service outlives whatever one poll meets.
                known = error if isinstance(error, MirrorError) else ExternalError(repr(error))
                result = MirrorResult(self._mirror.name, stop=self._session.stop(self._mirror, known))
            self._report(result)
            if result.stop and result.stop.exit_code != NeedsPersonError.exit_code:
                backoff = min(max(pause, self._interval) * 2, max(LONGEST_BACKOFF, self._interval))
                pause = max(backoff, result.stop.retry_after or 0)
            else:
                pause = self._interval

    def _report(self, result: MirrorResult) -> None:
        trouble = {entry for entry in self._standing if entry[0] in ("failed", "stopped")}
        if trouble and not result.stop:
            self._log("recovered", result.mirror, "It syncs again.")
        for commit in result.commits:
            self._log("landed", result.mirror, f"{commit.upstream_commit} as {commit.commit}: {commit.subject}")
        if result.commits and result.pull_request:
            self._log("pull-request", result.mirror, result.pull_request)
        standing: set[tuple[Kind, str]] = {("upstream-pull", str(pull)) for pull in result.pulls}
        if result.held:
            standing.add(("held", str(result.held)))
        if result.stop and result.stop.exit_code == NeedsPersonError.exit_code:
            standing.add(("stopped", result.stop.message))
        elif result.stop:
            # One outage is one event, though its words may differ from poll to poll.
            standing |= {entry for entry in trouble if entry[0] == "failed"} or {("failed", result.stop.message)}
        for kind, message in sorted(standing - self._standing):
            self._log(kind, self._mirror.name, message)
        self._standing = standing
