"""Mirroring upstream's open pull requests."""

import pytest

from tests.support.fake_github.protocol import ApiError
from tests.support.hosted import advice, mirror_open_pulls, mirror_open_pulls_with_auto_merge
from tests.support.repos import lines


def test_each_open_pull_request_is_mirrored_updated_and_closed_with_its_original(hosted):
    mirror_open_pulls_with_auto_merge(hosted, comment=True)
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
    mirror_open_pulls_with_auto_merge(hosted)
    source = hosted.upstream.open_pull({"a": lines(l1="first"), "gone": "g"})
    hosted.sync()
    (pull,) = hosted.monorepo.pulls
    theirs = pull.push({"lib/a": lines(l1="first", l20="ours")}, author="maintainer")
    source.push({"a": lines(l1="amended")}, amend=True)
    hosted.sync()
    assert hosted.on_branch(pull) == {"a": lines(l1="amended", l20="ours")}
    assert theirs in pull.commits
    hosted.assert_idle()


@pytest.mark.slow_except_last
@pytest.mark.parametrize(("here", "message"), [("merge", None), ("rebase", None), ("squash", None), ("squash", "Add")])
def test_a_pull_request_merged_here_first_arrives_once_with_upstreams_later_fix(hosted, here, message):
    mirror_open_pulls_with_auto_merge(hosted, comment=True)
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


def test_an_open_pull_request_that_conflicts_becomes_a_draft_and_fails_no_sync(hosted):
    mirror_open_pulls_with_auto_merge(hosted)
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.open_pull({"a": lines(l1="theirs")})
    assert "stopped" in hosted.sync().out
    (pull,) = hosted.monorepo.pulls
    assert pull.draft
    hosted.monorepo.commit({"lib/a": lines()})
    hosted.sync()
    assert not pull.draft
    assert hosted.on_branch(pull) == {"a": lines(l1="theirs")}


def test_a_mirrored_pull_request_that_a_person_closed_stays_closed_in_a_dry_run_too(hosted):
    mirror_open_pulls_with_auto_merge(hosted)
    hosted.upstream.open_pull({"b": "b"})
    assert "#1 mirrored" in hosted.sync("--dry-run").out
    hosted.sync()
    hosted.monorepo.pulls[0].close()
    hosted.drop_cache()
    assert all("#1 closed" in hosted.sync(*flags).out for flags in (["--dry-run"], []))


@pytest.mark.slow
def test_an_idle_poll_makes_no_write_and_two_calls_while_one_waits(hosted):
    mirror_open_pulls_with_auto_merge(hosted, labels=["ready"])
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


def test_resolving_an_open_pull_requests_conflict_leaves_the_base_alone_and_ends_the_draft(hosted):
    mirror_open_pulls(hosted)
    tip = hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.open_pull({"a": lines(l1="theirs")})
    hosted.sync()
    (draft,) = hosted.monorepo.pulls
    hosted.paste(advice(draft))
    (hosted.folder / ".mirror-resolve/lib/lib/a").write_text(lines(l1="both"))
    hosted.mirror("resolve", "--continue")
    assert (hosted.mono.rev() == tip, draft.draft) == (True, False)


@pytest.mark.slow_except_last
@pytest.mark.parametrize("upstream", ["merges", "closes and reopens"])
def test_a_persons_commit_stays_on_a_branch_when_upstream_merges_or_closes_the_pull_request(hosted, upstream):
    mirror_open_pulls(hosted)
    source = hosted.upstream.open_pull({"b": "b"})
    hosted.sync()
    theirs = hosted.monorepo.pulls[0].push({"lib/BUILD": "needed for b"}, author="maintainer")
    source.merge("squash") if upstream == "merges" else source.close()
    said = hosted.sync().out
    if upstream != "merges":
        source.reopen()
        said += hosted.sync().out
    assert hosted.mono.git("branch", "--contains", theirs)
    assert theirs[:12] in said


@pytest.mark.slow
def test_an_open_pull_requests_branch_has_equal_files_after_a_move_with_or_without_the_cache(hosted):
    mirror_open_pulls(hosted)
    hosted.upstream.open_pull({"b": "b"})
    hosted.sync()
    hosted.mono.move("lib", "new")
    hosted.sync()
    warm = sorted(hosted.mono.files("mirror-pr/main/lib/1"))
    hosted.drop_cache()
    hosted.sync()
    assert warm == sorted(hosted.mono.files("mirror-pr/main/lib/1"))


def test_the_upstream_comment_does_not_say_mirrored_when_the_merged_commit_conflicts(hosted):
    mirror_open_pulls(hosted, comment=True)
    source = hosted.upstream.open_pull({"a": lines(l1="theirs")})
    hosted.sync()
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    source.merge("squash")
    hosted.sync(code=1)
    assert "Mirrored with" not in source.comments[0].body


def test_a_pull_request_retargeted_to_another_branch_is_no_longer_described_as_open(hosted):
    mirror_open_pulls(hosted)
    source = hosted.upstream.open_pull({"b": "b"})
    hosted.sync()
    hosted.up.git("branch", "next", "main")
    source.base_branch = "next"
    source.touch()
    hosted.sync()
    assert "Upstream's pull request is open." not in hosted.monorepo.pulls[0].body


@pytest.mark.slow
def test_a_pull_request_squash_merged_here_gets_upstreams_later_changes(hosted):
    mirror_open_pulls(hosted)
    source = hosted.upstream.open_pull({"a": lines(l1="one"), "gone": "g"})
    hosted.sync()
    hosted.monorepo.pulls[0].merge("squash", "Add")
    source.push({"a": lines(l1="two"), "gone": None})
    hosted.sync()
    source.merge("squash")
    hosted.sync()
    assert hosted.lib() == {"a": lines(l1="two")}


@pytest.mark.slow
def test_a_file_that_upstream_drops_from_a_pull_request_squash_merged_here_is_deleted(hosted):
    mirror_open_pulls(hosted)
    source = hosted.upstream.open_pull({"b": "b", "gone": "g"})
    hosted.sync()
    hosted.monorepo.pulls[0].merge("squash", "Add")
    source.push({"gone": None})
    source.merge("squash")
    hosted.sync()
    assert hosted.lib().keys() == {"a", "b"}


@pytest.mark.slow
def test_a_conflicting_open_pull_request_is_reported_alike_with_or_without_the_cache(hosted):
    mirror_open_pulls(hosted)
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.open_pull({"a": lines(l1="theirs")})
    hosted.sync()
    warm = hosted.sync("--json").json["mirrors"][0]["pulls"]
    hosted.drop_cache()
    assert warm == hosted.sync("--json").json["mirrors"][0]["pulls"]


@pytest.mark.slow
def test_a_locked_upstream_pull_request_does_not_block_the_others(hosted):
    def refuse(*_):
        raise ApiError(403, "Unable to create comment because issue is locked.")

    mirror_open_pulls(hosted, comment=True)
    ended = hosted.upstream.open_pull({"b": "b"})
    hosted.sync()
    hosted.upstream.open_pull({"c": "c"})
    hosted.upstream.open_pull({"d": "d"}).comment = refuse
    ended.close()
    for _ in range(3):
        hosted.sync()
    assert sorted(pull.state for pull in hosted.monorepo.pulls) == ["closed", "open", "open"]
