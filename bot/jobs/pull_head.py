"""Picking a pull request that is not on the upstream branch."""

from msgspec.structs import replace

from bot.engine import BlockedError
from bot.engine.plan import pick_of_pull, squashed
from bot.forge import PullRequest
from bot.jobs.in_order import prefetch
from bot.jobs.prepare import require_certainty
from bot.jobs.series import Operations, Series
from bot.pulls.holds import until_held
from bot.pulls.lookup import PullHead
from bot.report import Held
from bot.session import Session


def pick_head(series: Series, pull: PullHead, *, squash: bool) -> Operations:
    pick = pick_of_pull(series.repos, series.rules, series.position, pull.number, pull.head, pull.target)
    if pull.head in series.position.picked_commits:
        series.remarks.notes.append(f"#{pull.number} is already there.")
    elif not pick.changes:
        series.remarks.notes.append(f"#{pull.number} changes nothing that is mirrored.")
    else:
        pick = replace(squashed([pick]) if squash else pick, is_unmerged=pull.is_unmerged)
        prefetch(series, [pick])
        yield pick


def pick_open_pull(session: Session, pull: PullRequest, series: Series) -> Operations:
    """The job that mirrors an open pull request. It picks the very head that passed the gates."""
    repos, position, upstream, tip = series.repos, series.position, series.repos.upstream, series.repos.upstream_tip
    require_certainty(series.reading)
    repos.pulls.known[pull.number] = pull
    if not upstream.fetch_commits(pull.head):
        return
    pick = pick_of_pull(repos, series.rules, position, pull.number, pull.head, tip)
    if not list(until_held(session, repos, series.rules, [pick], series.remarks)):
        return
    try:
        head = PullHead(pull.number, pull.head, tip, is_unmerged=True)
        yield from pick_head(series, head, squash=series.rules.mirror.history == "squash")
    except BlockedError as error:
        # It is no conflict if the pull request builds on commits that the mirror has yet to bring.
        start = upstream.merge_base(tip, pull.head)
        pending = {change.path for change in upstream.diff(position.at, start, list(position.paths))}
        is_pending = start and not (position.at and upstream.is_ancestor(start, position.at))
        if not is_pending or pending.isdisjoint(problem.upstream_path for problem in error.blocked.problems):
            raise
        series.remarks.held = Held(pull.head, pull.number, [f"the pending commits up to {str(start)[:12]}"])
