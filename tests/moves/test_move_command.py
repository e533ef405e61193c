"""`mirror move`."""

import pytest

from tests.support.histories import started
from tests.support.repos import lines, link

MLIR = """\
# Tests of the CUDA runner.
[[mirror]]
name = "mlir"
upstream = "{}"

[mirror.paths]
"." = "mlir"  # Everything.
"""
RUNNER, CUDA = "test/mlir-cuda-runner", "mlir/test/Integration/GPU/CUDA"
WRAPPERS, RENAMED = (
    "tools/mlir-cuda-runner/cuda-runtime-wrappers.cpp",
    "mlir/lib/ExecutionEngine/CudaRuntimeWrappers.cpp",
)


@pytest.mark.parametrize("by_hand", [True, False])
def test_upstream_changes_follow_the_mlir_cuda_runner_move(checkout, by_hand):
    up, mono = checkout.up, checkout.mono
    config = MLIR.format(up.path)
    mono.commit({"mirror.toml": config, "docs/gpu.md": f"See mlir/{RUNNER}.\n"})
    tests = {f"{RUNNER}/t{n}.mlir": lines(name=f"t{n}") for n in range(13)}
    up.commit(
        tests | {WRAPPERS: lines(), "tools/mlir-cuda-runner/main.cpp": "m", "test/CMakeLists.txt": "mlir-cuda-runner"}
    )
    checkout.sync()
    if by_hand:
        mono.move(f"mlir/{RUNNER}", CUDA, {f"mlir/{WRAPPERS}": None, RENAMED: lines(l1="renamed")})
    else:
        moved = checkout.mirror("move", f"mlir/{RUNNER}/", CUDA, "--json").json
        assert moved["mentions"] == ["docs/gpu.md", "mlir/test/CMakeLists.txt"]
        assert mono.files()["mirror.toml"] == f'{config}"{RUNNER}" = "{CUDA}"\n'
        assert len(mono.git("show", "--format=", "-M100%", "--diff-filter=R", "--name-only").split()) == 13
        checkout.mirror("move", f"mlir/{WRAPPERS}", RENAMED)
        assert mono.git("status", "--porcelain") == ""
        mono.commit({RENAMED: lines(l1="renamed")})
    before = mono.rev()
    up.commit({f"{RUNNER}/t1.mlir": "edit", f"{RUNNER}/new.mlir": "n", WRAPPERS: lines(l20="fix")}, "Later")
    up.commit({"tools/mlir-cuda-runner/new.cpp": "n"}, "Tool")
    checkout.sync()
    assert mono.log("%s", f"{before}..main") == ["Later", "Tool"]
    assert mono.rev(f"main:{CUDA}") == up.rev(f"main:{RUNNER}")
    assert mono.files()[RENAMED] == lines(l1="renamed", l20="fix")
    assert checkout.lib("mlir/tools/mlir-cuda-runner").keys() == {"main.cpp", "new.cpp"}
    checkout.check(exact=False)


def test_move_takes_local_work_and_earlier_moves_along(either):
    started(either)
    either.up.commit({"to-a": link("d/a")})
    either.sync()
    either.mono.commit({"lib/d/a": lines(name="a", l1="ours"), "lib/d/BUILD": "ours"})
    either.mono.move("lib/d/b", "lib/d/renamed")
    either.mirror("move", "lib/d", "d2")
    either.mirror("move", "lib", "vendor/lib")
    either.up.commit({"d/b": lines(name="b", l1="theirs")})
    either.sync()
    assert either.lib("d2").keys() == {"a", "renamed", "sub/c", "BUILD"}
    assert either.lib("d2")["renamed"] == lines(name="b", l1="theirs")
    assert either.lib("vendor/lib") == {"top": "t", "to-a": link("../../d2/a")}
    either.check(exact=False)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("README", "x", "No file of"),
        ("lib/d/a", "lib/top", "in the way"),
        ("lib", "../x", "leaves"),
        (".", "x", "root"),
    ],
)
def test_a_move_that_cannot_be_made_changes_nothing(world, old, new, cause):
    started(world)
    before = world.mono.rev(), world.file.read_bytes()
    assert cause in world.mirror("move", old, new, code=2).err
    world.mirror("move", "lib", "x", "--dry-run")
    assert (world.mono.rev(), world.file.read_bytes()) == before
