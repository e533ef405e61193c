"""Delivery by push."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.delivery.protocol import Base
from bot.engine import NewCommit
from bot.git import Repository
from bot.history import read_history
from bot.report import MirrorResult
from bot.repos import Repos
from bot.rules import Rules


class Push:
    """Delivers straight onto the destination's branch."""

    open_pull_request: str | None = None

    def __init__(self, destination: Repository) -> None:
        self.destination = destination

    def base(self, repos: Repos, rules: Rules) -> Base:
        return Base(repos, rules, read_history(repos, rules))

    def preview(self, base: Base, commits: Sequence[NewCommit], result: MirrorResult) -> MirrorResult:
        return result

    def publish(self, base: Base, head: str | None, result: MirrorResult) -> MirrorResult | None:
        if not head and self.destination.out_of_step:
            head = self.destination.tip
        if head and not self.destination.publish(base.repos.monorepo, head):
            return None
        return replace(result, head=self.destination.tip)
