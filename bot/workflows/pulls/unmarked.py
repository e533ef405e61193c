"""Upstream's pull requests that the monorepo merged first, by a squash that dropped their markers."""

from bot.provenance.position import Ahead
from bot.provenance.trailers import read_markers
from bot.replay.plan import Plan
from bot.workflows.delivery import branch_of
from bot.workflows.pulls.branch import dropped_by_squash
from bot.workflows.session import Run

# Each costs a call. The oldest are the likeliest to have been open at an earlier run.
MOST_LOOKUPS = 10


def merged_here_unmarked(run: Run, plan: Plan) -> list[Ahead]:
    """What the monorepo took of pending pull requests while they were open."""
    context, sides = run.context, run.session.sides
    api = sides.destination_api
    if not api or not run.lander.position.base:
        return []
    pending = list(dict.fromkeys(filter(None, context.pulls.ask(link.commit for link in plan.line).values())))
    found = []
    for index, number in enumerate(pending):
        branch = branch_of(sides.destination, context.mirror, number)
        if index < MOST_LOOKUPS or f"refs/heads/{branch}" in sides.hosted_destination.heads():
            merged = api.own_pulls.find(branch, str(sides.destination.branch)).merged
            messages = b"".join(dropped_by_squash(context, str(context.monorepo_tip), merged).values())
            markers = [marker for marker in read_markers(messages, context.mirror.name) if marker.base]
            found += [Ahead(newest.target, newest.base, number) for newest in markers[:1]]
    return found
