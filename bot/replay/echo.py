"""Echoes: upstream commits that were exported from the monorepo, and must not bounce back."""

from collections.abc import Iterator

from bot.git.tree import Tree
from bot.provenance.position import ROOT, Marker, commit_or_none
from bot.provenance.trailers import COPYBARA_TRAILER, SOURCE, read_markers, read_origins
from bot.replay.context import Context
from bot.replay.merge import Clash
from bot.replay.step import Step
from bot.replay.view import Edit, View


class Echoes:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._hints = {word.encode() for word in (SOURCE, COPYBARA_TRAILER, context.mirror.trailer)}
        self._ages: dict[str, int] = {}
        self._older: Iterator[str] | None = None

    def markers(self, step: Step) -> list[Marker]:
        """The step's markers that name commits of the monorepo, oldest first."""
        message = step.commit.message
        if step.members:
            message = b"\n".join([message, *(member.message for member in step.members)])
        for hint in self._hints:
            if hint in message:
                break
        else:
            return []
        if step.shape == "snapshot":
            return []
        markers = read_markers(message, None) or [
            Marker("sync", commit, "") for commit in read_origins(message, self._context.mirror.trailer)
        ]
        ours = [marker for marker in markers if self._age(marker.target if marker.base else marker.rev) is not None]
        return sorted(ours, key=lambda marker: -(self._age(marker.rev) or 0))

    def edits(self, view: View, step: Step) -> list[Edit]:
        """The step's edits, less what was exported. A forged marker therefore hides nothing."""
        edits = view.edits(step.changes)
        exports = self.exports(step) if edits else []
        if not exports:
            return edits
        residuals = (self._residual(edit, view.layout.ruled(edit[0]) or edit[1], exports) for edit in edits)
        return [edit for edit in residuals if edit[2] != edit[3]]

    def exports(self, step: Step) -> list[tuple[Tree, Tree]]:
        """The monorepo before and after each of its commits that the step echoes."""
        return [trees for marker in self.markers(step) if marker.carries_change and (trees := self._export(marker))]

    def _export(self, marker: Marker) -> tuple[Tree, Tree] | None:
        context = self._context
        if not marker.base:
            parents = context.objects.header(marker.rev).parents
            if parents and marker.rev in context.monorepo.cut:
                context.monorepo.complete()
            return context.tree(parents[0] if parents else None), context.tree(marker.rev)
        if marker.base != ROOT and self._age(marker.base) is None:
            return None
        return context.tree(commit_or_none(marker.base)), context.tree(marker.target)

    def _residual(self, edit: Edit, ruled: bytes, exports: list[tuple[Tree, Tree]]) -> Edit:
        source, place, expected, new = edit
        context = self._context
        for before, after in exports:
            path = place if before.get(place) or after.get(place) else ruled
            base, exported = before.get(path), after.get(path)
            if base == exported:
                continue
            if expected not in (base, exported):
                context.monorepo.need([base, exported])
            merged = context.merger.merge(base, expected, exported, context.upstream)
            if not isinstance(merged, Clash):
                expected = merged
            elif exported == new:
                expected = new
        return source, place, expected, new

    def _age(self, commit: str) -> int | None:
        """How far back in the monorepo `commit` lies, if it is there at all."""
        context = self._context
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
