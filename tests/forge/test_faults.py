"""The GitHub client under outages, rate limits and refusals."""

import traceback

import pytest

from bot.errors import ExternalError
from bot.forge import UnavailableError
from bot.forge.github.faults import RateLimitError


@pytest.fixture
def repo(hub):
    return hub.create_repo("acme/lib", private=True)


def graphql_error(message, **fields):
    return {"status": 200, "body": {"data": None, "errors": [{"message": message, **fields}]}}


@pytest.mark.parametrize(
    ("fault", "expected_waits"),
    [
        ({"status": 500}, [1, 2]),
        ({"status": None}, [1, 2]),
        ({"status": 200, "body": b'{"data": {"repos'}, [1, 2]),
        ({"status": 503, "headers": {"Retry-After": "7"}}, [7, 7]),
        ({"status": 429}, [60, 120]),
        (graphql_error("API rate limit exceeded", type="RATE_LIMITED"), [60, 120]),
        (graphql_error("Something went wrong while executing your query."), [1, 2]),
    ],
)
def test_transient_faults_are_retried_after_a_wait(hub, repo, connect, waits, fault, expected_waits):
    hub.fail(**fault, times=2)
    assert connect(repo).access.facts().full_name == repo.full_name
    assert waits == expected_waits


@pytest.mark.parametrize("secondary", [False, True])
def test_a_rate_limit_is_waited_out_for_as_long_as_github_says(hub, repo, connect, waits, secondary):
    hub.rate_limit(30, secondary=secondary)
    assert connect(repo).access.can_write("maintainer")
    assert waits == [pytest.approx(30, abs=3)]


def test_a_long_rate_limit_is_reported_at_once(hub, repo, connect, waits):
    hub.rate_limit(3000)
    with pytest.raises(RateLimitError, match=r"Try again in \d+ s") as caught:
        connect(repo).access.facts()
    assert (waits, caught.value.wait) == ([], pytest.approx(3000, abs=3))


def test_an_outage_is_an_error_and_never_an_empty_answer(hub, repo, connect, waits):
    commit = repo.open_pull({"a": "1"}).merge()
    hub.fail(times=99)
    with pytest.raises(UnavailableError, match="cannot read pull requests in acme/lib: HTTP 502"):
        connect(repo).pulls.merged_by_commit([commit])
    assert (len(hub.calls), waits) == (5, [1, 2, 4, 8])


def test_a_batch_that_times_out_is_made_smaller(hub, repo, connect):
    commits = [pull.head for pull in repo.add_pulls(130, merged=True)]
    hub.fail(504, on="Origins")
    assert list(connect(repo).pulls.merged_by_commit(commits)) == commits
    assert [len(call.body["variables"]) - 2 for call in hub.calls if call.name == "Origins"] == [130, 125, 5]


def test_an_expired_token_is_named_and_not_retried(hub, repo, connect):
    hub.revoke(hub.token)
    with pytest.raises(ExternalError, match="GITHUB_TOKEN are wrong, expired or revoked"):
        connect(repo).pulls.poll()
    assert len(hub.calls) == 1


def test_a_repository_that_the_token_cannot_see_is_reported_as_an_access_error(hub, repo, connect):
    api = connect(repo, GITHUB_TOKEN=hub.issue_token("stranger"))
    with pytest.raises(ExternalError, match="that GITHUB_TOKEN has access"):
        api.pulls.states([1])
    with pytest.raises(ExternalError, match="that GITHUB_TOKEN has access"):
        api.access.permission("maintainer")


def test_unreadable_checks_are_not_taken_for_no_checks(hub, repo, connect):
    repo.open_pull({"a": "1"})
    pulls = connect(repo, GITHUB_TOKEN=hub.workflow_token(repo, checks=None)).pulls
    assert pulls.get(1).state == "open"
    with pytest.raises(ExternalError, match="checks: read"):
        pulls.status(1)


@pytest.mark.parametrize("status", [301, 307])
def test_a_redirect_to_another_host_is_not_followed(hub, repo, connect, status):
    hub.fail(status, headers={"Location": "https://example.com/elsewhere"})
    with pytest.raises(ExternalError, match="cannot read a user's permission"):
        connect(repo).access.permission("maintainer")
    assert len(hub.calls) == 1


def test_a_token_that_the_server_echoes_is_masked(hub, repo, connect):
    hub.fail(400, body={"message": "Bad header", "errors": [{"message": f"Bearer {hub.token}"}]})
    with pytest.raises(ExternalError, match=r"Bad header: Bearer \*\*\*") as caught:
        connect(repo).access.facts()
    assert hub.token not in "".join(traceback.format_exception(caught.value))
