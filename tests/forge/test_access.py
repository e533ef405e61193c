"""What the GitHub client reads about permissions and branch protection."""

import pytest

from bot.forge import BranchRules


@pytest.fixture
def repo(hub):
    return hub.create_repo("acme/mono", branch="release/1")


def test_a_users_permission_decides_write_access(repo, connect):
    access = connect(repo).access
    logins = ("acme", "maintainer", "stranger", "helper[bot]")
    assert [access.permission(login) for login in logins] == ["admin", "write", "read", "none"]
    assert [access.can_write(login) for login in logins] == [True, True, False, False]


@pytest.mark.parametrize("ruleset", [False, True])
def test_protection_and_rulesets_read_alike(hub, repo, connect, ruleset):
    repo.protect(approvals=1, checks=("ci",), signatures=True, linear=True, ruleset=ruleset, bypass=("maintainer",))
    access = connect(repo).access
    assert access.branch_rules("release/1") == BranchRules(True, ("ci",), True, True)
    assert access.branch_rules("absent") == BranchRules()
    assert connect(repo, GITHUB_TOKEN=hub.issue_token("maintainer")).access.branch_rules("release/1").allows_push
    protected, unsigned = access.preflight("release/1", pull_request=False)
    assert 'deliver = "pull-request"' in protected
    assert "signing key" in unsigned
    assert access.preflight("release/1", pull_request=True, signed=True) == []
    [method] = access.preflight("release/1", pull_request=True, signed=True, auto_merge="merge")
    assert "use squash or rebase" in method


@pytest.mark.parametrize(("status", "message"), [(404, "Not Found"), (403, "Upgrade to GitHub Pro to enable this")])
def test_a_host_or_plan_without_rulesets_has_no_branch_rules(hub, repo, connect, status, message):
    hub.fail(status, on="/rules/", body={"message": message})
    assert connect(repo).access.branch_rules("release/1") == BranchRules()


def test_the_preflight_names_what_is_missing_and_writes_nothing(hub, repo, connect):
    repo.archived, repo.auto_merge_allowed = True, False
    access = connect(repo, GITHUB_TOKEN=hub.issue_token("stranger")).access
    archived, push, auto_merge = access.preflight("release/1", pull_request=True, auto_merge="squash")
    assert "unarchive" in archived
    assert "GITHUB_TOKEN cannot push" in push
    assert "Allow auto-merge" in auto_merge
    assert hub.writes == []


def test_an_apps_permissions_are_known_and_a_workflows_are_not(hub, repo, connect):
    app = hub.install_app(repo, pull_requests="read")
    [obstacle] = connect(repo, **app.env).access.preflight("release/1", pull_request=True)
    assert "pull-requests: write" in obstacle
    assert connect(repo, GITHUB_TOKEN=hub.workflow_token(repo)).access.facts().can_push is None
