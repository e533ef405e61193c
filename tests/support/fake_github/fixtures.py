"""Load with `pytest_plugins = ["tests.support.fake_github.fixtures"]`."""

import pytest

from bot.forge.github.forge import GitHub
from tests.support.fake_github.hub import FakeGitHub
from tests.support.fake_github.serving import intercepted, served


@pytest.fixture
def hub(tmp_path):
    """A fake github.com for this process's API calls. Git reaches its repositories by `path`."""
    hub = FakeGitHub(tmp_path / "github")
    with intercepted(hub):
        yield hub


@pytest.fixture
def served_hub(tmp_path):
    """A fake on loopback, for git and for other processes; give them its `env`. Not to be used with `hub`."""
    with served(tmp_path / "served-github") as hub:
        yield hub


@pytest.fixture
def waits():
    """The seconds that clients made by `connect` would have slept."""
    return []


@pytest.fixture
def connect(waits):
    """`connect(repo, GITHUB_TOKEN=...)` gives the client for a fake repository, with changes to the hub's `env`."""
    return lambda repo, **env: GitHub(repo.hub.env | env, waits.append).repository(repo.full_name)
