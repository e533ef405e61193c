"""What rows are built from: inputs that are kept for reuse, and folders that are not."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.generate import monorepo, upstream
from benchmarks.repos import Files, allow_partial_clones, files_of, git

SUITE_COMMITS = 1_400
SUITE_FILES = 1_500
MONOREPO_COMMITS = 2_000
MONOREPO_FILES = 150_000
SMALLEST_INPUT = 10


@dataclass(frozen=True)
class Upstream:
    repo: Path
    folder: str
    place: str  # Of the folder, in the monorepo.

    def commits(self) -> list[str]:
        """The mainline commits that change the folder, oldest first."""
        return git(self.repo, "rev-list", "--first-parent", "--reverse", "main", "--", self.folder).split()

    def placed(self, revision: str = "main") -> Files:
        """The folder's files, under their paths in the monorepo."""
        files = files_of(self.repo, f"{revision}:{self.folder}")
        return {f"{self.place}/{path}": entry for path, entry in files.items()}


@dataclass
class Bench:
    """Its methods take full sizes, and apply the scale themselves."""

    work: Path
    scale: float = 1
    seed: int = 1
    real: Upstream | None = None
    cleanup: ExitStack = field(default_factory=ExitStack)  # Closed after each row.

    def scaled(self, size: int, least: int = SMALLEST_INPUT) -> int:
        return max(least, round(size * self.scale))

    def scratch(self) -> Path:
        self.work.mkdir(parents=True, exist_ok=True)
        return Path(self.cleanup.enter_context(TemporaryDirectory(prefix="run-", dir=self.work)))

    def suite(self) -> Upstream:
        """The real repository if one was given, else a generated one of the usual size."""
        if not self.real:
            return self.upstream()
        source = self.real.repo

        def clone(repo: Path) -> None:
            git(repo, "clone", "--quiet", "--bare", "--single-branch", "--no-tags", source, ".")
            git(repo, "branch", "-M", "main")

        repo = self._kept(f"real-{git(source, 'rev-parse', 'HEAD')}", clone)
        return Upstream(repo, self.real.folder, self.real.place)

    def upstream(
        self, commits: int = SUITE_COMMITS, files: int = SUITE_FILES, *, merges: bool = False, variant: int = 0
    ) -> Upstream:
        sizes = {"commits": self.scaled(commits), "files": self.scaled(files)}
        repo = self._generated(upstream.write_upstream, **sizes, merges=merges, seed=self.seed + variant)
        return Upstream(repo, upstream.FOLDER, f"third_party/suite{variant}")

    def monorepo(self, commits: int = MONOREPO_COMMITS, files: int = MONOREPO_FILES) -> Path:
        sizes = {"commits": self.scaled(commits), "files": self.scaled(files)}
        return self._generated(monorepo.write_monorepo, **sizes, seed=self.seed)

    def _generated(self, write: Callable[..., None], **arguments: int) -> Path:
        def generate(repo: Path) -> None:
            git(repo, "init", "--quiet", "--bare", "--template=", "--initial-branch=main")
            write(repo, **arguments)
            git(repo, "gc", "--quiet")

        words = [write.__name__.removeprefix("write_"), *(f"{name}{value:d}" for name, value in arguments.items())]
        return self._kept("-".join([*words, _generator_version()]), generate)

    def _kept(self, name: str, make: Callable[[Path], None]) -> Path:
        repo = self.work / "inputs" / f"{name}.git"
        if not repo.exists():
            print(f"  making {repo.name}", file=sys.stderr)
            # Made aside, so that an interrupted run leaves no half of an input.
            unfinished = Path(mkdtemp(dir=self.scratch()))
            make(unfinished)
            allow_partial_clones(unfinished)
            repo.parent.mkdir(exist_ok=True)
            unfinished.rename(repo)
        return repo


def _generator_version() -> str:
    sources = sorted(Path(upstream.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:8]
