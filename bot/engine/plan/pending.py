"""The picks that lead from a position to upstream's tip."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from bot.engine.cherry_pick import cherry_pick
from bot.engine.operations import Pick, Shape
from bot.engine.overlay import Overlay
from bot.engine.skips import BUILDS_ON, Skips
from bot.engine.spans import changes_of, commits_inside
from bot.engine.view import view_at
from bot.errors import GuidedError, UsageError
from bot.forge import pull_in_subject
from bot.git import Commit, Graph, Link, mainline
from bot.provenance import CherryPicked, Position
from bot.repos import Repos
from bot.rules import Rules


class RewrittenError(GuidedError):
    """Upstream was force-pushed, and its branch has lost a commit that the position names."""

    def __init__(self, *dropped: str) -> None:
        lost = "".join(f"\n  {line}" for line in dropped) or " the commit that was mirrored last."
        ways = [("If that was meant, undo the dropped commits and go on", ["sync", "--accept-rewrite"])]
        super().__init__(f"Upstream was rewritten: its branch no longer has{lost}", ways)


class Plan:
    """Upstream's pending commits, in mainline order. A pick is the difference between two sets of expected files."""

    def __init__(self, repos: Repos, rules: Rules, position: Position, until: str | None = None) -> None:
        self._repos, self._position, self._view = repos, position, view_at(repos, rules, position)
        self._snapshot = None if position.at else self._resolve_since(rules.mirror.since)
        start = position.at or self._snapshot
        self.graph = self._pending_graph(start)
        line = mainline(self.graph, repos.upstream_tip, start)
        if line is None:
            raise RewrittenError
        self._whole_line = line
        self.line = self._up_to(line, start, until) if until else line
        self.end = self.line[-1].commit if self.line else start

    def picks(self) -> Iterator[Pick]:
        """Yields one for each mainline commit that changes the expected files, and perhaps for some that do not."""
        # A merge that changes nothing may do so without a commit that is skipped or cherry-picked.
        has_decided = self._position.cherry_picked or any(map(self.graph.__contains__, self._position.skipped))
        picks = self._upstream_picks(self.line, empty_too=bool(has_decided))
        if self._position.skipped:
            picks = map(self._unless_skipped, picks)
        return self._without_cherry_picked(picks) if self._position.cherry_picked else picks

    def is_pending(self, commit: str) -> bool:
        return commit in self.graph or bool(self._snapshot and self._repos.upstream.is_ancestor(commit, self._snapshot))

    @cached_property
    def cherry_picked(self) -> set[str]:
        """The commits that came out of order, alone or inside a range or a pull request."""
        pending = (each for each in self._position.cherry_picked if self.is_pending(each.commit))
        return set(self._position.picked_commits).union(*(commits_inside(self._repos, each) for each in pending))

    @cached_property
    def skips(self) -> Skips:
        return Skips(self._repos, self._view, self._position)

    @cached_property
    def _squashed_or_rebased(self) -> dict[str, list[str]]:
        """The heads of cherry-picked pull requests that upstream squashed or rebased, by their last commit there."""
        repos = self._repos
        outside = [each for each in self._position.cherry_picked if each.pull and not self.is_pending(each.commit)]
        if not outside:
            return {}
        outside = [each for each in outside if repos.upstream.fetch_commits(each.commit, each.base or each.commit)]
        if repos.pulls.has_api:
            numbers = repos.pulls.ask(link.commit for link in self._whole_line)
        else:
            # A subject may only mention the number, so the commit also has to change one of the same files.
            paths = {change.path for changes in changes_of(repos, self._view, outside).values() for change in changes}
            picks = self._upstream_picks(self._whole_line, empty_too=False)
            numbers = {pick.end: pick.pull for pick in picks if any(change.path in paths for change in pick.changes)}
        last = {number: commit for commit, number in numbers.items()}
        heads: dict[str, list[str]] = {}
        for each in outside:
            if each.pull in last:
                heads.setdefault(last[each.pull], []).append(each.commit)
        return heads

    def _resolve_since(self, since: str | None) -> str | None:
        commit = self._repos.upstream.repository.resolve(since) if since else None
        if not self._repos.upstream.is_ancestor(commit, self._repos.upstream_tip):
            raise UsageError(f"`since` names {since}, which is not on the upstream branch.")
        return commit

    def _pending_graph(self, start: str | None) -> Graph:
        upstream, tip = self._repos.upstream, self._repos.upstream_tip
        if start == tip:
            return {}
        while start and not self._repos.objects.has_commit(start):
            if not upstream.shallow_boundary:
                upstream.graph(tip)  # Fails if the commit is missing because the clone is damaged.
                raise RewrittenError
            upstream.deepen()
        return upstream.graph(tip, beyond=start)

    def _up_to(self, line: list[Link], start: str | None, until: str) -> list[Link]:
        for index, link in enumerate(line):
            if link.commit == until:
                return line[: index + 1]
            if until in link.merged:
                raise UsageError(
                    f"{until[:12]} lies inside the merge {link.commit[:12]}, which lands whole or not at all. "
                    "Give that merge, or a commit before it."
                )
        if not start or not self._repos.upstream.is_ancestor(until, start):
            raise UsageError(f"{until[:12]} is not on the upstream branch.")
        if self._snapshot and until != start:
            raise UsageError(f"{until[:12]} is older than `since`.")
        return []

    def _upstream_picks(self, line: list[Link], *, empty_too: bool) -> Iterator[Pick]:
        """The picks for `line`, as if nothing had been skipped or cherry-picked."""
        upstream, view, within = self._repos.upstream, self._view, self._view.layout.upstream_roots
        if snapshot := self._snapshot:
            decided = (*self._position.skipped, *self._position.picked_commits)
            merged = [each for each in decided if each not in self.graph and self.is_pending(each)]
            changes = view.relevant(upstream.diff(None, snapshot, within))
            yield Pick(upstream.commit(snapshot), changes, None, snapshot, Shape.SNAPSHOT, merged=merged)
        if not line:
            return
        links = {link.commit: link for link in line}
        pairs: list[tuple[str, str | None]] = []
        for link in line:
            pairs += [(commit, None) for commit in link.merged if len(self.graph[commit]) < 2]
            pairs.append((link.commit, link.previous if len(self.graph[link.commit]) > 1 else None))
        members: list[Commit] = []
        for commit in upstream.diffs(pairs, within, empty_too=empty_too):
            changes = view.relevant(commit.changes)
            if commit.id not in links:
                members += [replace(commit, changes=changes)] if changes else []
                continue
            link = links[commit.id]
            pick = Pick(commit, changes, link.previous, commit.id, pull=pull_in_subject(commit.message))
            if len(self.graph[commit.id]) > 1:
                own = set(link.merged)  # An earlier merge that changes nothing is not listed, but its members are.
                pick = replace(pick, shape=Shape.MERGE, members=[x for x in members if x.id in own], merged=link.merged)
                members = []
            yield pick

    def _without_cherry_picked(self, picks: Iterator[Pick]) -> Iterator[Pick]:
        repos, position = self._repos, self._position
        # What was cherry-picked from outside the branch is a local edit until it is merged.
        merged = {commit for commits in self._squashed_or_rebased.values() for commit in commits}
        pending = [each for each in position.cherry_picked if each.commit in merged or self._was_pending(each)]
        overlay, group = Overlay(repos, self.skips.changes_of(pending), position.at), list[Pick]()
        for pick in picks:
            brought = *self._squashed_or_rebased.get(pick.end, ()), *pick.merged, pick.end
            reached = [commit for commit in brought if commit in overlay.waiting]
            if self._is_skipped(pick):  # What was cherry-picked from it stays.
                overlay.forget(reached)
            members = [member for member in pick.members if member.id not in self.cherry_picked]
            group.append(replace(pick, reached=reached, members=members))
            changes = [change for each in group for change in each.changes]
            # The changes follow one another, unless a skipped commit lies between them.
            step = cherry_pick(repos, changes, {x.path: x.old for x in reversed(changes)}, repos.upstream, force=True)
            if (
                gained := overlay.advance(step, pick.end, [commit for each in group for commit in each.reached])
            ) is not None:
                conflicts = {path: cause for each in group for path, cause in each.conflicts.items()}
                skipped = next((each.end for each in group if self._is_skipped(each)), None)
                conflicts |= dict.fromkeys(
                    step.conflicts, BUILDS_ON.format(skipped or next(iter(position.skipped), ""))
                )
                folded = _folded(group, self.cherry_picked | position.skipped.keys())
                yield replace(folded, changes=gained, conflicts=conflicts)
                group = []

    def _was_pending(self, picked: CherryPicked) -> bool:
        """`verify` also plans from old positions, whose cherry-picks upstream may have dropped since."""
        repos, commit = self._repos, picked.commit
        return self.is_pending(commit) or (
            picked.is_due
            and repos.objects.has_commit(commit)
            and not repos.upstream.is_ancestor(commit, self._position.at or repos.upstream_tip)
        )

    def _is_skipped(self, pick: Pick) -> bool:
        return pick.end in self._position.skipped and pick.shape is not Shape.SNAPSHOT

    def _unless_skipped(self, pick: Pick) -> Pick:
        return replace(pick, changes=[]) if self._is_skipped(pick) else self.skips.without(pick)


def _folded(picks: list[Pick], done: set[str]) -> Pick:
    """One pick for several, with the message of the last one that the monorepo has yet to get."""
    if len(picks) == 1:
        return picks[0]
    head = next((pick for pick in reversed(picks) if pick.changes and pick.commit.id not in done), picks[-1])
    members = [
        commit
        for pick in picks
        if pick.changes and pick.end not in pick.reached[-1:]  # Unless it was itself cherry-picked.
        for commit in (*pick.members, replace(pick.commit, changes=pick.changes))
        if commit.id != head.commit.id
    ]
    reached = [commit for pick in picks for commit in pick.reached]
    merged = [commit for pick in picks for commit in (*pick.merged, pick.end)]
    return Pick(head.commit, [], picks[0].start, picks[-1].end, Shape.FOLD, members, merged, reached, head.pull)
