"""How landed commits reach the monorepo."""

from typing import Protocol

from msgspec.structs import replace

from bot.config import Mirror
from bot.git.repository import Repository
from bot.replay.context import Context
from bot.replay.locate import Located, locate
from bot.workflows.results import MirrorResult


def branch_of(destination: Repository, mirror: Mirror, number: int | str | None = None) -> str:
    """The branch of the mirror's pull request, or of the one that mirrors upstream's `number`."""
    name = f"{destination.branch}/{mirror.name}"
    return f"mirror/{name}" if number is None else f"mirror-pr/{name}/{number}"


class Delivery(Protocol):
    open_pull_request: str | None  # Its URL, once started.

    def start(self, context: Context) -> Located:
        """Sets the commit that the run builds on, and finds the position there."""

    def finish(self, context: Context, head: str | None, result: MirrorResult) -> MirrorResult | None:
        """Delivers the commits up to `head`. None: someone else moved first, and the run has to start over."""


class Push:
    """Straight onto the destination's branch."""

    open_pull_request: str | None = None

    def start(self, context: Context) -> Located:
        return locate(context)

    def finish(self, context: Context, head: str | None, result: MirrorResult) -> MirrorResult | None:
        destination = context.monorepo.repository
        if not head and destination.out_of_step:
            head = destination.tip
        if head and not destination.publish(context.monorepo, head):
            return None
        return replace(result, head=destination.tip)
