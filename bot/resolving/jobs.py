"""Running the job that came to a conflict again: once to lay it out, and once with the person's work."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bot.config import Config, Mirror
from bot.delivery.protocol import Base, Delivery
from bot.delivery.pull_request import PullRequestDelivery
from bot.engine import BlockedError, NewCommit, Resolutions
from bot.engine.outcomes import Blocked
from bot.engine.settlement import OUTDATED
from bot.errors import NeedsPersonError, UsageError
from bot.git import shown
from bot.jobs import Job, Operations, Replay, Series, Sync
from bot.jobs.pull_head import pick_open_pull
from bot.pulls.gates import closed_gate
from bot.pulls.lookup import require_same_head
from bot.report import MirrorResult
from bot.repos import Repos
from bot.resolving.lay_out import FolderWriter
from bot.resolving.read_back import Work
from bot.resolving.saved import Request, write_request
from bot.rules import Rules
from bot.run import delivery_for
from bot.session import Session


def job_of(session: Session, mirror: Mirror, request: Request) -> tuple[Job, Delivery]:
    if request.revisions:
        return Replay(session, request.revisions, request.squash, request.heads), delivery_for(session)
    if not request.open_pull:
        return Sync(session, accept_rewrite=request.accept_rewrite, end_skips=request.end_skips), delivery_for(session)
    api = session.upstream_api(mirror)
    if not api or not mirror.open_pulls:
        raise UsageError("--open-pull needs `open_pulls` in the mirror, and a token.")
    status = api.pulls.status(request.open_pull)
    if reason := closed_gate(mirror.open_pulls, status):
        raise NeedsPersonError(f"#{request.open_pull} may not cross: {reason}.")
    require_same_head(request.heads, request.open_pull, status.pull.head)
    session.hosted_destination.poll()
    delivery = PullRequestDelivery(session, asked_for=True, mirrored_pull=status.pull)
    return partial(pick_open_pull, session, status.pull), delivery


class IntoFolder:
    """A delivery that lays out the stop, and publishes nothing. Only a real run meets every stop, such as LFS's."""

    def __init__(self, config: Config, folder: Path, request: Request, job: Job, real: Delivery) -> None:
        self._config, self._folder, self._request, self._job, self._real = config, folder, request, job, real
        self.destination = real.destination
        self.open_pull_request: str | None = None
        self.writer: FolderWriter | None = None

    def job(self, series: Series) -> Operations:
        self._series = series
        return self._job(series)

    def base(self, repos: Repos, rules: Rules) -> Base:
        return self._real.base(repos, rules)

    def preview(self, base: Base, commits: Sequence[NewCommit], result: MirrorResult) -> MirrorResult:
        if error := self._series.error:
            assert result.stop
            if not (isinstance(error, BlockedError) and error.blocked.is_resolvable):
                raise NeedsPersonError(result.stop.message) from error
            self.writer = FolderWriter(self._series, error.blocked, self._folder, self._request)
        return result

    def publish(self, base: Base, head: str | None, result: MirrorResult) -> MirrorResult | None:
        if self.writer:
            self.writer.start(head or base.repos.monorepo_tip)
            write_request(self._folder, self._config, self._request)
        return result


class UnfinishedError(Exception):
    """The work cannot land. This is no stop of the job's, so it ends the run before anything is delivered."""

    def __init__(self, message: str, *, is_outdated: bool) -> None:
        super().__init__(message)
        self.is_outdated = is_outdated  # No change to the folder's files would help.


class WithWork:
    """The job of `--continue`. It lands all of the person's work, or nothing."""

    def __init__(self, session: Session, folder: Path, request: Request, job: Job) -> None:
        self._session, self._folder, self._request, self._job = session, folder, request, job
        self.has_landed = False

    def resolutions(self, repos: Repos) -> Resolutions:
        self.work = Work(repos, self._folder, self._request)
        return {self._request.commit or "": self.work.resolution}

    def __call__(self, series: Series) -> Operations:
        self.has_landed, was_there = False, self.work.is_in(series.tree)
        try:
            yield from self._job(series)
        except BlockedError as error:
            if not series.is_resolved and error.blocked.key == self._request.commit:
                raise self._unfinished(series, error.blocked) from error
            self._require_landed(series, was_there, f"The run now stops at {error} instead.")
            raise
        finally:
            self.has_landed = self.has_landed or series.is_resolved
        self._require_landed(series, was_there, "The commit that was laid out no longer has a conflict to resolve.")

    def _require_landed(self, series: Series, was_there: bool, why_not: str) -> None:
        if not (series.is_resolved or was_there):
            raise UnfinishedError(why_not, is_outdated=True)
        self.has_landed = True

    def _unfinished(self, series: Series, blocked: Blocked) -> Exception:
        """Lays out the problems that are new, beside the person's work, and words the rest."""
        request, problems = self._request, blocked.problems
        if outdated := next((problem for problem in problems if problem.cause == OUTDATED), None):
            message = f"The monorepo has changed {shown(outdated.path)} since the conflict was laid out."
            return UnfinishedError(message, is_outdated=True)
        if blocked.answers or not any(x.path or x.left_out or x.in_resolution for x in problems):
            return BlockedError(blocked)
        settled = self.work.resolution.choices
        writer = FolderWriter(series, blocked, self._folder, request)
        new = [x for x in problems if x.left_out or (x.versions and x.path not in settled)]
        if new and not self._session.options.dry_run:
            writer.add(new)
            write_request(self._folder, self._session.config, request)
        lines = [f"  {shown(x.path)}: {x.cause}" if x.path else f"  {x.cause}" for x in problems]
        start = f"Nothing landed, and your work is still in {self._folder}. There is more to settle there:"
        return UnfinishedError("\n".join([start, *lines, *writer.notes]), is_outdated=False)
