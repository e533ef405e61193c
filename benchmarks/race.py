"""Running a row's contenders side by side."""

import sys
from collections import Counter
from dataclasses import dataclass, field
from statistics import median

from benchmarks.checks import count_commits, require_sound, require_tree
from benchmarks.errors import RowFailedError
from benchmarks.measure import SECONDS, Figures, probe, run
from benchmarks.repos import Files, copy_over
from benchmarks.sites import Site


@dataclass(frozen=True)
class Contender:
    """A command, the site as it is when the race starts, and the files that the monorepo must hold afterwards."""

    name: str
    site: Site
    command: list[str]
    expected: Files
    exit_code: int = 0
    counter: Counter[str] = field(default_factory=Counter)  # More figures, which something counts during a run.
    new_commits: int = 0  # The least that the monorepo must gain, on all of its branches together.


@dataclass(frozen=True)
class Goal:
    """A bound on one contender's figure divided by another's. Give one of the two bounds."""

    dividend: Contender
    divisor: Contender
    figure: str = SECONDS
    at_least: float | None = None
    at_most: float | None = None


@dataclass(frozen=True)
class Result:
    figures: dict[str, Figures]  # By contender.
    times: dict[str, list[float]]


def race(goals: list[Goal], runs: int) -> Result:
    """One round with probes, which also warms the system's caches, then `runs` timed rounds."""
    contenders = {each.name: each for goal in goals for each in (goal.divisor, goal.dividend)}
    # Caches are keyed by address, so a site is restored to the very path where it was set up.
    saved = {
        name: copy_over(each.site.folder, each.site.folder.with_name("saved")) for name, each in contenders.items()
    }
    figures: dict[str, Figures] = {}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for round_number in range(runs + 1):
        for name, contender in contenders.items():
            copy_over(saved[name], contender.site.folder)
            try:
                if round_number:
                    times[name].append(_timed(contender))
                    print(f"  {name}: {times[name][-1]:.3f} s", file=sys.stderr)
                else:
                    figures[name] = _probed(contender)
            except RowFailedError as error:
                raise RowFailedError(f"{name}: {error}") from error
    return Result({name: figures[name] | {SECONDS: median(times[name])} for name in contenders}, times)


def _probed(contender: Contender) -> Figures:
    site = contender.site
    contender.counter.clear()
    before = count_commits(site.monorepo)
    figures = probe(contender.command, site.folder, site.environment, contender.exit_code)
    require_tree(site.monorepo, contender.expected)
    if (gained := count_commits(site.monorepo) - before) < contender.new_commits:
        raise RowFailedError(f"the monorepo gained {gained} commits, not {contender.new_commits}")
    require_sound(site.monorepo)
    return figures | contender.counter


def _timed(contender: Contender) -> float:
    site = contender.site
    seconds = run(contender.command, site.folder, site.environment, contender.exit_code)
    require_tree(site.monorepo, contender.expected)
    return seconds
