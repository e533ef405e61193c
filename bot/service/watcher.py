"""The thread that keeps one mirror in sync for `mirror watch`."""

import threading
import time
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from bot.config import Mirror
from bot.errors import ExternalError, MirrorError, NeedsPersonError
from bot.report import MirrorResult, stop_for
from bot.session import Session

LONGEST_BACKOFF = 900.0
GRACE_SECONDS = 5.0  # Container runtimes kill after ten.

WatchEventKind = Literal[
    "watching", "landed", "pull-request", "upstream-pull", "note", "held",
    "stopped", "failed", "recovered", "exiting",
]  # fmt: skip


class Event(Struct, frozen=True):
    """One line of the log of `mirror watch`."""

    time: str
    event: WatchEventKind
    mirror: str | None
    message: str


WatchLog = Callable[[WatchEventKind, str | None, str], None]
SyncOne = Callable[[Session, Mirror], MirrorResult]


def stop_watchers(watchers: list["Watcher"]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    for watcher in watchers:
        watcher.retire.set()
    for watcher in watchers:
        watcher.thread.join(max(deadline - time.monotonic(), 0))


class Watcher:
    """Calls `sync` at each interval, backs off after a failure, and logs what has changed since the last call."""

    def __init__(
        self, session: Session, mirror: Mirror, sync: SyncOne, interval: float, log: WatchLog, earlier: "Watcher | None"
    ) -> None:
        self._session, self._mirror, self._sync, self._interval, self._log = session, mirror, sync, interval, log
        self._standing: set[tuple[WatchEventKind, str]] = set()  # What was logged and still holds.
        self.retire = threading.Event()
        predecessor = earlier.thread if earlier else None
        self.thread: threading.Thread = threading.Thread(target=self._run, args=[predecessor], daemon=True)
        self.thread.start()

    def _run(self, predecessor: threading.Thread | None) -> None:
        if predecessor:
            predecessor.join()  # It has the old rules, and must not sync after this one has.
        pause = 0.0
        while not self.retire.wait(pause):
            self._session.forget_tips()
            try:
                result = self._sync(self._session, self._mirror)
            except Exception as error:  # A service outlives whatever one poll meets.
                known = error if isinstance(error, MirrorError) else ExternalError(repr(error))
                result = MirrorResult(self._mirror.name, stop=stop_for(self._session, self._mirror, known))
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
        standing: set[tuple[WatchEventKind, str]] = {("upstream-pull", str(pull)) for pull in result.pulls}
        standing |= {("note", note) for note in result.notes}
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
