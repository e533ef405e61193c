"""Single commands on local paths, with the usual mirror and with ten times its commits and files."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from benchmarks.bench import SUITE_COMMITS, SUITE_FILES, Bench
from benchmarks.race import Contender, Goal
from benchmarks.repos import Files
from benchmarks.rows.imports import MOVED_PLACE
from benchmarks.sites import Site, mirror

AUDIT_FORMATS = ("table", "jsonl", "csv", "markdown", "html")

Job = Callable[[Site], tuple[list[str], Files]]
"""Gives the command for a synced site, and the files that it must leave."""


def tenfold(job: Job, bench: Bench, *, warm: bool = False, at_most: float = 10) -> list[Goal]:
    def contender(name: str, times: int) -> Contender:
        site = Site(bench, bench.monorepo(), bench.upstream(SUITE_COMMITS * times, SUITE_FILES * times))
        site.prepare(mirror("sync"))
        command, expected = job(site)
        if warm:
            site.prepare(command)
        else:
            site.drop_cache()
        return Contender(name, site, command, expected)

    return [Goal(contender("ten times", 10), contender("usual", 1), at_most=at_most)]


def _reading(*arguments: str) -> Job:
    return lambda site: (mirror(*arguments), site.synced_to())


def _trace(site: Site) -> tuple[list[str], Files]:
    return mirror("trace", min(site.upstream.placed())), site.synced_to()


def _move(site: Site) -> tuple[list[str], Files]:
    moved = replace(site.upstream, place=MOVED_PLACE)
    return mirror("move", site.upstream.place, moved.place), site.own_files | moved.placed()


_REPORTS = {
    "status": _reading("status"),
    **{f"audit-{name}": _reading("audit", "--format", name) for name in AUDIT_FORMATS},
    "trace": _trace,
    "verify": _reading("verify"),
}

ROWS = {
    "help": partial(tenfold, _reading("--help"), at_most=1.5),
    "move": partial(tenfold, _move),
    **{
        f"{name}-{cache}": partial(tenfold, job, warm=cache == "warm")
        for name, job in _REPORTS.items()
        for cache in ("cold", "warm")
    },
}
