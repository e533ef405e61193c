"""A progress bar on stderr, for long work at a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 0.5
REFRESH_SECONDS = 0.1


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int | None], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    latest: tuple[str, int, int | None] = ("Starting", 0, None)
    finished = threading.Event()

    def note(what: str, done: int, total: int | None) -> None:
        nonlocal latest
        latest = what, done, total

    def draw() -> None:
        if finished.wait(QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False) as bar:
            shown, task = None, None
            while not finished.is_set():
                what, done, total = latest
                if task is None or what != shown:
                    if task is not None:
                        bar.remove_task(task)
                    shown, task = what, bar.add_task(what, total=total)
                bar.update(task, completed=done, refresh=True)
                finished.wait(REFRESH_SECONDS)

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield note
    finally:
        finished.set()
        thread.join()
