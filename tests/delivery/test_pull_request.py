"""`deliver = "pull-request"`."""

import pytest

import bot
from bot.audit.records import SummaryLine
from tests.support.hosted import METHODS
from tests.support.repos import lines


def test_one_pull_request_is_updated_in_place(hosted):
    hosted.monorepo.grant("gatekeeper")
    hosted.by_pull_request({"labels": ["mirror"], "reviewers": ["gatekeeper"], "draft": True})
    tip = hosted.mono.rev()
    first = hosted.upstream.commit({"b": "1"}, "Add b | <b>x</b> @maintainer fixes #1")
    out = hosted.sync().out
    (pull,) = hosted.monorepo.pulls
    head = pull.head
    assert pull.url in out
    assert (pull.labels, pull.requested_reviewers, pull.draft) == (["mirror"], ["gatekeeper"], True)
    hosted.monorepo.commit({"unrelated": "u"})
    hosted.assert_idle()
    hosted.upstream.commit({"b": "2"})
    hosted.sync()
    assert hosted.monorepo.pulls == [pull]
    assert hosted.mono.rev(f"{pull.head}^") == head
    assert pull.title == "Mirror 2 commits from example/lib"
    assert f"| example/lib@{first} | maintainer | Add b \\| \\<b\\>x\\</b\\> @\u200bmaintainer fixes issue" in pull.body
    assert "| <code>.</code> | <code>lib</code> | 1 |" in pull.body
    assert pull.body.endswith(bot.summary_markdown([SummaryLine("imported", 1, "lib/b")]).strip())
    assert hosted.mono.rev("main^") == tip
    assert hosted.status()["pull_request"] == pull.url


@pytest.mark.slow_except_last
@pytest.mark.parametrize(("method", "message"), [*((method, None) for method in METHODS), ("squash", "Update lib")])
def test_the_position_and_skips_survive_every_merge_method(hosted, method, message):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "1"})
    skipped = hosted.upstream.commit({"unwanted": "u"})
    hosted.upstream.commit({"b": "2"})
    hosted.mirror("skip", skipped, "--reason", "not for us")
    for round in range(3):
        hosted.sync()
        pull = hosted.monorepo.pulls[round]
        assert round == 0 or len(pull.commits) == 1
        hosted.monorepo.commit({"unrelated": str(round)})
        pull.merge(method, message)
        hosted.sync()
        assert len(hosted.monorepo.pulls) == round + 1
        hosted.upstream.commit({"b": f"round {round}"})
    assert hosted.lib().keys() == {"a", "b"}
    assert hosted.status()["skipped"] == {skipped: "not for us"}


@pytest.mark.slow_except_last
@pytest.mark.parametrize("by_a_person", [True, False])
def test_the_branch_follows_a_move_on_the_base_and_peoples_commits_survive(hosted, by_a_person):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "b"})
    hosted.sync()
    (pull,) = hosted.monorepo.pulls
    theirs = by_a_person and pull.push({"lib/BUILD": "ours"}, author="maintainer")
    hosted.mono.move("lib", "new")
    hosted.upstream.commit({"a": lines(l1="edit")})
    hosted.sync()
    hosted.assert_idle()
    assert not theirs or theirs in pull.commits
    assert len(pull.commits) == (4 if by_a_person else 2)
    pull.merge()
    assert hosted.lib() == {}
    assert hosted.lib("new") == {"a": lines(l1="edit"), "b": "b"} | ({"BUILD": "ours"} if by_a_person else {})
    hosted.assert_idle()


def test_a_closed_pull_request_is_not_reopened_for_the_same_commits(hosted):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "b"})
    hosted.sync()
    hosted.monorepo.pulls[0].close()
    hosted.monorepo.commit({"unrelated": "u"})
    hosted.assert_idle()
    hosted.upstream.commit({"c": "c"})
    hosted.sync()
    assert hosted.on_branch(hosted.monorepo.pulls[1]).keys() == {"a", "b", "c"}


def test_a_closed_pull_request_comes_back_under_new_rules(hosted):
    hosted.configure(destination={"deliver": "pull-request"})
    hosted.upstream.commit({"b": "b", "unwanted": "u"})
    hosted.sync()
    hosted.monorepo.pulls[0].close()
    hosted.configure(destination={"deliver": "pull-request"}, exclude=["unwanted"])
    hosted.sync()
    assert hosted.on_branch(hosted.monorepo.pulls[1]).keys() == {"a", "b"}


@pytest.mark.slow_except_last
@pytest.mark.parametrize("then", ["it is closed", "the base edits the folder", "upstream moves"])
def test_a_dry_run_lists_what_the_real_run_brings(hosted, then):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "b"})
    hosted.sync()
    if then == "it is closed":
        hosted.monorepo.pulls[0].close()
    else:
        (hosted.upstream if then == "upstream moves" else hosted.monorepo).commit({"lib/BUILD": "x"})
    hosted.drop_cache()
    dry, real = (hosted.sync(*flags, "--json").json["mirrors"][0] for flags in (["--dry-run"], []))
    assert len(dry["commits"]) == len(real["commits"]) == (then == "upstream moves")
    assert (dry["notes"], dry["pull_request"]) == (real["notes"], real["pull_request"])


