"""Recognising upstream's commits in the monorepo by content, where no marker says that they are there."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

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
        self._tip = context.tree(context.monorepo_tip)
        steps: list[Step] = []
        with suppress(RewrittenError, BlockedError):  # The sync reports it. The steps before it still count.
            steps += Plan(context, position).steps()
        context.upstream.need(
            entry for step in steps for path, *entries in step.changes for entry in entries if view.reads(path, entry)
        )
        self.steps = [(step, echoes.edits(view, step)) for step in steps]
        both_ways = echoes.both_ways(view, steps[0]) if steps else None
        self._imports = both_ways.imported if both_ways else None
        self.has_copies = bool(self._imports)  # Known from the other direction's markers.
        self._first = 0  # The steps before this one were adopted.
        self._versions: dict[bytes, list[tuple[int, Edit]]] = {}
        for index, (_, edits) in enumerate(self.steps):
            for edit in edits:
                self._versions.setdefault(edit[1], []).append((index, edit))

    def new_places(self) -> Iterable[bytes]:
        """Where the pending steps would create files."""
        return (place for place, versions in self._versions.items() if not versions[0][1][2])

    def renames(self, old: bytes, new: bytes | None) -> bool:
        """Whether upstream itself is about to delete the one and create the other."""
        gone, made = (self._edits_at(place or b"") for place in (old, new))
        return any(not edit[3] for edit in gone) and any(not edit[2] for edit in made)

    def adopt(self, position: Position, commit: str, expected: Tree, unexplained: Files) -> Position:
        """Takes the first steps that explain the most of a commit, and applies them to `expected`.

        `unexplained` has the commit's files wherever they are not as in `expected`.
        """
        if not any(place in self._versions and self._may_be_copy(commit, place) for place in unexplained):
            return position
        start, applier = expected.mark(), Applier(self._context, expected)
        end = self._best_prefix(applier, expected, unexplained)
        expected.go_back(start)
        adopted = position
        for step, edits in self.steps[self._first : end]:
            applier.apply(self._layout, edits)
            adopted = adopted.advanced(step.reaches, step.reached)
        if adopted.base and adopted != position and self._is_coincidence(commit, adopted.base, expected, start):
            expected.go_back(start)
            return position
        self._first = end
        return adopted

    def _is_coincidence(self, commit: str, upstream_commit: str, expected: Tree, start: int) -> bool:
        """An edit that is older than upstream's, and undone since, was no copy of it, and its undoing no refusal."""
        context = self._context
        if context.objects.header(upstream_commit).commit_time <= context.objects.header(commit).commit_time:
            return False
        # With `open_pulls` it may be an earlier head of that pull request, which GitHub knows better than content.
        return context.mirror.open_pulls is not None or any(
            (after and not self._tip.get(place))  # Deleted, or moved to where it cannot be seen from here.
            or context.merger.contains(after, self._tip.get(place), before, context.monorepo)
            for place, (before, after) in expected.changed_since(start).items()
        )

    def _may_be_copy(self, commit: str, place: bytes) -> bool:
        """In both directions, upstream's files may be like the monorepo's because they came from there."""
        return self._imports is None or place in self._imports.get(commit, ())

    def _edits_at(self, place: bytes) -> list[Edit]:
        return [edit for index, edit in self._versions.get(place, ()) if index >= self._first]

    def _possible_end(self, tree: Tree, unexplained: Files) -> int:
        """A prefix ends with a change that the commit has. Else each local edit would be merged with each step."""
        context, end = self._context, self._first
        for place, entry in unexplained.items():
            versions = [(index, edit) for index, edit in self._versions.get(place, ()) if index >= self._first]
            is_exact = versions and tree.get(place) == versions[0][1][2] and any(e[3] == entry for _, e in versions)
            if versions and tree.get(place) and not is_exact:
                context.upstream.need(each for _, edit in versions for each in edit[2:])
                context.monorepo.need([entry])
                start = latest = None  # Of the edits that follow one another without a gap.
                possible = []
                for index, edit in versions:
                    start, latest = start if start and edit[2] == latest else edit[2], edit[3]
                    possible += [(index, edit)] if context.merger.may_contain(start, entry, latest) else []
                versions = possible
            end = max(end, versions[-1][0] + 1) if versions else end
        return end

    def _best_prefix(self, applier: Applier, tree: Tree, unexplained: Files) -> int:
        context = self._context
        original: dict[bytes, Entry | None] = {}
        exact: set[bytes] = set()
        inexact: set[bytes] = set()
        strays: set[bytes] = set()  # Changed by the steps so far, but not by the commit.
        best, best_score = self._first, (0, 0)
        for index in range(self._first, self._possible_end(tree, unexplained)):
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
                    edit[3] == self._edits_at(place)[0][2] for at, edit in self._versions.get(place, ()) if at > index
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

    def doubt(self, commit: str, unexplained: Files, added: Iterable[bytes], *, partly_adopted: bool) -> bytes | None:
        """A path at which replaying could apply a change twice, or one that was left out on purpose.

        That is a file that has jumped to a later version, one of `added` that upstream has yet to add, or, in a commit
        that holds upstream's first commits, one that has a later commit's change.
        """
        added = set(added)
        for place, entry in unexplained.items():
            edits = self._edits_at(place)
            if (
                not edits
                or not self._may_be_copy(commit, place)
                or edits[0][2] in (entry, self._tip.get(place))
                or (entry == edits[0][3] and not partly_adopted)
            ):
                continue
            if (entry and any(edit[3] == entry for edit in edits)) or (place in added and not edits[0][2]):
                return place
        return None
