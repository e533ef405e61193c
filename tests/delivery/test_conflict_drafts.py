"""A conflict makes the bot's pull request a draft that says how to go on."""

import pytest

from tests.support.repos import lines


@pytest.mark.slow_except_last
@pytest.mark.parametrize("clean_commit_first", [True, False])
def test_a_conflict_gives_a_draft_that_a_person_can_finish(hosted, clean_commit_first):
    hosted.by_pull_request()
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    if clean_commit_first:
        hosted.upstream.commit({"b": "b"})
    clash = hosted.upstream.commit({"a": lines(l1="theirs")})
    hosted.sync(code=1)
    (pull,) = hosted.monorepo.pulls
    assert pull.draft
    assert clash in pull.body
    hosted.assert_idle(code=1)

    hosted.paste(next(line for line in pull.body.splitlines() if line.startswith("mirror resolve")))
    (hosted.folder / ".mirror-resolve/lib/lib/a").write_text(lines(l1="both"))
    hosted.mirror("resolve", "--continue")

    assert not pull.draft
    hosted.monorepo.commit({"lib/own": "o"})
    hosted.sync()
    pull.merge()
    assert hosted.lib()["a"] == lines(l1="both")
    assert "<<<<<<<" not in hosted.mono.git("log", "-p", "main")
    hosted.assert_idle()


@pytest.mark.slow_except_last
@pytest.mark.parametrize("news", ["another path conflicts", "more waits behind it"])
def test_a_closed_conflict_draft_is_replaced_only_when_the_conflict_or_the_pending_commits_change(hosted, news):
    hosted.configure(exclude=["docs"])
    hosted.by_pull_request(exclude=["docs"])
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.commit({"a": lines(l1="theirs"), "b": "theirs"})
    hosted.sync(code=1)
    hosted.monorepo.pulls[0].close()
    hosted.upstream.commit({"docs": "d"})
    hosted.monorepo.commit({"unrelated": "u"})
    hosted.assert_idle(code=1)
    if news == "another path conflicts":
        hosted.monorepo.commit({"lib/a": lines(), "lib/b": "ours"})
    else:
        hosted.upstream.commit({"c": "c"})
    hosted.sync(code=1)
    assert [(pull.state, pull.draft) for pull in hosted.monorepo.pulls] == [("closed", True), ("open", True)]


def test_a_conflict_after_a_closed_pull_request_is_shown(hosted):
    hosted.by_pull_request()
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.commit({"b": "b"})
    hosted.sync()
    hosted.monorepo.pulls[0].close()
    clash = hosted.upstream.commit({"a": lines(l1="theirs")})
    hosted.sync(code=1)
    assert clash in hosted.monorepo.pulls[1].body


def test_the_draft_of_a_replay_tells_how_to_finish_that_replay(hosted):
    hosted.by_pull_request()
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.commit({"b": "b"})
    clash = hosted.upstream.commit({"a": lines(l1="theirs")})
    hosted.mirror("replay", clash, code=1)
    assert f"mirror resolve {clash} --mirror lib" in hosted.monorepo.pulls[0].body


@pytest.mark.slow
def test_a_sync_at_an_unchanged_conflict_makes_no_api_call(hosted):
    hosted.by_pull_request()
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.commit({"a": lines(l1="theirs")})
    hosted.upstream.add_pulls(300, merged=True)
    hosted.sync(code=1)
    hosted.hub.calls.clear()
    hosted.sync(code=1)
    assert [call.name for call in hosted.hub.calls] == []


@pytest.mark.slow
def test_a_resolution_survives_a_squash_merge_and_a_later_edit_of_the_base(hosted):
    hosted.by_pull_request()
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.commit({"a": lines(l1="theirs")})
    hosted.sync(code=1)
    hosted.mirror("resolve")
    (hosted.folder / ".mirror-resolve/lib/lib/a").write_text(lines(l1="both"))
    hosted.mirror("resolve", "--continue")
    hosted.monorepo.pulls[0].merge("squash", "Update")
    hosted.upstream.commit({"b": "b"})
    hosted.sync()
    hosted.monorepo.commit({"lib/BUILD": "x"})
    hosted.sync()
    hosted.monorepo.pulls[1].merge()
    assert hosted.lib() == {"a": lines(l1="both"), "b": "b", "BUILD": "x"}


def test_a_conflict_draft_becomes_ready_after_a_skip_though_a_person_edited_its_body(hosted):
    hosted.by_pull_request()
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.commit({"b": "b"})
    clash = hosted.upstream.commit({"a": lines(l1="theirs")})
    hosted.sync(code=1)
    (pull,) = hosted.monorepo.pulls
    pull.edit(body="I am on it.\n\n" + pull.body)
    hosted.mirror("skip", clash, "--reason", "no")
    assert not pull.draft


def test_the_draft_offers_no_resolve_for_a_forbidden_message(hosted):
    hosted.by_pull_request(forbid=["nightingale"])
    hosted.upstream.commit({"b": "b"}, "A nightingale")
    hosted.sync(code=1)
    hosted.mirror("resolve", code=1)
    assert "mirror resolve" not in hosted.monorepo.pulls[0].body
