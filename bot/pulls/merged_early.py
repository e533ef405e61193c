"""Upstream's pull requests that the monorepo merged first, by a squash that dropped their markers."""

from bot.delivery.pull_branch import BotBranch
from bot.engine.plan import Plan
from bot.jobs import Series
from bot.provenance import CherryPicked, bot_branch, read_markers
from bot.session import Session

# Each costs a call. The oldest are the likeliest to have been open at an earlier run.
MOST_LOOKUPS = 10


def merged_early(session: Session, series: Series, plan: Plan) -> list[CherryPicked]:
    """What the monorepo took of the plan's pull requests while they were open."""
    repos, name, api, destination = series.repos, series.rules.name, session.destination_api, session.destination
    if not api or not series.position.base:
        return []
    found = []
    for index, number in enumerate(dict.fromkeys(filter(None, repos.pulls.ask(x.commit for x in plan.line).values()))):
        branch = bot_branch(destination, name, number)
        if index < MOST_LOOKUPS or f"refs/heads/{branch}" in session.hosted_destination.heads():
            merged = api.own_pulls.find(branch, str(destination.branch)).merged
            messages = b"".join(
                BotBranch(repos, series.rules, str(repos.monorepo_tip)).dropped_by_squash(merged).values()
            )
            markers = [marker for marker in read_markers(messages, name) if marker.base]
            found += [CherryPicked(newest.target, newest.base, number) for newest in markers[:1]]
    return found
