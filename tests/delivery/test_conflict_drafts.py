"""A conflict makes the bot's pull request a draft that says how to go on."""

import pytest

from tests.support.repos import lines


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


@pytest.mark.parametrize("news", ["another path conflicts", "more waits behind it"])
def test_a_closed_conflict_draft_comes_back_only_with_news(hosted, news):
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
