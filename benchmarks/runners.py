"""A job matrix on one machine: `python -m benchmarks.runners N` runs the Action once for each mirror, N at a time.

Each job has an empty cache of its own, as on a new runner. It fails unless all jobs pass, and no commit lands twice.
"""

import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import bot
from benchmarks.repos import git

ACTION = [sys.executable, "-m", "bot.action"]


def run_job(name: str) -> subprocess.CompletedProcess:
    with TemporaryDirectory() as folder:
        own = {"INPUT_MIRROR": name, "RUNNER_TEMP": folder, "MIRROR_CACHE_DIR": f"{folder}/cache"}
        return subprocess.run(ACTION, env=os.environ | own, capture_output=True, text=True)


def main(at_once: int) -> str | None:
    names = [mirror.name for mirror in bot.load().mirrors]
    with ThreadPoolExecutor(at_once) as pool:
        failures = [job.stdout + job.stderr for job in pool.map(run_job, names) if job.returncode]
    if failures:
        return "\n".join(failures)
    landed = Counter(git(Path("monorepo.git"), "log", "--format=%(trailers:key=GitOrigin-RevId,valueonly)").split())
    wanted = Counter(Path("expected-commits").read_text().split())
    return None if landed == wanted else f"missing: {wanted - landed}; too often: {landed - wanted}"


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
