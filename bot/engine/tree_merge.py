"""Merging edits into the monorepo's tree: `cherry_pick`, with renames, moves and a person's resolutions around it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from bot.engine.cherry_pick import cherry_pick
from bot.engine.operations import Edit
from bot.engine.outcomes import Problem, Resolutions
from bot.engine.renames import rename_targets
from bot.engine.view import View
from bot.git import Change, Changes, Entry, Tree, Versions, deleted_and_added, shown
from bot.provenance import Marker
from bot.repos import Repos
from bot.rules import Layout

_AMBIGUOUS_MOVE = "the monorepo moved it, or its folder, to more than one place"


class TreeMerge:
    """The merge of one commit's edits. It makes the changes that it can, and collects the rest in `problems`."""

    def __init__(self, repos: Repos, view: View, tree: Tree, edits: Sequence[Edit], resolutions: Resolutions) -> None:
        self.repos, self.view, self.tree, self.edits, self._resolutions = repos, view, tree, edits, resolutions
        self._start = self._seen = tree.savepoint()
        self._changes: Changes = {}
        self.problems: list[Problem] = []
        self.collisions: list[tuple[bytes, bytes]] = []  # The upstream path of a new file, and the path in its way.
        self._is_resolved = False
        self._conflicts: Mapping[bytes, str] = {}

    @property
    def changes(self) -> Changes:
        """All that has changed in the tree since this merge began."""
        if self._seen != self.tree.savepoint():
            self._seen, self._changes = self.tree.savepoint(), self.tree.changed_since(self._start)
        return self._changes

    def noted(self, marker: Marker) -> Marker:
        """The marker, with a note if a person's resolution was used."""
        return replace(marker, note="resolved") if self._is_resolved else marker

    def merge(self, renames: Mapping[bytes, bytes] | None, conflicts: Mapping[bytes, str] = {}) -> None:
        """Merges the edits into the tree. It detects the renames among them, unless those are given.

        `conflicts` are upstream paths that need a person even if they merge, and why.
        """
        self._conflicts = conflicts
        tree, layout, deletions, updates = self.tree, self.view.layout, [], []
        for edit in self.edits:
            is_unedited = edit.old and tree.get(edit.path) == edit.old and not layout.refusal_of(edit.upstream_path)
            if (
                is_unedited
                and edit.upstream_path not in conflicts
                and (edit.new or not layout.was_moved_alone(edit.upstream_path))
            ):
                tree.set(edit.path, edit.new)
            elif edit.new:
                updates.append(edit)
            else:
                deletions.append(edit)
        targets = self._detect_renames() if renames is None and deletions else renames or {}
        renamed: dict[bytes, _Renamed] = {}
        for edit in deletions:
            ours, upstream_path = tree.get(edit.path), edit.upstream_path
            if ours and (refusal := layout.refusal_of(upstream_path)):
                self._refuse(edit, refusal)
            elif target := targets.get(edit.path):
                both_moved = renames is None and ours and target != edit.path and layout.was_moved_alone(upstream_path)
                cause = f"upstream renamed it to this, and the monorepo to {shown(edit.path)}" if both_moved else None
                renamed[target] = _Renamed(edit.old, ours, cause)
                tree.set(edit.path, None)
            else:
                is_ambiguous = not ours and edit.old and layout.has_ambiguous_move(upstream_path)
                self.merge_file(edit, Versions(edit.old, ours, None), _AMBIGUOUS_MOVE if is_ambiguous else None)
        for edit in updates:
            self._update(layout, edit, None if edit.old else renamed.get(edit.path))

    def ask(self, ambiguities: Mapping[bytes, str]) -> None:
        """Makes a conflict of each ambiguous change, so that a person has to let it through."""
        if not ambiguities:
            return
        changes = self.changes
        asked = [edit for edit in self.edits if edit.path in ambiguities and edit.path in changes]
        for path, edit in {edit.path: edit for edit in sorted(asked, key=lambda edit: bool(edit.new))}.items():
            self.merge_file(edit, Versions(changes[path].old, changes[path].old, changes[path].new), ambiguities[path])

    def merge_file(self, edit: Edit, versions: Versions, ambiguity: str | None) -> None:
        """Merges one file into the tree. An `ambiguity` makes it a conflict, even if the versions merge."""
        path, result, cause = edit.path, versions.theirs, ambiguity or self._conflicts.get(edit.upstream_path)
        if versions.ours != versions.base:
            change = Change(path, versions.base, versions.theirs)
            merged = cherry_pick(self.repos, [change], {path: versions.ours}, self.repos.monorepo)
            result, cause = merged.files[path], cause or (merged.conflicts[path].value if merged.conflicts else None)
        if cause:
            if (path, versions) not in self._resolutions:
                self.problems.append(Problem(edit.upstream_path, path, cause, versions))
                return
            result, self._is_resolved = self._resolutions[path, versions], True
        if result and not self.tree.get(path) and (other := self.tree.in_the_way(path)):
            self.collisions.append((edit.upstream_path, other))
            if other == path:
                self._refuse(edit, "the monorepo has a folder there, with files of its own")
            else:
                self._refuse(edit, f"it needs a folder where the monorepo has the file {shown(other)}")
        else:
            self.tree.set(path, result)

    def _update(self, layout: Layout, edit: Edit, renamed: "_Renamed | None") -> None:
        if refusal := layout.refusal_of(edit.upstream_path):
            self._refuse(edit, refusal)
            return
        occupant = self.tree.get(edit.path)
        base, ours, ambiguity = renamed or (edit.old, occupant, None)
        if occupant and not edit.old:
            self.collisions.append((edit.upstream_path, edit.path))
            if ours and ours != occupant:
                self._refuse(edit, "it is to move here, onto a file of the monorepo")
                return
            ours = occupant
        is_ambiguous = not occupant and layout.has_ambiguous_move(edit.upstream_path)
        self.merge_file(edit, Versions(base, ours, edit.new), _AMBIGUOUS_MOVE if is_ambiguous else ambiguity)

    def _refuse(self, edit: Edit, cause: str) -> None:
        self.problems.append(Problem(edit.upstream_path, edit.path, cause))

    def _detect_renames(self) -> Mapping[bytes, bytes | None]:
        deleted, added = deleted_and_added([edit.change for edit in self.edits])
        # One upstream file may replace another at the same path of the monorepo.
        replaced = {path: path for path in deleted.keys() & added.keys()}
        deleted, added = ({p: e for p, e in files.items() if p not in replaced} for files in (deleted, added))
        return {**rename_targets(self.repos.upstream, deleted, added), **replaced}


class _Renamed(NamedTuple):
    """A file that was taken from its old path, so that the monorepo's edits can follow it to the new one."""

    base: Entry | None
    ours: Entry | None
    ambiguity: str | None
