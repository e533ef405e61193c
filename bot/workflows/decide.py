"""`mirror skip` and `mirror adopt`: decisions that cannot be recomputed, so each is recorded in a commit."""

from bot.config import Config
from bot.errors import UsageError
from bot.provenance.position import Marker, Position
from bot.replay.context import Context
from bot.replay.dropped import dropped_decisions
from bot.replay.plan import Plan
from bot.replay.reshape import check_paths_match
from bot.replay.step import RewrittenError
from bot.workflows.prepare import require_certainty
from bot.workflows.results import Report
from bot.workflows.session import Options, Run, Session

MAX_REASON = 500


def skip(
    config: Config, revision: str, reason: str, *, mirror: str | None = None, options: Options | None = None
) -> Report:
    """Has `sync` pass over a pending commit. `replay` can still bring it."""
    reason = " ".join(reason.split())
    if not 0 < len(reason) <= MAX_REASON:
        raise UsageError(f"Give a reason of 1 to {MAX_REASON} characters. It goes into the monorepo's history.")

    def job(run: Run) -> None:
        context, position = run.context, run.lander.position
        commit = context.upstream.repository.resolve(revision)
        require_certainty(run)
        if commit in position.skipped:
            run.notes.append(f"{commit[:12]} is already skipped.")
            return
        if not _is_pending(context, position, commit):
            raise UsageError(f"{commit[:12]} is not pending. To undo a commit that has landed, use `git revert`.")
        text = f"Skip {context.repo or context.mirror.name} commit {commit[:12]}\n\n{reason}"
        run.lander.decide(text, Marker("skip", commit, position.rules, reason=reason))

    session = Session(config, options)
    return Report([session.run(config.one(mirror), job)], session.options.dry_run)


def adopt(config: Config, revision: str, *, mirror: str | None = None, options: Options | None = None) -> Report:
    """Declares that the monorepo matches an upstream commit. Whatever differs is a local edit from then on."""

    def job(run: Run) -> None:
        context, position = run.context, run.lander.position
        commit = context.upstream.repository.resolve(revision)
        check_paths_match(context, position)
        if not context.upstream.reaches(context.upstream_tip, commit):
            raise UsageError(f"{commit[:12]} is not on the upstream branch.")
        dropped = dropped_decisions(context, position)
        if commit == position.base and not (run.located.doubt or dropped):
            run.notes.append(f"The position is {commit[:12]} already.")
            return
        text = f"Adopt {context.repo or context.mirror.name} at {commit[:12]}"
        run.lander.decide(text, Marker("adopt", commit, position.rules, dropped=dropped))

    session = Session(config, options)
    return Report([session.run(config.one(mirror), job)], session.options.dry_run)


def _is_pending(context: Context, position: Position, commit: str) -> bool:
    try:
        plan = Plan(context, position)
    except RewrittenError:  # A commit that is back under a new id has to be skipped before the rewrite is accepted.
        base = position.base if position.base and context.objects.has_commit(position.base) else None
        return commit in context.upstream.graph(context.upstream_tip, beyond=base)
    return plan.is_pending(commit) and commit not in plan.given
