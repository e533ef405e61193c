"""`/mirror ...` in comments, through the Action."""

import pytest

from tests.support.repos import lines
from tests.support.runner import check_out, comment_event, commit_config, run_action, say


@pytest.fixture
def issue(hosted):
    commit_config(hosted)
    return hosted.monorepo.open_issue()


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


def test_a_command_on_the_bots_pull_request_defaults_to_that_mirror(hosted):
    other = {"name": "copy", "upstream": "example/lib", "paths": {".": "copy"}}
    commit_config(hosted, other, destination={"deliver": "pull-request"})
    run_action(hosted, mirror="copy")
    [pull], commit = hosted.monorepo.pulls, hosted.upstream.commit({"b": "new\n"})
    say(hosted, pull, f"/mirror skip {commit} --reason 'not wanted here'")
    assert "\n\nnot wanted here\n" in hosted.mono.message(pull.head)
    assert "Mirror-Source: copy " in hosted.mono.message(pull.head)


def test_each_config_keeps_an_answer_of_its_own(hosted, issue):
    hosted.monorepo.commit({"copy.toml": hosted.mono.files()["mirror.toml"].replace('"lib"', '"copy"')})
    checkout, event = hosted.mono.clone(hosted.root / "whole"), comment_event(issue, "/mirror sync")
    for config in ("mirror.toml", "copy.toml", "./copy.toml"):
        run_action(hosted, on="issue_comment", event=event, checkout=checkout, config=config)
    _, first, second = issue.comments
    assert "<code>lib</code>: 1 commit landed" in first.body
    assert "For <code>copy.toml</code>" in second.body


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


def test_a_deletion_can_be_confirmed_in_a_comment(hosted, issue):
    say(hosted, issue, "/mirror sync")
    hosted.monorepo.commit({"lib/a": None})
    hosted.upstream.commit({"a": lines(l1="edited"), "b": "b"})
    say(hosted, issue, "/mirror confirm lib/a --deleted")
    say(hosted, issue, "/mirror sync")
    assert hosted.lib() == {"b": "b"}
