"""Running one command: with a clock, or with probes that would disturb the clock."""

import shlex
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile

from benchmarks.errors import RowFailedError

SECONDS = "time"
MEMORY = "peak memory"
PROCESSES = "git processes"
SAMPLE_SECONDS = 0.005

Figures = dict[str, float]


def run(
    command: list[str],
    folder: Path,
    environment: dict[str, str],
    exit_code: int,
    wait: Callable[[subprocess.Popen], object] = subprocess.Popen.wait,
) -> float:
    """Returns the wall time in seconds."""
    with TemporaryFile() as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, env=environment, **streams) as process:
            wait(process)
        seconds = time.perf_counter() - start
        if process.returncode != exit_code:
            output.seek(0)
            said = output.read()[-2000:].decode(errors="replace")
            raise RowFailedError(f"`{shlex.join(command)}` exited with {process.returncode}:\n{said}")
    return seconds


def probe(command: list[str], folder: Path, environment: dict[str, str], exit_code: int) -> Figures:
    """Counts git processes, and samples memory where Linux's /proc is there."""
    samples = [0]

    def sample(process: subprocess.Popen) -> None:
        while process.poll() is None:
            samples.append(sum(map(_proportional_bytes, _family(process.pid))))
            time.sleep(SAMPLE_SECONDS)

    with NamedTemporaryFile() as trace:
        run(command, folder, environment | {"GIT_TRACE2_EVENT": trace.name}, exit_code, sample)
        figures = {PROCESSES: sum(line.startswith(b'{"event":"start"') for line in trace)}
    return figures | ({MEMORY: max(samples)} if any(samples) else {})


def _family(root: int) -> list[int]:
    children = defaultdict(list)
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parent = (folder / "stat").read_bytes().rpartition(b")")[2].split()[1]
            children[int(parent)].append(int(folder.name))
    family = [root]
    for member in family:
        family.extend(children[member])
    return family


def _proportional_bytes(pid: int) -> int:
    """Unlike resident sizes, these add up: a pack that two processes map counts once."""
    with suppress(OSError, IndexError):
        return 1024 * int(Path(f"/proc/{pid}/smaps_rollup").read_bytes().split(b"\nPss:")[1].split()[0])
    return 0
