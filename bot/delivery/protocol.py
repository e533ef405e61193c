"""What a run asks of a way to deliver."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from bot.engine import NewCommit
from bot.git import Repository
from bot.history import Reading
from bot.report import MirrorResult
from bot.repos import Repos
from bot.rules import Rules


class Base(Struct, frozen=True):
    """What a run builds on: `repos` has that commit as the monorepo's tip, and `reading` is the position there."""

    repos: Repos
    rules: Rules
    reading: Reading


class Delivery(Protocol):
    """One way to get commits into the monorepo. A run calls these methods in order, and again if it lost a race."""

    destination: Repository
    open_pull_request: str | None  # Its URL, once `base` was called.

    def base(self, repos: Repos, rules: Rules) -> Base:
        """Chooses the commit to build on, and reads the position there."""

    def preview(self, base: Base, commits: Sequence[NewCommit], result: MirrorResult) -> MirrorResult:
        """Decides what is to be delivered, and writes nothing. A dry run ends here."""

    def publish(self, base: Base, head: str | None, result: MirrorResult) -> MirrorResult | None:
        """Delivers the commits up to `head`. None: someone else pushed first, and the run has to start over."""
