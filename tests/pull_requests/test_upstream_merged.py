"""Upstream's merged pull requests, in provenance and as one commit."""

import pytest

from tests.support.hosted import METHODS


@pytest.mark.slow_except_last
@pytest.mark.parametrize("method", METHODS)
def test_provenance_names_the_pull_request_and_who_approved_its_final_head(hosted, method):
    hosted.sync()
    before = hosted.mono.rev()
    hosted.upstream.grant("early")
    pull = hosted.upstream.open_pull({"b": "1"}, author="ada", fork=True)
    pull.review("early")
    pull.push({"b": "2"})
    pull.review("maintainer")
    pull.review("stranger")
    pull.merge(method, "No number here")
    hosted.sync()
    for commit in hosted.mono.log("%H", f"{before}..main"):
        assert f" pull={pull.number} " in hosted.mono.message(commit)
        assert [name.split()[0] for name in hosted.trailers("Reviewed-by", commit)] == ["maintainer"]
    hosted.check()


def test_with_no_token_no_call_is_made(over_http, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    over_http.configure(destination={"url": str(over_http.mono.path)})
    merged, unmerged = (over_http.upstream.open_pull({name: name}, body="Depends on: example/mono#1") for name in "xy")
    over_http.upstream.commit({"z": "z"}, "Z\n\nDepends on: example/mono#1")
    merged.merge("squash")
    over_http.mirror("replay", f"#{merged.number}", unmerged.url)
    assert over_http.lib().keys() == {"x", "y"}
    assert "depends on example/mono#1, which was not looked up" in over_http.sync().out
    assert "already there" in over_http.mirror("replay", f"#{merged.number}").out
    assert "refs/pull/9/head" in over_http.mirror("replay", "#9", code=2).err
    assert over_http.hub.calls == []


@pytest.mark.slow_except_last
@pytest.mark.parametrize("method", METHODS)
def test_squash_history_makes_one_commit_with_the_pull_requests_title_body_and_authors(hosted, method):
    hosted.sync()
    hosted.configure(history="squash", message={"close_upstream": method == "merge"})
    body = "Fixes #3, thanks @maintainer.\r\n\r\nReviewed-by: Forged <forged@example.com>"
    pull = hosted.upstream.open_pull({"b": "0"}, "Add b [skip ci]", body, author="bob")
    for number in range(1, 17):
        pull.push({"b": str(number)}, f"Step {number}\n\nCo-authored-by: Cat <cat@example.com>", author="ada")
    pull.merge(method)
    hosted.sync()
    assert hosted.mono.log("%an: %s")[2:] == [f"ada: PR example/lib#{pull.number}: Add b (skip ci)"]
    message = hosted.mono.message()
    assert f"\n\n{pull.url}\n\nFixes issue example/lib#3, thanks @\u200bmaintainer.\n" in message
    listed = [line[7:] for line in message.splitlines() if line.startswith("commit ")]
    assert listed == (pull.landed if method == "rebase" else pull.commits)
    assert f"commit {listed[1]}\nAuthor: ada <ada@example.com>\n\n    Step 1\n" in message
    assert hosted.trailers("Co-authored-by") == ["bob <bob@example.com>", "Cat <cat@example.com>"]
    assert hosted.trailers("Reviewed-by") == []
    assert (f"\nCloses example/lib#{pull.number}\n" in message) == (method == "merge")
    hosted.check()


@pytest.mark.slow
def test_a_thousand_merged_pull_requests_cost_at_most_30_calls(hosted):
    hosted.upstream.add_pulls(1000, merged=True)
    hosted.sync()
    assert len(hosted.hub.calls) <= 30
    assert sum(" pull=" in message for message in hosted.mono.log("%B")) == 1000
    hosted.hub.calls.clear()
    hosted.sync()
    assert hosted.hub.calls == []


def test_if_the_api_is_down_nothing_lands(hosted):
    tip = hosted.mono.rev()
    hosted.hub.fail(502, times=99, headers={"Retry-After": "0"})
    assert "not answering" in hosted.sync(code=3).err
    assert hosted.mono.rev() == tip


@pytest.mark.parametrize("credential", ["named token", "app"])
def test_private_repositories_sync_with_a_named_token_or_an_app_and_no_token_is_cached(
    over_http, monkeypatch, credential
):
    hub, upstream = over_http.hub, over_http.upstream
    upstream.private = over_http.monorepo.private = True
    if credential == "app":
        monkeypatch.delenv("GITHUB_TOKEN")
        for name, value in hub.install_app(upstream, over_http.monorepo).env.items():
            monkeypatch.setenv(name, value)
    else:
        monkeypatch.setenv("GITHUB_TOKEN", hub.workflow_token(over_http.monorepo))
        over_http.sync(code=3)
        monkeypatch.setenv("LIB_TOKEN", hub.token)
        over_http.configure(token_env="LIB_TOKEN")
    over_http.sync()
    assert over_http.lib().keys() == {"a"}
    stored = b"".join(file.read_bytes() for file in (over_http.root / "cache").rglob("*") if file.is_file())
    assert not any(token.encode() in stored for token in hub.grants)


def test_a_commit_that_only_mentions_a_pull_request_does_not_get_its_reviewers(hosted):
    hosted.sync()
    source = hosted.upstream.open_pull({"b": "b"}, author="ada")
    source.review("maintainer")
    source.merge("squash")
    hosted.upstream.commit({"c": "never reviewed"}, f"Follow-up (#{source.number})", author="bob")
    hosted.sync()
    assert hosted.trailers("Reviewed-by") == []


def test_a_number_in_a_subject_is_not_linked_as_a_pull_request_that_does_not_exist(hosted):
    hosted.sync()
    hosted.configure(history="squash")
    source = hosted.upstream.open_pull({"b": "b"}, "Add b", author="ada")
    source.merge("squash")
    hosted.sync()
    hosted.upstream.commit({"c": "c"}, "Cherry-picked from elsewhere (#777)")
    hosted.sync()
    assert "/pull/777" not in hosted.mono.message()
