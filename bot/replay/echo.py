"""Echoes: upstream commits that were exported from the monorepo, and must not bounce back."""

from collections.abc import Iterator
from functools import cached_property

from bot.git.graph import mainline
from bot.provenance.position import ROOT, Marker, commit_or_none
from bot.provenance.trailers import COPYBARA_TRAILER, SOURCE, read_markers, read_origins
from bot.replay.context import Context
from bot.replay.merge import Clash
from bot.replay.step import Step
from bot.replay.unmarked_echoes import Export, UnmarkedEchoes
from bot.replay.view import Edit, View


class Echoes:
    def __init__(self, context: Context, *, is_first_import: bool = False) -> None:
        """`is_first_import`: into empty places, so there is nothing that could come back unmarked."""
        self.context = context
        self._is_first_import = is_first_import
        self._hints = {word.encode() for word in (SOURCE, COPYBARA_TRAILER, context.mirror.trailer)}
        self._ages: dict[str, int] = {}
        self._older: Iterator[str] | None = None
        self._unmarked: UnmarkedEchoes | None = None

    def markers(self, step: Step) -> list[Marker]:
        """The step's markers that name commits of the monorepo, oldest first."""
        message = step.commit.message
        if step.members:
            message = b"\n".join([message, *(member.message for member in step.members)])
        if step.pull and SOURCE.encode() not in message:
            message += self.context.pulls.squashed_away(self.context.upstream, step)
        for hint in self._hints:
            if hint in message:
                break
        else:
            return []
        if step.shape == "snapshot":
            return []
        markers = read_markers(message, None) or [
            Marker("sync", commit, "") for commit in read_origins(message, self.context.mirror.trailer)
        ]
        ours = [marker for marker in markers if self.is_ours(marker.target if marker.base else marker.rev)]
        return sorted(ours, key=lambda marker: -(self._age(marker.rev) or 0))

    def edits(self, view: View, step: Step) -> list[Edit]:
        """The step's edits, less what was exported. A forged marker therefore hides nothing."""
        edits = view.edits(step.changes)
        exports = [part for each in (self.exports(step) if edits else ()) for part in self._own_parts(view, step, each)]
        if edits and (not exports or step.shape != "commit") and (both_ways := self.both_ways(view, step)):
            exports += both_ways.exports_in(step)
            exports.sort(key=lambda export: -(self._age(export.commit) or 0))
        if not exports:
            return edits
        residuals = (self._residual(edit, view.layout.ruled(edit[0]) or edit[1], exports) for edit in edits)
        return [edit for edit in residuals if edit[2] != edit[3]]

    def exports(self, step: Step) -> list[Export]:
        """The monorepo's commits that the step's markers name."""
        return [each for marker in self.markers(step) if marker.carries_change and (each := self._export(marker))]

    def both_ways(self, view: View, step: Step) -> UnmarkedEchoes | None:
        """What is known around `step` of a mirror in the other direction. None: there is no sign of one."""
        if not self._may_have_unmarked:
            return None
        if not self._unmarked or self._unmarked.view is not view or not self._unmarked.covers(step):
            self._unmarked = UnmarkedEchoes(self.context, view, step.previous, self.is_ours)
        return self._unmarked if self._unmarked.peers else None

    def has_peer(self, view: View, position: str | None) -> bool:
        """Whether there is a sign of a mirror in the other direction."""
        return self._may_have_unmarked and bool(UnmarkedEchoes(self.context, view, position, self.is_ours).peers)

    def is_ours(self, commit: str) -> bool:
        return self._age(commit) is not None

    @cached_property
    def _may_have_unmarked(self) -> bool:
        context = self.context
        if self._is_first_import or not context.monorepo_tip:
            return False
        return context.upstream.ever_mentions(f"{SOURCE}: ", context.upstream_tip)

    def _export(self, marker: Marker) -> Export | None:
        context = self.context
        if not marker.base:
            parents = context.objects.header(marker.rev).parents
            if parents and marker.rev in context.monorepo.cut:
                context.monorepo.complete()
            return Export(marker.rev, context.tree(parents[0] if parents else None), context.tree(marker.rev))
        if marker.base != ROOT and not self.is_ours(marker.base):
            return None
        base = commit_or_none(marker.base)
        return Export(marker.target, context.tree(base), context.tree(marker.target), base)

    def _residual(self, edit: Edit, ruled: bytes, exports: list[Export]) -> Edit:
        source, place, expected, new = edit
        context = self.context
        for export in exports:
            # It was exported from where the file was before that commit, which may have moved it.
            path = (
                place
                if export.before.get(place) or (export.after.get(place) and not export.before.get(ruled))
                else ruled
            )
            base, exported = export.before.get(path), export.after.get(path)
            if base == exported:
                continue
            if expected not in (base, exported) or exported != new:
                context.monorepo.need([base, exported])
            merged = context.merger.merge(base, expected, exported, context.upstream)
            if not isinstance(merged, Clash):
                expected = merged
            elif exported == new:
                expected = new
        return source, place, expected, new

    def _own_parts(self, view: View, step: Step, export: Export) -> list[Export]:
        """A range or a squash may hold what came from upstream, and that was not exported."""
        both_ways = self.both_ways(view, step)
        imported = both_ways.imported if both_ways else {}
        monorepo, marker = self.context.monorepo, f"{SOURCE}: {self.context.mirror.name} ".encode()
        pairs: list[tuple[str, str | None]] = [(export.commit, None)]
        if export.base:
            line = mainline(monorepo.graph(export.commit, beyond=export.base), export.commit, export.base) or []
            pairs = [(link.commit, link.previous) for link in line]
        elif export.commit not in imported:
            return [export]
        commits = list(monorepo.commits(pairs, view.layout.homes))
        taken = {
            each.id: {path: new for path, _, new in each.changes}
            if marker in each.message
            else imported.get(each.id, {})
            for each in commits
        }
        mixed = {path for files in taken.values() for path in files}
        plain = {path for each in commits for path, _, _ in each.changes} - mixed
        parts = [
            Export(
                each.id,
                {path: taken[each.id].get(path, old) for path, old, _ in each.changes if path in mixed},
                {path: new for path, _, new in each.changes if path in mixed},
            )
            for each in commits
        ]
        whole = ({path: tree.get(path) for path in plain} for tree in (export.before, export.after))
        return [*(part for part in parts if part.after), Export(export.commit, next(whole), next(whole))]

    def _age(self, commit: str) -> int | None:
        """How far back in the monorepo `commit` lies, if it is there at all."""
        context = self.context
        while commit not in self._ages and commit != ROOT and context.monorepo_tip:
            if context.objects.has_commit(commit):
                self._older = self._older or context.monorepo.newest_first(context.monorepo_tip)
                for older in self._older:
                    self._ages[older] = len(self._ages)
                    if older == commit:
                        return self._ages[commit]
            if not context.monorepo.cut:
                break
            context.monorepo.deepen()
            self._ages, self._older = {}, None
        return self._ages.get(commit)
