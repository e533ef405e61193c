"""The command in a process of its own, and the processes that it leaves."""

import subprocess
import sys
from pathlib import Path

HANG = "exec cat 3>&1 >/dev/null"  # A script for the `ssh` fixture that never answers.


def start_mirror(world, *arguments, **options):
    command = [sys.executable, "-m", "bot", "-c", world.file, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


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
