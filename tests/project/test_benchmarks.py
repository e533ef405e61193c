"""The benchmark harness, at a tiny scale. Nothing here asserts a timing."""

import pytest
from click.testing import CliRunner

from benchmarks import peers
from benchmarks.__main__ import main
from benchmarks.bench import Bench
from benchmarks.checks import require_sound
from benchmarks.errors import RowFailedError
from benchmarks.repos import files_of, git
from benchmarks.rows import ROWS, imports
from benchmarks.sites import mirror

pytestmark = pytest.mark.slow

SCALE = 0.001


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("benchmarks")


@pytest.fixture
def benchmark(work):
    return lambda *words: CliRunner().invoke(main, [*words, f"--scale={SCALE}", "--runs=1", f"--work={work}"])


def test_rows_print_their_figures_and_goals(benchmark):
    result = benchmark("import", "traffic-cold")
    assert result.exit_code == 0, result.output
    assert "| import | time | git-filter-repo: " in result.stdout
    assert "| traffic-cold | HTTP round trips | " in result.stdout
    assert "- Hardware: " in result.stdout


def test_runners_that_race_for_one_branch_land_each_commit_once(work):
    bench = Bench(work, SCALE)
    with bench.cleanup:
        racing = ROWS["runners"](bench)[0].dividend
        racing.site.prepare(racing.command)
        assert files_of(racing.site.monorepo) == racing.expected
        require_sound(racing.site.monorepo)


def test_a_wrong_tree_is_caught(benchmark, monkeypatch):
    monkeypatch.setattr(imports, "mirror", lambda *arguments: mirror(*arguments, "--limit", "1"))
    result = benchmark("import")
    assert result.exit_code == 1
    assert "mirror: wrong tree" in result.stderr
    assert "| import | **failed** |" in result.stdout


def test_a_monorepo_that_lacks_objects_of_its_own_is_caught(work, tmp_path):
    bench = Bench(work, SCALE)
    with bench.cleanup:
        git(tmp_path, "clone", "--bare", "--shared", bench.monorepo(), "borrower.git")
    borrower = tmp_path / "borrower.git"
    with pytest.raises(RowFailedError, match="another repository's objects"):
        require_sound(borrower)
    (borrower / "objects/info/alternates").unlink()
    with pytest.raises(RowFailedError, match="git fsck failed"):
        require_sound(borrower)


def test_a_missing_peer_is_reported(benchmark, monkeypatch):
    monkeypatch.setattr(peers, "copybara_program", lambda: None)
    result = benchmark("idle")
    assert result.exit_code == 0, result.output
    assert "| idle | skipped: copybara is not on PATH |" in result.stdout


def test_the_seed_decides_the_history(tmp_path):
    def tip(folder, seed):
        bench = Bench(tmp_path / folder, SCALE, seed)
        with bench.cleanup:
            return git(bench.upstream(merges=True).repo, "rev-parse", "main")

    assert tip("first", 1) == tip("again", 1) != tip("other", 2)
