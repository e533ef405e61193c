"""What a delivery is, and the plain one."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from bot.engine import NewCommit
from bot.git import Repository
from bot.history import Reading, read_history
from bot.report import MirrorResult
from bot.repos import Repos
from bot.rules import Rules
from bot.session import Words


class Base(Struct, frozen=True):
    """What a run builds on: `repos` has that commit as the monorepo's tip, and `reading` is the position there."""

    repos: Repos
    rules: Rules
    reading: Reading


class Delivery(Protocol):
    """One way to get commits into the monorepo. A run calls these methods in order, and again if it lost a race."""

    destination: Repository
    open_pull_request: str | None  # Its URL, once `base` was called.

    def base(self, repos: Repos, rules: Rules) -> Base: ...
    def preview(self, base: Base, commits: Sequence[NewCommit], result: MirrorResult) -> MirrorResult:
        """Decides what is to be delivered, and writes nothing. A dry run ends here."""

    def publish(self, base: Base, head: str | None, result: MirrorResult, resolve_with: Words) -> MirrorResult | None:
        """Delivers the commits up to `head`. None: someone else pushed first, and the run has to start over."""


class Push:
    """Delivers straight onto the destination's branch."""

    open_pull_request: str | None = None

    def __init__(self, destination: Repository) -> None:
        self.destination = destination

    def base(self, repos: Repos, rules: Rules) -> Base:
        return Base(repos, rules, read_history(repos, rules))

    def preview(self, base: Base, commits: Sequence[NewCommit], result: MirrorResult) -> MirrorResult:
        return result

    def publish(self, base: Base, head: str | None, result: MirrorResult, resolve_with: Words) -> MirrorResult | None:
        if not head and self.destination.out_of_step:
            head = self.destination.tip
        if head and not self.destination.publish(base.repos.monorepo, head):
            return None
        return replace(result, head=self.destination.tip)
