"""The plan: a line of planned trees from the position to upstream's tip. It does not look at the monorepo."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from bot.errors import UsageError
from bot.git.graph import Graph, Link, mainline, oldest_first
from bot.git.history import Commit
from bot.provenance.position import Position
from bot.replay.ahead import Overlay, changes_of, commits_inside
from bot.replay.context import Context
from bot.replay.skips import Skips
from bot.replay.step import RewrittenError, Step, compose
from bot.replay.view import View
from bot.rules.messages import pull_in_subject


class Plan:
    def __init__(self, context: Context, position: Position, until: str | None = None) -> None:
        self._context = context
        self._position = position
        self._view = context.view(position)
        self._layout = self._view.layout
        self._snapshot = None if position.base else self._since()
        start = position.base or self._snapshot
        self.graph = self._pending_graph(start)
        line = mainline(self.graph, context.upstream_tip, start)
        if line is None:
            raise RewrittenError
        self._whole_line = line
        self.line = self._cut(line, start, until) if until else line
        self.end = self.line[-1].commit if self.line else start

    def is_pending(self, commit: str) -> bool:
        if commit in self.graph:
            return True
        return bool(self._snapshot and self._context.upstream.reaches(self._snapshot, commit))

    @cached_property
    def overlay(self) -> Overlay:
        """At the position, until `steps` moves it on.

        What was replayed from outside the branch is a local edit, and left out, until upstream merges it.
        """
        landing = {commit for commits in self._landings.values() for commit in commits}
        pending = [ahead for ahead in self._position.ahead if ahead.commit in landing or self.is_pending(ahead.commit)]
        return Overlay(self._context, self._position.base, changes_of(self._context, self._view, pending))

    @cached_property
    def given(self) -> set[str]:
        """The commits that came ahead, alone or inside a range or a pull request."""
        given = {ahead.commit for ahead in self._position.ahead}
        pending = (ahead for ahead in self._position.ahead if self.is_pending(ahead.commit))
        return given.union(*(commits_inside(self._context, ahead) for ahead in pending))

    @cached_property
    def skips(self) -> Skips:
        return Skips(self._context, self._position)

    def steps(self) -> Iterator[Step]:
        """One for each mainline commit that changes the planned tree, and perhaps for some that do not."""
        steps = self._upstream_steps(self.line, empty_too=bool(self._position.ahead))
        if self._position.ahead:
            steps = self._overlaid(steps)
        return map(self._without_skipped, steps) if self._position.skipped else steps

    @cached_property
    def _landings(self) -> dict[str, list[str]]:
        """The pull requests that came ahead, and that upstream has since squashed or rebased: by their last commit."""
        outside = [ahead for ahead in self._position.ahead if ahead.pull and not self.is_pending(ahead.commit)]
        if not outside:
            return {}
        context, view = self._context, self._view
        outside = [ahead for ahead in outside if context.upstream.obtain(ahead.commit, ahead.base or ahead.commit)]
        if context.pulls.has_api:
            numbers = context.pulls.ask(link.commit for link in self._whole_line)
        else:
            # A subject may only mention the number.
            paths = {change[0] for changes in changes_of(context, view, outside).values() for change in changes}
            steps = self._upstream_steps(self._whole_line, empty_too=False)
            numbers = {step.reaches: step.pull for step in steps if any(change[0] in paths for change in step.changes)}
        last = {number: commit for commit, number in numbers.items()}
        landings: dict[str, list[str]] = {}
        for ahead in outside:
            if ahead.pull in last:
                landings.setdefault(last[ahead.pull], []).append(ahead.commit)
        return landings

    def _since(self) -> str | None:
        context = self._context
        if not context.mirror.since:
            return None
        commit = context.upstream.repository.resolve(context.mirror.since)
        if not context.upstream.reaches(context.upstream_tip, commit):
            raise UsageError(f"`since` names {context.mirror.since}, which is not on the upstream branch.")
        return commit

    def _pending_graph(self, start: str | None) -> Graph:
        upstream, tip = self._context.upstream, self._context.upstream_tip
        if start == tip:
            return {}
        while start and not self._context.objects.has_commit(start):
            if not upstream.cut:
                upstream.graph(tip)  # Fails if the commit is missing because the clone is damaged.
                raise RewrittenError
            upstream.deepen()
        return upstream.graph(tip, beyond=start)

    def _cut(self, line: list[Link], start: str | None, until: str) -> list[Link]:
        for index, link in enumerate(line):
            if link.commit == until:
                return line[: index + 1]
            if until in link.merged:
                raise UsageError(
                    f"{until[:12]} lies inside the merge {link.commit[:12]}, which lands whole or not at all. "
                    "Give that merge, or a commit before it."
                )
        if not start or not self._context.upstream.reaches(start, until):
            raise UsageError(f"{until[:12]} is not on the upstream branch.")
        if self._snapshot and until != start:
            raise UsageError(f"{until[:12]} is older than `since`.")
        return []

    def _upstream_steps(self, line: list[Link], *, empty_too: bool) -> Iterator[Step]:
        upstream, sources = self._context.upstream, self._layout.sources
        if self._snapshot:
            everything = upstream.diff(None, self._snapshot, sources)
            commit = _mirrored(self._view, replace(upstream.commit(self._snapshot), changes=everything))
            decided = (*self._position.skipped, *(ahead.commit for ahead in self._position.ahead))
            merged = [each for each in decided if each not in self.graph and self.is_pending(each)]
            yield Step(commit, commit.changes, None, commit.id, "snapshot", merged=merged)
        if not line:
            return
        links = {link.commit: link for link in line}
        pairs: list[tuple[str, str | None]] = []
        for link in line:
            pairs += [(commit, None) for commit in link.merged if len(self.graph[commit]) < 2]
            pairs.append((link.commit, link.previous if len(self.graph[link.commit]) > 1 else None))
        members: dict[str, Commit] = {}
        for commit in upstream.commits(pairs, sources, empty_too=empty_too):
            _mirrored(self._view, commit)
            if commit.id not in links:
                members[commit.id] = commit
                continue
            link = links[commit.id]
            step = Step(commit, commit.changes, link.previous, commit.id, pull=pull_in_subject(commit.message))
            if len(self.graph[commit.id]) > 1:
                step.shape = "merge"
                step.members = [members[id] for id in link.merged if id in members and members[id].changes]
                step.merged = link.merged
                members = {}
            yield step

    def _overlaid(self, steps: Iterator[Step]) -> Iterator[Step]:
        overlay = self.overlay
        ahead = set(overlay.waiting)
        held: list[Step] = []
        for step in steps:
            reached = (*self._landings.get(step.reaches, ()), *step.merged, step.reaches)
            step.reached = [commit for commit in reached if commit in ahead]
            step.members = [member for member in step.members if member.id not in self.given]
            held.append(step)
            changes = overlay.advance(compose([step.changes for step in held]), step.reached)
            if changes is not None:
                yield replace(_folded(held, self.given | self._position.skipped.keys()), changes=changes)
                held = []

    def _without_skipped(self, step: Step) -> Step:
        if step.commit.id in self._position.skipped and step.shape not in ("fold", "snapshot"):
            return replace(step, changes=[])
        return self.skips.without(step)


def _folded(steps: list[Step], done: set[str]) -> Step:
    """One step for several, under the name of the last one that the monorepo has yet to get."""
    if len(steps) == 1:
        return steps[0]
    head = next((step for step in reversed(steps) if step.changes and step.commit.id not in done), steps[-1])
    members = [
        commit
        for step in steps
        if step.changes and step.reached[-1:] != [step.reaches]
        for commit in (*step.members, step.commit)
        if commit is not head.commit
    ]
    reached = [commit for step in steps for commit in step.reached]
    merged = [commit for step in steps for commit in (*step.merged, step.reaches)]
    return Step(head.commit, [], steps[0].previous, steps[-1].reaches, "fold", members, reached, head.pull, merged)


def steps_of(context: Context, position: Position, ids: list[str]) -> list[Step]:
    """Each commit's own change, wherever it lies. For a merge, that is all that it brings."""
    upstream, view = context.upstream, context.view(position)
    if not upstream.cut.isdisjoint(ids):
        upstream.complete()
    steps = []
    for commit in upstream.commits([(id, None) for id in ids], view.layout.sources, empty_too=True) if ids else ():
        id, parents = commit.id, context.objects.header(commit.id).parents
        changes = _mirrored(view, commit).changes
        step = Step(commit, changes, parents[0] if parents else None, id, pull=pull_in_subject(commit.message))
        if len(parents) > 1:
            graph = upstream.graph(id, beyond=parents[0])
            step.shape, step.members = "merge", commits_in(context, view, graph, id)
            step.merged = [each for each in graph if each != id]
        steps.append(step)
    return steps


def commits_in(context: Context, view: View, graph: Graph, *tips: str) -> list[Commit]:
    """The commits of `graph` that change mirrored files, oldest first. Merges are left out."""
    seen: set[str] = set()
    ids = [id for tip in tips if tip in graph and tip not in seen for id in oldest_first(graph, tip, seen)]
    commits = context.upstream.commits([(id, None) for id in ids if len(graph[id]) < 2], view.layout.sources)
    return [commit for commit in commits if _mirrored(view, commit).changes]


def _mirrored(view: View, commit: Commit) -> Commit:
    commit.changes = view.declared.mirrored(commit.changes)
    return commit