def test_a_commit_pushed_after_the_merge_is_not_thrown_away(hosted):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "b"})
    hosted.sync()
    hosted.monorepo.pulls[0].merge("squash")
    late = hosted.monorepo.commit({"late": "l"}, branch="mirror/main/lib")
    hosted.upstream.commit({"c": "c"})
    assert late[:12] in hosted.sync(code=1).err
    assert hosted.mono.rev("mirror/main/lib") == late


def test_commits_that_upstream_drops_leave_the_pull_request(hosted):
    hosted.by_pull_request()
    base = hosted.up.rev()
    hosted.upstream.commit({"dropped": "d"})
    hosted.sync()
    hosted.up.reset(base)
    hosted.sync()
    assert hosted.monorepo.pulls[0].state == "closed"
    hosted.upstream.commit({"b": "b"})
    hosted.sync()
    assert hosted.on_branch(hosted.monorepo.pulls[1]).keys() == {"a", "b"}


def test_a_lost_reply_makes_no_second_pull_request(hosted):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "b"})
    hosted.hub.fail(502, on="CreatePull", landed=True, headers={"Retry-After": "0"})
    hosted.sync()
    assert len(hosted.monorepo.pulls) == 1


def test_a_run_that_failed_after_its_push_is_completed_by_the_next(hosted):
    hosted.by_pull_request()
    commit = hosted.upstream.commit({"b": "b"})
    hosted.hub.fail(502, on="CreatePull", times=99, headers={"Retry-After": "0"})
    hosted.sync(code=3)
    hosted.hub.recover()
    hosted.sync()
    hosted.monorepo.pulls[0].merge("rebase")
    assert hosted.mono.origins()[1:] == [commit]


def test_a_checkout_delivers_to_its_remote(over_http):
    clone = over_http.mono.clone(over_http.root / "clone")
    clone.git("remote", "set-url", "origin", over_http.monorepo.url)
    over_http.configure(destination={"url": str(clone.path), "deliver": "pull-request"})
    over_http.sync()
    assert over_http.on_branch(over_http.monorepo.pulls[0]).keys() == {"a"}
    assert clone.files().keys() == {"README"}


@pytest.mark.slow
@pytest.mark.parametrize("then", ["base edits lib", "second is closed"])
def test_a_skip_that_a_squash_merge_dropped_survives_a_rebuilt_or_closed_pull_request(hosted, then):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "1"})
    skipped = hosted.upstream.commit({"unwanted": "u"})
    hosted.sync("--limit", "1")
    hosted.mirror("skip", skipped, "--reason", "not for us")
    hosted.monorepo.pulls[0].merge("squash", "Update lib")
    hosted.upstream.commit({"c": "c"})
    hosted.sync()
    assert "unwanted" not in hosted.on_branch(hosted.monorepo.pulls[1])
    if then == "base edits lib":
        hosted.monorepo.commit({"lib/BUILD": "ours"})
    else:
        hosted.monorepo.pulls[1].close()
        hosted.upstream.commit({"d": "d"})
    hosted.sync()
    assert "unwanted" not in hosted.on_branch(hosted.monorepo.pulls[-1])


def test_a_persons_commit_on_a_closed_pull_request_is_kept_in_the_next_one(hosted):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "b"})
    hosted.sync()
    theirs = hosted.monorepo.pulls[0].push({"lib/BUILD": "ours"}, author="maintainer")
    hosted.monorepo.pulls[0].close()
    hosted.upstream.commit({"c": "c"})
    hosted.sync()
    assert theirs in hosted.monorepo.pulls[1].commits


def test_a_failed_review_request_is_made_again_by_the_next_sync(hosted):
    hosted.monorepo.grant("gatekeeper")
    hosted.by_pull_request({"reviewers": ["gatekeeper"]})
    hosted.upstream.commit({"b": "b"})
    hosted.hub.fail(502, on="requested_reviewers", times=99, headers={"Retry-After": "0"})
    hosted.sync(code=3)
    hosted.hub.recover()
    hosted.sync()
    assert hosted.monorepo.pulls[0].requested_reviewers == ["gatekeeper"]


def test_a_reference_in_backticks_does_not_become_a_link_in_the_pull_request_body(hosted):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "b"}, "See `#7` and ``` #8")
    hosted.sync()
    assert "\\`#7" not in hosted.monorepo.pulls[0].body


def test_a_push_to_the_base_during_the_run_does_not_fail_the_delivery(hosted, monkeypatch):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "b"})
    handle, done = hosted.hub.handle, []

    def someone_pushes(call):
        done or done.append(hosted.monorepo.commit({"unrelated": "u"}))
        return handle(call)

    monkeypatch.setattr(hosted.hub, "handle", someone_pushes)
    hosted.sync()
    assert len(hosted.monorepo.pulls) == 1
