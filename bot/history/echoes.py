"""Echoes: upstream commits that were exported from the monorepo, and must not be applied to it again."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from bot.engine import Edit, Export, Exports, Pick, Shape, View, cherry_pick
from bot.errors import NeedsPersonError
from bot.forge import PullRequest
from bot.git import Change, Changes, Entry, Tree, line_changes
from bot.history.reworks import Had, once_had, upstream_has_undone
from bot.history.side_effects import Peer, may_rewrite, rewrite_cause, side_effects, whole_commit_cause
from bot.provenance import ROOT, Kind, Marker, Position, Rework, commit_or_none, is_bots_branch
from bot.provenance.trailers import COPYBARA_TRAILER, SOURCE, mirrors_named, read_markers, read_origins
from bot.repos import Repos
from bot.rules import Rules


class Echoes(Exports):
    """Finds the monorepo's own changes inside a pick: by the other direction's markers, or else among its reworks."""

    def __init__(self, repos: Repos, rules: Rules, *, is_first_import: bool = False) -> None:
        """In a first import the mirror's paths are empty, so nothing can come back without a marker."""
        self._repos, self._rules, self._is_first_import = repos, rules, is_first_import
        self._hints = {word.encode() for word in (SOURCE, COPYBARA_TRAILER, rules.mirror.trailer)}
        self._ages: dict[str, int] = {}
        self._older: Iterator[str] | None = None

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
        found = ((edit, self.had(position.reworks, pick, edit, tree.get(edit.path))) for edit in edits)
        rest = (had.rest if had and not self.needs_decision(view, edit, had) else edit for edit, had in found)
        return [edit for edit in rest if edit.old != edit.new]

    def had(self, reworks: Sequence[Rework], pick: Pick, edit: Edit, ours: Entry | None) -> Had | None:
        """What the monorepo once had of one of the pick's edits."""
        if not once_had(self._repos, reworks, edit, ours):
            return None
        return once_had(self._repos, self.unpassed(reworks, pick.start), edit, ours)

    def unpassed(self, reworks: Sequence[Rework], commit: str | None) -> Sequence[Rework]:
        """Those that the other direction had yet to pass at an upstream commit. Later ones copy none of the rest."""
        passed = self.passed([each.commit for each in reworks], commit)
        return [each for each in reworks if each.commit not in passed]

    def passed(self, own: Iterable[str], commit: str | None) -> set[str]:
        """Those of the monorepo's commits that the other direction had passed at an upstream commit."""
        if not (peer := self._peer_at(commit)) or not (known := set(filter(self.is_ours, own))):
            return set()
        return known - self._repos.monorepo.graph(*known, beyond=peer.marker.target).keys()

    def needs_decision(self, view: View, edit: Edit, had: Had) -> bool:
        return had.is_undone and not upstream_has_undone(self._repos, view, edit, had)

    def named_by(self, pick: Pick) -> list[Export]:
        return [each for marker in self.markers(pick) if marker.is_pick and (each := self._export(marker))]

    def ambiguities(self, view: View, pick: Pick, edits: Sequence[Edit], changes: Changes) -> dict[bytes, str]:
        if pick.out_of_order or not changes:
            return {}
        markers, peer = self.markers(pick), self.peer
        if not (markers or peer):
            return {}
        found = side_effects(self._repos, view, peer, pick, edits) if peer else {}
        exports = [each for marker in markers if may_rewrite(marker) and (each := self._export(marker))]
        cause = whole_commit_cause(peer, pick, markers, self.is_ours) or rewrite_cause(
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
        ours = [marker for marker in markers if self.is_ours(marker.as_cherry_picked().commit)]
        return sorted(ours, key=lambda marker: -(self._age(marker.rev) or 0))

    @cached_property
    def peer(self) -> Peer | None:
        """The mirror in the other direction, if upstream has a marker of one."""
        return self._peer_at(self._repos.upstream_tip)

    def is_two_way(self) -> bool:
        return self.peer is not None

    def is_ours(self, commit: str) -> bool:
        """Whether the commit is on the monorepo's branch."""
        return self._age(commit) is not None

    @cached_property
    def _may_be_two_way(self) -> bool:
        if self._is_first_import or not self._repos.monorepo_tip:
            return False
        return self._repos.upstream.ever_mentions(f"{SOURCE}: ", self._repos.upstream_tip)

    def _peer_at(self, commit: str | None) -> Peer | None:
        """The newest marker up to an upstream commit that names a commit of the monorepo."""
        found = self._repos.upstream.search(f"{SOURCE}: ", commit) if commit and self._may_be_two_way else ()
        for _, message in found:
            markers = [(name, each) for name in mirrors_named(message) for each in _readable_markers(message, name)]
            if ours := [Peer(name, each) for name, each in markers if each.after and self.is_ours(each.target)]:
                return min(ours, key=lambda peer: self._age(peer.marker.target) or 0)
        return None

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
        if marker.base != ROOT and not self.is_ours(marker.base):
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

    def _age(self, commit: str) -> int | None:
        """How far back in the monorepo `commit` lies, if it is there at all."""
        repos = self._repos
        while commit not in self._ages and commit != ROOT and repos.monorepo_tip:
            if repos.objects.has_commit(commit):
                self._older = self._older or repos.monorepo.newest_first(repos.monorepo_tip)
                for older in self._older:
                    self._ages[older] = len(self._ages)
                    if older == commit:
                        return self._ages[commit]
            if not repos.monorepo.shallow_boundary:
                break
            repos.monorepo.deepen()
            self._ages, self._older = {}, None
        return self._ages.get(commit)


def _exported_change(export: Export, edit: Edit, rule_path: bytes) -> Change:
    """What the export did to the edit's file. That may have moved since, or in that very commit."""
    moved, unmoved = (Change(path, export.before.get(path), export.after.get(path)) for path in (edit.path, rule_path))
    alike = (each for each in (moved, unmoved) if each.old != each.new and each.action == edit.change.action)
    return next(alike, moved if moved.old or (moved.new and not unmoved.old) else unmoved)


def _readable_markers(message: bytes, name: str) -> list[Marker]:
    """Upstream's own mirrors may be of a newer release, which must not stop this one."""
    with suppress(NeedsPersonError):
        return read_markers(message, name)
    return []
