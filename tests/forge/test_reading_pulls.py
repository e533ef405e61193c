"""What the GitHub client reads about pull requests, and in how many calls."""

import msgspec
import pytest

from bot.errors import UsageError
from bot.forge.records import PolledPulls, Reviewer


@pytest.fixture
def repo(hub):
    return hub.create_repo("acme/lib")


def by_number(poll):
    return {status.pull.number: status for status in poll.statuses}


@pytest.mark.parametrize(("method", "count"), [("merge", 3), ("squash", 1), ("rebase", 2)])
def test_commits_name_their_pull_after_any_merge_method(hub, repo, connect, method, count):
    pull = repo.open_pull({"a": "1"}, "Add a", "Because.", author="stranger", fork=True)
    head = pull.push({"b": "2"})
    pull.review("maintainer")
    hub.names["maintainer"] = "Mai Tainer"
    direct = repo.commit({"c": "3"})
    tip = pull.merge(method)
    repo.fork("stranger").delete()
    landed = repo.git("rev-list", f"{direct}..main").split()

    found = connect(repo).pulls.merged_by_commit([direct, *landed])

    assert list(found) == landed
    assert len(landed) == count
    assert repo.git("ls-tree", "--name-only", "main").split() == ["README.md", "a", "b", "c"]
    assert repo.git("rev-parse", "refs/pull/1/head") == head
    [facts] = set(found.values())
    assert (facts.title, facts.body, facts.url) == ("Add a", "Because.", "https://github.com/acme/lib/pull/1")
    assert (facts.head, facts.merge_commit, facts.commit_count, facts.from_fork) == (head, tip, 2, True)
    email = f"{hub.user_id('maintainer')}+maintainer@users.noreply.github.com"
    assert facts.approvers == (Reviewer("Mai Tainer", email),)


def test_commits_are_not_credited_to_an_open_pull_or_a_pull_of_the_forks_parent(repo, connect):
    merged = repo.open_pull({"a": "1"}).merge("squash")
    assert connect(repo).pulls.merged_by_commit([repo.open_pull({"b": "1"}).head]) == {}
    assert connect(repo.fork("other")).pulls.merged_by_commit([merged]) == {}


def test_the_pull_into_the_mirrored_branch_is_preferred(repo, connect):
    repo.commit({"d": "1"}, branch="develop")
    commit = repo.open_pull({"a": "1"}, base="develop").merge("squash")
    repo.open_pull(head="develop").merge()
    pulls = connect(repo).pulls
    assert pulls.merged_by_commit([commit], "main")[commit].number == 2
    assert pulls.merged_by_commit([commit], "develop")[commit].number == 1


@pytest.mark.slow
def test_a_thousand_merged_pulls_cost_at_most_thirty_calls(hub, repo, connect):
    pulls = repo.add_pulls(1000, merged=True, commits_each=3)
    expected = {commit: pull.number for pull in pulls for commit in pull.landed}
    found = connect(repo).pulls.merged_by_commit(expected)
    assert {commit: pull.number for commit, pull in found.items()} == expected
    assert len(hub.calls) <= 30


def test_only_standing_approvals_of_the_head_by_writers_count(repo, connect):
    pull = repo.open_pull({"a": "1"})
    for login in ("early", "final", "undecided", "dismissed", "helper[bot]"):
        repo.grant(login)
    pull.review("early")
    pull.push({"a": "2"}, amend=True)
    for login in ("final", "undecided", "dismissed", "helper[bot]", "stranger", None):
        pull.review(login)
    pull.review("final", "COMMENTED")
    pull.review("undecided", "CHANGES_REQUESTED")
    pull.review("dismissed", "DISMISSED")
    facts = connect(repo).pulls.get(1)
    assert [reviewer.name for reviewer in facts.approvers] == ["final"]
    assert facts.changes_requested


def test_a_pull_with_a_deleted_author_fork_and_body_is_read(repo, connect):
    pull = repo.open_pull({"a": "1"}, body=None, author="leaver", fork=True)
    pull.review("maintainer")
    pull.author = pull.reviews[0].commit = None
    repo.fork("leaver").delete()
    status = connect(repo).pulls.status(1)
    assert (status.pull.author, status.pull.body, status.pull.approvers) == (None, "", ())
    assert (status.checks, status.trusted) == ("none", False)


def test_states_come_in_one_call_and_leave_out_what_is_no_pull(hub, repo, connect):
    repo.open_pull({"a": "1"})
    repo.open_pull({"b": "1"}).close()
    repo.open_pull({"c": "1"}).merge()
    repo.open_issue()
    pulls = connect(repo).pulls
    assert pulls.states([1, 2, 3, 4, 99, 10**12]) == {1: "open", 2: "closed", 3: "merged"}
    assert len(hub.calls) == 1
    with pytest.raises(UsageError, match="acme/lib#4 is not a pull request"):
        pulls.get(4)


def test_trust_takes_write_access_and_a_head_that_no_stranger_owns(hub, repo, connect):
    repo.grant("reader", "read")
    repo.open_pull({"a": "1"})
    for author in ("maintainer", "reader", "stranger"):
        repo.open_pull({"a": "1"}, author=author, fork=True)
    repo.open_pull({"a": "1"}, author="maintainer", fork=repo.fork("stranger"))
    pulls = connect(repo).pulls
    poll = pulls.poll()
    assert [number for number, status in by_number(poll).items() if status.trusted] == [1, 2]
    hub.calls.clear()
    assert by_number(pulls.poll(poll)) == by_number(poll)
    assert len(hub.calls) == 1
    assert not connect(repo, GITHUB_TOKEN=hub.issue_token("outsider")).pulls.status(2).trusted


def test_a_poll_follows_pulls_through_their_life(repo, connect):
    pulls = connect(repo).pulls
    poll = pulls.poll()
    first, second = repo.open_pull({"a": "1"}), repo.open_pull({"b": "1"})
    first.check("ci", "PENDING")
    first.review("maintainer")
    poll = pulls.poll(poll)
    assert [status.checks for _, status in sorted(by_number(poll).items())] == ["pending", "none"]
    head = first.push({"a": "2"})
    first.label("ready")
    first.check("ci", "FAILURE")
    second.close()
    [status] = pulls.poll(poll).statuses
    assert (status.pull.head, status.pull.labels, status.pull.approvers) == (head, ("ready",), ())
    assert status.checks == "failed"


@pytest.mark.slow
def test_an_idle_poll_costs_one_call_and_still_sees_checks_finish(hub, repo, connect):
    opened = repo.add_pulls(230, merged=False)
    opened[150].check("ci", "PENDING")
    pulls = connect(repo).pulls
    poll = msgspec.json.decode(msgspec.json.encode(pulls.poll()), type=PolledPulls)
    opened[150].check()
    opened[190].check()
    hub.calls.clear()
    poll = pulls.poll(poll)
    assert (len(hub.calls), hub.writes, len(poll.statuses)) == (1, [], 230)
    assert by_number(poll)[151].checks == "passed"
    assert by_number(pulls.poll(poll))[191].checks == "passed"


def test_a_busy_poll_pages_back_to_the_last_one(repo, connect):
    pulls = connect(repo).pulls
    repo.open_pull({"a": "1"})
    poll = pulls.poll()
    repo.add_pulls(60, merged=False)
    assert sorted(by_number(pulls.poll(poll))) == list(range(1, 62))
