"""Recognising upstream's commits in the monorepo by content, where no marker says that they are there."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from bot.git.objects import Entry
from bot.git.tree import Tree
from bot.provenance.position import Position
from bot.replay.apply import Applier
from bot.replay.context import Context
from bot.replay.echo import Echoes
from bot.replay.plan import Plan
from bot.replay.step import BlockedError, RewrittenError, Step
from bot.replay.view import Edit

Files = Mapping[bytes, Entry | None]


class Pending:
    """The pending steps from one position, as edits, indexed by the paths that they touch."""

    def __init__(self, context: Context, position: Position) -> None:
        self._context = context
        view, echoes = context.view(position), Echoes(context)
        self._layout = view.layout
        steps: list[Step] = []
        with suppress(RewrittenError, BlockedError):  # The sync reports it. The steps before it still count.
            steps += Plan(context, position).steps()
        context.upstream.need(
            entry for step in steps for path, *entries in step.changes for entry in entries if view.reads(path, entry)
        )
        self.steps = [(step, echoes.edits(view, step)) for step in steps]
        self._first = 0  # The steps before this one were adopted.
        self._versions: dict[bytes, list[tuple[int, Edit]]] = {}
        for index, (_, edits) in enumerate(self.steps):
            for edit in edits:
                self._versions.setdefault(edit[1], []).append((index, edit))

    def new_places(self) -> Iterable[bytes]:
        """Where the pending steps would create files."""
        return (place for place, versions in self._versions.items() if not versions[0][1][2])

    def adopt(self, position: Position, expected: Tree, unexplained: Files) -> Position:
        """Takes the first steps that explain the most of a commit, and applies them to `expected`.

        `unexplained` has the commit's files wherever they are not as in `expected`.
        """
        if self._versions.keys().isdisjoint(unexplained):
            return position
        start, applier = expected.mark(), Applier(self._context, expected)
        end = self._best_prefix(applier, expected, unexplained)
        expected.go_back(start)
        for step, edits in self.steps[self._first : end]:
            applier.apply(self._layout, edits)
            position = position.advanced(step.reaches, step.reached)
        self._first = end
        return position

    def _best_prefix(self, applier: Applier, tree: Tree, unexplained: Files) -> int:
        context = self._context
        original: dict[bytes, Entry | None] = {}
        exact: set[bytes] = set()
        inexact: set[bytes] = set()
        strays: set[bytes] = set()  # Changed by the steps so far, but not by the commit.
        best, best_score = self._first, (0, 0)
        for index in range(self._first, len(self.steps)):
            mark = tree.mark()
            if applier.apply(self._layout, self.steps[index][1]):
                break
            for place, (before, after) in tree.changed_since(mark).items():
                original.setdefault(place, before)
                for group in (exact, inexact, strays):
                    group.discard(place)
                if after == original[place]:
                    continue
                if place in unexplained:
                    (exact if after == unexplained[place] else inexact).add(place)
                elif any(
                    edit[3] == self._version_before(place) for at, edit in self._versions.get(place, ()) if at > index
                ):
                    strays.add(place)
                else:
                    return best  # No later step takes it back.
            score = (len(exact) + len(inexact), len(exact))
            # The commit may hold more than upstream's change, such as a fix made in review.
            if (
                score > best_score
                and not strays
                and all(
                    context.merger.contains(original[place], unexplained[place], tree.get(place), context.monorepo)
                    for place in inexact
                )
            ):
                best, best_score = index + 1, score
                if len(exact) == len(unexplained):
                    break
        return best

    def _version_before(self, place: bytes) -> Entry | None:
        return next(edit[2] for index, edit in self._versions[place] if index >= self._first)

    def doubt(self, unexplained: Files, added: Iterable[bytes]) -> bytes | None:
        """A path at which replaying could apply a change twice.

        That is a file that has jumped to a later version, or one of `added` that upstream has yet to add.
        """
        added = set(added)
        for place, entry in unexplained.items():
            edits = [edit for index, edit in self._versions.get(place, ()) if index >= self._first]
            if not edits or entry in (edits[0][2], edits[0][3]):
                continue
            if (entry and any(edit[3] == entry for edit in edits)) or (place in added and not edits[0][2]):
                return place
        return None


class Closest(NamedTuple):
    commit: str
    differences: int


def closest(steps: Iterable[tuple[Step, list[Edit]]], files: Files) -> Closest | None:
    """The first of the steps after which the fewest files differ. `files` has what they are compared with."""
    best = None
    steps = list(steps)
    first = {place: old for _, edits in reversed(steps) for _, place, old, _ in edits}
    differences = sum(files.get(place) != old for place, old in first.items())
    for step, edits in steps:
        differences += sum((files.get(place) != new) - (files.get(place) != old) for _, place, old, new in edits)
        if not best or differences < best.differences:
            best = Closest(step.reaches, differences)
    return best
