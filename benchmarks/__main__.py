"""The command line."""

import sys
from fnmatch import fnmatchcase
from pathlib import Path

import click
import platformdirs

from benchmarks import report
from benchmarks.bench import Bench, Upstream
from benchmarks.errors import RowFailedError, RowSkippedError
from benchmarks.race import race
from benchmarks.repos import git
from benchmarks.rows import ROWS


@click.command(epilog="\b\nRows:\n  " + "\n  ".join(ROWS), context_settings={"show_default": True})
@click.argument("patterns", nargs=-1, metavar="[ROW]...")
@click.option("--runs", type=click.IntRange(min=1), default=3, help="Timed runs of each contender.")
@click.option("--scale", type=click.FloatRange(min=0, min_open=True), default=1.0, help="Multiplies generated sizes.")
@click.option("--seed", type=int, default=1, help="Of the generated histories.")
@click.option(
    "--upstream",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A real repository, in place of the generated suite. It is only read.",
)
@click.option("--map", "mapping", metavar="FROM=TO", help="The real repository's folder, and its place.")
@click.option(
    "--work",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=platformdirs.user_cache_dir("mirror-benchmarks"),
    help="Keeps generated inputs for reuse.",
)
def main(
    patterns: tuple[str, ...], runs: int, scale: float, seed: int, upstream: Path, mapping: str, work: Path
) -> None:
    """Time mirror beside its peers, and print a Markdown table. ROW may be a pattern; the default is all.

    Exits with 1 if a command fails or leaves a wrong result. A missed goal shows only in the table.
    """
    names, bench = _select(patterns), Bench(work, scale, seed, _real_upstream(upstream, mapping))
    click.echo(report.header())
    passed = [_run_row(name, bench, runs) for name in names]
    click.echo(report.footer(bench, runs))
    sys.exit(0 if all(passed) else 1)


def _select(patterns: tuple[str, ...]) -> list[str]:
    names = []
    for pattern in patterns or ("*",):
        if not (matches := [name for name in ROWS if fnmatchcase(name, pattern)]):
            raise click.UsageError(f"No row matches `{pattern}`. The rows are {', '.join(ROWS)}.")
        names += matches
    return list(dict.fromkeys(names))


def _real_upstream(repo: Path | None, mapping: str | None) -> Upstream | None:
    if not repo and not mapping:
        return None
    folder, _, place = (part.strip("/") for part in (mapping or "").partition("="))
    if not (repo and folder and place) or "." in (folder, place):
        raise click.UsageError("Give both --upstream REPOSITORY and --map FROM=TO, with two folders below the roots.")
    try:
        git(repo, "ls-tree", f"HEAD:{folder}")
    except RowFailedError as error:
        raise click.UsageError(f"{repo} is not a repository with a folder `{folder}`.") from error
    return Upstream(repo, folder, place)


def _run_row(name: str, bench: Bench, runs: int) -> bool:
    click.echo(name, err=True)
    try:
        with bench.cleanup:
            goals = ROWS[name](bench)
            result = race(goals, runs)
    except RowSkippedError as reason:
        click.echo(report.note_line(name, f"skipped: {reason}"))
    except RowFailedError as error:
        click.echo(f"  {error}", err=True)
        click.echo(report.note_line(name, "**failed**"))
        return False
    else:
        click.echo("\n".join(report.goal_line(name, goal, result) for goal in goals))
    return True


if __name__ == "__main__":
    main()
