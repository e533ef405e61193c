"""A figure counts only if the result is right."""

from pathlib import Path

from benchmarks.errors import RowFailedError
from benchmarks.repos import Files, files_of, git


def require_tree(repo: Path, expected: Files) -> None:
    found = files_of(repo)
    if found != expected:
        wrong = sorted(path for path in found.keys() | expected.keys() if found.get(path) != expected.get(path))
        raise RowFailedError(f"wrong tree: {len(wrong)} paths differ, such as {', '.join(wrong[:3])}")


def require_sound(repo: Path) -> None:
    """Passes `git fsck` on its own, which forgives objects that are borrowed or promised."""
    if (repo / "objects/info/alternates").exists() or any(repo.glob("objects/pack/*.promisor")):
        raise RowFailedError("the monorepo depends on another repository's objects")
    git(repo, "fsck", "--full", "--no-dangling", "--no-progress")


def count_commits(repo: Path) -> int:
    return int(git(repo, "rev-list", "--count", "--branches"))
