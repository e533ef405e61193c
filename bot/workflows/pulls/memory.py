"""What came of upstream's open pull requests at earlier polls.

It only saves calls: without it, all is looked at again and found to be in order.
"""

from functools import cached_property

from msgspec import Struct

from bot import github
from bot.config import Mirror
from bot.git.cache import Note, digest
from bot.replay.locate import locate
from bot.workflows.delivery import branch_of
from bot.workflows.results import MirroredPull
from bot.workflows.session import Session


class Settled(Struct):
    """It stands while its inputs are the same, and all that it waits for is open."""

    inputs: str
    outcome: MirroredPull | None
    waits_for: list[str]


class _Kept(Struct):
    open: github.OpenPulls | None = None
    settled: dict[int, Settled] = {}
    base: tuple[str | None, str] = (None, "")  # The monorepo's tip, and a digest of what it has of this mirror.


class Memory:
    def __init__(self, session: Session, mirror: Mirror, upstream: github.Repository) -> None:
        self._session = session
        self._mirror = mirror
        self._upstream = upstream
        self._destination = session.sides.hosted_destination
        key = f"{session.config.file} {mirror.name} {upstream.address}"
        self._note = Note(_Kept, key, session.sides.sources(mirror))
        self._kept = self._note.read() or _Kept()
        self._earlier, self._kept.settled = self._kept.settled, {}

    def poll(self) -> tuple[github.PullStatus, ...]:
        self._kept.open = self._upstream.pulls.poll(self._kept.open)
        return self._kept.open.statuses

    def recall(self, number: int, pull: github.PullRequest | None) -> Settled | None:
        """`pull` is None for one that has ended. What a poll does not ask about is forgotten."""
        settled = self._earlier.get(number)
        if settled and settled.inputs == self._inputs(number, pull):
            self._kept.settled[number] = settled
        return self._kept.settled.get(number)

    def settle(
        self, number: int, pull: github.PullRequest | None, outcome: MirroredPull | None, waits_for: list[str]
    ) -> None:
        self._kept.settled[number] = Settled(self._inputs(number, pull), outcome, waits_for)

    def save(self) -> None:
        self._note.write(self._kept)

    def _inputs(self, number: int, pull: github.PullRequest | None) -> str:
        upstream = [pull.head, pull.title, pull.body, pull.approvers, self._base] if pull else None
        tip = self._destination.heads().get(f"refs/heads/{branch_of(self._destination, self._mirror, number)}")
        return digest(upstream, tip, self._mirror, self._session.config.destination)

    @cached_property
    def _base(self) -> str:
        """Changes with the mirror's position and files, but not with every commit to the monorepo."""
        if self._kept.base[0] != self._destination.tip:
            with self._session.context(self._mirror, self._destination) as context:
                position = locate(context).position
                files = context.monorepo.files(context.monorepo_tip, context.view(position).layout.homes)
                self._kept.base = context.monorepo_tip, digest(position.base, position.ahead, list(files.items()))
        return self._kept.base[1]
