"""The job of `mirror sync`."""

from collections.abc import Iterator

from msgspec import Struct

from bot.engine import BlockedError, Pick, Recall, Record
from bot.engine.plan import Plan, with_pull_numbers
from bot.git import shown
from bot.jobs.in_order import Squash, picks_in_order
from bot.jobs.prepare import follow_rules, prepare
from bot.jobs.questions import require_nothing_undone
from bot.jobs.series import Operations, Series
from bot.provenance import MOST_REWORKS
from bot.pulls.holds import until_held
from bot.session import Session


class Sync(Struct, frozen=True):
    """Picks all that is pending. It ends early at a pick that is held, or at a limit."""

    session: Session
    limit: int | None = None
    until: str | None = None
    accept_rewrite: bool = False
    end_skips: bool = False

    def __call__(self, series: Series) -> Operations:
        session, repos, rules = self.session, series.repos, series.rules
        end = repos.upstream.repository.resolve(self.until) if self.until else None

        def allowed(plan: Plan) -> Iterator[Pick]:
            return until_held(session, repos, rules, with_pull_numbers(repos, plan.picks()), series.remarks)

        yield from prepare(series, end, allowed if self.accept_rewrite else None, end_skips=self.end_skips)
        require_nothing_undone(repos, rules, series.position, series.echoes)
        yield from follow_rules(series, end)
        plan = Plan(repos, rules, series.position, end)
        if rules.mirror.open_pulls:
            from bot.pulls.merged_early import merged_early

            yield Recall(merged_early(session, repos, rules, plan) if series.position.at else [])
            plan = Plan(repos, rules, series.position, end)
        squash: Squash = "each pull" if rules.mirror.history == "squash" else None
        try:
            yield from picks_in_order(session, series, plan, allowed(plan), self.limit, squash)
        except BlockedError:
            yield from _record_position(series)
            raise
        if not series.is_resolved:
            yield from follow_rules(series, end)
        yield from _record_position(series)
        if series.commits and (forgotten := series.reading.position.reworks[:-MOST_REWORKS]):
            series.remarks.notes.append(
                f"Only the last {MOST_REWORKS} local edits that were taken away are remembered. If upstream brings "
                f"one that {forgotten[-1].commit[:12]} or an earlier commit took away, it may land unasked."
            )
        if plan.line:
            was, now = repos.tree(plan.line[0].previous), repos.tree(repos.upstream_tip)
            series.remarks.notes += [
                f"Upstream no longer has `{shown(root)}`. If it was renamed, point `paths` at the new name."
                for root in rules.paths
                if root and not now.has(root) and (was.has(root) or series.position.skipped)
            ]


def _record_position(series: Series) -> Operations:
    """Gives a marker to a position that was found by content. Otherwise a force-push there would go unnoticed."""
    yield from series.record_present_pick()
    if series.reading.is_found and series.position.at and not series.commits:
        yield Record(series.position.at)
