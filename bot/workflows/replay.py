"""`mirror replay`: just the named commits, in any order, and safe to repeat."""

from collections.abc import Sequence
from functools import partial

from bot.config import Config
from bot.errors import UsageError
from bot.git.graph import mainline, oldest_first
from bot.provenance.position import Ahead
from bot.replay.context import Context
from bot.replay.declared import redeclaration
from bot.replay.plan import Plan, step_of
from bot.rules.patterns import shown
from bot.workflows.prepare import prepare
from bot.workflows.results import Report
from bot.workflows.session import Options, Run, Session
from bot.workflows.stops import GuidedError
from bot.workflows.sync import prefetched


def replay_commits(
    config: Config, revisions: Sequence[str], *, mirror: str | None = None, options: Options | None = None
) -> Report:
    """Replays commits and `A..B` ranges. Those that are already there are passed over."""
    session = Session(config, options)
    result = session.run(config.one(mirror), partial(bring, revisions=revisions), revisions)
    return Report([result], session.options.dry_run)


def bring(run: Run, *, revisions: Sequence[str]) -> None:
    context = run.context
    wanted = dict.fromkeys(commit for revision in revisions for commit in _commits_of(context, revision))
    prepare(run)
    _bring_in_order(run, wanted)
    plan = Plan(context, run.lander.position)
    ages = {commit: age for age, commit in enumerate(c for link in plan.line for c in (*link.merged, link.commit))}
    for commit in sorted(wanted, key=lambda commit: ages.get(commit, -1)):
        _bring_ahead(run, plan, commit)


def _commits_of(context: Context, revision: str) -> list[str]:
    resolve = context.upstream.repository.resolve
    if "..." in revision:
        raise UsageError(f"`{revision}` is not supported. Write a range as A..B: what B has, and A does not.")
    if ".." not in revision:
        return [resolve(revision)]
    start, end = (resolve(side or "HEAD") for side in revision.split("..", 1))
    graph = context.upstream.graph(end, beyond=start)
    if not graph:
        raise UsageError(f"The range `{revision}` is empty. The older commit goes first.")
    if line := mainline(graph, end, start):
        return [link.commit for link in line]
    return [commit for commit in oldest_first(graph, end, set()) if len(graph[commit]) < 2]


def _bring_in_order(run: Run, wanted: dict[str, None]) -> None:
    """Lands those that are next anyway, and takes them out of `wanted`."""
    lander = run.lander
    plan = Plan(run.context, lander.position)
    ahead = {each.commit for each in lander.position.ahead}
    left = {link.commit for link in plan.line if link.commit in wanted} - lander.position.skipped.keys() - ahead
    for step in prefetched(run, plan, len(left)) if left else ():
        if step.commit.id in left and step.shape in ("commit", "merge") and step.changes:
            lander.land(step)
            left.remove(step.commit.id)
            for commit in (step.commit, *step.members):
                wanted.pop(commit.id, None)
        elif lander.echoes.edits(run.context.view(lander.position), step) or redeclaration(step.changes):
            break
        if not left:
            break
    lander.record_present()


def _bring_ahead(run: Run, plan: Plan, commit: str) -> None:
    context, position = run.context, run.lander.position
    pending = plan.is_pending(commit)
    behind = not pending and position.base and context.upstream.reaches(position.base, commit)
    if any(ahead.commit == commit for ahead in position.ahead) or (behind and commit not in position.skipped):
        run.notes.append(f"{commit[:12]} is already there.")
        return
    step = step_of(context, position, commit)
    if not step.changes:
        run.notes.append(f"{commit[:12]} touches nothing that is mirrored.")
        return
    if pending:
        step.changes, clashes = plan.overlay.add(step.changes)
        if clashes:
            raise _needs_earlier(run, plan, commit, clashes[0])
        if not step.changes:
            run.notes.append(f"{commit[:12]} changes nothing in what has been mirrored so far.")
            return
    run.lander.prefetch([step])
    run.lander.land_ahead(step, Ahead(commit, pull=step.pull))


def _needs_earlier(run: Run, plan: Plan, commit: str, path: bytes) -> GuidedError:
    context = run.context
    done = {commit, *(ahead.commit for ahead in run.lander.position.ahead)}
    touching = context.upstream.touching(commit, path, len(done) + 100)
    earlier = next((each for each in touching if each not in done and plan.is_pending(each)), None)
    needs = f"{earlier[:12]} ({context.upstream.commit(earlier).subject})" if earlier else "an earlier commit"
    place = context.view(run.lander.position).layout.place(path) or path
    holder = next((link.commit for link in plan.line if commit == link.commit or commit in link.merged), None)
    return GuidedError(
        f"{commit[:12]} needs {needs}, which is still pending: both change {shown(place)} (upstream: {shown(path)}).",
        [("To bring all up to it", ["sync", "--until", holder] if holder else ["sync"])],
        commit,
    )
