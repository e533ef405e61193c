"""Reading what a person has made of the folder. Its files count, whatever is staged or committed there."""

import re
import shlex
from pathlib import Path

from bot.engine.outcomes import Choice, Resolution
from bot.errors import NeedsPersonError
from bot.git import FULL_ID, SUBMODULE, SYMLINK, Change, Entry, Tree, ancestors, join, shown
from bot.git.conflict_folder import ConflictFolder
from bot.repos import Repos
from bot.resolving.saved import Baseline, LaidOut, Request

_CONFLICT_MARKER = re.compile(rb"^(?:<{7} monorepo(?: [0-9a-f]{12}.*)?|\|{7} base|>{7} upstream)\r?$", re.MULTILINE)
# What `git mergetool` and editors leave beside a file: `a.c.orig`, `a.c~`, `a_BASE_123.c`, `.a.c.swp`.
_LEFTOVER = re.compile(rb"\.orig$|~$|_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+(?=\.[^/.]*$|$)")
_SWAP_FILE = re.compile(rb"(?:^|(?<=/))\.([^/]+)\.sw[a-p]$")


class Work:
    """All that a person has done in the folder. It raises if they have not finished."""

    def __init__(self, repos: Repos, folder: Path, request: Request) -> None:
        self._repos, self._request, self._folder = repos, request, ConflictFolder(folder)
        self._baseline = Baseline(repos, request)
        self._unmerged, self._tracked = self._folder.unmerged(), self._folder.tracked()
        # What will not land, and yet may be somebody's work.
        self.unlanded = ["a stash or another branch"] if self._folder.has_other_commits() else []
        chosen = [(file, self._chosen(file)) for file in request.files]
        changes = [Change(file.path, file.versions.ours, entry) for file, entry in chosen if file.is_extra]
        changes += [Change(path, self._baseline.get(path), self._entry(path)) for path in self._other_paths()]
        extras = [change for change in changes if change.old != change.new]
        self._fetch_bases(extras)
        choices = {file.path: Choice(file.versions, entry) for file, entry in chosen if not file.is_extra}
        self.resolution = Resolution(choices, extras, request.left_out)

    def is_in(self, tree: Tree) -> bool:
        """Whether the monorepo has all of it already, as after a run that was killed once it had delivered."""
        contains, monorepo = self._repos.merger.contains, self._repos.monorepo
        has_choices = all(tree.get(path) == choice.entry for path, choice in self.resolution.choices.items())
        return has_choices and all(contains(tree.get(x.path), x, monorepo) for x in self.resolution.extras)

    def _chosen(self, laid_out: LaidOut) -> Entry | None:
        folder, versions = self._folder, laid_out.versions
        name = self._name_of(laid_out)
        if not (mode := folder.read_mode(name)):
            return None
        file, content = folder.file(name), folder.read(name)
        oid = self._repos.objects.write(content)
        if self._has_markers(laid_out, content):
            raise NeedsPersonError(f"{file} still has conflict markers.")
        if oid == laid_out.laid_out and name in self._unmerged:
            add = ["git", "-C", str(folder.folder), "--literal-pathspecs", "add", "--force", "--", shown(name)]
            advice = f"Edit it, delete it, or keep it as it is with:\n  {shlex.join(add)}"
            raise NeedsPersonError(f"{file} is as it was laid out. {advice}")
        # Links and submodules are laid out as files, so the content tells which side's kind was chosen.
        kind = next((x.mode for x in (versions.ours, versions.theirs) if x and x.oid == oid), None) or laid_out.mode
        if mode == SYMLINK or kind != SUBMODULE:
            return Entry(SYMLINK if kind == SYMLINK else mode, oid)
        if not FULL_ID.fullmatch(shown(content.strip())):
            raise NeedsPersonError(f"{file} stands for a submodule, and must hold one full commit id.")
        return Entry(SUBMODULE, content.strip())

    def _name_of(self, file: LaidOut) -> bytes:
        """A file that was set aside for a folder may stay under that name, if the folder is gone."""
        folder = self._folder
        if not (file.aside and folder.read_mode(file.aside)):
            return file.path
        place = folder.file(file.path)
        if folder.read_mode(file.path) or any(not x.is_dir() or x.is_symlink() for x in place.rglob("*")):
            advice = "Delete one of them, or move it to another name."
            raise NeedsPersonError(f"{place} and {folder.file(file.aside)} both stand for one path. {advice}")
        return file.aside

    def _has_markers(self, file: LaidOut, content: bytes) -> bool:
        """A line that one of the versions has too is text, and no marker."""
        markers = set(_CONFLICT_MARKER.findall(content))
        for entry in filter(None, file.versions) if markers else ():
            markers -= set(_CONFLICT_MARKER.findall(self._folder.blob(entry.oid) or b""))
        return bool(markers)

    def _other_paths(self) -> list[bytes]:
        """The paths that were not laid out, and that the person may have changed."""
        request, folder = self._request, self._folder
        laid_out = {name for file in request.files for name in (file.path, file.aside) if name}
        untracked = set(folder.untracked(ignored_too=not request.is_worktree)) - laid_out
        known = set(folder.differing_from(request.head) if request.head else self._tracked)
        # Only a worktree shows all files, so only there is one that is missing a deletion.
        known = known | request.changed.keys() if request.is_worktree else set(filter(folder.read_mode, known))
        # Tracked ones too, since `git add -A` takes them along.
        leftovers = {x for x in known | untracked if _original(x) in laid_out and not self._baseline.get(x)}
        new = {path for path in untracked - leftovers if not self._baseline.get(path)}
        doubtful = {x for x in new if x.endswith(b"/") or _original(x) in new or _original(x) in self._tracked}
        doubtful |= set() if request.is_worktree else self._ignored(new - doubtful)
        self.unlanded += map(shown, sorted(doubtful))
        return sorted((known | untracked) - leftovers - doubtful - laid_out)

    def _ignored(self, paths: set[bytes]) -> set[bytes]:
        """Those that a checkout of the monorepo would ignore."""
        if not paths:
            return set()
        texts = {}
        for path in {join(folder, b".gitignore") for each in paths for folder in [*ancestors(each)][1:]}:
            if self._folder.read_mode(path):
                texts[path] = self._folder.read(path)
            elif (entry := self._baseline.get(path)) and entry.is_regular:
                self._fetch_bases([Change(path, entry, None)])
                texts[path] = self._repos.objects.read(entry.oid)
        return self._folder.ignored_among(paths, texts)

    def _entry(self, path: bytes) -> Entry | None:
        if mode := self._folder.read_mode(path):
            return Entry(mode, self._repos.objects.write(self._folder.read(path)))
        entry, place = self._tracked.get(path), self._folder.file(path)
        if not (entry and entry.mode == SUBMODULE and place.is_dir()):
            return None
        if any(place.iterdir()):  # Only the id of its commit lands.
            self.unlanded.append(f"the checkout of the submodule {shown(path)}")
        return entry

    def _fetch_bases(self, changes: list[Change]) -> None:
        """Those that the run which laid out the conflict had made are in the folder alone."""
        for change in changes:
            is_made = change.old and change.path in self._request.changed and change.old.mode != SUBMODULE
            if is_made and change.old and (content := self._folder.blob(change.old.oid)) is not None:
                self._repos.objects.write(content)
        self._repos.monorepo.prefetch(change.old for change in changes)


def _original(path: bytes) -> bytes | None:
    """The file that this would be a tool's copy of."""
    original = _LEFTOVER.sub(b"", _SWAP_FILE.sub(rb"\1", path))
    return None if original == path else original
