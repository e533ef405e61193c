"""What came of upstream's open pull requests at earlier polls."""

from functools import cached_property

from msgspec import Struct

from bot.config import Mirror
from bot.engine import view_at
from bot.forge import Api, PolledPulls, PullRequest, PullStatus
from bot.git import CacheEntry, digest
from bot.history import read_history
from bot.provenance import bot_branch
from bot.report import MirroredPull
from bot.session import Session, open_mirror


class Settled(Struct):
    """The outcome for one pull request. It holds while its inputs are the same, and all that it waits for is open."""

    inputs: str
    outcome: MirroredPull | None
    waits_for: list[str]


class _Kept(Struct):
    open: PolledPulls | None = None
    settled: dict[int, Settled] = {}
    base: tuple[str | None, str] = (None, "")  # The monorepo's tip, and a digest of what it has of this mirror.


class OutcomeCache:
    """The cached outcomes. They only save calls: without them, each pull request is looked at again."""

    def __init__(self, session: Session, mirror: Mirror, upstream: Api) -> None:
        self._session, self._mirror, self._upstream = session, mirror, upstream
        self._destination = session.hosted_destination
        self._cached = CacheEntry(_Kept, f"{session.config.file} {mirror.name} {upstream.url}", session.sources(mirror))
        self._kept = self._cached.read() or _Kept()
        self._earlier, self._kept.settled = self._kept.settled, {}

    def poll(self) -> tuple[PullStatus, ...]:
        self._kept.open = self._upstream.pulls.poll(self._kept.open)
        return self._kept.open.statuses

    def look_up(self, number: int, pull: PullRequest | None) -> Settled | None:
        """`pull` is None for one that has ended. Entries that a poll does not look up are dropped."""
        settled = self._earlier.get(number)
        if settled and settled.inputs == self._inputs(number, pull):
            self._kept.settled[number] = settled
        return self._kept.settled.get(number)

    def settle(self, number: int, pull: PullRequest | None, outcome: MirroredPull | None, waits_for: list[str]) -> None:
        self._kept.settled[number] = Settled(self._inputs(number, pull), outcome, waits_for)

    def save(self) -> None:
        self._cached.write(self._kept)

    def _inputs(self, number: int, pull: PullRequest | None) -> str:
        upstream = [pull.head, pull.title, pull.body, pull.approvers, self._base] if pull else None
        tip = self._destination.heads().get(bot_branch(self._destination, self._mirror.name, number))
        return digest(upstream, tip, self._mirror, self._session.config.destination)

    @cached_property
    def _base(self) -> str:
        """It changes with the mirror's position and files, but not with every commit to the monorepo."""
        if self._kept.base[0] != self._destination.tip:
            with open_mirror(self._session, self._mirror, self._destination) as (repos, rules):
                position = read_history(repos, rules).position
                files = repos.monorepo.files(repos.monorepo_tip, view_at(repos, rules, position).layout.mirror_roots)
                self._kept.base = repos.monorepo_tip, digest(position.at, position.cherry_picked, files)
        return self._kept.base[1]
