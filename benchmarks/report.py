"""The Markdown that a run prints."""

import os
import platform
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.errors import RowFailedError
from benchmarks.measure import MEMORY, SAMPLE_SECONDS, SECONDS
from benchmarks.peers import copybara_program
from benchmarks.race import Goal, Result
from benchmarks.repos import git
from benchmarks.sites import PROJECT

COLUMNS = ("Row", "Figure", "A", "B", "A / B", "Goal", "Met", "Peak memory, A; B")


def header() -> str:
    return f"{_line(*COLUMNS)}\n{'|---' * len(COLUMNS)}|"


def goal_line(row: str, goal: Goal, result: Result) -> str:
    names = (goal.dividend.name, goal.divisor.name)
    if any(goal.figure not in result.figures[name] for name in names):
        return note_line(row, f"{goal.figure} cannot be measured here")
    dividend, divisor = (result.figures[name][goal.figure] for name in names)
    ratio = dividend / divisor
    if goal.at_least:
        bound, met = f"≥ {goal.at_least}", ratio >= goal.at_least
    else:
        bound, met = f"≤ {goal.at_most}", ratio <= goal.at_most
    cells = [f"{name}: {_shown(result, name, goal.figure)}" for name in names]
    memory = "; ".join(_shown(result, name, MEMORY) for name in names if MEMORY in result.figures[name])
    return _line(row, goal.figure, *cells, f"{ratio:.2f}", bound, "yes" if met else "**no**", memory)


def note_line(row: str, note: str) -> str:
    return _line(row, note, *[""] * (len(COLUMNS) - 2))


def footer(bench: Bench, runs: int) -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    suite = "generated"
    if real := bench.real:
        suite = f"`{real.folder}` of {real.repo.name} at {git(real.repo, 'rev-parse', '--short', 'HEAD')}"
    return f"""
- Times: wall clock, median and range; runs of each, interleaved: {runs}. Set-up and copying are not timed.
- Peak memory: the largest sum of proportional set sizes (PSS) over the command and its descendants, sampled with \
pauses of {SAMPLE_SECONDS * 1000:g} ms in one more run, untimed, which also gives the counts.
- Checks: every run left the tree worked out from the inputs; the untimed run's monorepo passed `git fsck` on its own.
- Inputs: scale {bench.scale:g}, seed {bench.seed}; the suite is {suite}.
- Hardware: {_processor()}, {os.cpu_count()} cores, {memory:.0f} GiB, {platform.system()} {platform.release()}.
- Versions: {", ".join(_versions())}."""


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _shown(result: Result, name: str, figure: str) -> str:
    value = result.figures[name][figure]
    if figure == SECONDS:
        return f"{value:.2f} s ({min(result.times[name]):.2f} to {max(result.times[name]):.2f})"
    return f"{value / 2**20:.0f} MiB" if figure == MEMORY else f"{value:,}"


def _processor() -> str:
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return model[1]
    return platform.machine()


def _versions() -> list[str]:
    versions = [f"Python {platform.python_version()}", git(PROJECT, "--version").replace(" version", "")]
    with suppress(RowFailedError):
        versions.insert(0, f"mirror at {git(PROJECT, 'describe', '--always', '--dirty')}")
    with suppress(PackageNotFoundError):
        versions.append(f"git-filter-repo {version('git-filter-repo')}")
    if program := copybara_program():
        # conda keeps a record of each package, named NAME-VERSION-BUILD.
        records = program.parent.parent.glob("conda-meta/copybara-*.json")
        versions.append(f"Copybara {next((record.name.split('-')[1] for record in records), 'of unknown version')}")
    return versions
