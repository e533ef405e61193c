"""Accounting for what one monorepo commit did to the mirrored files."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from bot.git.graph import Link
from bot.git.objects import Entry
from bot.provenance.position import ROOT, Ahead, Marker, Position
from bot.replay.ahead import changes_of
from bot.replay.apply import Applier
from bot.replay.context import Context
from bot.replay.given import given_files
from bot.replay.merge import Clash
from bot.replay.moves import after_commit
from bot.replay.renames import find_renames


class Explanation:
    """`expected` starts as the commit's parent, and gains each change that turns out to be in the commit."""

    def __init__(self, context: Context, link: Link, touched: Mapping[bytes, Entry | None], original: bool) -> None:
        self._context = context
        self._link = link
        self._touched = set(touched)
        self._original = original
        self._actual = context.tree(link.commit)
        self.expected = context.tree(link.previous)

    def unexplained(self) -> dict[bytes, Entry | None]:
        paths = self._touched | self.expected.changed_since(0).keys()
        return {path: entry for path in sorted(paths) if (entry := self._actual.get(path)) != self.expected.get(path)}

    def added(self) -> list[bytes]:
        return [path for path in self._touched if not self.expected.get(path)]

    def holds(self, position: Position, markers: list[Marker]) -> bool:
        """Whether the commit has any of the change that `markers` claim, as opposed to quoting them."""
        context, expected = self._context, self.expected
        claims = [Ahead(each.target if each.base else each.rev, each.base) for each in markers if each.carries_change]
        named = {commit for claim in claims for commit in (claim.commit, claim.base) if commit and commit != ROOT}
        context.upstream.obtain(*(marker.target for marker in markers if marker.kind == "replay"))
        if not all(map(context.objects.has_commit, named)):
            self._touched.clear()  # Upstream has dropped them, so nothing in this commit can be told apart.
            return True
        view, mark = context.view(position), expected.mark()
        batches = changes_of(context, view, claims).values()
        context.upstream.need(
            entry for batch in batches for path, *entries in batch for entry in entries if view.reads(path, entry)
        )
        applier = Applier(context, expected)
        clashes = {problem.place for batch in batches for problem in applier.apply(view.layout, view.edits(batch))}
        changed = expected.changed_since(mark)
        if (
            any(marker.note in ("resolved", "present") for marker in markers)
            or not (changed or clashes)
            or not clashes.isdisjoint(self._touched)
            or any(self._arrived(place, *entries) for place, entries in changed.items())
        ):
            return True
        expected.go_back(mark)
        return False

    def holds_rules(self, before: Position, after: Position) -> bool:
        """Likewise for a change of rules. Of that, only the moves can be checked without the earlier rules."""
        context, expected = self._context, self.expected
        if not self._touched:
            return len({context.objects.header(each).tree for each in self._link[:2] if each}) == 1
        if (before.paths, before.moves) == (after.paths, after.moves):
            return True
        old = context.view(replace(before, rules=after.rules)).layout
        new = context.view(after).layout
        moved = {
            target: (place, entry)
            for source in self._mirrored_files(after)
            if (place := old.place(source)) and (target := new.place(source)) and place != target
            if (entry := expected.get(place))
        }
        if moved and all(self._actual.get(place) == entry for place, entry in moved.values()):
            return False
        for place, _ in moved.values():
            expected.set(place, None)
        for target, (_, entry) in moved.items():
            expected.set(target, entry)
        return True

    def _arrived(self, place: bytes, before: Entry | None, wanted: Entry | None) -> bool:
        actual = self._actual.get(place)
        if actual in (before, wanted) or self._original:
            return actual != before
        self._context.monorepo.need([before])
        merged = self._context.merger.merge(before, actual, wanted, self._context.monorepo)
        return isinstance(merged, Clash) or merged == actual

    def follow_moves(
        self, position: Position, is_upstreams: Callable[[bytes, bytes | None], bool]
    ) -> dict[bytes, bytes | None] | None:
        """The new table of moves, if the commit moved mirrored files."""
        context, expected = self._context, self.expected
        gone = {path: old for path, new in self.unexplained().items() if not new and (old := expected.get(path))}
        if not gone:
            return None
        layout = context.view(position).layout
        before = {
            ruled: place
            for source in self._mirrored_files(position)
            if (place := layout.place(source)) and (ruled := layout.ruled(source)) and expected.get(place)
        }
        if gone.keys().isdisjoint(before.values()):
            return None
        changes = context.monorepo.diff(self._link.previous, self._link.commit)
        added = {path: new for path, _, new in changes if new and not expected.get(path)}
        deleted = {path: old for path, old, new in changes if old and not new and expected.get(path)} | gone
        found = find_renames(context.bench, context.monorepo, deleted, added)
        renames = {old: new for old, new in found.items() if not is_upstreams(old, new)}
        if renames.keys().isdisjoint(before.values()):
            return None
        after = {
            ruled: renames.get(place, place) for ruled, place in before.items() if place in renames or place not in gone
        }
        carried = {target: deleted[place] for place, target in renames.items() if target}
        for place in renames:
            expected.set(place, None)
        for target, entry in carried.items():
            expected.set(target, entry)
        self._touched |= added.keys()
        return after_commit(position.paths, position.moves, before, after)

    def _mirrored_files(self, position: Position) -> list[bytes]:
        context = self._context
        if not position.base or context.objects.has_commit(position.base):
            return list(given_files(context, position, list(position.paths)))
        # Upstream was rewritten. Its files of today are the nearest thing to the ones that were mirrored.
        return list(context.upstream.files(context.upstream_tip, list(position.paths)))
