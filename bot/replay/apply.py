"""Applying edits to the monorepo's tree, three-way, in memory."""

from collections.abc import Iterable, Iterator, Mapping

from bot.git.objects import Change, Entry
from bot.git.tree import Tree
from bot.replay.context import Context
from bot.replay.merge import Clash, Sides
from bot.replay.renames import find_renames
from bot.replay.step import Problem
from bot.replay.view import Edit, View
from bot.rules.paths import Layout
from bot.rules.patterns import shown

Resolutions = Mapping[tuple[bytes, Sides], Entry | None]  # What a person chose for a conflict at a path.

_UNCLEAR = "the monorepo moved it, or its folder, to more than one place"


class Applier:
    def __init__(self, context: Context, tree: Tree, resolutions: Resolutions | None = None) -> None:
        self._context = context
        self._tree = tree
        self._resolutions = resolutions or {}
        self._problems: list[Problem] = []
        self.resolved = False  # Whether the last `apply` used a resolution.
        self.crowded: list[tuple[bytes, bytes]] = []  # Its new files, and the taken paths that they met.

    def apply(
        self, layout: Layout, edits: list[Edit], renames: Mapping[bytes, bytes | None] | None = None
    ) -> list[Problem]:
        """Applies all that it can, and returns what it could not. Renames are detected unless they are given."""
        tree, rest = self._tree, []
        self._problems, self.resolved, self.crowded = [], False, []
        careful = layout.refusals or layout.moves
        for edit in edits:
            source, place, old, new = edit
            if (
                old
                and tree.get(place) == old
                and not (careful and (source in layout.refusals or (not new and layout.was_moved_alone(source))))
            ):
                tree.set(place, new)
            else:
                rest.append(edit)
        if rest:
            self._apply_rest(layout, edits, rest, renames)
        return self._problems

    def prepare(self, view: View, changes: Iterable[Change]) -> None:
        """Does the merges into local edits that `changes`, which follow one another, will most likely ask for."""
        merger, monorepo = self._context.merger, self._context.monorepo
        by_source: dict[bytes, list[Change]] = {}
        for change in changes:
            by_source.setdefault(change[0], []).append(change)

        def run(source: bytes) -> Iterator[list[Sides]]:
            ours: Entry | Clash | None = self._tree.get(view.layout.place(source) or b"")
            for _, _, old, new in (edit for change in by_source[source] for edit in view.edits([change])):
                if not ours or isinstance(ours, Clash) or ours == old:
                    return
                yield [(old, ours, new)]
                ours = merger.merge(old, ours, new, monorepo)

        merger.prepare_in_turns([run(source) for source, each in by_source.items() if each[0][1]], monorepo)

    def question(
        self,
        edits: Iterable[Edit],
        files: Mapping[bytes, tuple[Entry | None, Entry | None]],
        causes: Mapping[bytes, str],
    ) -> list[Problem]:
        """Makes conflicts of the changes in `files`, by the last `apply`, that `causes` has a doubt about."""
        doubted = (edit for edit in edits if edit[1] in causes and edit[1] in files)
        for place, source in {edit[1]: edit[0] for edit in sorted(doubted, key=lambda edit: bool(edit[3]))}.items():
            ours, theirs = files[place]
            self._settle(source, place, (ours, ours, theirs), causes[place])
        return self._problems

    def ask(self, source: bytes, place: bytes, sides: Sides, cause: str) -> list[Problem]:
        """One more conflict of the last `apply`, unless a person has settled it."""
        self._settle(source, place, sides, cause)
        return self._problems

    def _apply_rest(
        self, layout: Layout, edits: list[Edit], rest: list[Edit], given: Mapping[bytes, bytes | None] | None
    ) -> None:
        tree = self._tree
        deletions = [edit for edit in rest if not edit[3]]
        renames = given if given is not None else self._renames(edits) if deletions else {}
        carried: dict[bytes, tuple[Entry | None, Entry | None, str | None]] = {}
        for source, place, old, _ in deletions:
            ours = tree.get(place)
            if ours and source in layout.refusals:
                self._problems.append(Problem(source, place, layout.refusals[source]))
            elif target := renames.get(place):
                doubt = None
                if given is None and ours and target != place and layout.was_moved_alone(source):
                    doubt = f"upstream renamed it to this, and the monorepo to {shown(place)}"
                carried[target] = old, ours, doubt
                tree.set(place, None)
            else:
                self._settle(
                    source,
                    place,
                    (old, ours, None),
                    _UNCLEAR if not ours and layout.is_unclear(source) and old else None,
                )
        for source, place, old, new in rest:
            if not new:
                continue
            occupant = tree.get(place)
            base, ours, doubt = (not old and carried.get(place)) or (old, occupant, None)
            if source in layout.refusals:
                self._problems.append(Problem(source, place, layout.refusals[source]))
                continue
            if occupant and not old:
                self.crowded.append((source, place))
                if ours and ours != occupant:
                    self._problems.append(Problem(source, place, "it is to move here, onto a file of the monorepo"))
                    continue
                ours = occupant
            self._settle(
                source, place, (base, ours, new), _UNCLEAR if not occupant and layout.is_unclear(source) else doubt
            )

    def _settle(self, source: bytes, place: bytes, sides: Sides, doubt: str | None) -> None:
        result = self._context.merger.merge(*sides, self._context.monorepo)
        if doubt or isinstance(result, Clash):
            if (place, sides) not in self._resolutions:
                cause = doubt or (result.value if isinstance(result, Clash) else "")
                self._problems.append(Problem(source, place, cause, sides))
                return
            result, self.resolved = self._resolutions[place, sides], True
        if result and not self._tree.get(place) and (obstacle := self._tree.obstacle(place)):
            self.crowded.append((source, obstacle))
            cause = (
                "the monorepo has a folder there, with files of its own"
                if obstacle == place
                else f"it needs a folder where the monorepo has the file {shown(obstacle)}"
            )
            self._problems.append(Problem(source, place, cause))
        else:
            self._tree.set(place, result)

    def _renames(self, edits: list[Edit]) -> dict[bytes, bytes | None]:
        deleted = {place: old for _, place, old, new in edits if old and not new}
        added = {place: new for _, place, old, new in edits if new and not old}
        # Two upstream paths may take turns at one place.
        in_place = {place: place for place in deleted.keys() & added.keys()}
        deleted, added = ({p: e for p, e in files.items() if p not in in_place} for files in (deleted, added))
        return {**find_renames(self._context.bench, self._context.upstream, deleted, added), **in_place}
