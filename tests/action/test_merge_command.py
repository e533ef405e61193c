"""`/mirror merge` in a comment on one of the bot's pull requests."""

import pytest

from bot.forge.github.own_pulls import OwnPulls
from tests.support.repos import lines
from tests.support.runner import check_out, commit_config, run_action, say


@pytest.fixture
def pull(hosted):
    commit_config(hosted, destination={"deliver": "pull-request"})
    run_action(hosted)
    return hosted.monorepo.pulls[0]


def test_merge_waits_for_reviews_and_checks_on_an_unprotected_branch(hosted, pull):
    checkout = check_out(hosted)

    def refusal():
        return say(hosted, pull, "/mirror merge", code=1, checkout=checkout)[1]

    pull.review("stranger")
    pull.review("maintainer")
    pull.push({"note": "added after the review\n"})
    pull.check(state="PENDING")
    assert all(said in refusal() for said in ("approved this very commit", "has not finished"))
    pull.review("maintainer", "CHANGES_REQUESTED")
    pull.check(state="FAILURE")
    pull.draft = True
    answer = refusal()
    assert all(said in answer for said in ("asks for changes", "has failed", "is a draft"))
    pull.draft = False
    pull.review("maintainer")
    pull.check()
    assert say(hosted, pull, "/mirror merge", checkout=checkout, dry_run="true") == ("would-land", "/mirror merge")
    assert pull.state == "open"

    status, answer = say(hosted, pull, "/mirror merge", checkout=checkout)

    assert (status, pull.state, hosted.mono.rev("main^2")) == ("merged", "merged", pull.head)
    assert pull.head in answer


def test_a_head_with_no_checks_is_merged_only_with_without_ci(hosted, pull):
    checkout = check_out(hosted)
    pull.check(state="FAILURE")
    pull.review("maintainer")
    assert "has failed" in say(hosted, pull, "/mirror merge --without-ci", code=1, checkout=checkout)[1]
    pull.push({"note": "CI has yet to start\n"})
    pull.review("maintainer")
    assert "/mirror merge --without-ci" in say(hosted, pull, "/mirror merge", code=1, checkout=checkout)[1]
    assert say(hosted, pull, "/mirror merge squash --without-ci", checkout=checkout)[0] == "merged"


def test_merge_follows_the_branchs_rules(hosted, pull):
    hosted.monorepo.protect(approvals=2, checks=("ci",), linear=True)
    pull.review("maintainer")
    answer = say(hosted, pull, "/mirror merge", code=1)[1]
    assert all(said in answer for said in ("more approvals", "have not run"))
    pull.review("example")
    pull.check()
    assert "rebase, squash" in say(hosted, pull, "/mirror merge merge", code=2)[1]
    say(hosted, pull, "/mirror merge")
    assert (hosted.lib(), hosted.mono.git("rev-list", "--merges", "main")) == ({"a": lines()}, "")


def test_merge_takes_only_the_head_that_it_checked(hosted, pull, monkeypatch):
    pull.review("maintainer")
    pull.check()
    merge = OwnPulls.merge

    def after_a_push(*arguments):
        pull.push({"note": "unseen\n"})
        return merge(*arguments)

    monkeypatch.setattr(OwnPulls, "merge", after_a_push)
    assert "Head branch was modified" in say(hosted, pull, "/mirror merge", code=1)[1]
    assert pull.state == "open"


def test_merge_leaves_other_pull_requests_alone(hosted, pull):
    own = hosted.monorepo.open_pull({"x": "1\n"})
    lookalike = hosted.monorepo.open_pull({"y": "1\n"}, author="stranger", fork=True, head=pull.head_branch)
    for other in (own, lookalike):
        other.review("maintainer")
        assert "not one of the bot's" in say(hosted, other, "/mirror merge", code=2)[1]
        assert other.state == "open"


def test_merge_waits_for_each_required_check_although_the_token_may_bypass_them(hosted, pull):
    token = hosted.hub.issue_token("maintainer")
    hosted.monorepo.protect(checks=("ci", "lint"), ruleset=True, bypass=("maintainer",))
    pull.review("maintainer")
    assert "have not run: ci, lint" in say(hosted, pull, "/mirror merge", code=1, token=token)[1]
    pull.check("lint")
    assert "have not run: ci." in say(hosted, pull, "/mirror merge", code=1, token=token)[1]
    pull.check("ci")
    assert say(hosted, pull, "/mirror merge", token=token)[0] == "merged"


def test_merge_never_rebases_a_merge_commit_away(hosted, pull):
    hosted.monorepo.merge_methods = ("rebase", "squash")
    base = hosted.monorepo.commit({"other": "1\n"})
    checkout = hosted.mono.clone(hosted.root / "by-hand")
    checkout.git("switch", "-q", pull.head_branch)
    checkout.git("merge", "-q", "--no-edit", base)
    checkout.git("push", "-q")
    hosted.hub.refresh()
    pull.review("maintainer")
    pull.check()
    for body in ("/mirror merge", "/mirror merge rebase"):
        assert "which a rebase would drop" in say(hosted, pull, body, code=1)[1]
    assert say(hosted, pull, "/mirror merge squash")[0] == "merged"
