"""Putting what a person made of a blocked operation into its merge."""

from collections.abc import Mapping

from bot.engine.cherry_pick import cherry_pick
from bot.engine.outcomes import Problem, Resolution, path_digest
from bot.engine.tree_merge import TreeMerge
from bot.git import GITMODULES, Change, Entry, Versions, deletions_first, shown

OUTDATED = "the monorepo has changed it since the conflict was laid out"


class Settlement:
    """One resolution at work. Each step takes the problems that it answers out of the merge's, and adds its own."""

    def __init__(self, merge: TreeMerge, resolution: Resolution) -> None:
        self._merge, self._resolution = merge, resolution
        self._waiting = dict(resolution.choices)
        self._late: list[Change] = []
        self.written: dict[bytes, Entry | None] = {}  # What the person put at each path.

    def begin(self) -> None:
        """After the merge. A change to `.gitmodules` waits, if the person may have seen that file after its fixup."""
        tree, extras = self._merge.tree, self._resolution.extras
        self._late = [each for each in extras if each.path == GITMODULES and each.old != tree.get(GITMODULES)]
        extras = [each for each in extras if each not in self._late]
        self._write({**self._merged(extras), **self._answers()})

    def end(self) -> None:
        """After the fixups."""
        merge = self._merge
        self._write(self._answers())
        if not merge.problems:
            self._write(self._merged(self._late))
        if not self._resolution.is_for_a_part:
            # With a problem left, the fixup did not run, so a choice for its file may only be early.
            early = {GITMODULES} if merge.problems else set()
            troubled = {problem.path for problem in merge.problems}
            merge.problems += [
                Problem(b"", path, OUTDATED, in_resolution=True)
                for path, choice in self._waiting.items()
                if path in troubled or (path not in early and merge.tree.get(path) != choice.entry)
            ]
            merge.is_resolved = True

    def _answers(self) -> dict[bytes, Entry | None]:
        """Takes the choices that were made for the very versions that the merge has now."""
        merge, answers = self._merge, dict[bytes, Entry | None]()
        posed = {problem.path: problem.versions for problem in reversed(merge.problems) if problem.versions}
        for path, choice in list(self._waiting.items()):
            if choice.versions == (posed.get(path) or merge.versions_at(path)):
                answers[path] = self._waiting.pop(path).entry
        left_out = self._resolution.left_out
        remaining = [
            problem
            for problem in merge.problems
            if not (path_digest(problem.left_out) in left_out if problem.left_out else problem.path in answers)
        ]
        merge.is_resolved = merge.is_resolved or len(remaining) < len(merge.problems)
        merge.problems = remaining
        return answers

    def _merged(self, extras: list[Change]) -> dict[bytes, Entry | None]:
        """The person's other changes, merged with what the monorepo has done to those files since."""
        merge = self._merge
        troubled = {problem.path for problem in merge.problems}
        extras = [each for each in extras if each.path not in troubled]  # The person has to see that problem first.
        merged = cherry_pick(merge.repos, extras, merge.tree, merge.repos.monorepo)
        for each in extras:
            if each.path in merged.conflicts:
                versions = Versions(each.old, merged.before[each.path], each.new)
                cause = "you changed it, and so has the monorepo since"
                merge.problems.append(Problem(b"", each.path, cause, versions, in_resolution=True))
        return {change.path: change.new for change in merged.changes}

    def _write(self, files: Mapping[bytes, Entry | None]) -> None:
        merge, tree = self._merge, self._merge.tree
        for change in deletions_first(Change(path, tree.get(path), entry) for path, entry in files.items()):
            if change.new and not change.old and (other := tree.in_the_way(change.path)):
                cause = f"the monorepo's {'folder' if other == change.path else 'file'} {shown(other)} is in its way"
                merge.problems.append(Problem(b"", change.path, cause, in_resolution=True))
            else:
                tree.set(change.path, change.new)
                self.written[change.path], merge.is_resolved = change.new, True
