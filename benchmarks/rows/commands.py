"""Single commands on local paths, with the usual mirror and with ten times its commits and files."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from benchmarks.bench import SUITE_COMMITS, SUITE_FILES, Bench
from benchmarks.generate.writer import put, writing
from benchmarks.hosting import host
from benchmarks.race import Contender, Goal
from benchmarks.repos import Files
from benchmarks.rows.imports import MOVED_PLACE, TIP
from benchmarks.sites import Site, mirror

AUDIT_FORMATS = ("table", "jsonl", "csv", "markdown", "html")

Job = Callable[[Site], tuple[list[str], Files]]
"""Gives the command for a synced site, and the files that it must leave."""


def tenfold(
    job: Job, bench: Bench, *, warm: bool | None = False, at_most: float = 10, new_commits: int = 0
) -> list[Goal]:
    """`warm`: the command has run before, or the cache is empty. None: the cache is as the set-up left it."""

    def contender(name: str, times: int) -> Contender:
        site = Site(bench, bench.monorepo(), bench.upstream(SUITE_COMMITS * times, SUITE_FILES * times))
        site.prepare(mirror("sync"))
        command, expected = job(site)
        if warm:
            site.prepare(command)
        elif warm is False:
            site.drop_cache()
        return Contender(name, site, command, expected, new_commits=new_commits)

    return [Goal(contender("ten times", 10), contender("usual", 1), at_most=at_most)]


def _reading(*arguments: str) -> Job:
    return lambda site: (mirror(*arguments), site.synced_to())


def _trace(site: Site) -> tuple[list[str], Files]:
    return mirror("trace", min(site.upstream.placed())), site.synced_to()


def _move(site: Site) -> tuple[list[str], Files]:
    moved = replace(site.upstream, place=MOVED_PLACE)
    return mirror("move", site.upstream.place, moved.place), site.own_files | moved.placed()


def _pull_request_update(bench: Bench, site: Site) -> tuple[list[str], Files]:
    """The open pull request gains a commit. The base branch stays as it is."""
    base = site.synced_to()
    for number in range(2):
        with writing(site.upstream.repo) as writer:
            writer.commit("Add a test\n", [put(f"{site.upstream.folder}/new{number}", b"new\n")], [TIP])
        if number == 0:
            site.configure(host(bench, site, Counter(), with_api=True))
            file = site.folder / "mirror.toml"
            text = file.read_text().replace("[destination]\n", '[destination]\ndeliver = "pull-request"\n')
            file.write_text(text.replace("example/suite0", "example/upstream0"))
            site.prepare(mirror("sync"))
    return mirror("sync"), base


_REPORTS = {
    "status": _reading("status"),
    **{f"audit-{name}": _reading("audit", "--format", name) for name in AUDIT_FORMATS},
    "trace": _trace,
    "verify": _reading("verify"),
}

ROWS = {
    "help": partial(tenfold, _reading("--help"), at_most=1.5),
    "move": partial(tenfold, _move),
    "pull-request": lambda bench: tenfold(partial(_pull_request_update, bench), bench, warm=None, new_commits=1),
    **{
        f"{name}-{cache}": partial(tenfold, job, warm=cache == "warm")
        for name, job in _REPORTS.items()
        for cache in ("cold", "warm")
    },
}
