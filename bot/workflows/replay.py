"""`mirror replay`: just the named commits and pull requests, in any order, and safe to repeat."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from bot.config import Config, Mirror
from bot.errors import NeedsPersonError, UsageError
from bot.git.graph import mainline, oldest_first
from bot.names import parse_pull
from bot.provenance.position import ROOT, Ahead
from bot.replay.context import Context
from bot.replay.declared import redeclaration
from bot.replay.plan import Plan, steps_of
from bot.replay.pull import list_own_commits, pull_step
from bot.replay.squash import groups, squashed
from bot.replay.step import Step
from bot.rules.patterns import shown
from bot.workflows.landing import land_all
from bot.workflows.prepare import prepare
from bot.workflows.pulls.references import PullHead, find_pull, pull_number, split_head
from bot.workflows.results import Report
from bot.workflows.session import Options, Run, Session
from bot.workflows.stops import GuidedError


def replay_commits(
    config: Config,
    revisions: Sequence[str],
    *,
    mirror: str | None = None,
    squash: bool = False,
    delayed: bool = False,
    options: Options | None = None,
) -> Report:
    """Replays commits, `A..B` ranges and pull requests. Those that are already there are passed over.

    With `squash`, each range or pull request is one commit. `delayed` is for a request that waited in a queue:
    an unmerged pull request may have moved since, so it has to be given as `#N@HEAD`.
    """
    session = Session(config, options)
    chosen = _chosen(session, mirror, revisions)
    words = [*revisions, *["--squash"] * squash]
    return Report(
        [session.run(chosen, partial(bring, revisions=revisions, squash=squash, heads={}, delayed=delayed), words)],
        session.options.dry_run,
    )


def bring(run: Run, *, revisions: Sequence[str], squash: bool, heads: dict[int, str], delayed: bool = False) -> None:
    """`heads` gains the head of each pull request, and holds a later try to it."""
    squash = squash or run.context.mirror.history == "squash"
    targets = [_target(run, revision, delayed=delayed) for revision in revisions]
    pulls = [target for target in targets if isinstance(target, PullHead)]
    for pull in pulls:
        require_same_head(heads, pull.number, pull.head)
    prepare(run)
    lines = [target for target in targets if isinstance(target, list)]
    for commits in lines if squash else [[commit for line in lines for commit in line]]:
        _bring_commits(run, dict.fromkeys(commits), squash=squash)
    for pull in pulls:
        if pull.is_unmerged:
            run.notes.append(f"Upstream has not merged #{pull.number}.")
        bring_head(run, pull, squash=squash)


def _target(run: Run, revision: str, *, delayed: bool) -> list[str] | PullHead:
    reference, seen = split_head(revision)
    number = pull_number(run.context, reference)
    if not number:
        return _commits_of(run.context, revision)
    target = find_pull(run, number)
    if isinstance(target, PullHead) and target.is_unmerged:
        if seen:
            require_same_head({number: seen}, number, target.head)
        elif delayed:
            raise NeedsPersonError(
                f"Upstream has not merged #{number}, so it may have moved since you asked. "
                f"Look at its present head, and then ask for: #{number}@{target.head}"
            )
    return target


def require_same_head(heads: dict[int, str], number: int, head: str) -> None:
    """A person's word covers the head that they started with."""
    if heads.setdefault(number, head) != head:
        raise NeedsPersonError(f"#{number} has a new head, {head[:12]}. Look at it, and start again.")


def bring_head(run: Run, pull: PullHead, *, squash: bool) -> None:
    """Brings a pull request that is not on the upstream branch."""
    position = run.lander.position
    step, ahead = pull_step(run.context, position, pull.number, pull.head, pull.target)
    if any(each.commit == pull.head for each in position.ahead):
        run.notes.append(f"#{pull.number} is already there.")
    elif not step.changes:
        run.notes.append(f"#{pull.number} changes nothing that is mirrored.")
    else:
        step = replace(squashed([step]) if squash else step, is_unmerged=pull.is_unmerged)
        run.lander.prefetch([step])
        run.lander.land_ahead(step, ahead)


