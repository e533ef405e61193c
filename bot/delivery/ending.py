"""The monorepo's files as a run, or a pull request, leaves them."""

from collections.abc import Sequence
from functools import cache, cached_property

from bot.engine import NewCommit, view_at
from bot.git import Change, Tree
from bot.provenance import Kind, Position, commit_or_none
from bot.repos import Repos
from bot.rules import Rules


class Ending:
    """What `commits` add up to. They lead from the monorepo's tip to `tree`, whose files follow `position`'s rules."""

    def __init__(self, repos: Repos, rules: Rules, position: Position, commits: Sequence[NewCommit], tree: Tree):
        self.repos, self.rules, self.commits, self.tree = repos, rules, commits, tree
        self.layout = view_at(repos, rules, position).layout
        self.upstream_at = cache(repos.tree)
        first: dict[bytes, Change] = {}
        last: dict[bytes, Change] = {}
        for earlier, later in zip(reversed(commits), commits, strict=True):
            first.update(earlier.changes)
            last.update(later.changes)
        self.changes = [Change(path, old, x.new) for path, x in last.items() if (old := first[path].old) != x.new]
        self.added = [change.path for change in self.changes if not change.old]
        # The upstream commit that the files were last brought from.
        self.revision = next(filter(None, map(self.revision_of, reversed(commits))), None)

    def revision_of(self, commit: NewCommit) -> str | None:
        marker = commit.marker
        revision = None if marker.kind == Kind.SKIP else commit_or_none(marker.to or marker.rev)
        return revision if revision and self.repos.objects.has_commit(revision) else None

    def upstream_path(self, path: bytes) -> bytes | None:
        """Where a changed file came from."""
        edited = self._edited.get(path)
        return edited if edited and self.layout.path_of(edited) == path else self.mirrored.get(path)

    @cached_property
    def mirrored(self) -> dict[bytes, bytes]:
        """The upstream path of every mirrored file, by its path. It lists them all, so ask only when it matters."""
        files = self.repos.upstream.files(self.revision, self.layout.upstream_roots)
        return {path: each for each in files if (path := self.layout.path_of(each))}

    @cached_property
    def _edited(self) -> dict[bytes, bytes]:
        return {edit.path: edit.upstream_path for commit in self.commits for edit in commit.edits if edit.new}
