"""The Action's own step, without its installation: cold, warm, and on many runners at once."""

import sys
from collections import Counter
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.hosting import BYTES_FETCHED, host
from benchmarks.measure import PROCESSES
from benchmarks.race import Contender, Goal
from benchmarks.repos import files_of, git
from benchmarks.rows.catch_ups import NEW_COMMITS, warm_up
from benchmarks.runners import ACTION
from benchmarks.sites import Site

MIRRORS = 50
RUNNERS = 8


def cold(bench: Bench) -> list[Goal]:
    """Against the checkout that a job would need before it could copy anything."""
    site, counter = Site(bench, bench.monorepo(), bench.suite()), Counter()
    clone = ["git", "clone", "--quiet", "--depth=1", host(bench, site, counter)(site.monorepo), "checkout"]
    checkout = Contender("a shallow checkout", site, clone, files_of(site.monorepo), counter=counter)
    action = _catch_up(bench, warm=False)
    return [Goal(action, checkout, at_most=1), Goal(action, checkout, BYTES_FETCHED, at_most=1)]


def warm(bench: Bench) -> list[Goal]:
    with_cache, without = (_catch_up(bench, warm=each) for each in (True, False))
    return [Goal(with_cache, without, at_most=1), Goal(with_cache, without, BYTES_FETCHED, at_most=0.1)]


def runners(bench: Bench) -> list[Goal]:
    """What lost races cost: at worst, each job that lands makes all the others start over."""
    mirrors = bench.scaled(MIRRORS, least=4)

    def contender(at_once: int) -> Contender:
        upstreams = [bench.upstream(20, 20, variant=number) for number in range(mirrors)]
        site = Site(bench, bench.monorepo(200, 2_000), *upstreams)
        site.configure(Path.as_uri)
        git(site.monorepo, "config", "receive.autogc", "false")  # It would go on in the background, under the checks.
        _as_on_a_runner(site)
        (site.folder / "expected-commits").write_text("\n".join(x for each in upstreams for x in each.commits()))
        command = [sys.executable, "-m", "benchmarks.runners", str(at_once)]
        return Contender(f"{mirrors} mirrors, {at_once} at a time", site, command, site.synced_to())

    racing, in_turn = contender(RUNNERS), contender(1)
    return [Goal(racing, in_turn, at_most=RUNNERS), Goal(racing, in_turn, PROCESSES, at_most=RUNNERS)]


def _catch_up(bench: Bench, *, warm: bool) -> Contender:
    site, counter = Site(bench, bench.monorepo(), bench.suite()), Counter()
    _as_on_a_runner(site)
    warm_up(site, ACTION, bench.scaled(NEW_COMMITS, least=2), host(bench, site, counter))
    if not warm:
        site.drop_cache()
    return Contender("warm" if warm else "cold", site, ACTION, site.synced_to(), counter=counter)


def _as_on_a_runner(site: Site) -> None:
    site.environment |= {"GITHUB_REPOSITORY": "example/monorepo", "RUNNER_TEMP": str(site.folder)}


ROWS = {"action-cold": cold, "action-warm": warm, "runners": runners}
