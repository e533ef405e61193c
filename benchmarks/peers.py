"""How git-filter-repo and Copybara do the same jobs, each at its best."""

import os
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from benchmarks.errors import RowSkippedError
from benchmarks.sites import Site

COPYBARA_NOTHING_NEW = 4  # Its exit code.

# --partial spares it the repack of a clone that is thrown away. The join needs no checkout.
_FILTER_REPO_JOB = """\
git clone --quiet --bare {upstream} filtered.git
cd filtered.git
{filter}
cd {monorepo}
git fetch --quiet --no-tags ../filtered.git main
tree=$(git merge-tree --write-tree --allow-unrelated-histories main FETCH_HEAD)
git update-ref refs/heads/main $(git commit-tree -p main -p FETCH_HEAD -m Join $tree)
"""

_COPYBARA_WORKFLOW = """\
core.workflow(
    name = "default",
    mode = "ITERATIVE",
    origin = git.origin(url = {upstream!r}, ref = "main", partial_fetch = True),
    destination = git.destination(url = {monorepo!r}, fetch = "main", push = "main", partial_fetch = True),
    origin_files = glob([{folder!r} + "/**"]),
    destination_files = glob([{place!r} + "/**"]),
    authoring = authoring.pass_thru("Benchmark <benchmark@example.com>"),
    transformations = [core.move({folder!r}, {place!r})],
)
"""


def filter_repo(site: Site, rewrite: tuple[str, str] | None = None) -> list[str]:
    """Sets the site up for a full import, and returns the command: clone, filter, fetch, join."""
    module = find_spec("git_filter_repo")
    if not module:
        raise RowSkippedError("git-filter-repo is not installed")
    folder, place = site.upstream.folder, site.upstream.place
    command = [sys.executable, "-m", module.name, "--quiet", "--force", "--partial"]
    passes = [[*command, "--path", f"{folder}/", "--path-rename", f"{folder}/:{place}/"]]
    if rewrite:
        (site.folder / "replacements").write_text("==>".join(rewrite) + "\n")
        # In a single pass it would read the blobs outside the folder too: over ten times slower on the SYCL suite.
        passes.append([*command, "--replace-text", "../replacements"])
    paths = {"upstream": shlex.quote(str(site.upstream.repo)), "monorepo": shlex.quote(str(site.monorepo))}
    return ["sh", "-ec", _FILTER_REPO_JOB.format(filter="\n".join(map(shlex.join, passes)), **paths)]


def copybara_program() -> Path | None:
    found = shutil.which("copybara")
    return Path(os.path.realpath(found)) if found else None


def copybara(site: Site) -> list[str]:
    """Sets the site up for a sync, and returns the command. It reads its position from `mirror`'s trailers."""
    program = copybara_program()
    if not program:
        raise RowSkippedError("copybara is not on PATH")
    # conda-forge's launcher needs its environment's jar and Java. Git stays the one that the others use.
    prefix = program.parent.parent
    site.environment["CONDA_PREFIX"] = str(prefix)
    site.environment["PATH"] = f"{prefix / 'lib/jvm/bin'}{os.pathsep}{site.environment['PATH']}"
    upstream = site.upstream
    workflow = _COPYBARA_WORKFLOW.format(
        upstream=upstream.repo.as_uri(), monorepo=site.monorepo.as_uri(), folder=upstream.folder, place=upstream.place
    )
    (site.folder / "copy.bara.sky").write_text(workflow, encoding="utf-8")
    return [str(program), "migrate", "copy.bara.sky", f"--output-root={site.cache / 'copybara'}"]
