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
from bot.workflows.results import Held, MirrorResult, Stop, landed
from bot.workflows.sides import Sides, at_once
from bot.workflows.stops import Words, stop_for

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

    def begin(
        self,
        context: Context,
        delivery: Delivery | None = None,
        resolutions: Resolutions | None = None,
        *,
        dry_run: bool,
    ) -> Run:
        self.progress(f"Finding the position of {context.mirror.name}", 0, None)
        located = (delivery or self.delivery(context.mirror)).start(context)
        return Run(self, context, located, Lander(context, located, resolutions or {}, dry_run=dry_run))

    @once_more_if_damaged
    def run(
        self,
        mirror: Mirror,
        job: Callable[[Run], None],
        resolve_with: Words = (),
        resolutions: Callable[[Context], Resolutions] | None = None,
        delivery: Delivery | None = None,
    ) -> MirrorResult:
        """Delivers what `job` lands before it ends or stops. Who loses a race replans on the new tip."""
        delivery = delivery or self.delivery(mirror)
        destination = self.sides.destination if isinstance(delivery, Push) else self.sides.hosted_destination
        lfs = Lfs()
        for race in range(MOST_RACES):
            with self.context(mirror, destination) as context:
                run = self.begin(context, delivery, resolutions and resolutions(context), dry_run=self.options.dry_run)
                run.lander.refusals, stop = lfs.refusals, None
                try:
                    job(run)
                except NeedsPersonError as error:
                    stop = self.stop(mirror, error, resolve_with)
                run.lander.record_present()
                ids = run.lander.writer.finish()
                if ids and self.config.destination.sign:
                    ids = sign(context.bench, destination, ids)
                if ids:
                    destination.stage(context.monorepo, ids[-1])
                if not self.options.dry_run and not lfs.admits(context, run.lander.writer.drafts):
                    continue
                commits, tests = landed(run.lander.writer.drafts, ids), _affected_tests(run.lander)
                result = MirrorResult(mirror.name, commits, destination.tip, run.notes, stop, run.held, tests=tests)
                if self.options.dry_run:
                    return replace(result, stop=stop or self._obstacles())
                self.progress(f"Delivering {mirror.name}", 0, None)
                if delivered := delivery.finish(context, ids[-1] if ids else None, result):
                    return delivered
            time.sleep(random.uniform(0, 0.05 * min(race, 20)))  # So that racing runners fall out of step.
            destination.poll()
        raise ExternalError(f"`{destination.branch}` moved under each of {MOST_RACES} tries. Nothing changed.")

    def stop(self, mirror: Mirror, error: MirrorError, resolve_with: Words = ()) -> Stop:
        return stop_for(error, partial(self.command, mirror), resolve_with)

    def command(self, mirror: Mirror, words: Words, *, absolute: bool = False) -> str:
        """A command line that goes on with the same mirror, in the same way."""
        which = [mirror.name] if words[0] == "sync" else ["--mirror", mirror.name]
        push = ["--push"] if self.options.push else []
        earlier = ["--previous-config", str(self.options.previous_config)] if self.options.previous_config else []
        options = *(which if len(self.config.mirrors) > 1 else ()), *push, *earlier
        return self.config.command(*words, *options, absolute=absolute)

    def progress(self, what: str, done: int, total: int | None) -> None:
        if self.options.progress:
            self.options.progress(what, done, total)

    def _obstacles(self) -> Stop | None:
        """What would keep the real run from delivering, as far as GitHub tells without a write."""
        wanted, destination = self.config.destination, self.sides.destination
        by_pull = wanted.deliver == "pull-request"
        if not (isinstance(destination, RemoteRepository) or self.options.push):
            return None
        try:
            api = self.sides.required_api("A pull request") if by_pull else self.sides.destination_api
        except MirrorError as error:
            return Stop(error.exit_code, str(error))
        if not api:
            return None
        auto_merge = wanted.pull_request.auto_merge if by_pull else None
        found = api.access.obstacles(
            str(destination.branch), pull_request=by_pull, signed=wanted.sign, auto_merge=auto_merge
        )
        if not found and isinstance(destination, RemoteRepository) and not destination.may_push():
            found = [f"the token cannot push to {api.address.full_name}; give it the permission `contents: write`"]
        return Stop(ExternalError.exit_code, "\n  ".join(["Delivery would fail:", *found])) if found else None


def _affected_tests(lander: Lander) -> list[SummaryLine]:
    if not lander.writer.drafts:
        return []
    from bot.audit.affected import affected_tests  # An idle run does not pay for it.

    return affected_tests(lander.context, lander.position, lander.writer.drafts)
