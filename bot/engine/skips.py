"""What is left of upstream's files without the skipped commits.

The other commits are cherry-picked in order, as a sync does. Reverting the skipped ones afterwards would give other
files, as when upstream has reverted one and landed it again.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.engine.cherry_pick import cherry_pick
from bot.engine.operations import Pick, Shape
from bot.engine.renames import rename_targets
from bot.engine.spans import changes_of, commits_inside
from bot.engine.view import View
from bot.git import GITMODULES, Change, Commit, Entry, Link, deleted_and_added, line_changes, net_changes
from bot.provenance import Position, Span, commit_or_none
from bot.repos import Repos

BUILDS_ON = "it builds on the skipped commit {:.12}"


class Given(Struct):
    """The files that skipped commits changed, as they are without those commits."""

    files: dict[bytes, Entry | None] = {}
    conflicts: dict[bytes, str] = {}  # The skipped commit that another one built on. The file is then upstream's.


class Skips:
    """The skipped commits of one position."""

    def __init__(self, repos: Repos, view: View, position: Position) -> None:
        self._repos, self._view, self._commits = repos, view, known_skips(repos, position)

    @cached_property
    def covered(self) -> dict[str, str]:
        """Each commit that is skipped, alone or as part of a merge, with the commit that the skip names."""
        return {each: commit for commit in self._commits for each in commits_inside(self._repos, Span(commit))}

    def given_at(self, end: str | None) -> Given:
        """The files at an upstream commit, without the skipped commits that it reaches."""
        upstream = self._repos.upstream
        later = upstream.graph(*self._commits, beyond=end) if end and self._commits else self._commits
        passed = [commit for commit in self._commits if commit not in later]
        return self._given(self._before_all(passed, end), end, passed) if end and passed else Given()

    def without(self, pick: Pick) -> Pick:
        """`pick`, less the skipped commits that it holds. Where that cannot be done, it has `conflicts`."""
        if not (inside := [commit for commit in self._commits if commit in pick.merged]):
            return pick
        repos, start = self._repos, self._repos.tree(pick.start)
        given = self.given_at(pick.end) if pick.shape is Shape.SNAPSHOT else self._given(pick.start, pick.end, inside)
        changes = {change.path: change for change in pick.changes}
        changes |= {path: Change(path, start.get(path), entry) for path, entry in given.files.items()}
        # A conflict starts from a file that has the skipped change, so that its markers show what builds on that.
        skipped = [x for commit in self._changes(inside).values() for x in commit if x.path in given.conflicts]
        for path, base in cherry_pick(repos, skipped, start, repos.upstream, force=True).files.items():
            changes[path] = changes[path] if base == changes[path].new else replace(changes[path], old=base)
        return replace(
            pick,
            changes=[change for change in changes.values() if change.old != change.new],
            members=[member for member in pick.members if member.id not in self.covered],
            conflicts={path: BUILDS_ON.format(commit) for path, commit in given.conflicts.items()},
        )

    def changes_of(self, spans: Sequence[Span]) -> dict[str, list[Change]]:
        """The changes of each span, less the skipped commits in it."""
        changes = changes_of(self._repos, self._view, spans)
        for span in spans if self._commits else ():
            if changes[span.commit] and len(inside := commits_inside(self._repos, span)) > 1:
                start = commit_or_none(span.base or self._repos.objects.header(span.commit).parents[0])
                pick = Pick(Commit(span.commit), changes[span.commit], start, span.commit, merged=list(inside))
                changes[span.commit] = self.without(pick).changes
        return changes

    def _changes(self, commits: Iterable[str]) -> dict[str, list[Change]]:
        return changes_of(self._repos, self._view, [Span(commit) for commit in commits])

    def _before_all(self, commits: list[str], end: str) -> str | None:
        """The newest commit on the first-parent line of `end` that reaches none of `commits`."""
        upstream, header = self._repos.upstream, self._repos.objects.header
        parents = next((header(fork).parents for fork in [upstream.merge_base(*commits, end)] if fork), [])
        graph, commit = upstream.graph(end, beyond=next(iter(parents), None)), end
        while commit in graph:
            if not graph[commit]:
                return None
            commit = graph[commit][0]
        return commit

    def _given(self, start: str | None, end: str, skipped: list[str]) -> Given:
        covered = {each for each, commit in self.covered.items() if commit in skipped}
        by_path = {change.path: commit for commit, changes in self._changes(skipped).items() for change in changes}
        # A file that the rules do not cover matters too if it is gone, since it may have been renamed into them.
        last, commits = self._repos.tree(end), self._repos.upstream.commits(skipped)
        by_path |= {x.path: commit.id for commit in commits for x in commit.changes if x.new and not last.get(x.path)}
        replay, line = _Replay(self._repos, start, by_path, covered), self._repos.upstream.mainline(end, start)
        while by_path and line:
            line = replay.over(line)
        relevant = {path for path in by_path if path == GITMODULES or self._view.layout.placement(path)}
        files, conflicts = replay.given.files, replay.given.conflicts
        return Given({x: files[x] for x in sorted(relevant)}, {x: conflicts[x] for x in conflicts if x in relevant})


class _Replay:
    """Cherry-picks upstream's commits but the `skipped` ones, at some paths. `by_path` names a skip for each."""

    def __init__(self, repos: Repos, start: str | None, by_path: dict[bytes, str], skipped: Collection[str]) -> None:
        self._repos, self._by_path, self._skipped, tree = repos, by_path, skipped, repos.tree(start)
        self._old_names: dict[bytes, bytes] = {}  # Where the file is, by the name that a skipped commit gave it.
        self.given = Given({path: tree.get(path) for path in by_path})

    def over(self, line: list[Link]) -> list[Link]:
        """Follows the line until a rename brings in another path, and returns the rest of it."""
        upstream, paths = self._repos.upstream, list(self._by_path)
        commits = {x.id: x.changes for x in upstream.diffs([(x.commit, x.previous) for x in line], paths)}
        upstream.prefetch_changes(x for commit in commits if commit not in self._skipped for x in commits[commit])
        for index, link in enumerate(line):
            changes = [change for change in commits.get(link.commit, ()) if change.path in self._by_path]
            if link.commit in self._skipped:
                self._note_renames(changes)
                continue
            if any(commit in self._skipped for commit in link.merged):
                changes = self._branch(link, changes)
            self._pick(self._with_renames(link, changes))
            if len(self._by_path) > len(paths):
                return line[index + 1 :]
        return []

    def _branch(self, merge: Link, changes: list[Change]) -> list[Change]:
        """Cherry-picks the commits that a merge brings, and returns what the merge changes beyond them."""
        repos, tree = self._repos, self._repos.tree(merge.previous)
        whole = {path: tree.get(path) for path in self._by_path}  # With the skipped commits too.
        final = whole | {change.path: change.new for change in changes}
        unclear: dict[bytes, Change] = {}  # A skipped change conflicts with the mainline, and the merge settles that.
        members = [commit for commit in merge.merged if len(repos.objects.header(commit).parents) < 2]
        for member in repos.upstream.commits(members, list(self._by_path)):
            own = [change for change in member.changes if change.path in self._by_path]
            rebased = cherry_pick(repos, own, whole, repos.upstream)
            whole |= rebased.files
            if member.id in self._skipped:
                self._note_renames(own)
                unclear |= {x.path: x for x in net_changes([*unclear.values(), *own]) if x.path in rebased.conflicts}
            else:
                self._pick([change for change in own if change.path not in rebased.conflicts])
        rest = [Change(path, whole[path], entry) for path, entry in final.items() if whole[path] != entry]
        shares = {x.path: self._skipped_share(x, unclear[x.path]) if x.path in unclear else "none" for x in rest}
        for change in (each for each in rest if shares[each.path] == "part"):
            self.given.files[change.path], self.given.conflicts[change.path] = change.new, self._by_path[change.path]
        return [change for change in rest if shares[change.path] == "none"]

    def _skipped_share(self, settled: Change, skipped: Change) -> Literal["none", "part", "all"]:
        """How much of what a merge changes in settling a conflict is owed to the skipped change."""
        objects = self._repos.objects
        self._repos.upstream.prefetch_changes([settled, skipped])
        (removed, added), (taken, brought) = (line_changes(objects, x.old, x.new) for x in (settled, skipped))
        if not (removed & taken or added & brought):
            # It may also have taken the skipped side by dropping the mainline's lines.
            _, mainlines = line_changes(objects, skipped.old, settled.old)
            return "part" if removed & mainlines and not brought else "none"
        return "all" if added <= brought and removed <= taken else "part"

    def _with_renames(self, link: Link, changes: list[Change]) -> list[Change]:
        """Takes a file that lacks a skipped change along to its new name, as a sync does with any local edit."""
        files, upstream = self.given.files, self._repos.upstream
        gone = {x.path for x in changes if not x.new and files[x.path] != x.old} - self._missed().keys()
        if not gone:
            return changes
        deleted, added = deleted_and_added(upstream.diff(link.previous, link.commit))
        by_path = {change.path: change for change in changes}
        for old, new in rename_targets(upstream, deleted, added).items():
            if old in gone and new:
                files[new], files[old], self._by_path[new] = files[old], None, self._by_path[old]
                by_path[new] = Change(new, by_path.pop(old).old, added[new])
        return list(by_path.values())

    def _note_renames(self, skipped: list[Change]) -> None:
        renames = rename_targets(self._repos.upstream, *deleted_and_added(skipped))
        missed = self._missed()
        self._old_names |= {new: missed.get(old, old) for old, new in renames.items() if new}

    def _missed(self) -> dict[bytes, bytes]:
        """The files that still have the name from before a skipped rename."""
        files = self.given.files
        return {new: old for new, old in self._old_names.items() if files[old] and not files[new]}

    def _pick(self, changes: list[Change]) -> None:
        missed = self._missed()
        taken_away = [missed[x.path] for x in changes if x.path in missed and not x.new]
        changes = [replace(x, path=missed.get(x.path, x.path)) if x.old else x for x in changes]
        merged = cherry_pick(self._repos, changes, self.given.files, self._repos.upstream, force=True)
        self.given.files |= merged.files
        self.given.conflicts |= {path: self._by_path[path] for path in (*merged.conflicts, *taken_away)}


def known_skips(repos: Repos, position: Position) -> list[str]:
    """The skipped commits that can still be read."""
    return [commit for commit in position.skipped if repos.objects.has_commit(commit)]
