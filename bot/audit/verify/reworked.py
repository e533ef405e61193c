"""Allowing a commit to leave out what the monorepo once had by a commit of its own."""

from collections.abc import Sequence

from bot.engine import Edit, Pick, View
from bot.git import Changes, Tree
from bot.history import Echoes, WholeHistory, by_upstream_path, once_had
from bot.provenance import Position, Rework, read_markers
from bot.repos import Repos
from bot.rules import Rules


class EchoesAsWritten(Echoes):
    """Whether a sync brings such a change depends on a person's word, and on upstream's tip at the time.

    Both results are right, so this follows the one that `commit` has.
    """

    def __init__(self, repos: Repos, rules: Rules, history: WholeHistory) -> None:
        super().__init__(repos, rules)
        self.commit: str | None = None  # None: the pick has no commit.
        self._messages = history.messages
        self._reworks: dict[bytes, list[Rework]] = {}
        for rework in (each for own in history.own_commits for each in by_upstream_path(repos, rules, own)):
            self._reworks.setdefault(rework.change.path, []).append(rework)

    def without_reworked(self, view: View, position: Position, tree: Tree, pick: Pick, edits: list[Edit]) -> list[Edit]:
        rest = (self._rest(edit, tree) if edit.upstream_path in self._reworks else edit for edit in edits)
        return [edit for edit in rest if edit.old != edit.new]

    def ambiguities(self, view: View, pick: Pick, edits: Sequence[Edit], changes: Changes) -> dict[bytes, str]:
        """What was ambiguous depends on the tips of that day, so only a commit that says so had any."""
        markers = read_markers(self._messages.get(self.commit or "", b""), self._rules.name)
        is_resolved = not self.commit or any(marker.is_resolved for marker in markers)
        return super().ambiguities(view, pick, edits, changes) if is_resolved else {}

    def _rest(self, edit: Edit, tree: Tree) -> Edit:
        repos, written = self._repos, self._repos.tree(self.commit).get(edit.path)
        has_come = written and not tree.get(edit.path)  # By a rename, it may have brought local edits along.
        if self.commit and (has_come or repos.merger.contains(written, edit.change, repos.monorepo)):
            return edit
        had = once_had(repos, self._reworks[edit.upstream_path], edit, tree.get(edit.path))
        return had.rest if had else edit
