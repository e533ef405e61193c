"""`mirror sync`: replays all that is pending."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import msgspec

from bot.config import Config, Mirror
from bot.errors import MirrorError, UsageError
from bot.git.cache import recall, remember
from bot.replay.land import Lander
from bot.replay.plan import Plan
from bot.replay.squash import groups, squashed
from bot.replay.step import BlockedError, Step
from bot.workflows.prepare import prepare
from bot.workflows.results import MirrorResult, Report
from bot.workflows.session import Options, Run, Session


def sync(
    config: Config,
    names: Sequence[str] = (),
    *,
    limit: int | None = None,
    until: str | None = None,
    accept_rewrite: bool = False,
    options: Options | None = None,
) -> Report:
    """Syncs the named mirrors, or all. One mirror's stop or failure is in its result, and does not stop the others."""
    mirrors = config.select(list(names))
    if until and len(mirrors) > 1:
        raise UsageError("--until names a commit of one upstream. Name the mirror too.")
    session = Session(config, options)
    session.poll(mirrors)
    job = partial(catch_up, limit=limit, until=until, accept_rewrite=accept_rewrite)
    results = []
    for mirror in mirrors:
        try:
            if not until and _is_idle(session, mirror):
                results.append(MirrorResult(mirror.name, head=session.destination.tip))
                continue
            result = session.run(mirror, job, ["--accept-rewrite"] if accept_rewrite else ())
        except MirrorError as error:
            result = MirrorResult(mirror.name, head=session.destination.tip, stop=session.stop(mirror, error))
        if not (result.stop or limit is not None or until or session.options.dry_run):
            remember("idle", _key(session, mirror), _inputs(session, mirror))
        results.append(result)
    return Report(results, session.options.dry_run)


def catch_up(run: Run, *, limit: int | None = None, until: str | None = None, accept_rewrite: bool = False) -> None:
    """Lands pending steps until there are none, `limit` is reached, or a person's resolution has landed."""
    context, lander = run.context, run.lander
    end = context.upstream.repository.resolve(until) if until else None
    prepare(run, end, accept_rewrite=accept_rewrite)
    steps = prefetched(run, Plan(context, lander.position, end), limit)
    if context.mirror.history == "squash":
        for group in groups(steps, limit):
            if lander.resolved:
                break
            _land_squashed(lander, group)
        return
    earlier = len(lander.writer.drafts)
    for step in steps:
        if lander.resolved or (limit is not None and len(lander.writer.drafts) - earlier >= limit):
            break
        lander.land(step)


def prefetched(run: Run, plan: Plan, limit: int | None) -> Iterator[Step]:
    """The plan's steps, with their blobs at hand, reporting progress."""
    context = run.context
    steps: Iterable[Step] = plan.steps()
    if context.upstream.repository.partial or context.monorepo.repository.partial:
        steps = _in_batches(run.lander, iter(steps), limit)
    if not run.session.options.progress:
        yield from steps
        return
    done = {link.commit: count for count, link in enumerate(plan.line)}
    for step in steps:
        run.session.progress(f"Replaying {context.mirror.name}", done.get(step.reaches, 0), len(done))
        yield step


def _in_batches(lander: Lander, steps: Iterator[Step], size: int | None) -> Iterator[Step]:
    """One batch, unless a limit makes it likely that the rest is not needed."""
    size = None if size is None else size + 1
    while True:
        batch: list[Step] = []
        stop = None
        try:
            batch += islice(steps, size)
        except BlockedError as error:
            stop = error  # The steps before it still land.
        lander.prefetch(batch)
        yield from batch
        if stop:
            raise stop
        if not size or len(batch) < size:
            return
        size *= 4


def _land_squashed(lander: Lander, group: list[Step]) -> None:
    """If the group does not apply as a whole, all before the step at fault lands, and that step stops the run."""
    try:
        lander.land(squashed(group))
    except BlockedError:
        good = lander.would_land(group)
        if len(group) in (1, good):
            raise
        for part in filter(None, (group[:good], group[good : good + 1])):
            lander.land(squashed(part))


def _is_idle(session: Session, mirror: Mirror) -> bool:
    """Whether a sync has already run to its end on the same tips and rules."""
    return not session.destination.out_of_step and recall("idle", _key(session, mirror)) == _inputs(session, mirror)


def _key(session: Session, mirror: Mirror) -> str:
    return f"{session.config.file} {mirror.name}"


def _inputs(session: Session, mirror: Mirror) -> bytes:
    return hashlib.sha256(msgspec.json.encode([session.destination.tip, session.polled(mirror).tip, mirror])).digest()
