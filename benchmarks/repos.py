"""Reading and copying bare repositories. Each has one branch, `main`."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from benchmarks.errors import RowFailedError

Files = dict[str, str]
"""Each path's mode and object id."""


def sealed_environment() -> dict[str, str]:
    """Holds none of the user's git settings, tokens or proxies."""
    kept = {name: os.environ[name] for name in ("PATH", "TMPDIR", "JAVA_HOME") if name in os.environ}
    return kept | {"GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C.UTF-8"}


def git_bytes(repo: Path, *arguments: str | Path, stdin: bytes = b"") -> bytes:
    done = subprocess.run(["git", "-C", repo, *arguments], input=stdin, env=sealed_environment(), capture_output=True)
    if done.returncode:
        said = (done.stderr + done.stdout).decode(errors="replace")
        raise RowFailedError(f"git {arguments[0]} failed in {repo}:\n{said[:2000]}")
    return done.stdout


def git(repo: Path, *arguments: str | Path) -> str:
    return os.fsdecode(git_bytes(repo, *arguments)).strip()


def allow_partial_clones(repo: Path) -> None:
    """As hosting services do. Without it git ignores a filter and sends every blob."""
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(repo, "config", "uploadpack.allowAnySHA1InWant", "true")


def set_tip(repo: Path, commit: str) -> None:
    git(repo, "update-ref", "refs/heads/main", commit)


def files_of(repo: Path, tree: str = "main") -> Files:
    records = os.fsdecode(git_bytes(repo, "ls-tree", "-r", "-z", tree)).split("\0")[:-1]
    return {path: f"{entry[:6]} {entry[-40:]}" for entry, path in (record.split("\t", 1) for record in records)}


def contents_of(repo: Path, files: Files) -> dict[str, bytes]:
    """Of the regular files only: no links or submodules."""
    ids = {path: entry[-40:] for path, entry in files.items() if entry.startswith("100")}
    batch = git_bytes(repo, "cat-file", "--batch=%(objectsize)", stdin="\n".join(ids.values()).encode())
    contents, offset = {}, 0
    for path in ids:
        start = batch.index(b"\n", offset) + 1
        end = start + int(batch[offset:start])
        contents[path], offset = batch[start:end], end + 1
    return contents


def with_contents(files: Files, contents: dict[str, bytes]) -> Files:
    ids = {path: hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest() for path, data in contents.items()}
    return files | {path: f"{files[path][:6]} {blob}" for path, blob in ids.items()}


def copy_over(source: Path, target: Path) -> Path:
    """Replaces `target`. Packs never change, so they are linked."""

    def link_or_copy(old: str, new: str) -> None:
        (os.link if old.endswith((".pack", ".idx")) else shutil.copy2)(old, new)

    if target.exists():
        shutil.rmtree(target)
    return shutil.copytree(source, target, symlinks=True, copy_function=link_or_copy)
