"""A sync over HTTP of N commits and of ten times as many. Only the bytes may grow."""

from collections import Counter
from functools import partial

from benchmarks.bench import Bench
from benchmarks.hosting import BYTES_FETCHED, BYTES_SENT, ROUND_TRIPS, host
from benchmarks.measure import PROCESSES
from benchmarks.race import Contender, Goal
from benchmarks.rows.catch_ups import warm_up
from benchmarks.sites import Site, mirror

COMMITS = 200


def traffic(bench: Bench, *, warm: bool) -> list[Goal]:
    few, many = (_sync(bench, commits, warm) for commits in (COMMITS, 10 * COMMITS))
    return [
        Goal(many, few, PROCESSES, at_most=1),
        Goal(many, few, ROUND_TRIPS, at_most=1),
        Goal(many, few, BYTES_FETCHED, at_most=10),
        Goal(many, few, BYTES_SENT, at_most=10),
    ]


def _sync(bench: Bench, commits: int, warm: bool) -> Contender:
    """Cold, it is a first import. Warm, it is a catch-up."""
    upstream = bench.upstream(commits + 2 * COMMITS if warm else commits)
    site, counter, pending = Site(bench, bench.monorepo(), upstream), Counter(), bench.scaled(commits, least=2)
    address = host(bench, site, counter)
    if warm:
        warm_up(site, mirror("sync"), pending, address)
    else:
        site.configure(address)
        pending = len(upstream.commits())
    return Contender(f"{pending:,} commits", site, mirror("sync"), site.synced_to(), counter=counter)


ROWS = {"traffic-cold": partial(traffic, warm=False), "traffic-warm": partial(traffic, warm=True)}
