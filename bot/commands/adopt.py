"""`mirror adopt`."""

from bot.config import Config
from bot.engine import Adopt
from bot.engine.plan import check_paths_match
from bot.errors import UsageError
from bot.history import dropped_commits, is_rewritten
from bot.jobs import Operations, Series
from bot.report import Report
from bot.run import run
from bot.session import Options, Session


def adopt(config: Config, revision: str, *, mirror: str | None = None, options: Options | None = None) -> Report:
    """Declares that the monorepo matches an upstream commit. Whatever differs is a local edit from then on."""

    def job(series: Series) -> Operations:
        repos, position = series.repos, series.position
        commit = repos.upstream.repository.resolve(revision)
        check_paths_match(repos, series.rules, position)
        if not repos.upstream.is_ancestor(commit, repos.upstream_tip):
            raise UsageError(f"{commit[:12]} is not on the upstream branch.")
        dropped = dropped_commits(repos, position)
        if commit == position.at and not (series.reading.ambiguity or dropped):
            series.remarks.notes.append(f"The position is {commit[:12]} already.")
        else:
            # The earlier rules may have been those for another repository.
            is_anew = not position.follows(series.rules) and is_rewritten(repos, series.rules, position)
            yield Adopt(commit, dropped, position.under(series.rules) if is_anew else None)

    session = Session(config, options)
    return Report([run(session, config.one(mirror), job)], session.options.dry_run)
