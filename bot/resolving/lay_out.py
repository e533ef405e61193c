"""Writing a blocked operation into the folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from bot.engine import Problem, rename_targets
from bot.engine.outcomes import Blocked, path_digest
from bot.git import GITMODULES, Versions, ancestors, is_binary, shown
from bot.git.conflict_folder import ConflictFolder, content_of
from bot.git.entries import SUBMODULE, Change, Entry, deleted_and_added, net_changes
from bot.git.objects import MAX_READ_BYTES
from bot.jobs import Series
from bot.resolving.culprits import local_commit
from bot.resolving.saved import Baseline, LaidOut, Request, saved, stages_of
from bot.text import visible

MOST_COMMITS_NAMED = 50


class FolderWriter:
    """Lays out the problems of the operation that a series is blocked at, and records them in `request`."""

    def __init__(self, series: Series, blocked: Blocked, folder: Path, request: Request) -> None:
        self._series, self._repos, self._blocked, self._request = series, series.repos, blocked, request
        self._folder = ConflictFolder(folder)
        self._baseline = Baseline(series.repos, request)
        made = [change for commit in series.commits for change in commit.changes.values()]
        self._made = net_changes([*made, *blocked.applied.values()])
        self.local_commits: dict[str, str] = {}  # By path: the id and subject of the monorepo's commit in conflict.
        self.notes: list[str] = []

    def start(self, head: str | None) -> None:
        """Makes the folder, and lays out all problems. `head` is the last commit before the operation."""
        repos, request, folder = self._repos, self._request, self._folder
        shutil.rmtree(folder.folder, ignore_errors=True)  # With no request, it is what a killed run left half made.
        folder.create(with_links=request.is_worktree)
        (folder.folder.parent / ".gitignore").write_text("*\n")
        request.commit, request.tip = self._blocked.key, repos.monorepo.repository.tip
        # A pull request's branch may be ahead of the tip, and may be gone by the time that the person continues.
        changes = net_changes([*repos.monorepo.diff(request.tip, repos.monorepo_tip), *self._made])
        request.changed = {change.path: saved(change.new) for change in changes}
        self._fetch([change.new for change in changes])
        if request.is_worktree:
            request.head = head
            folder.check_out(repos.monorepo, repos.monorepo_tip, head, self._blocked.applied.values())
            folder.remove([problem.path for problem in self._blocked.problems if problem.versions])
        folder.store(repos.scratch, (change.new for change in changes))  # Bases, should the monorepo move on.
        self.add(self._blocked.problems, is_first=True)

    def add(self, problems: Sequence[Problem], *, is_first: bool = False) -> None:
        """Lays out problems. Unless they are the first, the folder may hold a person's work, and that stays."""
        request, folder = self._request, self._folder
        if left_out := [path_digest(problem.left_out) for problem in problems if problem.left_out]:
            request.left_out += left_out
            self.notes.append("A path that may not be written is not laid out. The commit will land without it.")
        posed = {x.path: x for x in reversed(problems) if x.versions}
        files = {p: LaidOut(p, stages_of(x.versions or ()), None, is_extra=x.in_resolution) for p, x in posed.items()}
        request.changed |= {path: file.stages[1] for path, file in files.items() if file.is_extra}
        known = {file.path for file in request.files}
        beside = [path for path in self._neighbours(files) if path not in files and path not in known]
        if is_first:
            folder.remove(beside)
        elif request.is_worktree:
            beside = []
        files |= {p: LaidOut(p, stages_of([self._baseline.get(p)] * 3), None, is_extra=True) for p in beside}
        self._fetch([entry for file in files.values() for entry in file.versions])
        self._set_aside(files)
        stages: dict[bytes, dict[int, Entry | None]] = {}
        for path, file in sorted(files.items()):
            given = self._write(file, is_posed=path in posed)
            # Between a file and a folder, deleting one of them is the whole answer.
            is_either_or = any(files[each].aside for each in ancestors(path) if each in files)
            file.laid_out = self._repos.objects.write(given) if path in posed and not is_either_or else None
            stages[file.aside or path] = dict(enumerate(file.versions, 1)) if path in posed else {0: file.versions.ours}
        folder.stage(self._repos.scratch, stages)
        request.files = [*(file for file in request.files if file.path not in files), *files.values()]

    def _neighbours(self, files: dict[bytes, LaidOut]) -> list[bytes]:
        """The files that a person may have to change too: those in the way, and a submodule's entry."""
        get = self._baseline.get
        found = [each for path in files for each in (*[*ancestors(path)][1:-1], *self._baseline.under(path))]
        if any(entry and entry.mode == SUBMODULE for file in files.values() for entry in file.versions):
            found.append(GITMODULES)
        return [path for path in dict.fromkeys(found) if get(path)]

    def _set_aside(self, files: dict[bytes, LaidOut]) -> None:
        """Gives another name to each file whose path is needed for a folder, as git does."""
        folders = {folder for path in files for folder in [*ancestors(path)][1:]}
        for path in sorted(folders & files.keys()):
            aside = path + (b"~monorepo" if files[path].versions.ours else b"~upstream")
            while aside in files or self._baseline.get(aside):
                aside += b"_"
            files[path].aside = aside
            self.notes.append(
                f"{shown(path)} is a folder on one side. The file is laid out as {shown(aside)}: delete one of the two."
            )

    def _write(self, file: LaidOut, *, is_posed: bool) -> bytes:
        """Returns the content that the person now has."""
        name, versions, folder = file.aside or file.path, file.versions, self._folder
        scratch = self._repos.scratch
        base, ours, theirs = texts = [content_of(scratch, entry) if entry else b"" for entry in versions]
        content, label = ours if versions.ours else theirs, self._label(file) if is_posed else ""
        are_files = all(entry and entry.is_regular for entry in (versions.ours, versions.theirs))
        is_marked = are_files and is_posed and not any(is_binary(x) or len(x) > MAX_READ_BYTES for x in texts)
        if is_marked:
            content = scratch.with_conflict_markers(base, ours, theirs, label)
        own = folder.read(name) if folder.read_mode(name) else None
        # The person's own version may only be replaced by markers that hold all of it.
        if own is not None and not (file.is_extra and is_marked and content != ours and own == theirs):
            return own
        if (versions.ours or versions.theirs) and folder.can_write(name):
            folder.write(name, content, file.mode)
        return content

    def _label(self, file: LaidOut) -> str:
        """Names the monorepo's commit that the file conflicts with, if there is one."""
        versions, series = file.versions, self._series
        if len(self.local_commits) >= MOST_COMMITS_NAMED:
            return ""
        in_the_way = [path for path in self._neighbours({file.path: file}) if path != GITMODULES]
        if in_the_way and not versions.ours:
            path, versions = in_the_way[0], Versions(None, self._baseline.get(in_the_way[0]), versions.theirs)
        elif versions.ours != versions.base:
            path = self._path_at_tip(file)
        else:
            return ""
        if not (commit := local_commit(self._repos, series.rules.name, path, versions)):
            return ""
        subject = "" if series.view.content.forbidden(commit.message) else f" ({visible(commit.subject[:72])})"
        self.local_commits[shown(file.path)] = commit.id[:12] + subject
        return commit.id[:12] + subject

    def _path_at_tip(self, file: LaidOut) -> bytes:
        """Where the monorepo has the file, which the operation or a commit before it may have renamed."""
        ours = file.versions.ours
        if not ours or self._repos.tree(self._repos.monorepo_tip).get(file.path):
            return file.path
        deleted, added = deleted_and_added([*self._made, Change(file.path, None, ours)])
        targets = rename_targets(self._repos.monorepo, deleted, added)
        return next((old for old, new in targets.items() if new == file.path), file.path)

    def _fetch(self, entries: list[Entry | None]) -> None:
        """The series has fetched upstream's new files, but not always its old ones, nor the monorepo's."""
        repos, problems = self._repos, self._blocked.problems
        theirs = {edit.new for commit in self._series.commits for edit in commit.edits}
        theirs |= {change.new for change in self._blocked.applied.values()}
        posed = [problem.versions for problem in problems if problem.versions]
        theirs |= {entry for each in posed for entry in (each.base, each.theirs) if entry != each.ours}
        repos.upstream.prefetch(entry for entry in entries if entry in theirs)
        repos.monorepo.prefetch(entries)
