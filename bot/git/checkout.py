"""A checkout of the destination's branch: what a person is in the middle of there, and moving it forward."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bot.git.objects import EMPTY_TREE
from bot.git.process import Completed, Git

# What git keeps in a checkout's own git folder while a command is unfinished.
_UNFINISHED = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_START": "bisect",
}
# These name the branches that such a command comes back to, while HEAD is detached.
_RETURNS_TO = ("rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs", "BISECT_START")
_REFUSAL = re.compile(r"would be (overwritten|removed)|would lose|not uptodate|unmerged|resolve your current index")

_Stamp = tuple[int, ...] | None


class Failure(NamedTuple):
    """Why a checkout was not moved forward."""

    error: str
    is_refusal: bool  # Uncommitted work is in the way, and git touched nothing.
    left: str | None = None  # How the checkout differs from before, if it could not be put back.


def unfinished_command(checkout: Path) -> str | None:
    """The git command that waits in a checkout, such as `rebase`."""
    return _unfinished_in(_own_git_dir(checkout))


def unfinished_elsewhere(git_dir: Path, ref: str) -> Iterator[tuple[Path, str]]:
    """Each checkout that has left the branch `ref` for a rebase or a bisection of it, with that command."""
    names = {ref, ref.removeprefix("refs/heads/")}
    for own in (git_dir, *git_dir.glob("worktrees/*")):
        if any(names.intersection(_text(own / file).split()) for file in _RETURNS_TO):
            checkout = (git_dir if own == git_dir else own / _text(own / "gitdir")).parent
            if checkout.exists() and (command := _unfinished_in(own)):
                yield checkout, command


def try_fast_forward(checkout: Path, old: str, new: str) -> Failure | None:
    """Finds out whether `fast_forward` would work, and changes no file."""
    git = _git(checkout)
    git.attempt("update-index", "-q", "--refresh")
    if (trial := git.attempt("read-tree", "--dry-run", "-m", "-u", old, new)).code:
        return Failure(trial.error, bool(_REFUSAL.search(trial.error)))
    # That trial lets ignored files be overwritten.
    for name in git.text("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", old, new).split("\0")[:-1]:
        if (checkout / name).is_file() and git.run("ls-files", "--others", "--", name):
            return Failure(f"The untracked file {name} is in the way.", True)
    return None


def fast_forward(checkout: Path, branch: str, old: str | None, new: str) -> Failure | None:
    """Git writes the files, then the index, then the branch. If it fails on the way, this undoes what it wrote."""
    update = _Update(checkout, old or EMPTY_TREE, new)
    git = _git(checkout).configured({f"branch.{branch}.mergeOptions": "", "maintenance.auto": "false"})
    options = ("--quiet", "--no-autostash", "--no-verify-signatures", "--no-overwrite-ignore", "--no-stat")
    outcome = update.attempt(git, "merge", "--ff-only", *options, new)
    if not outcome.code:
        return None
    error = outcome.error or f"Git was ended by signal {-outcome.code}."
    if _REFUSAL.search(error):
        return Failure(error, True)
    has_moved = git.attempt("rev-parse", "--quiet", "--verify", "HEAD").out.decode().strip() != (old or "")
    return Failure(error, False, None if has_moved else update.undo())


class _Update:
    """The files that a fast-forward may write, and how each stood before it."""

    def __init__(self, checkout: Path, old: str, new: str) -> None:
        self._checkout, self._old, self._new, self._git = checkout.resolve(), old, new, _git(checkout)
        fields = self._git.text("diff-tree", "-r", "-z", "--name-status", "--no-renames", old, new).split("\0")
        self._was_tracked = {name: status != "A" for status, name in zip(fields[::2], fields[1::2], strict=False)}
        self._before = {name: self._stamp(name) for name in self._was_tracked}

    def attempt(self, git: Git, *arguments: str, stdin: bytes | None = None) -> Completed:
        """Runs a git that locks the index. One that is killed cannot remove its lock, so this does."""
        lock = _own_git_dir(self._checkout) / "index.lock"
        was_locked, outcome = lock.exists(), git.attempt(*arguments, stdin=stdin, detached=True)
        if outcome.code < 0 and not was_locked:
            lock.unlink(missing_ok=True)
        return outcome

    def undo(self) -> str | None:
        """Puts back what git wrote, which it does only where there is no uncommitted work. Says what it could not."""
        written = sorted(name for name, before in self._before.items() if self._stamp(name) != before)
        if self._index_is_new() and self.attempt(self._git, "read-tree", "-m", "-i", self._new, self._old).code:
            return "it has the new files, staged"
        if not self._remove(written):
            return "it has some of the new files"
        tracked = [name for name in written if self._was_tracked[name]]
        listing = os.fsencode("".join(f"{name}\0" for name in tracked))
        if tracked and self.attempt(self._git, "checkout-index", "-f", "-u", "-z", "--stdin", stdin=listing).code:
            self._remove(tracked)  # A file that is cut short would block the next run, and a missing one does not.
            return f"it lacks {tracked[0]}" + (f" and {len(tracked) - 1:,} more" if tracked[1:] else "")
        return None

    def _index_is_new(self) -> bool:
        listing = self._git.attempt("diff-index", "--cached", "-z", "--name-only", "--no-renames", self._new)
        return not listing.code and self._before.keys().isdisjoint(os.fsdecode(listing.out).split("\0"))

    def _remove(self, names: list[str]) -> bool:
        """Deletes these files, and the folders that this empties. It follows no link."""
        for file in (self._checkout / name for name in names):
            if os.path.realpath(file.parent) == str(file.parent):
                with suppress(OSError):
                    file.unlink()
                with suppress(OSError):
                    os.removedirs(file.parent)
        return not any(map(self._stamp, names))

    def _stamp(self, name: str) -> _Stamp:
        """What changes when a file is written. None: no file is there."""
        try:
            found = os.lstat(f"{self._checkout}/{name}")
        except OSError:
            return None
        return None if stat.S_ISDIR(found.st_mode) else (found.st_ino, found.st_size, found.st_ctime_ns)


def _git(checkout: Path) -> Git:
    return Git.as_user(checkout).using(LC_ALL="C")  # Only its words tell a refusal from a fault.


def _own_git_dir(checkout: Path) -> Path:
    dot_git = checkout / ".git"
    return checkout / _text(dot_git).removeprefix("gitdir: ") if dot_git.is_file() else dot_git


def _unfinished_in(git_dir: Path) -> str | None:
    return next((command for name, command in _UNFINISHED.items() if (git_dir / name).exists()), None)


def _text(file: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(file.read_bytes()).strip()
    return ""
