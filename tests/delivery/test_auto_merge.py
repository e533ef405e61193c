"""`auto_merge` of the bot's pull request."""

import pytest

from tests.support.repos import lines


@pytest.mark.slow_except_last
@pytest.mark.parametrize("protected", [True, False])
def test_auto_merge_waits_for_required_approval_and_keeps_upstreams_reviewer(hosted, protected):
    hosted.by_pull_request({"auto_merge": "rebase"})
    if protected:
        hosted.monorepo.protect(approvals=1)
    source = hosted.upstream.open_pull({"b": "b"}, author="ada", fork=True)
    source.review("maintainer")
    source.merge("squash")
    hosted.sync()
    (pull,) = hosted.monorepo.pulls
    if protected:
        assert pull.state == "open"
        pull.review("maintainer")
    assert hosted.trailers("Reviewed-by")[0].startswith("maintainer <")
    hosted.check()


def test_a_branch_made_for_one_base_is_not_merged_into_another(hosted):
    hosted.by_pull_request({"auto_merge": "squash"})
    hosted.mono.git("branch", "release", "main")
    hosted.monorepo.commit({"unreleased": "only for main"})
    hosted.upstream.commit({"b": "b"})
    hosted.sync()
    hosted.configure(
        destination={"deliver": "pull-request", "branch": "release", "pull_request": {"auto_merge": "squash"}}
    )
    hosted.sync()
    assert "unreleased" not in hosted.mono.files("release")


def test_a_pull_request_that_a_person_made_a_draft_stays_a_draft_and_is_not_merged(hosted):
    hosted.by_pull_request()
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.commit({"b": "b"})
    hosted.sync()
    (pull,) = hosted.monorepo.pulls
    pull.draft = True
    hosted.configure(destination={"deliver": "pull-request", "pull_request": {"auto_merge": "rebase"}})
    hosted.sync()
    assert pull.draft
    clash = hosted.upstream.commit({"a": lines(l1="theirs")})
    hosted.sync(code=1)
    hosted.mirror("skip", clash, "--reason", "no")
    assert (pull.state, pull.draft) == ("open", True)


def test_auto_merge_merges_directly_when_github_says_the_branch_has_no_rules(hosted):
    hosted.by_pull_request({"auto_merge": "squash"})
    hosted.upstream.commit({"b": "b"})
    error = {"type": "UNPROCESSABLE", "message": "Pull request Protected branch rules not configured for this branch"}
    hosted.hub.fail(200, on="EnablePullRequestAutoMerge", times=99, body={"data": {"result": None}, "errors": [error]})
    hosted.sync()
    assert "b" in hosted.lib()


def test_auto_merge_by_rebase_asks_for_a_person_when_the_branch_has_a_merge_commit(hosted):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "b"})
    hosted.sync()
    (pull,) = hosted.monorepo.pulls
    pull.push({"notes": "ours"}, author="maintainer")
    hosted.mono.move("lib", "new")
    hosted.configure(destination={"deliver": "pull-request", "pull_request": {"auto_merge": "rebase"}})
    assert "Merge or squash it by hand" in hosted.sync().out
    pull.merge("squash")
    assert (hosted.lib(), hosted.lib("new").keys()) == ({}, {"a", "b"})


@pytest.mark.slow
def test_one_run_auto_merges_its_pull_request_and_mirrors_a_new_open_one(over_http):
    over_http.by_pull_request({"auto_merge": "rebase"}, open_pulls={})
    over_http.upstream.commit({"b": "b"})
    over_http.upstream.open_pull({"c": "c"})
    over_http.sync()
    assert [pull.state for pull in over_http.monorepo.pulls] == ["merged", "open"]


def test_one_run_auto_merges_the_pull_requests_of_two_mirrors(over_http):
    over_http.hub.create_repo("example/other", {"o": "o"})
    other = {"name": "other", "upstream": "example/other", "paths": {".": "other"}}
    over_http.configure(other, destination={"deliver": "pull-request", "pull_request": {"auto_merge": "rebase"}})
    over_http.sync()
    assert over_http.lib("other") == {"o": "o"}
