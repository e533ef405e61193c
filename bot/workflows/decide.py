"""`mirror skip` and `mirror adopt`: decisions that cannot be recomputed, so each is recorded in a commit."""

from bot.config import Config
from bot.errors import UsageError
from bot.provenance.position import Marker
from bot.replay.plan import Plan
from bot.replay.reshape import check_paths_match
from bot.replay.rewind import dropped_decisions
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
        plan = Plan(context, position)
        if commit in plan.given or not plan.is_pending(commit):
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
