"""The folder in which one contender runs: its monorepo, upstreams, configuration, home and cache."""

import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmarks.bench import Bench, Upstream
from benchmarks.measure import run
from benchmarks.repos import Files, copy_over, files_of, sealed_environment

PROJECT = Path(__file__).resolve().parent.parent


def mirror(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "bot", *arguments]


class Site:
    def __init__(self, bench: Bench, monorepo: Path, *upstreams: Upstream) -> None:
        self.folder = bench.scratch() / "site"
        self.monorepo = copy_over(monorepo, self.folder / "monorepo.git")
        self.upstreams = [
            replace(upstream, repo=copy_over(upstream.repo, self.folder / f"upstream{number}.git"))
            for number, upstream in enumerate(upstreams)
        ]
        self.upstream = self.upstreams[0]
        self.own_files = files_of(monorepo)
        self.cache = self.folder / "cache"
        self.environment = sealed_environment() | {
            "HOME": str(self.folder),
            "MIRROR_CACHE_DIR": str(self.cache),
            "PYTHONPATH": str(PROJECT),
        }
        (self.folder / ".gitconfig").write_text("[user]\nname = Benchmark\nemail = benchmark@example.com\n")
        self.configure()

    def configure(self, address: Callable[[Path], str] = str, rules: str = "") -> None:
        """Writes `mirror.toml`. `address` turns a repository's path into the way to reach it."""
        tables = [f'[destination]\nurl = {_quoted(address(self.monorepo))}\nbranch = "main"\n']
        for number, upstream in enumerate(self.upstreams):
            tables.append(
                f'[[mirror]]\nname = "suite{number}"\nupstream = {_quoted(address(upstream.repo))}\n'
                f'branch = "main"\nrepo = "example/suite{number}"\n'
                f"paths = {{ {_quoted(upstream.folder)} = {_quoted(upstream.place)} }}\n{rules}"
            )
        (self.folder / "mirror.toml").write_text("\n".join(tables), encoding="utf-8")

    def prepare(self, command: list[str], exit_code: int = 0) -> None:
        """Runs a step of the set-up."""
        run(command, self.folder, self.environment, exit_code)

    def drop_cache(self) -> None:
        shutil.rmtree(self.cache, ignore_errors=True)

    def synced_to(self, revision: str = "main") -> Files:
        """What the monorepo must hold then. Worked out from the inputs, by none of the contenders."""
        files = dict(self.own_files)
        for upstream in self.upstreams:
            files |= upstream.placed(revision)
        return files


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
