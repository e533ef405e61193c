"""Merging edits into the monorepo's tree: `cherry_pick`, with renames and moves around it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from bot.engine.cherry_pick import cherry_pick
from bot.engine.operations import Edit
from bot.engine.outcomes import Problem
from bot.engine.renames import rename_targets
from bot.engine.view import View
from bot.git import Change, Changes, ConflictKind, Entry, Tree, Versions, deleted_and_added, shown
from bot.provenance import Marker
from bot.repos import Repos
from bot.rules import Layout

_AMBIGUOUS_MOVE = "the monorepo moved it, or its folder, to more than one place"


class TreeMerge:
    """The merge of one commit's edits. It makes the changes that it can, and collects the rest in `problems`."""

    def __init__(self, repos: Repos, view: View, tree: Tree, edits: Sequence[Edit]) -> None:
        self.repos, self.view, self.tree, self.edits = repos, view, tree, edits
        self._start = self._seen = tree.savepoint()
        self._changes: Changes = {}
        self.problems: list[Problem] = []
        self.collisions: list[tuple[bytes, bytes]] = []  # The upstream path of a new file, and the path in its way.
        self.is_resolved = False  # A person's resolution was used.
        self._renamed: dict[bytes, _Renamed] = {}  # By the new path.
        self._conflicts: Mapping[bytes, str] = {}

    @property
    def changes(self) -> Changes:
        """All that has changed in the tree since this merge began."""
        if self._seen != self.tree.savepoint():
            self._seen, self._changes = self.tree.savepoint(), self.tree.changed_since(self._start)
        return self._changes

    def noted(self, marker: Marker) -> Marker:
        """The marker, with a note if a person's resolution was used."""
        return replace(marker, note="resolved") if self.is_resolved else marker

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
        for edit in deletions:
            ours, upstream_path = tree.get(edit.path), edit.upstream_path
            if ours and (refusal := layout.refusal_of(upstream_path)):
                self._refuse_path(edit, refusal)
            elif target := targets.get(edit.path):
                both_moved = renames is None and ours and target != edit.path and layout.was_moved_alone(upstream_path)
                cause = f"upstream renamed it to this, and the monorepo to {shown(edit.path)}" if both_moved else None
                self._renamed[target] = _Renamed(edit, ours, cause or conflicts.get(upstream_path))
                if ours and upstream_path in conflicts:  # As in git, a person decides on both names.
                    self.merge_file(edit, Versions(edit.old, ours, None), None)
                else:
                    tree.set(edit.path, None)
            else:
                is_ambiguous = not ours and edit.old and layout.has_ambiguous_move(upstream_path)
                self.merge_file(edit, Versions(edit.old, ours, None), _AMBIGUOUS_MOVE if is_ambiguous else None)
        for edit in updates:
            self._update(layout, edit, None if edit.old else self._renamed.get(edit.path))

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
            self.problems.append(Problem(edit.upstream_path, path, cause, versions))
        elif result and not self.tree.get(path) and (other := self.tree.in_the_way(path)):
            self.collisions.append((edit.upstream_path, other))
            cause = f"it needs a folder where the monorepo has the file {shown(other)}"
            cause = "the monorepo has a folder there, with files of its own" if other == path else cause
            self.problems.append(Problem(edit.upstream_path, path, cause, Versions(None, None, result)))
        else:
            self.tree.set(path, result)

    def versions_at(self, path: bytes) -> Versions:
        """The versions of a file that merged, for a person who has to decide on it all the same."""
        now = self.tree.get(path)
        before = change.old if (change := self.changes.get(path)) else now
        return Versions(before, before, now)

    def leave_out(self, paths: Collection[bytes]) -> None:
        """Takes back the changes to these paths."""
        changes = self.changes
        self.tree.update([changes[path].reverted() for path in paths if path in changes])
        for path in paths:
            self._keep_edits(path)

    @contextmanager
    def hiding(self, paths: Collection[bytes]) -> Iterator[None]:
        """Has these paths look empty and unchanged for a while, so that a fixup leaves them alone."""
        hidden = {path: self.tree.get(path) for path in paths}
        for path in hidden:
            self.tree.set(path, None)
        self._changes = {path: change for path, change in self.changes.items() if path not in hidden}
        yield
        for path, entry in hidden.items():
            self.tree.set(path, entry)

    def _update(self, layout: Layout, edit: Edit, renamed: "_Renamed | None") -> None:
        if refusal := layout.refusal_of(edit.upstream_path):
            self._refuse_path(edit, refusal)
            return
        occupant = self.tree.get(edit.path)
        base, ours, ambiguity = (renamed.edit.old, *renamed[1:]) if renamed else (edit.old, occupant, None)
        if occupant and not edit.old:
            self.collisions.append((edit.upstream_path, edit.path))
            if ours and ours != occupant:
                self._move_onto(edit, occupant, Versions(base, ours, edit.new))
                return
            ours = occupant
        is_ambiguous = not occupant and layout.has_ambiguous_move(edit.upstream_path)
        self.merge_file(edit, Versions(base, ours, edit.new), _AMBIGUOUS_MOVE if is_ambiguous else ambiguity)

    def _move_onto(self, edit: Edit, occupant: Entry, moving: Versions) -> None:
        """The conflict of a renamed file, with the monorepo's edits if they merge, and the file at its new path."""
        merged = self.repos.merger.merge(moving, self.repos.monorepo)
        versions = Versions(None, occupant, edit.new if isinstance(merged, ConflictKind) else merged)
        cause = "it is to move here, onto a file of the monorepo"
        self.problems.append(Problem(edit.upstream_path, edit.path, cause, versions))
        if isinstance(merged, ConflictKind):
            self._keep_edits(edit.path)

    def _refuse_path(self, edit: Edit, cause: str) -> None:
        self.problems.append(Problem(edit.upstream_path, edit.path, cause, left_out=edit.path))
        self._keep_edits(edit.path)

    def _keep_edits(self, target: bytes) -> None:
        """The monorepo's edits cannot follow a rename to `target`, so they become a conflict at the old path."""
        renamed = self._renamed.pop(target, None)
        if renamed and renamed.ours not in (None, renamed.edit.old):
            edit, versions = renamed.edit, Versions(renamed.edit.old, renamed.ours, None)
            self.problems.append(Problem(edit.upstream_path, edit.path, ConflictKind.THEY_DELETED.value, versions))

    def _detect_renames(self) -> Mapping[bytes, bytes | None]:
        deleted, added = deleted_and_added([edit.change for edit in self.edits])
        # One upstream file may replace another at the same path of the monorepo.
        replaced = {path: path for path in deleted.keys() & added.keys()}
        deleted, added = ({p: e for p, e in files.items() if p not in replaced} for files in (deleted, added))
        return {**rename_targets(self.repos.upstream, deleted, added), **replaced}


class _Renamed(NamedTuple):
    """A file that was taken from its old path, so that the monorepo's edits can follow it to the new one."""

    edit: Edit  # Its deletion.
    ours: Entry | None
    ambiguity: str | None
