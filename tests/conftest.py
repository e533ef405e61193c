"""Seals every test off from this machine's home, git settings and network."""

import os
import shutil
import socket
from collections import defaultdict

import pytest
from hypothesis import HealthCheck, settings

from tests.support.hosted import Hosted
from tests.support.repos import World

pytest_plugins = ["tests.support.fake_github.fixtures"]
pytest.register_assert_rewrite("tests.support.exports")

_QUIET = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=12, stateful_step_count=20, **_QUIET)
settings.register_profile("thorough", max_examples=300, stateful_step_count=40, **_QUIET)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def sealed(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("GIT", "GH_", "INPUT_", "MIRROR_", "XDG_", "SSH_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n[core]\nfsync = none\n")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("MIRROR_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_TERMINAL_PROMPT", "0")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    # Git gets no further than a closed port on this machine, unless it is going to this machine.
    monkeypatch.setenv("GIT_SSH_COMMAND", "false")
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    connect = socket.socket.connect

    def loopback_only(self, address):
        assert not isinstance(address, tuple) or address[0] in ("127.0.0.1", "::1", "localhost"), address
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", loopback_only)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture(params=[pytest.param("paths", marks=pytest.mark.slow), "urls"])
def either(request, tmp_path):
    """A world on local paths, or through blobless clones in the cache. URLs are the harder case."""
    return World(tmp_path, remote=request.param == "urls")


@pytest.fixture
def checkout(tmp_path):
    """A world whose monorepo is a checkout that holds mirror.toml."""
    return World(tmp_path, checkout=True)


@pytest.fixture
def program():
    """Finds another program, or skips the test."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name}")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    """Turns `slow_except_last` into `slow` on all but the last of a test's cases that are not slow already."""
    cases = defaultdict(list)
    for item in items:
        if item.get_closest_marker("slow_except_last") and not item.get_closest_marker("slow"):
            cases[item.function].append(item)
    for *earlier, _last in cases.values():
        for item in earlier:
            item.add_marker(pytest.mark.slow)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("FORBID_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def hosted(tmp_path, served_hub, monkeypatch):
    """A world on the fake GitHub, with a token. Git takes a short cut past HTTP; `over_http` tests do not."""
    for name, value in served_hub.env.items():
        monkeypatch.setenv(name, value)
    world = Hosted(tmp_path, served_hub)
    with (tmp_path / "home/.gitconfig").open("a") as config:
        for repo in (world.upstream, world.monorepo):
            config.write(f'[url "{repo.path.as_uri()}"]\ninsteadOf = {repo.html_url}\n')
    return world


@pytest.fixture
def over_http(hosted, tmp_path):
    config = tmp_path / "home/.gitconfig"
    config.write_text(config.read_text().partition("[url")[0])
    return hosted
