"""The GitHub client's addresses, tokens and apps."""

import logging
import subprocess
import sys
import time

import pytest

import bot
from bot.errors import ExternalError, UsageError
from bot.forge import parse_pull
from bot.forge.github.forge import GitHub
from bot.forge.github.hosts import Host
from bot.session import Session
from tests.support.fake_github import FakeGitHub
from tests.support.fake_github.serving import intercepted
from tests.support.project import ROOT


def test_heavy_libraries_wait_for_the_first_call():
    script = (
        "import sys, bot.forge.github.forge\n"
        "bot.forge.github.forge.GitHub({'GH_TOKEN': 't'}).repository('acme/lib').git_config()\n"
        "print(sorted({'github', 'tenacity', 'requests', 'jwt'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT) == b"[]\n"


@pytest.mark.parametrize(
    "location",
    [
        "acme/lib.js",
        "https://github.com/acme/lib.js.git",
        "https://user:secret@WWW.GitHub.com:443/acme/lib.js/",
        "git@github.com:acme/lib.js.git",
        "ssh://git@ssh.github.com:443/acme/lib.js",
    ],
)
def test_every_form_of_a_github_url_gives_one_address(location):
    address = GitHub({}).address(location)
    assert (address.host.url, address.full_name) == ("https://github.com", "acme/lib.js")


@pytest.mark.parametrize(
    "location",
    [
        "https://git.example.com/acme/lib",
        "https://github.com.example.com/acme/lib",
        "https://github.com@example.com/acme/lib",
        "http://github.com/acme/lib",
        "git@example.com:acme/lib",
        "../lib",
        "acme/..",
        "/srv/acme/lib",
    ],
)
def test_the_token_is_for_its_own_host_only(location):
    assert GitHub({"GITHUB_TOKEN": "t"}).repository(location) is None


def test_a_blank_token_gives_no_api_client():
    assert GitHub({"GITHUB_TOKEN": " "}).repository("acme/lib") is None


@pytest.mark.parametrize(
    ("text", "location"),
    [
        ("#7", ""),
        ("lib#7", "lib"),
        ("acme/lib.js#7", "acme/lib.js"),
        ("https://example.com:8443/acme/lib/pull/7/files?w=1#top", "https://example.com:8443/acme/lib"),
        ("https://example.com/acme/lib/issues/7", None),
        ("acme/lib/docs#7", None),
        ("#7/files", None),
    ],
)
def test_pull_request_references_are_parsed(text, location):
    pull = parse_pull(text)
    assert (pull and (pull.location, pull.number)) == (None if location is None else (location, 7))


def test_data_residency_hosts_have_an_api_subdomain():
    assert Host.at("https://acme.ghe.com").api_url == "https://api.acme.ghe.com"


def test_each_host_sees_only_its_own_token(tmp_path):
    public, enterprise = FakeGitHub(tmp_path / "a"), FakeGitHub(tmp_path / "b", "https://github.example.com")
    public.create_repo("acme/lib")
    enterprise.create_repo("acme/mono")
    upstream_token = public.issue_token("reader")
    github = GitHub(enterprise.env | {"UPSTREAM_TOKEN": upstream_token})
    with intercepted(public, enterprise):
        assert github.repository("https://github.com/acme/lib") is None
        github.repository("https://github.com/acme/lib", "UPSTREAM_TOKEN").access.facts()
        github.repository("acme/mono").access.facts()
    assert [call.token for call in public.calls] == [upstream_token]
    assert [call.token for call in enterprise.calls] == [enterprise.token]


@pytest.mark.parametrize(
    ("env", "location", "token_env", "message"),
    [
        ({"GITHUB_TOKEN": "secret"}, "acme/lib", "LIB_TOKEN", "LIB_TOKEN is not set"),
        ({}, "acme/lib", "ghp_secret", "is not set"),
        ({"T": "secret"}, "http://example.com/acme/lib", "T", "unencrypted"),
        ({"GITHUB_TOKEN": "secret\nmore"}, "acme/lib", None, "GITHUB_TOKEN holds spaces"),
        ({"GH_TOKEN": "secret", "GITHUB_API_URL": "https://example.com/api/v3"}, "acme/lib", None, "SERVER_URL"),
        ({"MIRROR_APP_ID": "1"}, "acme/lib", None, "needs both"),
        ({"MIRROR_APP_ID": "1", "MIRROR_APP_PRIVATE_KEY": "secret"}, "acme/lib", None, "not an RSA private key"),
    ],
)
def test_bad_credentials_are_named_but_not_shown(hub, env, location, token_env, message):
    with pytest.raises(UsageError, match=message) as caught:
        GitHub(env).repository(location, token_env).token()
    assert "secret" not in str(caught.value)


def test_an_app_token_is_reused_and_renewed_in_time(hub, connect, monkeypatch):
    repo = hub.create_repo("acme/mono", private=True)
    app = hub.install_app(repo)
    api = connect(repo, **app.env)
    assert api.access.facts().can_push
    assert app.issued == [api.token()]
    later = time.time() + 50 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert api.token() == app.issued[1]


def test_a_revoked_app_token_is_replaced(hub, connect):
    repo = hub.create_repo("acme/mono")
    app = hub.install_app(repo)
    api = connect(repo, **app.env)
    hub.revoke(api.token())
    assert api.access.facts().full_name == "acme/mono"
    assert len(app.issued) == 2


def test_an_app_reads_an_upstream_that_has_not_installed_it(hub, connect):
    upstream = hub.create_repo("other/lib")
    app = hub.install_app(hub.create_repo("acme/mono"))
    assert connect(upstream, **app.env).token() == hub.token
    assert connect(upstream, **app.env, GITHUB_TOKEN="").access.facts().can_push is False


def test_an_unknown_or_uninstalled_app_is_named_in_the_error(hub, connect):
    repo = hub.create_repo("acme/mono")
    env = hub.install_app().env | {"GITHUB_TOKEN": ""}
    with pytest.raises(ExternalError, match="install it on acme/mono"):
        connect(repo, **env).token()
    with pytest.raises(ExternalError, match=r"MIRROR_APP_ID.*are wrong"):
        connect(repo, **env | {"MIRROR_APP_ID": "1"}).token()


def test_debug_logs_hold_no_token(hub, connect, caplog):
    caplog.set_level(logging.DEBUG)
    repo = hub.create_repo("acme/mono")
    api = connect(repo, **hub.install_app(repo).env)
    api.access.facts()
    assert [call.name for call in hub.calls if call.token in caplog.text] == []


def test_addresses_match_whatever_their_case():
    address = GitHub({}).address
    assert address("Acme/Lib").is_same(address("git@github.com:acme/lib"))
    assert not address("acme/lib").is_same(address("https://example.com/acme/lib"))


def test_token_env_is_used_for_the_api_of_upstreams_own_host(hosted, monkeypatch):
    url = "https://ghe.example.com/example/lib"
    monkeypatch.setenv("LIB_TOKEN", "token-of-the-other-host")
    hosted.configure(upstream=url, repo="example/lib", token_env="LIB_TOKEN")
    config = bot.load(hosted.file)
    assert Session(config).upstream_api(config.mirrors[0]).address.host.url == "https://ghe.example.com"
