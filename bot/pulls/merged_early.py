"""Upstream's pull requests that the monorepo merged first, by a squash that dropped their markers."""

from bot.delivery.pull_branch import BotBranch
from bot.engine.plan import Plan
from bot.provenance import CherryPicked, bot_branch, read_markers
from bot.repos import Repos
from bot.rules import Rules
from bot.session import Session

# Each costs a call. The oldest are the likeliest to have been open at an earlier run.
MOST_LOOKUPS = 10


def merged_early(session: Session, repos: Repos, rules: Rules, plan: Plan) -> list[CherryPicked]:
    """What the monorepo took of the plan's pull requests while they were open."""
    if not (api := session.destination_api):
        return []
    found, destination, compared = [], session.destination, BotBranch(repos, rules, str(repos.monorepo_tip))
    for index, number in enumerate(dict.fromkeys(filter(None, repos.pulls.ask(x.commit for x in plan.line).values()))):
        branch = bot_branch(destination, rules.name, number)
        if index < MOST_LOOKUPS or branch in session.hosted_destination.heads():
            lost = compared.lost_in_squash(api.own_pulls.find(branch, str(destination.branch)).merged)
            if newest := next((x for x in read_markers(b"".join(lost.values()), rules.name) if x.base), None):
                found.append(CherryPicked(newest.target, newest.base, number))
    return found
