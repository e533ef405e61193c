"""The fake on loopback, with real git and the client's own credentials."""

import random
import subprocess

import pytest

from tests.support.fake_github.store import git_env


@pytest.fixture
def repo(served_hub):
    return served_hub.create_repo("acme/mono", private=True)


@pytest.fixture
def git(tmp_path):
    """Runs git in one folder, with the credentials of a client if one is given."""
    folder = tmp_path / "clone"
    folder.mkdir()

    def run(*args, api=None):
        config = api.git_config() if api else []
        env = git_env(GIT_TERMINAL_PROMPT="0", GIT_AUTHOR_NAME="Ann", GIT_AUTHOR_EMAIL="ann@example.com")
        env["GIT_CONFIG_COUNT"] = str(len(config))
        for index, (key, value) in enumerate(config):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return subprocess.run(["git", *args], cwd=folder, env=env, capture_output=True, text=True)

    return run


def test_a_blobless_clone_can_fetch_pull_request_refs(repo, connect, git):
    api = connect(repo)
    pull = repo.open_pull({"a": "content"}, author="stranger", fork=True)
    git("clone", "--bare", "--filter=blob:none", repo.url, ".", api=api).check_returncode()
    git("fetch", "origin", "refs/pull/1/head", api=api).check_returncode()
    assert git("rev-list", "--objects", "--missing=print", pull.head).stdout.count("?") == 2
    assert git("show", f"{pull.head}:a", api=api).stdout == "content"


def test_a_pushed_branch_becomes_a_pull_that_follows_it(served_hub, repo, connect, git, tmp_path):
    api = connect(repo)
    git("clone", repo.url, ".", api=api)
    # Past git's buffer of 1 MiB, so that the push is sent in chunks.
    (tmp_path / "clone" / "big").write_bytes(random.randbytes(1_200_000))
    git("add", "big")
    git("commit", "-m", "One")
    git("push", "origin", "HEAD:refs/heads/mirror/lib", api=api).check_returncode()
    served_hub.fail(None, on="CreatePullRequest", landed=True)
    api.own_pulls.create("mirror/lib", "main", "Sync", "")
    git("commit", "--allow-empty", "-m", "Two")
    git("push", "origin", "HEAD:mirror/lib", api=api)
    assert [pull.head for pull in repo.pulls] == git("rev-parse", "HEAD").stdout.split()
    assert "hidden ref" in git("push", "origin", "HEAD:refs/pull/9/head", api=api).stderr
    git("push", "origin", "HEAD:main", api=api)
    assert api.pulls.states([1]) == {1: "merged"}


def test_git_access_follows_the_tokens_permissions(served_hub, repo, connect, git):
    reader = connect(repo, GITHUB_TOKEN=served_hub.workflow_token(repo, contents="read"))
    stranger = connect(repo, GITHUB_TOKEN=served_hub.issue_token("stranger"))
    assert "could not read Username" in git("ls-remote", repo.url).stderr
    assert "not found" in git("ls-remote", repo.url, api=stranger).stderr
    git("clone", repo.url, ".", api=reader).check_returncode()
    assert "403" in git("push", "origin", "HEAD:refs/heads/new", api=reader).stderr


def test_an_authorization_header_left_by_a_checkout_is_overridden(served_hub, repo, connect, git):
    git("init")
    git("config", f"http.{served_hub.url}/.extraheader", "AUTHORIZATION: basic b2xkOm9sZA==")
    assert repo.tip() in git("ls-remote", repo.url, api=connect(repo)).stdout


@pytest.mark.parametrize(
    ("rules", "refusal"),
    [
        ({"approvals": 1}, "GH006"),
        ({"checks": ("ci",), "ruleset": True}, "GH013"),
        ({"signatures": True}, "signatures"),
    ],
)
def test_protection_refuses_a_push(repo, connect, git, rules, refusal):
    api = connect(repo)
    git("clone", repo.url, ".", api=api)
    git("commit", "--allow-empty", "-m", "One")
    repo.protect(**rules)
    assert refusal in git("push", api=api).stderr
    repo.protect(**rules, bypass=("mirror-bot",))
    assert git("push", api=api).returncode == 0
