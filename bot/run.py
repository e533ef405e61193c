"""The pipeline of every command that writes: open, read history, plan and apply, write, deliver, report."""

import random
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache

from msgspec.structs import replace

from bot.config import Mirror
from bot.delivery.checks import RunChecks
from bot.delivery.differences import differences
from bot.delivery.ending import Ending
from bot.delivery.preflight import preflight
from bot.delivery.protocol import Base, Delivery
from bot.delivery.push import Push
from bot.engine import NewCommit, Resolutions, write
from bot.errors import ExternalError, Words
from bot.git import shown, sign
from bot.jobs import Job, Series
from bot.provenance import Kind, commit_or_none
from bot.report import Landed, MirrorResult, file_change, stop_for
from bot.repos import Repos
from bot.rules import Rules
from bot.session import Session, once_more_if_damaged, open_mirror
from bot.session.pattern_check import check_patterns

MOST_RACES = 100


@once_more_if_damaged
def run(
    session: Session,
    mirror: Mirror,
    job: Job,
    resolve_with: Words = (),
    resolutions: Callable[[Repos], Resolutions] = lambda repos: {},
    delivery: Delivery | None = None,
) -> MirrorResult:
    """Delivers the commits that `job` makes before it ends or stops. After a lost race, it starts over on the new tip.

    `resolve_with` is what `mirror resolve` has to be told to repeat the job.
    """
    delivery, checks = delivery or delivery_for(session), RunChecks(dry_run=False)
    destination = delivery.destination
    for race in range(MOST_RACES):
        with open_mirror(session, mirror, destination) as (repos, rules):
            answers, base = resolutions(repos), find_base(session, repos, rules, delivery)
            if session.options.dry_run:
                series = rehearse(base, job, answers)
                result = _result(session, series, _ending(series), [], resolve_with)
                result = delivery.preview(base, series.commits, result)
                return replace(result, stop=result.stop or preflight(session, series.commits))
            series = Series(base, answers, checks.refusals, will_write=True)
            ids = write(base.repos, rules, series.apply_all(job), base.reading.age)
            if ids and session.config.destination.sign:
                ids = sign(repos.scratch, repos.monorepo.repository, ids)
            if head := ids[-1] if ids else None:
                destination.stage(repos.monorepo, head)
            if not checks.passes(ending := _ending(series), answers):
                continue  # The next try stops at the commit that was refused.
            result = delivery.preview(base, series.commits, _result(session, series, ending, ids, resolve_with))
            session.progress(f"Delivering {mirror.name}")
            if delivered := delivery.publish(base, head, result):
                return delivered
        time.sleep(random.uniform(0, 0.05 * min(race, 20)))  # So that racing runners fall out of step.
        destination.poll()
    raise ExternalError(f"`{destination.branch}` moved under each of {MOST_RACES} tries. Nothing changed.")


def delivery_for(session: Session, *, asked_for: bool = True) -> Delivery:
    if session.config.destination.deliver == "push":
        return Push(session.destination)
    from bot.delivery.pull_request import PullRequestDelivery  # A push does not pay for this import.

    return PullRequestDelivery(session, asked_for=asked_for)


def find_base(session: Session, repos: Repos, rules: Rules, delivery: Delivery) -> Base:
    session.progress(f"Finding the position of {rules.name}")
    base = delivery.base(repos, rules)
    check_patterns(repos, rules, base.reading.position.moves)
    return base


def rehearse(base: Base, job: Job, resolutions: Resolutions | None = None) -> Series:
    """Does `job` in memory, up to where a real run would stop."""
    checks = RunChecks(dry_run=True)
    while True:
        series, known = Series(base, resolutions or {}, checks.refusals, will_write=False), len(checks.refusals)
        deque(series.apply_all(job), maxlen=0)
        if checks.passes(_ending(series), resolutions or {}) or len(checks.refusals) == known:
            return series


def _ending(series: Series) -> Ending:
    return Ending(series.repos, series.rules, series.position, series.commits, series.tree)


def _differences(series: Series, ending: Ending) -> list[str]:
    """A whole sync also passes upstream's last commits if they have nothing to bring, and those may set attributes."""
    is_whole = not (series.error or series.remarks.held) and all(x.marker.kind == Kind.SYNC for x in series.commits)
    since = series.reading.position.at
    return differences(ending, since, series.repos.upstream_tip if is_whole and since else None)


def _result(session: Session, series: Series, ending: Ending, ids: list[str], resolve_with: Words) -> MirrorResult:
    from bot.audit.log.run_summary import affected_tests  # Late, so that it loads while git copies the objects.

    remarks, tests = series.remarks, affected_tests(series.repos, series.rules, series.position, series.commits)
    stop = stop_for(session, series.rules.mirror, series.error, resolve_with) if series.error else None
    commits, tip = _landed(series.commits, ids), series.repos.monorepo.repository.tip
    notes = [*_differences(series, ending), *remarks.notes]
    return MirrorResult(series.rules.name, commits, tip, notes, stop, remarks.held, tests=tests)


def _landed(commits: Sequence[NewCommit], ids: list[str]) -> list[Landed]:
    """The commits as the API reports them. `ids` is empty on a dry run."""
    file = cache(file_change)  # A long run changes the same files again and again.
    results = []
    for index, commit in enumerate(commits):
        upstream_paths, changes, marker = {x.path: x.upstream_path for x in commit.edits}, commit.changes, commit.marker
        files = [file(path, upstream_paths.get(path), changes[path].action) for path in sorted(changes)]
        subject, id = shown(commit.text.message.partition(b"\n")[0]), ids[index] if ids else None
        results.append(Landed(id, marker.kind.value, commit_or_none(marker.rev), subject, marker.pull, files))
    return results
