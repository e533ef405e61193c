"""`/mirror ...` in comments, through the Action."""

import pytest

from bot.github.own_pulls import OwnPulls
from tests.support.repos import lines
from tests.support.runner import check_out, comment_event, commit_config, run_action


def say(hosted, thread, body, author="maintainer", action="created", **options):
    """Comments, runs the Action on that, and returns its status and the thread's last comment."""
    step = run_action(hosted, on="issue_comment", event=comment_event(thread, body, author, action), **options)
    return step.outputs["status"], thread.comments[-1].body


@pytest.fixture
def issue(hosted):
    commit_config(hosted)
    return hosted.monorepo.open_issue()


@pytest.fixture
def pull(hosted):
    commit_config(hosted, destination={"deliver": "pull-request"})
    run_action(hosted)
    return hosted.monorepo.pulls[0]


def test_sync_skip_and_replay_are_obeyed_and_answered(hosted, issue):
    status, answer = say(hosted, issue, "/mirror sync\r\nThanks!")
    assert (status, hosted.lib()) == ("landed", {"a": lines()})
    assert "1 commit landed" in answer
    commit = hosted.upstream.commit({"b": "new\n"})
    say(hosted, issue, f"/mirror skip {commit[:12]} it's $(too) big")
    assert "it's $(too) big" in hosted.mono.message()
    assert say(hosted, issue, "/mirror sync lib")[0] == "nothing-to-do"
    say(hosted, issue, f"/mirror replay {commit} --mirror lib")
    assert hosted.lib()["b"] == "new\n"


def test_only_a_new_command_of_someone_with_write_access_counts(hosted, issue):
    checkout = check_out(hosted)
    for author in ("stranger", "other[bot]"):
        status, answer = say(hosted, issue, "/mirror sync", author, checkout=checkout)
        assert (status, "Only people with write access" in answer) == ("refused", True)
    for body, action in [("> /mirror sync", "created"), ("/mirrors sync", "created"), ("/mirror sync", "edited")]:
        assert say(hosted, issue, body, action=action, checkout=checkout) == ("ignored", body)
    assert hosted.lib() == {}


def test_mistakes_are_answered_in_the_thread(hosted, issue):
    checkout = check_out(hosted)
    for body, said in [
        ("/mirror", "The commands are"),
        ("/mirror sync --accept-rewrite", "The commands are"),
        ("/mirror skip HEAD", "The commands are"),
        ("/mirror replay nothing", "has no commit `nothing`"),
        ("/mirror merge", "belongs on one of the bot's pull requests"),
    ]:
        assert said in say(hosted, issue, body, code=2, checkout=checkout)[1]
    (checkout.path / "mirror.toml").write_text("[")
    assert "not valid TOML" in say(hosted, issue, "/mirror sync", code=2, checkout=checkout)[1]


def test_what_landed_is_reported_even_if_the_answer_cannot_be_posted(hosted, issue):
    token = hosted.hub.workflow_token(hosted.monorepo, issues="read")
    step = run_action(hosted, code=3, on="issue_comment", event=comment_event(issue, "/mirror sync"), token=token)
    assert step.outputs["commits"] == "1"
    assert "issues" in step.errors


def test_on_the_bots_pull_request_its_mirror_goes_without_saying(hosted):
    other = {"name": "copy", "upstream": "example/lib", "paths": {".": "copy"}}
    commit_config(hosted, other, destination={"deliver": "pull-request"})
    run_action(hosted, mirror="copy")
    [pull], commit = hosted.monorepo.pulls, hosted.upstream.commit({"b": "new\n"})
    say(hosted, pull, f"/mirror skip {commit} --reason 'not wanted here'")
    assert "\n\nnot wanted here\n" in hosted.mono.message(pull.head)
    assert "Mirror-Source: copy " in hosted.mono.message(pull.head)


def test_merge_waits_for_reviews_and_checks_although_no_rule_does(hosted, pull):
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


def test_a_head_with_no_check_is_merged_only_on_the_word_that_there_is_no_ci(hosted, pull):
    checkout = check_out(hosted)
    pull.check(state="FAILURE")
    pull.review("maintainer")
    assert "has failed" in say(hosted, pull, "/mirror merge --without-ci", code=1, checkout=checkout)[1]
    pull.push({"note": "CI has yet to start\n"})
    pull.review("maintainer")
    assert "/mirror merge --without-ci" in say(hosted, pull, "/mirror merge", code=1, checkout=checkout)[1]
    assert say(hosted, pull, "/mirror merge squash --without-ci", checkout=checkout)[0] == "merged"


def test_each_config_keeps_an_answer_of_its_own(hosted, issue):
    hosted.monorepo.commit({"copy.toml": hosted.mono.files()["mirror.toml"].replace('"lib"', '"copy"')})
    checkout, event = hosted.mono.clone(hosted.root / "whole"), comment_event(issue, "/mirror sync")
    for config in ("mirror.toml", "copy.toml", "./copy.toml"):
        run_action(hosted, on="issue_comment", event=event, checkout=checkout, config=config)
    _, first, second = issue.comments
    assert "<code>lib</code>: 1 commit landed" in first.body
    assert "For <code>copy.toml</code>" in second.body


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


def test_an_unmerged_pull_request_is_replayed_only_at_the_head_that_was_named(hosted, issue):
    run_action(hosted)
    offered = hosted.upstream.open_pull({"b": "seen\n"}, author="stranger", fork=True)
    name, seen = f"#{offered.number}", offered.head
    offered.push({"b": "pushed while the job was waiting\n"})

    assert f"{name}@{offered.head}" in say(hosted, issue, f"/mirror replay {name}", code=1)[1]
    assert f"{name}@{offered.head}" in run_action(hosted, code=1, on="workflow_dispatch", revisions=name).errors
    assert "has a new head" in say(hosted, issue, f"/mirror replay {name}@{seen}", code=1)[1]
    assert "all 40 digits" in say(hosted, issue, f"/mirror replay {name}@{offered.head[:7]}", code=2)[1]
    assert "b" not in hosted.lib()
    assert say(hosted, issue, f"/mirror replay {offered.url}@{offered.head}")[0] == "landed"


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


def test_the_advice_of_a_stop_can_be_pasted_into_a_comment(hosted, issue):
    hosted.monorepo.commit({"ci/rules.toml": hosted.mono.files()["mirror.toml"]})
    checkout = hosted.mono.clone(hosted.root / "whole")
    options = {"checkout": checkout, "config": "ci/rules.toml"}
    run_action(hosted, **options)
    hosted.monorepo.commit({"lib/a": "ours\n"})
    commit = hosted.upstream.commit({"a": "theirs\n"})
    advice = run_action(hosted, code=1, **options).errors.splitlines()[-1].strip()
    assert advice == f"mirror -c ci/rules.toml skip {commit} --reason 'not wanted here' --push"
    say(hosted, issue, f"/{advice}", **options)
    assert "\n\nnot wanted here\n" in hosted.mono.message()
