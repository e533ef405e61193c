"""The three-way merge that `git cherry-pick` makes, as `git merge-tree` gives it."""

from dataclasses import dataclass

from tests.oracle.store import Files, Store


@dataclass
class Merged:
    """A file in conflict is left as our side has it."""

    files: Files
    conflicts: set[str]


def changed(before: Files, after: Files) -> set[str]:
    return {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}


def overlaid(files: Files, source: dict[str, str | None], paths: set[str]) -> Files:
    """`files`, with `paths` as `source` has or lacks them."""
    kept = {path: text for path, text in files.items() if path not in paths}
    return kept | {path: text for path in sorted(paths) if (text := source.get(path)) is not None}


def renamed(files: Files, renames: dict[str, str]) -> Files:
    return {renames.get(path, path): text for path, text in files.items()}


class PlainGit(Store):
    """A scratch repository for merges."""

    def merge(self, base: Files, ours: Files, theirs: Files) -> Merged:
        if base in (ours, theirs):
            return Merged(dict(theirs if base == ours else ours), set())
        # Git before 2.40 has no --merge-base, so both sides are made children of the base.
        root = self.commit(base, [])
        sides = self.commit(ours, [root], "ours"), self.commit(theirs, [root], "theirs")
        options = "--write-tree", "--name-only", "--no-messages"
        tree, *paths = self.git(
            "-c", "merge.directoryRenames=false", "merge-tree", *options, *sides, codes=(0, 1)
        ).split()
        return Merged(overlaid(self.tree_files(tree), ours, set(paths)), set(paths))
