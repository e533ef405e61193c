"""A mirror in daily use: warm, through `file://` remotes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.bench import MONOREPO_COMMITS, MONOREPO_FILES, Bench
from benchmarks.race import Contender, Goal
from benchmarks.repos import set_tip
from benchmarks.sites import Site, mirror

NEW_COMMITS = 20
IDLE_MIRRORS = 50


def catch_up(bench: Bench) -> list[Goal]:
    theirs = _catch_up(bench, "Copybara", bench.monorepo(), peers.copybara)
    return [Goal(theirs, _catch_up(bench, "mirror", bench.monorepo()), at_least=200)]


def idle(bench: Bench) -> list[Goal]:
    def contender(name: str, tool: Callable[[Site], list[str]], exit_code: int) -> Contender:
        site = Site(bench, bench.monorepo(), bench.suite())
        command = tool(site)
        warm_up(site, command, pending=0)
        site.prepare(command, exit_code)  # Brings what the last run pushed into the cache.
        return Contender(name, site, command, site.synced_to(), exit_code)

    theirs = contender("Copybara", peers.copybara, peers.COPYBARA_NOTHING_NEW)
    return [Goal(theirs, contender("mirror", _sync, 0), at_least=5)]


def idle_mirrors(bench: Bench) -> list[Goal]:
    def contender(mirrors: int) -> Contender:
        site = Site(bench, bench.monorepo(), *(bench.upstream(50, 50, variant=number) for number in range(mirrors)))
        site.configure(Path.as_uri)
        for _ in range(2):  # The second run brings what the first one pushed into the cache.
            site.prepare(mirror("sync"))
        return Contender(f"{mirrors} idle", site, mirror("sync"), site.synced_to())

    return [Goal(contender(bench.scaled(IDLE_MIRRORS, least=2)), contender(1), at_most=5)]


def more_files(job: Callable[[Bench, str, Path], Contender], bench: Bench) -> list[Goal]:
    sizes = (1_500, MONOREPO_FILES)
    small, large = (job(bench, f"{bench.scaled(size):,} files", bench.monorepo(files=size)) for size in sizes)
    return [Goal(large, small, at_most=1.5)]


def more_history(job: Callable[[Bench, str, Path], Contender], bench: Bench) -> list[Goal]:
    sizes = (MONOREPO_COMMITS, 500_000)
    short, long = (job(bench, f"{bench.scaled(size):,} commits", bench.monorepo(commits=size)) for size in sizes)
    return [Goal(long, short, at_most=1.5)]


def warm_up(site: Site, command: list[str], pending: int, address: Callable[[Path], str] = Path.as_uri) -> list[str]:
    """Leaves the site as after a run of `command` that brought one commit, with `pending` more upstream since.

    Returns the commit that it brought, and the pending ones.
    """
    before, *commits = site.upstream.commits()[-pending - 2 :]
    site.prepare(mirror("sync", "--until", before))
    site.drop_cache()
    site.configure(address)
    set_tip(site.upstream.repo, commits[0])
    site.prepare(command)
    set_tip(site.upstream.repo, commits[-1])
    return commits


def _sync(_site: Site) -> list[str]:
    return mirror("sync")


def _catch_up(bench: Bench, name: str, monorepo: Path, tool: Callable[[Site], list[str]] = _sync) -> Contender:
    site = Site(bench, monorepo, bench.suite())
    command = tool(site)
    warm_up(site, command, bench.scaled(NEW_COMMITS, least=2))
    return Contender(name, site, command, site.synced_to())


def _replay(bench: Bench, name: str, monorepo: Path) -> Contender:
    """Of the newest pending commit that needs none of the others. The oldest never does."""
    site = Site(bench, monorepo, bench.suite())
    commits = warm_up(site, mirror("sync"), bench.scaled(NEW_COMMITS, least=2))
    files = site.synced_to(commits[0])
    for commit in reversed(commits[1:]):
        old, new = site.upstream.placed(f"{commit}^"), site.upstream.placed(commit)
        changed = {path for path, _ in old.items() ^ new.items()}
        if all(files.get(path) == old.get(path) for path in changed):
            break
    untouched = {path: entry for path, entry in files.items() if path not in changed}
    return Contender(name, site, mirror("replay", commit), untouched | dict(new.items() - old.items()))


ROWS = {
    "catch-up": catch_up,
    "idle": idle,
    "idle-mirrors": idle_mirrors,
    "replay-files": partial(more_files, _replay),
    "replay-history": partial(more_history, _replay),
    "catch-up-files": partial(more_files, _catch_up),
    "catch-up-history": partial(more_history, _catch_up),
}
