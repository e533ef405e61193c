"""How landed commits reach the monorepo."""

from collections.abc import Sequence
from typing import Protocol

from msgspec.structs import replace

from bot.config import Mirror
from bot.git.repository import Repository
from bot.replay.context import Context
from bot.replay.locate import Located, locate
from bot.replay.write import Draft
from bot.workflows.results import MirrorResult
from bot.workflows.stops import Words


def branch_of(destination: Repository, mirror: Mirror, number: int | str | None = None) -> str:
    """The branch of the mirror's pull request, or of the one that mirrors upstream's `number`."""
    name = f"{destination.branch}/{mirror.name}"
    return f"mirror/{name}" if number is None else f"mirror-pr/{name}/{number}"


class Delivery(Protocol):
    open_pull_request: str | None  # Its URL, once started.

    def start(self, context: Context) -> Located:
        """Sets the commit that the run builds on, and finds the position there."""

    def foresee(self, context: Context, drafts: Sequence[Draft], result: MirrorResult) -> MirrorResult:
        """Decides what is to be delivered, and writes nothing. A dry run ends here."""

    def finish(self, context: Context, head: str | None, result: MirrorResult, job: Words) -> MirrorResult | None:
        """Delivers the commits up to `head`. None: someone else moved first, and the run has to start over."""


class Push:
    """Straight onto the destination's branch."""

    open_pull_request: str | None = None

    def start(self, context: Context) -> Located:
        return locate(context)

    def foresee(self, context: Context, drafts: Sequence[Draft], result: MirrorResult) -> MirrorResult:
        return result

    def finish(self, context: Context, head: str | None, result: MirrorResult, job: Words) -> MirrorResult | None:
        destination = context.monorepo.repository
        if not head and destination.out_of_step:
            head = destination.tip
        if head and not destination.publish(context.monorepo, head):
            return None
        return replace(result, head=destination.tip)
