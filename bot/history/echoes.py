"""Echoes: upstream commits that were exported from the monorepo, and must not be applied to it again."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.engine import Edit, Export, Exports, Pick, Shape, View, cherry_pick
from bot.forge import PullRequest
from bot.git import Change, Changes, Tree, line_changes
from bot.history.other_direction import OtherDirection
from bot.history.reworks import had_before, needs_decision
from bot.history.side_effects import may_rewrite, rewrite_cause, side_effects, whole_commit_cause
from bot.provenance import ROOT, Kind, Marker, Position, commit_or_none, is_bots_branch
from bot.provenance.trailers import COPYBARA_TRAILER, SOURCE, read_markers, read_origins
from bot.repos import Repos
from bot.rules import Rules


class Echoes(Exports):
    """Finds the monorepo's own changes inside a pick: by the other direction's markers, or else among its reworks."""

    def __init__(self, repos: Repos, rules: Rules, *, is_first_import: bool = False) -> None:
        """In a first import the mirror's paths are empty, so nothing can come back without a marker."""
        self._repos, self._rules, self.other = repos, rules, OtherDirection(repos, is_first_import=is_first_import)
        self._hints = {word.encode() for word in (SOURCE, COPYBARA_TRAILER, rules.mirror.trailer)}

    def edits(self, view: View, pick: Pick) -> list[Edit]:
        """Subtracts only what the monorepo's commits really changed, so that a forged marker hides nothing."""
        edits = view.edits(pick.changes)
        exports = [part for export in self.named_by(pick) for part in self._own_parts(view, export)] if edits else []
        if not exports:
            return edits
        rest = (self._subtract(edit, view.layout.rule_path(edit.upstream_path) or edit.path, exports) for edit in edits)
        return self._without_renamed(view, pick, [edit for edit in rest if edit.old != edit.new])

    def _without_renamed(self, view: View, pick: Pick, edits: list[Edit]) -> list[Edit]:
        """Leaves out each edit that an export made under a name that the monorepo's file no longer has."""
        if not any(edit.old and edit.new for edit in edits):
            return edits
        repos, tip = self._repos, self._repos.tree(self._repos.monorepo_tip)
        commits = repos.monorepo.diffs([(x.commit, x.base) for x in self.named_by(pick)], view.layout.mirror_roots)
        if not (gone := [x for commit in commits for x in commit.changes if x.old and x.new and not tip.get(x.path)]):
            return edits
        repos.monorepo.prefetch_changes(gone)
        repos.upstream.prefetch_changes(edit.change for edit in edits)
        exported = [line_changes(repos.objects, change.old, change.new) for change in gone]
        return [edit for edit in edits if line_changes(repos.objects, edit.old, edit.new) not in exported]

    def without_reworked(self, view: View, position: Position, tree: Tree, pick: Pick, edits: list[Edit]) -> list[Edit]:
        if not position.reworks or pick.is_named:
            return edits
        repos, reworks = self._repos, position.reworks
        found = ((edit, had_before(repos, self.other, reworks, pick, edit, tree.get(edit.path))) for edit in edits)
        rest = (had.rest if had and not needs_decision(repos, view, edit, had) else edit for edit, had in found)
        return [edit for edit in rest if edit.old != edit.new]

    def named_by(self, pick: Pick) -> list[Export]:
        return [each for marker in self.markers(pick) if marker.is_pick and (each := self._export(marker))]

    def ambiguities(self, view: View, pick: Pick, edits: Sequence[Edit], changes: Changes) -> dict[bytes, str]:
        if pick.out_of_order or not changes:
            return {}
        markers, peer = self.markers(pick), self.other.peer
        if not (markers or peer):
            return {}
        found = side_effects(self._repos, view, peer, pick, edits) if peer else {}
        exports = [each for marker in markers if may_rewrite(marker) and (each := self._export(marker))]
        cause = whole_commit_cause(peer, pick, markers, self.other.is_ours) or rewrite_cause(
            self._repos, view, pick, exports, edits
        )
        return found | dict.fromkeys(changes, cause) if cause else found

    def markers(self, pick: Pick) -> list[Marker]:
        """The markers in the pick's messages that name commits of the monorepo, oldest first."""
        message = pick.commit.message
        if pick.members:
            message = b"\n".join([message, *(member.message for member in pick.members)])
        if (pull := self._repos.pulls.known.get(pick.pull or 0)) and SOURCE.encode() not in message:
            message += self._squashed_messages(pick, pull)
        for hint in self._hints:  # Much faster than parsing, and nearly every message has none.
            if hint in message and pick.shape is not Shape.SNAPSHOT:
                break
        else:
            return []
        origins = read_origins(message, self._rules.mirror.trailer)
        markers = read_markers(message, None) or [Marker(Kind.SYNC, commit, "") for commit in origins]
        ours = [marker for marker in markers if self.other.is_ours(marker.as_cherry_picked().commit)]
        return sorted(ours, key=lambda marker: -(self.other.age(marker.rev) or 0))

    def is_two_way(self) -> bool:
        return self.other.peer is not None

    def _squashed_messages(self, pick: Pick, pull: PullRequest) -> bytes:
        """The marked messages of the other direction's pull request, if upstream merged that as `pick`."""
        upstream = self._repos.upstream
        if pull.merge_commit != pick.commit.id or not is_bots_branch(pull.head_branch):
            return b""
        found = upstream.search(f"{SOURCE}: ", pull.head, pick.commit.id) if upstream.fetch_commits(pull.head) else ()
        return b"".join(b"\n" + message for _, message in found)

    def _export(self, marker: Marker) -> Export | None:
        repos = self._repos
        if not marker.base:
            parents = repos.objects.header(marker.rev).parents
            if parents and marker.rev in repos.monorepo.shallow_boundary:
                repos.monorepo.unshallow()
            return Export(marker.rev, repos.tree(parents[0] if parents else None), repos.tree(marker.rev))
        if marker.base != ROOT and not self.other.is_ours(marker.base):
            return None
        base = commit_or_none(marker.base)
        return Export(marker.target, repos.tree(base), repos.tree(marker.target), base)

    def _subtract(self, edit: Edit, rule_path: bytes, exports: list[Export]) -> Edit:
        """The edit, starting from a file that has the exports' changes already."""
        repos, old = self._repos, edit.old
        for export in exports:
            change = _exported_change(export, edit, rule_path)
            path = change.path
            if change.old == change.new:
                continue
            if old not in (change.old, change.new) or change.new != edit.new:
                repos.monorepo.prefetch_changes([change])
            old = cherry_pick(repos, [change], {path: old}, repos.upstream, force=change.new == edit.new).files[path]
        return replace(edit, old=old)

    def _own_parts(self, view: View, export: Export) -> list[Export]:
        """Splits an exported range, to leave out the changes in it that first came from upstream."""
        if not export.base:
            return [export]
        monorepo, own_marker = self._repos.monorepo, f"{SOURCE}: {self._rules.name} ".encode()
        pairs = [(link.commit, link.previous) for link in monorepo.mainline(export.commit, export.base)]
        commits = list(monorepo.diffs(pairs, view.layout.mirror_roots))
        mixed = {change.path for commit in commits if own_marker in commit.message for change in commit.changes}
        parts = []
        for commit in commits:
            if own_marker not in commit.message and (changes := [x for x in commit.changes if x.path in mixed]):
                parts.append(Export(commit.id, {x.path: x.old for x in changes}, {x.path: x.new for x in changes}))
        unmixed = {change.path for commit in commits for change in commit.changes} - mixed
        before, after = ({path: tree.get(path) for path in unmixed} for tree in (export.before, export.after))
        return [*parts, Export(export.commit, before, after)]


def _exported_change(export: Export, edit: Edit, rule_path: bytes) -> Change:
    """What the export did to the edit's file. That may have moved since, or in that very commit."""
    moved, unmoved = (Change(path, export.before.get(path), export.after.get(path)) for path in (edit.path, rule_path))
    alike = (each for each in (moved, unmoved) if each.old != each.new and each.action == edit.change.action)
    return next(alike, moved if moved.old or (moved.new and not unmoved.old) else unmoved)
