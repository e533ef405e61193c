"""Going along one plan, marker by marker."""

from itertools import chain

from bot.engine import Pick
from bot.engine.plan import Plan, premerge_unfolding, prepared
from bot.provenance import ROOT, Position
from bot.repos import Repos
from bot.rules import Rules


class PlanCursor:
    """A plan, and how far along it the markers have come."""

    def __init__(self, repos: Repos, rules: Rules, position: Position) -> None:
        plan = Plan(repos, rules, position)
        self._repos, self._position, self._at = repos, position, position.at
        self.ranks = {link.commit: rank for rank, link in enumerate(plan.line, 1)}
        if rules.mirror.since and (start := plan.line[0].previous if plan.line else plan.end):
            self.ranks[start] = 0
        self._picks = prepared(plan.picks(), 64, self._prepare)
        self._waiting: Pick | None = None

    def goes_on_from(self, position: Position) -> bool:
        own = self._position
        is_alike = (position.at, position.mapping, position.skipped) == (self._at, own.mapping, own.skipped)
        return is_alike and set(own.cherry_picked).issuperset(position.cherry_picked)

    def take(self, target: str) -> list[Pick] | None:
        """The picks up to `target`. None if no pick ends there."""
        if target not in self.ranks:
            return None
        taken = []
        while pick := self._waiting or next(self._picks, None):
            self._waiting = None
            if self.ranks[pick.end] > self.ranks[target]:
                if self.ranks.get(pick.start or ROOT, 0) < self.ranks[target]:
                    return None
                self._waiting = pick
                break
            taken.append(pick)
            if pick.end == target:
                break
        self._at = target
        return taken

    def _prepare(self, picks: list[Pick]) -> None:
        for_members = (change for pick in picks for member in pick.members for change in member.changes)
        self._repos.upstream.prefetch_changes(chain(for_members, *(pick.changes for pick in picks)))
        premerge_unfolding(self._repos, picks)
