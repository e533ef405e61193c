"""The GitHub client's own pull requests and comments."""

import pytest

from bot.errors import ExternalError, NeedsPersonError, UsageError

LOST_REPLIES = pytest.mark.parametrize(("status", "landed"), [(502, True), (None, True), (502, False)])


@pytest.fixture
def repo(hub):
    repo = hub.create_repo("acme/mono")
    repo.commit({"lib/a": "1"}, branch="mirror/lib")
    return repo


@pytest.fixture
def own(repo, connect):
    return connect(repo).own_pulls


def create(own, **options):
    return own.create("mirror/lib", "main", "Sync lib", "One commit", **options)


def test_a_pull_is_created_updated_labelled_closed_and_created_again(repo, own):
    assert own.find("mirror/lib", "main").latest is None
    pull = create(own, draft=True)
    [fake] = repo.pulls
    fake.label("by hand")
    pull = own.add_labels(own.set_draft(own.update(pull, "Sync", "Two commits"), False), ["mirror"])
    own.request_reviews(pull, ["maintainer", "mirror-bot", "acme/gatekeepers"])
    assert (fake.title, fake.body, fake.draft, fake.labels) == ("Sync", "Two commits", False, ["by hand", "mirror"])
    assert fake.requested_reviewers == ["maintainer", "acme/gatekeepers"]
    assert own.find("mirror/lib", "main").latest == pull
    own.close(own.set_draft(pull, True))
    assert (own.find("mirror/lib", "main").latest.state, fake.draft) == ("closed", True)
    assert create(own).number == own.find("mirror/lib", "main").latest.number == 2


def test_nothing_is_written_when_nothing_differs(hub, own):
    title, body = "t" * 300, "caf\udce9\r\n" * 20_000
    pull = own.add_labels(own.create("mirror/lib", "main", title, body), ["Mirror"])
    hub.calls.clear()
    assert create(own) == own.update(pull, title, body) == own.add_labels(pull, ["mirror"]) == pull
    assert own.set_draft(pull, False) == own.set_auto_merge(pull, None) == pull
    assert hub.writes == []


def test_a_forks_branch_named_like_the_bots_is_not_taken_for_it(repo, own):
    repo.open_pull({"x": "1"}, author="stranger", fork=True, head="mirror/lib")
    assert own.find("mirror/lib", "main").latest is None


@LOST_REPLIES
def test_a_retry_makes_no_second_pull(hub, repo, own, status, landed):
    hub.fail(status, on="CreatePullRequest", landed=landed)
    assert create(own).number == len(repo.pulls) == 1
    assert len(hub.writes) == (1 if landed else 2)


def test_a_pull_that_another_runner_opened_first_is_reused(hub, repo, own):
    refusal = {"errors": [{"type": "UNPROCESSABLE", "message": "A pull request already exists for acme:mirror/lib."}]}
    hub.fail(200, on="CreatePullRequest", landed=True, body=refusal)
    assert create(own).number == len(repo.pulls) == 1


@LOST_REPLIES
def test_a_retry_makes_no_second_comment(hub, repo, connect, status, landed):
    issue = repo.open_issue()
    hub.fail(status, on="AddComment", landed=landed)
    url = connect(repo).comments.upsert(issue.number, "answer", "Done")
    assert [comment.url for comment in issue.comments] == [url]


@LOST_REPLIES
def test_a_retried_merge_succeeds(hub, repo, own, status, landed):
    hub.fail(status, on="MergePullRequest", landed=landed)
    assert own.merge(create(own), "squash").merge_commit == repo.tip()


def test_one_comment_is_kept_up_to_date(hub, repo, connect):
    pull, comments = repo.open_pull({"a": "1"}), connect(repo).comments
    for _ in range(120):
        pull.comment("stranger", "<!-- mirror:landed -->\nMine")
    comments.upsert(1, "other", "<!-- mirror:landed -->")
    for body in ("In #5", "In #6", "In #6"):
        comments.upsert(1, "landed", body)
    assert hub.writes == ["AddComment", "AddComment", "UpdateIssueComment"]
    assert pull.comments[121].body == "<!-- mirror:landed -->\nIn #6"
    with pytest.raises(UsageError, match="acme/mono#9 does not exist"):
        comments.upsert(9, "landed", "In #6")


def test_merging_waits_for_the_rules_and_takes_only_the_known_head(repo, own, connect):
    repo.protect(approvals=1)
    pull = create(own)
    assert connect(repo).pulls.status(1).review_required
    with pytest.raises(NeedsPersonError, match="approving review is required"):
        own.merge(pull, "merge")
    repo.pulls[0].push({"lib/a": "2"})
    repo.pulls[0].review("maintainer")
    with pytest.raises(NeedsPersonError, match="Head branch was modified"):
        own.merge(pull, "merge")
    assert own.merge(own.find("mirror/lib", "main").latest, "rebase").state == "merged"


def test_auto_merge_is_set_only_on_a_protected_branch_and_merges_when_checks_pass(repo, own):
    pull = own.set_auto_merge(create(own), "squash")
    assert (pull.state, pull.auto_merge) == ("open", None)
    repo.protect(checks=("ci",))
    assert own.set_auto_merge(own.set_auto_merge(pull, "merge"), None).auto_merge is None
    assert own.set_auto_merge(pull, "squash").auto_merge == "squash"
    repo.pulls[0].check("ci")
    assert repo.git("log", "-1", "--format=%s") == "Change files (#1)"


def test_refusals_name_the_setting(hub, repo, own, connect):
    repo.actions_may_open_pulls = repo.auto_merge_allowed = False
    with pytest.raises(ExternalError, match="Allow GitHub Actions to create"):
        create(connect(repo, GITHUB_TOKEN=hub.workflow_token(repo)).own_pulls)
    with pytest.raises(ExternalError, match="Give GITHUB_TOKEN the permission `pull-requests: write`"):
        create(connect(repo, GITHUB_TOKEN=hub.workflow_token(repo, pull_requests="read")).own_pulls)
    with pytest.raises(ExternalError, match="No commits between main and main"):
        own.create("main", "main", "Nothing", "")
    pull = create(own)
    with pytest.raises(ExternalError, match="Allow auto-merge"):
        own.set_auto_merge(pull, "merge")
    with pytest.raises(ExternalError, match="Give these reviewers access"):
        own.request_reviews(pull, ["stranger"])
    repo.archived = True
    with pytest.raises(ExternalError, match="Unarchive"):
        own.close(pull)


def test_a_renamed_repository_is_read_and_written(repo, connect):
    api = connect(repo)
    repo.rename("acme/renamed")
    api.own_pulls.add_labels(create(api.own_pulls), ["mirror"])
    assert repo.pulls[0].labels == ["mirror"]
    assert api.access.can_write("maintainer")
    assert api.access.facts().full_name == "acme/renamed"
