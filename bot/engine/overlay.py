"""Upstream's files with the cherry-picked commits on top. The monorepo is taken from one such state to the next."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from bot.engine.cherry_pick import Merged, cherry_pick
from bot.engine.former_names import former_names
from bot.engine.renames import rename_targets
from bot.git import Change, Entry, deleted_and_added
from bot.repos import Repos

_Files = dict[bytes, Entry | None]


class Overlay:
    """The files at the paths that cherry-picked commits changed."""

    def __init__(self, repos: Repos, picked: dict[str, list[Change]], at: str | None) -> None:
        self._repos = repos
        self.waiting = dict(picked)  # Those that the position has not reached.
        self._by_path: dict[bytes, list[tuple[str, Change]]] = {}
        self._names: dict[tuple[str, bytes], list[bytes]] = {}  # All names of the file that a change is to.
        self._renames: dict[str, dict[bytes, bytes | None]] = {}  # By commit.
        self._base = repos.tree(at)
        for commit, changes in picked.items():
            for change in changes:
                names = self._names_back_to_base(commit, change)
                for name in names:
                    self._by_path.setdefault(name, []).append((commit, replace(change, path=name)))
                    self._names[commit, name] = names

    def files(self, given: _Files) -> _Files:
        """Its files at the position. `given` are those that differ from upstream's there."""
        return self._on({path: given.get(path, self._base.get(path)) for path in self._by_path}, ())[0]

    def _names_back_to_base(self, commit: str, change: Change) -> list[bytes]:
        """An edit that came ahead of the rename of its file went to a former name."""
        names = [change.path]
        if change.old and change.new and not self._base.get(change.path):
            for _, name in former_names(self._repos.upstream, commit, change.path):
                names.append(name)
                if self._base.get(name):
                    return names
        return names[:1]

    def advance(self, step: Merged, commit: str, reached: Collection[str]) -> list[Change] | None:
        """What the monorepo gains from upstream's next `step`, which leads to `commit` and holds `reached`.

        None if a waiting change does not apply after it. The caller must then add the next commit to the step.
        """
        touched = {path for path in step.files if path in self._by_path}
        touched.update(change.path for each in reached for change in self.waiting.get(each, ()))
        paths = self._with_renames(touched)
        tree = self._repos.tree(commit) if paths - step.files.keys() else None
        others = {path: tree.get(path) for path in paths - step.files.keys()} if tree else {}
        start, end = ({path: x[path] for path in paths & x.keys()} | others for x in (step.before, step.files))
        (old, _), (new, conflicts) = self._on(start, ()), self._on(end, reached)
        if not paths.isdisjoint(conflicts):
            return None
        self.forget(reached)
        gained = [Change(path, old[path], new[path]) for path in sorted(paths) if old[path] != new[path]]
        return [change for change in step.changes if change.path not in paths] + gained

    def _with_renames(self, paths: set[bytes]) -> set[bytes]:
        """Adds the other names that waiting commits give those files, since each name depends on the others."""
        commits = {commit for path in paths for commit, _ in self._by_path[path]} & self.waiting.keys()
        pairs = [
            {x.path, *self._new_names([(commit, x)])} for commit in commits for x in self.waiting[commit] if not x.new
        ]
        pairs += [set(self._names[commit, path]) for path in paths for commit, _ in self._by_path[path]]
        more = paths.union(*(pair for pair in pairs if pair & paths))
        return paths if more == paths else self._with_renames(more)

    def forget(self, commits: Iterable[str]) -> None:
        for commit in commits:
            self.waiting.pop(commit, None)

    def _on(self, files: _Files, reached: Collection[str]) -> tuple[_Files, Collection[bytes]]:
        """`files` with the waiting changes, and the paths where those conflict.

        A change that conflicts was brought by hand. It counts as a local edit, so that upstream's own still comes.
        """
        waiting = self.waiting.keys() - reached
        changes = [
            (commit, change)
            for path in files
            for commit, change in self._by_path[path]
            if commit in waiting and path == max(self._names[commit, path], key=lambda name: bool(files.get(name)))
        ]
        merged = cherry_pick(self._repos, [change for _, change in changes], files, self._repos.upstream)
        # A file that was renamed ahead of an edit to it, or before it had come, is not whole under its new name.
        added = {change.path for _, change in changes if change.new}
        absent = (each for each in changes if not (files[each[1].path] or each[1].path in added))
        renamed = self._new_names(each for each in changes if each[1].path in merged.conflicts)
        by_hand = {*merged.conflicts, *renamed, *(path for path in self._new_names(absent) if not files.get(path))}
        return {**files, **merged.files, **{path: files[path] for path in files if path in by_hand}}, by_hand

    def _new_names(self, changes: Iterable[tuple[str, Change]]) -> set[bytes]:
        """Where waiting commits take the files that these changes of theirs delete."""
        deletions = [(commit, change.path) for commit, change in changes if commit in self.waiting and not change.new]
        for commit in {commit for commit, _ in deletions} - self._renames.keys():
            self._renames[commit] = rename_targets(self._repos.upstream, *deleted_and_added(self.waiting[commit]))
        return {new for commit, path in deletions if (new := self._renames[commit].get(path))}
