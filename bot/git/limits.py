"""The limits on upstream's input. docs/security.md lists them."""

import signal
import subprocess
import sys
from contextlib import suppress

from bot.errors import NeedsPersonError

MAX_FILES_PER_COMMIT = 500_000
MAX_MESSAGE_BYTES = 2**20
MAX_RECORD_BYTES = 64 * 2**20  # Past this, a message is not even read, so its commit cannot be skipped.

# A few objects can describe a tree of any size, and git expands it whole before it prints a line.
_DIFF_BYTES, _DIFF_BYTES_PER_COMMIT = 320 * 2**20, 2048
_DIFF_SECONDS, _DIFF_SECONDS_PER_COMMIT = 60, 0.05


class OversizeError(NeedsPersonError):
    def __init__(self, commit: str | None) -> None:
        super().__init__(
            f"{f'The commit {commit[:12]}' if commit else 'A commit'} is past the limits of {MAX_FILES_PER_COMMIT:,} "
            f"changed files or {MAX_RECORD_BYTES // 2**20} MiB of message, and was not read. "
            "Narrow `paths`, or start after it with `since` or `mirror adopt`."
        )


def confine(process: subprocess.Popen[bytes], commits: int) -> None:
    """Caps a diff's memory and time, where the system can do that for another process."""
    if sys.platform == "linux":
        import resource

        memory = _DIFF_BYTES + _DIFF_BYTES_PER_COMMIT * commits
        seconds = _DIFF_SECONDS + int(_DIFF_SECONDS_PER_COMMIT * commits)
        for limit, most in ((resource.RLIMIT_DATA, memory), (resource.RLIMIT_CPU, seconds)):
            with suppress(OSError):  # It has ended already, or has a lower cap.
                resource.prlimit(process.pid, limit, (most, most))


def hit_a_cap(code: int, error: str) -> bool:
    return code == -signal.SIGKILL or "out of memory" in error.lower()
