"""What all commands share: opening both sides, and delivering what a job lands."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec import Struct

from bot.config import Config, Mirror, read_text
from bot.errors import ExternalError, MirrorError, NeedsPersonError, UsageError
from bot.git.address import Address, parse_address
from bot.git.local import LocalRepository
from bot.git.remote import RemoteRepository
from bot.git.repository import Repository
from bot.git.workbench import open_workbench
from bot.replay.apply import Resolutions
from bot.replay.context import Context
from bot.replay.land import Lander
from bot.replay.lfs import Lfs
from bot.replay.locate import Located, locate
from bot.rules.authors import Authors
from bot.workflows.earlier_rules import find_rules, path_in_checkout
from bot.workflows.results import MirrorResult, Stop, landed
from bot.workflows.stops import Words, stop_for

MOST_RACES = 100

Progress = Callable[[str, int, int | None], None]  # What is being done, how far it is, and of how much.


class Options(Struct, frozen=True, kw_only=True):
    """What any command that writes can be told."""

    dry_run: bool = False
    push: bool = False
    previous_config: Path | None = None
    progress: Progress | None = None


class Run(Struct):
    """One try at a job, on one tip of the monorepo."""

    session: "Session"
    context: Context
    located: Located
    lander: Lander
    notes: list[str] = []


class Session:
    def __init__(self, config: Config, options: Options | None) -> None:
        self.config = config
        self.options = options or Options()
        self.destination = self._open_destination()
        self._upstreams: dict[tuple[str, str | None], Repository] = {}
        self._polled: dict[Repository, MirrorError | None] = {}

    def address(self, text: str) -> Address:
        return parse_address(text, self.config.file.parent)

    def upstream(self, mirror: Mirror) -> Repository:
        key = mirror.upstream, mirror.branch
        if key not in self._upstreams:
            address = self.address(mirror.upstream)
            self._upstreams[key] = (
                LocalRepository(address.path, mirror.branch)
                if address.path
                else RemoteRepository(str(address), mirror.branch, start_shallow=False)
            )
        return self._upstreams[key]

    def poll(self, mirrors: Sequence[Mirror]) -> None:
        """Asks all sides for their tips at once. An upstream's failure is kept for `polled` to raise."""
        fresh = [each for each in {self.destination, *map(self.upstream, mirrors)} if each not in self._polled]
        self.progress("Polling", 0, None)
        self._polled.update(zip(fresh, _at_once([repository.poll for repository in fresh]), strict=True))
        if error := self._polled[self.destination]:
            raise error

    def polled(self, mirror: Mirror) -> Repository:
        upstream = self.upstream(mirror)
        self.poll([mirror])
        if error := self._polled[upstream]:
            raise error
        if not upstream.tip:
            raise UsageError(f"{upstream.label} has no commits.")
        return upstream

    @contextmanager
    def context(self, mirror: Mirror) -> Iterator[Context]:
        upstream, folder = self.polled(mirror), self.config.file.parent
        authors = Authors(
            mirror.author, read_text(folder / mirror.authors.replace("\\", "/")) if mirror.authors else ""
        )
        remotes = [side for side in (upstream, self.destination) if isinstance(side, RemoteRepository)]
        self.progress(f"Fetching {mirror.name}", 0, None)
        for error in filter(None, _at_once([remote.fetch for remote in remotes])):
            raise error
        repo = mirror.repo or self.address(mirror.upstream).repo
        earlier = partial(find_rules, self.config, self.options.previous_config)
        with open_workbench(self.destination, upstream) as bench:
            yield Context(
                mirror, repo, authors, bench, upstream, self.destination, path_in_checkout(self.config), earlier
            )

    def begin(self, context: Context, resolutions: Resolutions | None = None, *, dry_run: bool) -> Run:
        self.progress(f"Finding the position of {context.mirror.name}", 0, None)
        located = locate(context)
        return Run(self, context, located, Lander(context, located, resolutions or {}, dry_run=dry_run))

    def run(
        self,
        mirror: Mirror,
        job: Callable[[Run], None],
        resolve_with: Words = (),
        resolutions: Callable[[Context], Resolutions] | None = None,
    ) -> MirrorResult:
        """Delivers what `job` lands before it ends or stops. Who loses a race replans on the new tip."""
        lfs = Lfs()
        for race in range(MOST_RACES):
            with self.context(mirror) as context:
                run = self.begin(context, resolutions and resolutions(context), dry_run=self.options.dry_run)
                run.lander.refusals, stop = lfs.refusals, None
                try:
                    job(run)
                except NeedsPersonError as error:
                    stop = self.stop(mirror, error, resolve_with)
                run.lander.record_present()
                if not self.options.dry_run and not lfs.admits(context, run.lander.writer.drafts):
                    continue
                ids = run.lander.writer.finish()
                commits = landed(run.lander.writer.drafts, ids)
                if self._deliver(context, ids[-1] if ids else None):
                    return MirrorResult(mirror.name, commits, self.destination.tip, run.notes, stop)
            time.sleep(random.uniform(0, 0.05 * min(race, 20)))  # So that racing runners fall out of step.
            self.destination.poll()
        raise ExternalError(f"`{self.destination.branch}` moved under each of {MOST_RACES} tries. Nothing changed.")

    def stop(self, mirror: Mirror, error: MirrorError, resolve_with: Words = ()) -> Stop:
        return stop_for(error, partial(self.command, mirror), resolve_with)

    def command(self, mirror: Mirror, words: Words) -> str:
        """A command line that goes on with the same mirror, in the same way."""
        which = (
            [] if len(self.config.mirrors) == 1 else [mirror.name] if words[0] == "sync" else ["--mirror", mirror.name]
        )
        earlier = ["--previous-config", str(self.options.previous_config)] if self.options.previous_config else []
        return self.config.command(*words, *which, *(["--push"] if self.options.push else []), *earlier)

    def progress(self, what: str, done: int, total: int | None) -> None:
        if self.options.progress:
            self.options.progress(what, done, total)

    def _deliver(self, context: Context, head: str | None) -> bool:
        if not head and self.destination.out_of_step:
            head = self.destination.tip
        if not head or self.options.dry_run:
            return True
        self.progress(f"Delivering {context.mirror.name}", 0, None)
        return self.destination.publish(context.monorepo, head)

    def _open_destination(self) -> Repository:
        wanted, push = self.config.destination, self.options.push
        if not wanted.url:
            return LocalRepository(self.config.file.parent, wanted.branch, may_be_inside=True, push=push)
        address = self.address(wanted.url)
        if address.path:
            return LocalRepository(address.path, wanted.branch, push=push)
        return RemoteRepository(str(address), wanted.branch, start_shallow=True)


def _at_once(tasks: Sequence[Callable[[], None]]) -> list[MirrorError | None]:
    def attempt(task: Callable[[], None]) -> MirrorError | None:
        try:
            task()
        except MirrorError as error:
            return error
        return None

    if len(tasks) < 2:
        return [attempt(task) for task in tasks]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(max_workers=8) as pool:
        return list(pool.map(attempt, tasks))
