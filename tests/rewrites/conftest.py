"""Force-pushes. In this folder, `either` also varies whether upstream still has the dropped commits."""

import pytest

from tests.support.repos import World


@pytest.fixture(
    params=[
        pytest.param("paths-kept", marks=pytest.mark.slow),
        pytest.param("urls-kept", marks=pytest.mark.slow),
        "urls-gone",
    ]
)
def fate(request):
    """Of the dropped commits."""
    return request.param


@pytest.fixture
def either(fate, tmp_path):
    return World(tmp_path, remote="urls" in fate)


@pytest.fixture
def lose(fate, either):
    def forget():
        if "gone" in fate:
            either.up.forget_unreachable()
            either.drop_cache()

    return forget


@pytest.fixture
def force_push(either, lose):
    def push(parents, *versions):
        commits = [either.up.commit(versions[0], "Rewritten", parents=parents)]
        commits += [either.up.commit(files, "Rewritten") for files in versions[1:]]
        lose()
        return commits

    return push
