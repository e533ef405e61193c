"""Echoes: upstream commits that were exported from the monorepo, and must not bounce back."""

from collections.abc import Collection, Iterator
from functools import cached_property

from bot.git.graph import mainline
from bot.provenance.position import ROOT, Marker, commit_or_none
from bot.provenance.trailers import COPYBARA_TRAILER, SOURCE, read_markers, read_origins
from bot.replay.context import Context
from bot.replay.merge import Clash
from bot.replay.step import Step
from bot.replay.unmarked_echoes import Export, UnmarkedEchoes
from bot.replay.view import Edit, View
from bot.rules.content import NO_RULES


class Echoes:
    def __init__(self, context: Context) -> None:
        self._context = context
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
            message += self._context.pulls.squashed_away(self._context.upstream, step)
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
        exports = [part for each in (self.exports(step) if edits else ()) for part in self._own_parts(view, step, each)]
        if edits and self._may_have_unmarked and (not exports or step.shape in ("squash", "fold")):
            exports += self._unmarked_around(view, step).in_step(step)
            exports.sort(key=lambda export: -(self._age(export.commit) or 0))
        if not exports:
            return edits
        residuals = (self._residual(edit, view.layout.ruled(edit[0]) or edit[1], exports) for edit in edits)
        return [edit for edit in residuals if edit[2] != edit[3]]

    def exports(self, step: Step) -> list[Export]:
        """The monorepo's commits that the step's markers name."""
        return [each for marker in self.markers(step) if marker.carries_change and (each := self._export(marker))]

    def may_be_rewritten(self, step: Step, markers: list[Marker]) -> bool:
        """Whether the step is just as another mirror wrote it, under rules that shape files."""
        header = self._context.objects.header
        dates = {header(commit.id).author_time for commit in step.originals}
        return all(
            each.rules not in ("", NO_RULES) and each.note != "resolved" and header(each.rev).author_time in dates
            for each in markers
        ) and len(markers) == len(step.originals)

    def imports(self, view: View, step: Step) -> Collection[tuple[str, bytes]] | None:
        """Each commit and path of the monorepo that is an unmarked copy. None: only one direction is mirrored."""
        around = self._may_have_unmarked and self._unmarked_around(view, step)
        return around.imported if around and around.is_two_way else None

    @cached_property
    def _may_have_unmarked(self) -> bool:
        context = self._context
        tip = context.tree(context.monorepo_tip)
        has_files = context.monorepo_tip and any(not home or tip.has(home) for home in context.fresh.paths.values())
        return bool(has_files) and context.upstream.ever_mentions(f"{SOURCE}: ", context.upstream_tip)

    def _unmarked_around(self, view: View, step: Step) -> UnmarkedEchoes:
        if not self._unmarked or self._unmarked.view is not view or not self._unmarked.covers(step):
            self._unmarked = UnmarkedEchoes(self._context, view, step.previous, lambda id: self._age(id) is not None)
        return self._unmarked

    def _export(self, marker: Marker) -> Export | None:
        context = self._context
        if not marker.base:
            parents = context.objects.header(marker.rev).parents
            if parents and marker.rev in context.monorepo.cut:
                context.monorepo.complete()
            return Export(marker.rev, context.tree(parents[0] if parents else None), context.tree(marker.rev))
        if marker.base != ROOT and self._age(marker.base) is None:
            return None
        base = commit_or_none(marker.base)
        return Export(marker.target, context.tree(base), context.tree(marker.target), base)

    def _residual(self, edit: Edit, ruled: bytes, exports: list[Export]) -> Edit:
        source, place, expected, new = edit
        context = self._context
        for export in exports:
            path = place if export.before.get(place) or export.after.get(place) else ruled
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
        """A range may hold what came from upstream, and that was not exported."""
        if not export.base:
            return [export]
        monorepo, marker = self._context.monorepo, f"{SOURCE}: {self._context.mirror.name} ".encode()
        line = mainline(monorepo.graph(export.commit, beyond=export.base), export.commit, export.base) or []
        commits = list(monorepo.commits([(link.commit, link.previous) for link in line], view.layout.homes))
        imported = dict(self._unmarked_around(view, step).imported)
        imported |= {
            (each.id, path): new for each in commits if marker in each.message for path, _, new in each.changes
        }
        mixed = {path for each in commits for path, _, _ in each.changes if (each.id, path) in imported}
        plain = {path for each in commits for path, _, _ in each.changes} - mixed
        parts = [
            Export(
                each.id,
                {path: imported.get((each.id, path), old) for path, old, _ in each.changes if path in mixed},
                {path: new for path, _, new in each.changes if path in mixed},
            )
            for each in commits
        ]
        whole = ({path: tree.get(path) for path in plain} for tree in (export.before, export.after))
        return [*(part for part in parts if part.after), Export(export.commit, next(whole), next(whole))]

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
