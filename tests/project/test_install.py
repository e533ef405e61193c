"""The demo, from a package that is installed outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.support.project import ROOT
from tests.support.repos import Repo

pytestmark = pytest.mark.slow


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_the_installed_package_runs_the_demo(tmp_path, source):
    copy = Repo(tmp_path / "source")
    shutil.copytree(ROOT / "bot", copy.path / "bot", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy.path)
    copy.git("add", ".")
    copy.git("commit", "-qm", "Release")
    package = f"git+{copy.url}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path / "dist", copy.path)
        (package,) = (tmp_path / "dist").iterdir()
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    # The network is sealed, so the dependencies are borrowed. A .pth file does not bring the editable checkout along.
    (next((tmp_path / "venv/lib").glob("*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(python, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "-I", package, cwd=tmp_path)
    assert run(python, "-c", "import bot; print(bot.__file__)", cwd=tmp_path).startswith(str(tmp_path / "venv"))

    out = run(python, ROOT / "fixtures/demo.py", tmp_path / "demo", cwd=tmp_path)

    assert "1 commit pending" in out
    files = Repo(tmp_path / "demo/monorepo", create=False).files()
    launch = files["mlir/test/Integration/GPU/CUDA/launch.mlir"]
    assert "REQUIRES: gpu" in launch
    assert "eight threads" in launch
    assert not any("mlir-cuda-runner" in path for path in files)