def _chosen(session: Session, name: str | None, revisions: Sequence[str]) -> Mirror:
    """A pull request's URL says which mirror is meant."""
    config = session.config
    if not name and len(config.mirrors) > 1:
        pulls = [parse_pull(split_head(revision)[0]) for revision in revisions]
        fitting = [
            each
            for each in config.mirrors
            if all(pull and pull.is_of(session.sides.repo_of(each), each.name) for pull in pulls)
        ]
        name = fitting[0].name if len(fitting) == 1 else None
    return config.one(name)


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


def _bring_commits(run: Run, wanted: dict[str, None], *, squash: bool) -> None:
    if not wanted:
        return
    context = run.context
    plan = Plan(context, run.lander.position)
    land_all(run, plan, context.pulls.numbered(_next_anyway(run, plan, wanted)), None, squash=squash, by_pull=False)
    run.lander.record_present()
    plan = Plan(context, run.lander.position)
    ages = {commit: age for age, commit in enumerate(c for link in plan.line for c in (*link.merged, link.commit))}
    steps = _own_steps(run, plan, sorted(wanted, key=lambda commit: ages.get(commit, -1)))
    steps = list(context.pulls.numbered(steps))
    run.lander.prefetch(steps)
    if not squash:
        for step in steps:
            _bring_ahead(run, plan, step, Ahead(step.reaches, pull=step.pull))
        return
    list_own_commits(context, context.view(run.lander.position), steps)
    for group in groups(steps, None, by_pull=False):
        step = squashed(group)
        _bring_ahead(run, plan, step, Ahead(step.reaches, (step.previous or ROOT) if group[1:] else None, step.pull))


def _next_anyway(run: Run, plan: Plan, wanted: dict[str, None]) -> Iterator[Step]:
    """The wanted commits that nothing pending comes before. They are taken out of `wanted`."""
    position = run.lander.position
    view, given = run.context.view(position), {*position.skipped, *plan.given}
    left = {link.commit for link in plan.line if link.commit in wanted} - given
    for step in plan.steps() if left else ():
        if step.commit.id in left and step.shape in ("commit", "merge") and step.changes:
            left.remove(step.commit.id)
            for commit in (step.commit, *step.members):
                wanted.pop(commit.id, None)
            yield step
        elif run.lander.echoes.edits(view, step) or redeclaration(step.changes):
            return
        if not left:
            return


def _own_steps(run: Run, plan: Plan, commits: list[str]) -> list[Step]:
    """The change of each commit that the monorepo has yet to get."""
    context, position = run.context, run.lander.position
    due = []
    for commit in commits:
        behind = not plan.is_pending(commit) and position.base and context.upstream.reaches(position.base, commit)
        if (merge := plan.skips.covered.get(commit, commit)) != commit:
            raise GuidedError(
                f"{commit[:12]} is part of the skipped merge {merge[:12]}.",
                [("To bring that", ["replay", merge])],
                commit,
            )
        if commit in plan.given or (behind and commit not in position.skipped):
            run.notes.append(f"{commit[:12]} is already there.")
        else:
            due.append(commit)
    steps = steps_of(context, position, due)
    run.notes += [f"{step.reaches[:12]} touches nothing that is mirrored." for step in steps if not step.changes]
    return [step for step in steps if step.changes]


def _bring_ahead(run: Run, plan: Plan, step: Step, ahead: Ahead) -> None:
    if plan.is_pending(step.reaches):
        ahead = replace(ahead, is_due=True)
        step.changes, clashes = plan.overlay.add(step.changes)
        if clashes:
            raise _needs_earlier(run, plan, step.reaches, clashes[0])
        if not step.changes:
            run.notes.append(f"{step.reaches[:12]} changes nothing in what has been mirrored so far.")
            return
    run.lander.land_ahead(plan.skips.without(step), ahead)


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
