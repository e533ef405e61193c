"""What all commands share: running a job on the monorepo's tip, and delivering what it lands."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from bot.audit.records import SummaryLine
from bot.config import Config, Mirror, read_text
from bot.errors import ExternalError, MirrorError, NeedsPersonError
from bot.git.process import GitError
from bot.git.remote import RemoteRepository
from bot.git.repository import Repository
from bot.git.signing import sign
from bot.git.workbench import open_workbench
from bot.replay.apply import Resolutions
from bot.replay.context import Context
from bot.replay.land import Lander
from bot.replay.lfs import Lfs
from bot.replay.locate import Located
from bot.replay.pull_facts import PullFacts
from bot.rules.authors import Authors
from bot.workflows.delivery import Delivery, Push
from bot.workflows.earlier_rules import find_rules, path_in_checkout
from bot.workflows.obstacles import obstacles
from bot.workflows.results import Held, MirrorResult, Stop, landed
from bot.workflows.sides import Sides, at_once
from bot.workflows.stops import Words, naming, stop_for

MOST_RACES = 100

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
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
    held: Held | None = None
    error: NeedsPersonError | None = None  # What the job stopped at.


Job = Callable[[Run], None]


class DiscardedCacheError(ExternalError):
    """Git failed while reading cached clones, so they were thrown away."""


def once_more_if_damaged(action: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For work that opens a `Session.context`. If git fails on fresh clones too, the cache was not the cause."""

    @wraps(action)
    def act(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        with suppress(DiscardedCacheError):
            return action(*arguments, **keywords)
        return action(*arguments, **keywords)

    return act


class Session:
    def __init__(self, config: Config, options: Options | None) -> None:
        self.config = config
        self.options = options or Options()
        self.sides = Sides(config, push=self.options.push)

    @contextmanager
    def context(self, mirror: Mirror, destination: Repository | None = None) -> Iterator[Context]:
        sides = self.sides
        upstream, destination = sides.polled(mirror), destination or sides.destination
        remotes = [side for side in (upstream, destination) if isinstance(side, RemoteRepository)]
        try:
            self.progress(f"Fetching {mirror.name}", 0, None)
            for error in filter(None, at_once([remote.fetch for remote in remotes])):
                raise error
            with self._opened(mirror, upstream, destination) as context:
                yield context
        except (GitError, FileNotFoundError) as error:
            if not remotes:
                raise
            for remote in remotes:
                remote.discard_clone()
            raise DiscardedCacheError(str(error)) from error

    @contextmanager
    def _opened(self, mirror: Mirror, upstream: Repository, destination: Repository) -> Iterator[Context]:
        sides = self.sides
        mailmap = read_text(file) if (file := self.config.authors_file(mirror)) else ""
        api = sides.upstream_api(mirror)
        with open_workbench(destination, upstream) as bench:
            yield Context(
                mirror,
                sides.repo_of(mirror),
                Authors(mirror.author, mailmap),
                bench,
                upstream,
                destination,
                path_in_checkout(self.config),
                partial(find_rules, self.config, self.options.previous_config),
                PullFacts(partial(api.pulls.merged_by_commit, branch=upstream.branch) if api else None),
            )

    def delivery(self, mirror: Mirror, *, asked_for: bool = True) -> Delivery:
        """`asked_for`: a person wants this very change, so a pull request that was closed does not hold it back."""
        if self.config.destination.deliver == "push":
            return Push()
        from bot.workflows.pulls.delivery import PullRequestDelivery

        return PullRequestDelivery(self.config, self.sides, mirror, asked_for=asked_for)

    def rehearse(self, context: Context, delivery: Delivery, job: Job, resolutions: Resolutions | None = None) -> Run:
        """Does `job` in memory, up to where a real run would stop."""
        located, lfs = self._start(context, delivery), Lfs(dry_run=True)
        while True:
            run, known = self._try(context, located, job, resolutions, lfs, dry_run=True), len(lfs.refusals)
            if lfs.admits(context, run.lander.writer.drafts) or len(lfs.refusals) == known:
                return run

    @once_more_if_damaged
    def run(
        self,
        mirror: Mirror,
        job: Job,
        resolve_with: Words = (),
        resolutions: Callable[[Context], Resolutions] | None = None,
        delivery: Delivery | None = None,
    ) -> MirrorResult:
        """Delivers what `job` lands before it ends or stops. Who loses a race replans on the new tip."""
        delivery = delivery or self.delivery(mirror)
        destination = self.sides.destination if isinstance(delivery, Push) else self.sides.hosted_destination
        lfs = Lfs(dry_run=False)
        for race in range(MOST_RACES):
            with self.context(mirror, destination) as context:
                answers = resolutions and resolutions(context)
                if self.options.dry_run:
                    run = self.rehearse(context, delivery, job, answers)
                    drafts = run.lander.writer.drafts
                    result = delivery.foresee(context, drafts, self._result(run, [], resolve_with))
                    return replace(
                        result, stop=result.stop or obstacles(self.config, self.sides, self.options.push, drafts)
                    )
                run = self._try(context, self._start(context, delivery), job, answers, lfs, dry_run=False)
                drafts, ids = run.lander.writer.drafts, run.lander.writer.finish()
                if ids and self.config.destination.sign:
                    ids = sign(context.bench, destination, ids)
                if ids:
                    destination.stage(context.monorepo, ids[-1])
                if not lfs.admits(context, drafts):
                    continue
                result = delivery.foresee(context, drafts, self._result(run, ids, resolve_with))
                self.progress(f"Delivering {mirror.name}", 0, None)
                if delivered := delivery.finish(context, ids[-1] if ids else None, result, resolve_with):
                    return delivered
            time.sleep(random.uniform(0, 0.05 * min(race, 20)))  # So that racing runners fall out of step.
            destination.poll()
        raise ExternalError(f"`{destination.branch}` moved under each of {MOST_RACES} tries. Nothing changed.")

    def stop(self, mirror: Mirror, error: MirrorError, resolve_with: Words = ()) -> Stop:
        return stop_for(error, partial(self.command, mirror), resolve_with)

    def command(self, mirror: Mirror, words: Words, *, absolute: bool = False) -> str:
        """A command line that goes on with the same mirror, in the same way."""
        push = ["--push"] if self.options.push else []
        earlier = ["--previous-config", str(self.options.previous_config)] if self.options.previous_config else []
        words = naming(mirror.name, words) if len(self.config.mirrors) > 1 else words
        return self.config.command(*words, *push, *earlier, absolute=absolute)

    def progress(self, what: str, done: int, total: int | None) -> None:
        if self.options.progress:
            self.options.progress(what, done, total)

    def _start(self, context: Context, delivery: Delivery) -> Located:
        self.progress(f"Finding the position of {context.mirror.name}", 0, None)
        return delivery.start(context)

    def _try(
        self, context: Context, located: Located, job: Job, answers: Resolutions | None, lfs: Lfs, *, dry_run: bool
    ) -> Run:
        run = Run(self, context, located, Lander(context, located, answers or {}, dry_run=dry_run))
        run.lander.refusals = lfs.refusals
        try:
            job(run)
        except NeedsPersonError as error:
            run.error = error
        run.lander.record_present()
        return run

    def _result(self, run: Run, ids: list[str], resolve_with: Words) -> MirrorResult:
        mirror, tip = run.context.mirror, run.context.monorepo.repository.tip
        stop = self.stop(mirror, run.error, resolve_with) if run.error else None
        commits, tests = landed(run.lander.writer.drafts, ids), _affected_tests(run.lander)
        return MirrorResult(mirror.name, commits, tip, run.notes, stop, run.held, tests=tests)


def _affected_tests(lander: Lander) -> list[SummaryLine]:
    if not lander.writer.drafts:
        return []
    from bot.audit.affected import affected_tests  # An idle run does not pay for it.

    return affected_tests(lander.context, lander.position, lander.writer.drafts)
