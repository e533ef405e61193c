"""Mirroring upstream's open pull requests."""

import pytest

from tests.support.hosted import start
from tests.support.repos import lines


def test_each_gets_its_own_and_is_updated_and_closed_with_it(hosted):
    start(hosted, comment=True)
    tip = hosted.mono.rev()
    source = hosted.upstream.open_pull({"b": "1"}, "Add b")
    hosted.upstream.open_pull({"docs": "d"})
    hosted.upstream.open_pull({"c": "c"}, draft=True)
    hosted.sync("--dry-run")
    assert hosted.monorepo.pulls == []
    hosted.sync()
    (pull,) = hosted.monorepo.pulls
    assert pull.title == f"PR example/lib#{source.number}: Add b"
    hosted.assert_idle()
    source.push({"b": "2"}, amend=True)
    hosted.sync()
    assert (hosted.on_branch(pull)["b"], len(pull.commits)) == ("2", 1)
    assert pull.url in source.comments[0].body
    source.close()
    hosted.sync()
    assert (pull.state, hosted.mono.rev(), hosted.mono.git("branch", "--list", "mirror-pr/*")) == ("closed", tip, "")
    source.reopen()
    hosted.sync()
    source.merge("squash")
    hosted.sync()
    assert [each.state for each in hosted.monorepo.pulls] == ["closed", "closed"]
    (comment,) = source.comments
    assert comment.body.endswith(f"/commit/{hosted.mono.rev()}.")
    hosted.assert_idle()


def test_a_persons_commit_survives_an_amendment(hosted):
    start(hosted)
    source = hosted.upstream.open_pull({"a": lines(l1="first"), "gone": "g"})
    hosted.sync()
    (pull,) = hosted.monorepo.pulls
    theirs = pull.push({"lib/a": lines(l1="first", l20="ours")}, author="maintainer")
    source.push({"a": lines(l1="amended")}, amend=True)
    hosted.sync()
    assert hosted.on_branch(pull) == {"a": lines(l1="amended", l20="ours")}
    assert theirs in pull.commits
    hosted.assert_idle()


@pytest.mark.parametrize(("here", "message"), [("merge", None), ("rebase", None), ("squash", None), ("squash", "Add")])
def test_merged_here_first_it_arrives_once_and_the_fix_too(hosted, here, message):
    start(hosted, comment=True)
    source = hosted.upstream.open_pull({"a": lines(l1="one")})
    source.push({"a": lines(l1="two")})
    hosted.sync()
    (pull,) = hosted.monorepo.pulls
    tip = pull.merge(here, message)
    hosted.sync()
    assert f"Landed through {pull.url}" in source.comments[0].body
    source.push({"a": lines(l1="fixed")})
    source.merge("squash")
    hosted.sync()
    assert (len(hosted.mono.log("%s", f"{tip}..main")), len(hosted.monorepo.pulls)) == (1, 1)
    hosted.check()


def test_one_that_conflicts_is_a_draft_and_fails_no_sync(hosted):
    start(hosted)
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.open_pull({"a": lines(l1="theirs")})
    assert "stopped" in hosted.sync().out
    (pull,) = hosted.monorepo.pulls
    assert pull.draft
    hosted.monorepo.commit({"lib/a": lines()})
    hosted.sync()
    assert not pull.draft
    assert hosted.on_branch(pull) == {"a": lines(l1="theirs")}


def test_one_that_a_person_closed_stays_closed_in_a_dry_run_too(hosted):
    start(hosted)
    hosted.upstream.open_pull({"b": "b"})
    assert "#1 mirrored" in hosted.sync("--dry-run").out
    hosted.sync()
    hosted.monorepo.pulls[0].close()
    hosted.drop_cache()
    assert all("#1 closed" in hosted.sync(*flags).out for flags in (["--dry-run"], []))


def test_an_idle_poll_makes_no_write_and_two_calls_while_one_waits(hosted):
    start(hosted, labels=["ready"])
    pulls = hosted.upstream.add_pulls(150, merged=False)
    for pull in pulls[:2]:
        pull.label("ready")
    feature = hosted.monorepo.open_pull({"feature": "f"})
    hosted.upstream.open_pull({"b": "b"}, body=f"Depends on: {feature.url}").label("ready")
    hosted.sync()
    assert len(hosted.monorepo.pulls) == 3
    hosted.monorepo.commit({"unrelated": "u"})
    hosted.hub.calls.clear()
    hosted.sync()
    assert len(hosted.hub.calls) <= 2
    assert hosted.hub.writes == []
