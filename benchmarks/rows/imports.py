"""A whole history at once: cold, on local paths."""

from benchmarks import peers
from benchmarks.bench import Bench, Upstream
from benchmarks.generate.writer import put, rename, writing
from benchmarks.measure import MEMORY
from benchmarks.race import Contender, Goal
from benchmarks.repos import Files, contents_of, with_contents
from benchmarks.sites import Site, mirror

REWRITE = ("RUN:", "EXECUTE:")  # Every generated test has it, as do those of LLVM's suites.
LOCAL_EDIT = b"// Edited in the monorepo.\n"
MOVED_PLACE = "integration/moved"
TIP = "refs/heads/main^0"


def suite(bench: Bench) -> list[Goal]:
    upstream = bench.suite()
    return [Goal(_filter_repo(bench, upstream), _sync(bench, upstream), at_least=2)]


def long_history(bench: Bench, commits: int) -> list[Goal]:
    upstream = bench.upstream(commits)
    ours, theirs = _sync(bench, upstream), _filter_repo(bench, upstream)
    return [Goal(theirs, ours, at_least=2), Goal(ours, theirs, MEMORY, at_most=1)]


def growth(bench: Bench) -> list[Goal]:
    short, long = (_sync(bench, bench.upstream(size), f"{bench.scaled(size):,} commits") for size in (10_000, 100_000))
    return [Goal(long, short, at_most=12)]


def rewrite(bench: Bench) -> list[Goal]:
    upstream, (old, new) = bench.suite(), REWRITE
    our_site, their_site = (Site(bench, bench.monorepo(), upstream) for _ in range(2))
    our_site.configure(rules=f'replace = [{{ old = "{old}", new = "{new}" }}]\n')
    texts = {path: data for path, data in contents_of(upstream.repo, upstream.placed()).items() if b"\0" not in data}
    rewritten = {path: data.replace(old.encode(), new.encode()) for path, data in texts.items()}
    expected = with_contents(our_site.synced_to(), rewritten)
    ours = Contender("mirror", our_site, mirror("sync"), expected)
    theirs = Contender("git-filter-repo", their_site, peers.filter_repo(their_site, REWRITE), expected)
    return [Goal(theirs, ours, at_least=2)]


def merges(bench: Bench) -> list[Goal]:
    merged = _sync(bench, bench.upstream(merges=True), "with merges")
    return [Goal(merged, _sync(bench, bench.upstream(), "plain"), at_most=3)]


def local_edits(bench: Bench) -> list[Goal]:
    upstream = bench.upstream()
    site, first, last = _started(bench, upstream), upstream.placed(upstream.commits()[0]), upstream.placed()
    # An edit to a file that upstream deletes would be a conflict.
    edited = [path for path in first if path in last][::9][: len(first) // 10]

    def with_edit(files: Files) -> dict[str, bytes]:
        contents = contents_of(upstream.repo, {path: files[path] for path in edited})
        return {path: LOCAL_EDIT + data for path, data in contents.items()}

    with writing(site.monorepo) as writer:
        writer.commit("Edit some tests\n", [put(path, data) for path, data in with_edit(first).items()], [TIP])
    return _against_plain(bench, "with local edits", site, with_contents(site.synced_to(), with_edit(last)))


def after_move(bench: Bench) -> list[Goal]:
    """The move is a plain commit, which `mirror` has to find in the history."""
    site = _started(bench, bench.upstream(files=5_000))
    upstream = site.upstream
    with writing(site.monorepo) as writer:
        writer.commit("Move the tests\n", [rename(upstream.place, MOVED_PLACE)], [TIP])
    expected = site.own_files | Upstream(upstream.repo, upstream.folder, MOVED_PLACE).placed()
    return _against_plain(bench, "after a move", site, expected)


def _sync(bench: Bench, upstream: Upstream, name: str = "mirror") -> Contender:
    site = Site(bench, bench.monorepo(), upstream)
    return Contender(name, site, mirror("sync"), site.synced_to(), new_commits=len(upstream.commits()))


def _filter_repo(bench: Bench, upstream: Upstream) -> Contender:
    site = Site(bench, bench.monorepo(), upstream)
    return Contender(
        "git-filter-repo", site, peers.filter_repo(site), site.synced_to(), new_commits=len(upstream.commits())
    )


def _started(bench: Bench, upstream: Upstream) -> Site:
    """Has upstream's first commit, so that there are files to edit or move."""
    site = Site(bench, bench.monorepo(), upstream)
    site.prepare(mirror("sync", "--limit", "1"))
    site.drop_cache()
    return site


def _against_plain(bench: Bench, name: str, site: Site, expected: Files) -> list[Goal]:
    plain_site = _started(bench, site.upstream)
    plain = Contender("plain", plain_site, mirror("sync"), plain_site.synced_to())
    return [Goal(Contender(name, site, mirror("sync"), expected), plain, at_most=3)]


ROWS = {
    "import": suite,
    "import-10k": lambda bench: long_history(bench, 10_000),
    "import-100k": lambda bench: long_history(bench, 100_000),
    "import-growth": growth,
    "import-rewrite": rewrite,
    "import-merges": merges,
    "import-edits": local_edits,
    "import-moved": after_move,
}
