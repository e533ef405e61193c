"""The repository in which a person finishes a conflict, staged so that `git mergetool` works on it."""

import os
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from bot.git.cache import lay_out_bare
from bot.git.entries import EXECUTABLE, FILE, SUBMODULE, SYMLINK, Change, Entry, deletions_first
from bot.git.history import History
from bot.git.paths import ancestors
from bot.git.process import Git, quoted
from bot.git.scratch import Scratch

# Nothing is converted on the way in or out, so no filter that upstream's attributes name is ever run.
_CONFIG = "bare = false\nautocrlf = false\n"
_ATTRIBUTES = "* -text -filter -ident !working-tree-encoding\n"
_NO_ID = b"0" * 40


class ConflictFolder:
    """The folder of `mirror resolve`. It holds the conflicting files alone, unless `check_out` was called."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._git = Git.sealed(folder / ".git", folder)

    def create(self, *, with_links: bool) -> None:
        lay_out_bare(self.folder / ".git", _CONFIG + ("" if with_links else "symlinks = false\n"))
        (self.folder / ".git/info").mkdir(exist_ok=True)
        (self.folder / ".git/info/attributes").write_text(_ATTRIBUTES)

    def check_out(self, monorepo: History, tip: str | None, head: str | None, changes: Collection[Change]) -> None:
        """Checks out `head`, which is `tip` or a new commit on it, with `changes` staged."""
        git_dir, source = self.folder / ".git", monorepo.repository.git_dir
        if monorepo.repository.partial:  # Its clone lacks old blobs, and may be dropped from the cache.
            monorepo.prefetch(monorepo.files(tip).values() if tip else ())
            boundary, limit = [tip] if tip else [], f"--shallow {tip}\n"
        else:
            (git_dir / "objects/info/alternates").write_bytes(quoted(os.fsencode(source / "objects")) + b"\n")
            boundary, limit = list(monorepo.shallow_boundary), f"^{tip}\n"
        if boundary:
            (git_dir / "shallow").write_text("".join(f"{id}\n" for id in boundary))
        if (source / "info/exclude").is_file():
            shutil.copyfile(source / "info/exclude", git_dir / "info/exclude")
        if head:
            self._pack(monorepo.git, f"{limit if tip else ''}{head}\n".encode(), "--revs")
            (git_dir / "HEAD").write_text(f"{head}\n")
            self._git.run("read-tree", head)
        self.store(monorepo.scratch, (change.new for change in changes))
        self._index(_index_line(change.new, 0, change.path) for change in deletions_first(changes))
        self._git.run("checkout-index", "--all", "--index")

    def store(self, scratch: Scratch, entries: Iterable[Entry | None]) -> None:
        """Copies these blobs into the folder's repository."""
        ids = {entry.oid for entry in entries if entry and entry.mode != SUBMODULE}
        for id in ids:
            scratch.objects.unspool(id)
        if ids:
            self._pack(scratch.git, b"".join(id + b"\n" for id in ids))

    def blob(self, id: bytes) -> bytes | None:
        outcome = self._git.attempt("cat-file", "blob", id)
        return None if outcome.code else outcome.out

    def remove(self, paths: Collection[bytes]) -> None:
        """Takes files out of the folder and its index."""
        self._index(_index_line(None, 0, path) for path in paths)
        for path in paths:
            if self.read_mode(path):
                self.file(path).unlink()
            for folder in map(self.file, filter(None, ancestors(path))):
                if folder.is_dir() and self._is_inside(folder) and not any(folder.iterdir()):
                    folder.rmdir()

    def stage(self, scratch: Scratch, files: Mapping[bytes, Mapping[int, Entry | None]]) -> None:
        """Gives each path these versions in the index, by the number of their stage."""
        lines, entries = [_index_line(None, 0, path) for path in files], []
        for path, stages in files.items():
            for stage, entry in stages.items():
                if entry and entry.mode == SUBMODULE:
                    entry = Entry(FILE, scratch.objects.write(content_of(scratch, entry)))
                if entry:
                    entries.append(entry)
                    lines.append(_index_line(entry, stage, path))
        self.store(scratch, entries)
        self._index(lines)

    def can_write(self, path: bytes) -> bool:
        """Whether no folder is there, and no file or link is where it needs a folder."""
        is_folder = self.file(path).is_dir() and not self.file(path).is_symlink()
        return not is_folder and not any(map(self.read_mode, [*ancestors(path)][1:-1]))

    def write(self, path: bytes, content: bytes, mode: bytes) -> None:
        """A link is written as a file that holds its text. Call it only if `can_write`."""
        file = self.file(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.write_bytes(content)
        if mode == EXECUTABLE:
            file.chmod(0o755)

    def read_mode(self, path: bytes) -> bytes | None:
        """None if no file or link is there. No link is followed."""
        file = self.file(path)
        if not os.path.lexists(file) or not self._is_inside(file.parent):
            return None
        mode = file.lstat().st_mode
        if stat.S_ISREG(mode):
            return EXECUTABLE if mode & stat.S_IXUSR else FILE
        return SYMLINK if stat.S_ISLNK(mode) else None

    def read(self, path: bytes) -> bytes:
        file = self.file(path)
        return os.readlink(os.fsencode(file)) if file.is_symlink() else file.read_bytes()

    def file(self, path: bytes) -> Path:
        return self.folder / os.fsdecode(path)

    def unmerged(self) -> set[bytes]:
        return {line.partition(b"\t")[2] for line in _records(self._git, "ls-files", "-z", "--unmerged")}

    def tracked(self) -> dict[bytes, Entry]:
        lines = (line.partition(b"\t") for line in _records(self._git, "ls-files", "-z", "--stage"))
        return {path: Entry(*meta.split()[:2]) for meta, _, path in lines}

    def untracked(self, *, ignored_too: bool) -> list[bytes]:
        """A repository inside the folder is listed with a `/` at its end."""
        return _records(self._as_user(), "ls-files", "-z", "--others", *([] if ignored_too else ["--exclude-standard"]))

    def differing_from(self, commit: str) -> list[bytes]:
        """Tracked paths that may differ from `commit`."""
        return _records(self._git, "diff-index", "-z", "--name-only", "--ignore-submodules=none", commit, "--")

    def ignored_among(self, paths: Collection[bytes], ignore_files: Mapping[bytes, bytes]) -> set[bytes]:
        """What git would ignore in a checkout that has these `.gitignore` files."""
        with tempfile.TemporaryDirectory() as checkout:
            for path, content in ignore_files.items():
                ConflictFolder(Path(checkout)).write(path, content, FILE)
            git = Git.as_user(Path(checkout)).using(GIT_DIR=str(self.folder / ".git"), GIT_WORK_TREE=checkout)
            asked = b"".join(b"./%s\0" % path for path in paths)
            command = ("check-ignore", "--no-index", "-z", "--stdin")
            found = git.using(GIT_LITERAL_PATHSPECS="0").attempt(*command, stdin=asked).out
        return {path.removeprefix(b"./") for path in found.split(b"\0")[:-1]}

    def has_other_commits(self) -> bool:
        """Whether it has a stash, or a branch that is not merged into what is checked out."""
        return bool(self._git.run("rev-list", "--max-count=1", "--ignore-missing", "--all", "--not", "HEAD", "--"))

    def _is_inside(self, folder: Path) -> bool:
        """Whether no link leads there."""
        return os.path.realpath(folder) == str(self.folder.resolve() / folder.relative_to(self.folder))

    def _as_user(self) -> Git:
        return Git.as_user(self.folder).using(GIT_DIR=str(self.folder / ".git"), GIT_WORK_TREE=str(self.folder))

    def _index(self, lines: Iterable[bytes]) -> None:
        self._git.run("update-index", "-z", "--index-info", stdin=b"".join(lines))

    def _pack(self, source: Git, wanted: bytes, *options: str) -> None:
        objects = self.folder / ".git/objects"
        command = ("pack-objects", "--quiet", "--window=0", *options, str(objects / "pack/pack"))
        source.writing_to(objects).run(*command, stdin=wanted)


def content_of(scratch: Scratch, entry: Entry) -> bytes:
    """A file of any size. A submodule is shown as the id that it points at."""
    if entry.mode == SUBMODULE:
        return entry.oid + b"\n"
    if entry.oid not in scratch.objects.spool and scratch.objects.is_too_large(entry.oid):
        return scratch.git.run("cat-file", "blob", entry.oid)
    return scratch.objects.read(entry.oid)


def _index_line(entry: Entry | None, stage: int, path: bytes) -> bytes:
    return b"%s %d\t%s\0" % (bytes(entry) if entry else b"0 " + _NO_ID, stage, path)


def _records(git: Git, *arguments: str) -> list[bytes]:
    return git.run(*arguments).split(b"\0")[:-1]
