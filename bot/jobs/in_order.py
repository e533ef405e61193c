"""Handing on a plan's picks: prepared in batches, squashed if that is wanted, and up to a limit."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Literal

from bot.engine import BlockedError, Pick
from bot.engine.plan import Plan, premerge_unfolding, squash_groups, squashed, with_original_commits
from bot.engine.plan.batches import in_batches, prefetch_picks, premerge_local_edits, prepared
from bot.jobs.series import Operations, Series
from bot.session import Session

MERGES_AT_ONCE = 256

Squash = Literal["each pull", "all", None]  # Which picks become one commit.


def picks_in_order(
    session: Session, series: Series, plan: Plan, picks: Iterable[Pick], limit: int | None, squash: Squash
) -> Operations:
    """Yields the picks. It ends after a person's resolution, so that they see the result before more is applied."""
    repos = series.repos
    if squash and repos.pulls.has_api:
        picks = (pick for batch in in_batches(picks, None) for pick in with_original_commits(repos, series.view, batch))
    if repos.upstream.repository.partial or repos.monorepo.repository.partial:
        # One round trip, unless a limit makes it likely that the rest is not needed.
        picks = prepared(picks, limit and limit + 1, partial(prefetch, series))
    if not squash and (not series.is_first_import or any(link.merged for link in plan.line)):
        picks = prepared(picks, limit + 1 if limit else MERGES_AT_ONCE, partial(_premerge, series))
    if session.options.progress:
        picks = _reported(session, f"Replaying {series.rules.name}", plan, picks)
    if squash:
        for group in squash_groups(picks, limit, by_pull=squash == "each pull"):
            if series.is_resolved:
                break
            yield from _as_one(series, group)
        return
    most = None if limit is None else len(series.commits) + limit
    for pick in picks:
        if series.is_resolved or (most is not None and len(series.commits) >= most):
            break
        yield pick


def prefetch(series: Series, picks: Sequence[Pick]) -> None:
    prefetch_picks(series.repos, series.view, series.tree, picks, will_write=series.will_write)


def _premerge(series: Series, picks: Sequence[Pick]) -> None:
    premerge_unfolding(series.repos, picks)
    if not series.is_first_import:
        premerge_local_edits(series.repos, series.view, series.tree, picks)


def _reported(session: Session, what: str, plan: Plan, picks: Iterable[Pick]) -> Iterator[Pick]:
    done = {link.commit: count for count, link in enumerate(plan.line)}
    for pick in picks:
        session.progress(what, done.get(pick.end, 0), len(done))
        yield pick


def _as_one(series: Series, group: list[Pick]) -> Operations:
    """Squashes the group. If it is blocked, the picks before the one at fault are squashed, and that one stops."""
    try:
        yield squashed(group)
    except BlockedError:
        if len(group) == 1:
            raise
        good, blocked = series.trial(group)
        # If each pick applies on its own, that is thanks to a person's resolution of one of them.
        for part in [group[:good], group[good : good + 1]] if blocked else [[pick] for pick in group]:
            if part and not series.is_resolved:
                yield from _as_one(series, part)
