"""`mirror skip`."""

from bot.config import Config
from bot.engine import Skip
from bot.engine.plan import Plan, RewrittenError
from bot.errors import UsageError
from bot.history import dropped_commits
from bot.jobs import Operations, Series, require_certainty
from bot.provenance import Position
from bot.report import Report
from bot.repos import Repos
from bot.rules import Rules
from bot.run import run
from bot.session import Options, Session

MAX_REASON = 500


def skip(
    config: Config, revision: str, reason: str, *, mirror: str | None = None, options: Options | None = None
) -> Report:
    """Makes later syncs leave out a pending commit. `replay` can still bring it."""
    reason = " ".join(reason.split())
    if not 0 < len(reason) <= MAX_REASON:
        raise UsageError(f"Give a reason of 1 to {MAX_REASON} characters. It goes into the monorepo's history.")

    def job(series: Series) -> Operations:
        commit = series.repos.upstream.repository.resolve(revision)
        require_certainty(series.reading)
        if commit in series.position.skipped:
            series.remarks.notes.append(f"{commit[:12]} is already skipped.")
        elif commit in series.position.undone or _is_pending(series.repos, series.rules, series.position, commit):
            yield Skip(commit, reason, _former_id(series.repos, series.position, reason))
        else:
            raise UsageError(f"{commit[:12]} is not pending. To undo a commit that has landed, use `git revert`.")

    session = Session(config, options)
    return Report([run(session, config.one(mirror), job)], session.options.dry_run)


def _former_id(repos: Repos, position: Position, reason: str) -> tuple[str, ...]:
    """A skipped commit that is gone for good cannot be compared. To repeat its reason now is to name its new id."""
    gone = (each for each in dropped_commits(repos, position) if not repos.objects.has_commit(each))
    return tuple(each for each in gone if position.skipped.get(each) == reason)[:1]


def _is_pending(repos: Repos, rules: Rules, position: Position, commit: str) -> bool:
    try:
        plan = Plan(repos, rules, position)
    except RewrittenError:  # A commit that is back under a new id has to be skipped before the rewrite is accepted.
        base = position.at if position.at and repos.objects.has_commit(position.at) else None
        return commit in repos.upstream.graph(repos.upstream_tip, beyond=base)
    return plan.is_pending(commit) and commit not in plan.cherry_picked
