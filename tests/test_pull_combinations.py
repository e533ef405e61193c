"""Pull requests where features meet: drafts, squashes, races, people's commits and the cache."""

import pytest

import bot
from bot.workflows.sides import Sides
from tests.support.fake_github.protocol import ApiError
from tests.support.repos import lines


def start(hosted, destination=None, **gates):
    hosted.configure(open_pulls=gates, destination=destination)
    hosted.sync()


def advice(pull):
    return next(line for line in pull.body.splitlines() if line.startswith("mirror resolve"))


def test_the_drafts_advice_brings_no_unapproved_head_to_the_base(hosted):
    start(hosted)
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    source = hosted.upstream.open_pull({"a": lines(l1="theirs")}, author="stranger", fork=True)
    source.review("maintainer")
    hosted.sync()
    (draft,) = hosted.monorepo.pulls
    source.push({"unreviewed.sh": "never approved"})
    hosted.sync()
    assert "may not cross" in hosted.paste(advice(draft), code=1).err


def test_a_resolution_covers_only_the_head_that_was_laid_out(hosted):
    hosted.sync()
    tip = hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    source = hosted.upstream.open_pull({"a": lines(l1="theirs")}, author="stranger", fork=True)
    hosted.mirror("resolve", "#1")
    (hosted.folder / ".mirror-resolve/lib/lib/a").write_text(lines(l1="both"))
    source.push({"unreviewed.sh": "never approved"})
    assert "has a new head" in hosted.mirror("resolve", "--continue", code=1).err
    assert hosted.mono.rev() == tip


def test_resolving_an_open_pulls_draft_lands_on_its_branch(hosted):
    start(hosted)
    tip = hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.open_pull({"a": lines(l1="theirs")})
    hosted.sync()
    (draft,) = hosted.monorepo.pulls
    hosted.paste(advice(draft))
    (hosted.folder / ".mirror-resolve/lib/lib/a").write_text(lines(l1="both"))
    hosted.mirror("resolve", "--continue")
    assert (hosted.mono.rev() == tip, draft.draft) == (True, False)


def test_a_branch_made_for_one_base_is_not_offered_to_another(hosted):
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


@pytest.mark.parametrize("then", ["base edits lib", "second is closed"])
def test_a_skip_that_a_squash_dropped_outlives_the_next_pull_request(hosted, then):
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


def test_a_named_token_goes_to_its_own_host_only(hosted, monkeypatch):
    url = "https://ghe.example.com/example/lib"
    monkeypatch.setenv("LIB_TOKEN", "token-of-the-other-host")
    hosted.configure(upstream=url, repo="example/lib", token_env="LIB_TOKEN")
    config = bot.load(hosted.file)
    assert Sides(config, push=False).upstream_api(config.mirrors[0]).address.host.url == "https://ghe.example.com"


def test_a_number_in_a_subject_does_not_undo_a_replayed_pull_request(hosted):
    hosted.sync()
    source = hosted.upstream.open_pull({"b": "b"})
    hosted.mirror("replay", f"#{source.number}")
    hosted.upstream.commit({"c": "c"}, f"Prepare for the new test (#{source.number})")
    hosted.sync()
    assert hosted.lib().keys() == {"a", "b", "c"}


def test_a_number_in_a_subject_borrows_no_review(hosted):
    hosted.sync()
    source = hosted.upstream.open_pull({"b": "b"}, author="ada")
    source.review("maintainer")
    source.merge("squash")
    hosted.upstream.commit({"c": "never reviewed"}, f"Follow-up (#{source.number})", author="bob")
    hosted.sync()
    assert hosted.trailers("Reviewed-by") == []


def test_depends_on_in_a_commit_of_an_open_pull_holds(hosted):
    start(hosted)
    feature = hosted.monorepo.open_pull({"feature": "f"})
    source = hosted.upstream.open_pull({"b": "b"})
    source.push({"b": "2"}, f"Test it\n\nDepends on: example/mono#{feature.number}")
    hosted.sync()
    assert hosted.monorepo.pulls == [feature]


def test_depends_on_holds_inside_a_merge_of_a_release_branch(hosted):
    hosted.sync()
    feature = hosted.monorepo.open_pull({"feature": "f"})
    hosted.up.git("branch", "dev", "main")
    hosted.upstream.open_pull({"test": "t"}, body=f"Depends on: {feature.url}", base="dev").merge("squash")
    hosted.upstream.commit({"other": "o"})
    hosted.up.merge("dev")
    hosted.sync()
    assert "test" not in hosted.lib()


def test_depends_on_holds_after_the_monorepo_is_renamed(hosted):
    hosted.sync()
    feature = hosted.monorepo.open_pull({"feature": "f"})
    hosted.monorepo.rename("example/platform")
    hosted.upstream.commit({"test": "t"}, f"Test\n\nDepends on: {feature.url}")
    hosted.sync()
    assert "test" not in hosted.lib()


def test_a_persons_commit_survives_a_close_and_a_new_upstream_commit(hosted):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "b"})
    hosted.sync()
    theirs = hosted.monorepo.pulls[0].push({"lib/BUILD": "ours"}, author="maintainer")
    hosted.monorepo.pulls[0].close()
    hosted.upstream.commit({"c": "c"})
    hosted.sync()
    assert theirs in hosted.monorepo.pulls[1].commits


@pytest.mark.parametrize("upstream", ["merges", "closes and reopens"])
def test_a_persons_commit_on_an_open_pulls_branch_survives(hosted, upstream):
    start(hosted)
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


def test_an_open_pulls_branch_follows_a_move_whatever_the_cache(hosted):
    start(hosted)
    hosted.upstream.open_pull({"b": "b"})
    hosted.sync()
    hosted.mono.move("lib", "new")
    hosted.sync()
    warm = sorted(hosted.mono.files("mirror-pr/main/lib/1"))
    hosted.drop_cache()
    hosted.sync()
    assert warm == sorted(hosted.mono.files("mirror-pr/main/lib/1"))


def test_a_draft_that_a_person_made_is_not_merged(hosted):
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


def test_reviewers_are_asked_after_a_failed_first_try(hosted):
    hosted.monorepo.grant("gatekeeper")
    hosted.by_pull_request({"reviewers": ["gatekeeper"]})
    hosted.upstream.commit({"b": "b"})
    hosted.hub.fail(502, on="requested_reviewers", times=99, headers={"Retry-After": "0"})
    hosted.sync(code=3)
    hosted.hub.recover()
    hosted.sync()
    assert hosted.monorepo.pulls[0].requested_reviewers == ["gatekeeper"]


def test_the_comment_does_not_say_mirrored_of_what_conflicts(hosted):
    start(hosted, comment=True)
    source = hosted.upstream.open_pull({"a": lines(l1="theirs")})
    hosted.sync()
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    source.merge("squash")
    hosted.sync(code=1)
    assert "Mirrored with" not in source.comments[0].body


def test_a_gate_that_flickers_is_looked_at_again(hosted, monkeypatch):
    start(hosted, checks=True)
    source = hosted.upstream.open_pull({"b": "b"})
    source.check()
    handle = hosted.hub.handle

    def a_second_check_starts(request):
        if b"query Statuses" in (request.body if isinstance(request.body, bytes) else (request.body or "").encode()):
            source.check("slow", "PENDING")
        return handle(request)

    with monkeypatch.context() as patch:
        patch.setattr(hosted.hub, "handle", a_second_check_starts)
        assert "checks have not passed" in hosted.sync().out
    source.check("slow")
    hosted.sync()
    assert len(hosted.monorepo.pulls) == 1


def test_auto_merge_on_a_branch_with_no_rules_as_github_answers(hosted):
    hosted.by_pull_request({"auto_merge": "squash"})
    hosted.upstream.commit({"b": "b"})
    error = {"type": "UNPROCESSABLE", "message": "Pull request Protected branch rules not configured for this branch"}
    hosted.hub.fail(200, on="EnablePullRequestAutoMerge", times=99, body={"data": {"result": None}, "errors": [error]})
    hosted.sync()
    assert "b" in hosted.lib()


def test_rebase_merge_after_the_base_was_merged_in(hosted):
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


def test_a_poll_at_a_standing_conflict_makes_no_call(hosted):
    hosted.by_pull_request()
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.commit({"a": lines(l1="theirs")})
    hosted.upstream.add_pulls(300, merged=True)
    hosted.sync(code=1)
    hosted.hub.calls.clear()
    hosted.sync(code=1)
    assert [call.name for call in hosted.hub.calls] == []


def test_a_retargeted_pull_is_explained(hosted):
    start(hosted)
    source = hosted.upstream.open_pull({"b": "b"})
    hosted.sync()
    hosted.up.git("branch", "next", "main")
    source.base_branch = "next"
    source.touch()
    hosted.sync()
    assert "Upstream's pull request is open." not in hosted.monorepo.pulls[0].body


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_replay_again_after_upstream_merged_it_with_a_fix(hosted, method):
    hosted.sync()
    source = hosted.upstream.open_pull({"a": lines(l1="one"), "gone": "g"})
    hosted.mirror("replay", "#1")
    hosted.upstream.commit({"other": "o"})
    source.push({"a": lines(l1="two"), "gone": None})
    source.merge(method)
    hosted.mirror("replay", "#1")
    assert hosted.lib() == {"a": lines(l1="two")}
    hosted.sync()
    hosted.check()


def test_stacked_pulls_replay_in_turn(hosted):
    hosted.sync()
    first = hosted.upstream.open_pull({"b": "1\n"})
    hosted.upstream.commit({"b": "2\n"}, branch="second", start=first.head)
    hosted.upstream.open_pull(None, head="second")
    hosted.mirror("replay", "#1")
    hosted.mirror("replay", "#2")
    assert hosted.lib()["b"] == "2\n"


def test_an_open_pull_merged_here_then_changed_upstream(hosted):
    start(hosted)
    source = hosted.upstream.open_pull({"a": lines(l1="one"), "gone": "g"})
    hosted.sync()
    hosted.monorepo.pulls[0].merge("squash", "Add")
    source.push({"a": lines(l1="two"), "gone": None})
    hosted.sync()
    source.merge("squash")
    hosted.sync()
    assert hosted.lib() == {"a": lines(l1="two")}


def test_a_file_dropped_upstream_after_an_unmarked_squash_here_goes(hosted):
    start(hosted)
    source = hosted.upstream.open_pull({"b": "b", "gone": "g"})
    hosted.sync()
    hosted.monorepo.pulls[0].merge("squash", "Add")
    source.push({"gone": None})
    source.merge("squash")
    hosted.sync()
    assert hosted.lib().keys() == {"a", "b"}


def test_a_reference_in_code_does_not_come_alive_in_the_table(hosted):
    hosted.by_pull_request()
    hosted.upstream.commit({"b": "b"}, "See `#7` and ``` #8")
    hosted.sync()
    assert "\\`#7" not in hosted.monorepo.pulls[0].body


def test_sync_reports_a_conflicting_open_pull_whatever_the_cache(hosted):
    start(hosted)
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.open_pull({"a": lines(l1="theirs")})
    hosted.sync()
    warm = hosted.sync("--json").json["mirrors"][0]["pulls"]
    hosted.drop_cache()
    assert warm == hosted.sync("--json").json["mirrors"][0]["pulls"]


def test_one_locked_pull_request_holds_up_no_other(hosted):
    def refuse(*_):
        raise ApiError(403, "Unable to create comment because issue is locked.")

    start(hosted, comment=True)
    ended = hosted.upstream.open_pull({"b": "b"})
    hosted.sync()
    hosted.upstream.open_pull({"c": "c"})
    hosted.upstream.open_pull({"d": "d"}).comment = refuse
    ended.close()
    for _ in range(3):
        hosted.sync()
    assert sorted(pull.state for pull in hosted.monorepo.pulls) == ["closed", "open", "open"]


def test_what_follows_a_held_commit_waits_also_as_an_open_pull(hosted):
    start(hosted)
    feature = hosted.monorepo.open_pull({"feature": "f"})
    hosted.upstream.commit({"b": "1\n"}, f"B\n\nDepends on: {feature.url}")
    hosted.upstream.open_pull({"b": "2\n"})
    hosted.sync()
    assert hosted.monorepo.pulls == [feature]


def test_a_resolution_survives_a_base_edit_and_a_squash(hosted):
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


def test_a_note_above_the_text_does_not_keep_the_draft(hosted):
    hosted.by_pull_request()
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    hosted.upstream.commit({"b": "b"})
    clash = hosted.upstream.commit({"a": lines(l1="theirs")})
    hosted.sync(code=1)
    (pull,) = hosted.monorepo.pulls
    pull.edit(body="I am on it.\n\n" + pull.body)
    hosted.mirror("skip", clash, "--reason", "no")
    assert not pull.draft


def test_a_number_in_a_subject_invents_no_pull_request(hosted):
    hosted.sync()
    hosted.configure(history="squash")
    source = hosted.upstream.open_pull({"b": "b"}, "Add b", author="ada")
    source.merge("squash")
    hosted.sync()
    hosted.upstream.commit({"c": "c"}, "Cherry-picked from elsewhere (#777)")
    hosted.sync()
    assert "/pull/777" not in hosted.mono.message()


def test_a_replayed_pull_that_ends_outside_the_mirror_is_undone(hosted):
    hosted.configure(exclude=["docs"])
    hosted.sync()
    source = hosted.upstream.open_pull({"b": "b"})
    hosted.mirror("replay", "#1")
    source.push({"docs": "d"}, amend=True)
    source.merge("merge", "No number")
    hosted.sync()
    assert hosted.lib().keys() == {"a"}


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


def test_auto_merge_and_a_new_open_pull_in_one_run(over_http):
    over_http.by_pull_request({"auto_merge": "rebase"}, open_pulls={})
    over_http.upstream.commit({"b": "b"})
    over_http.upstream.open_pull({"c": "c"})
    over_http.sync()
    assert [pull.state for pull in over_http.monorepo.pulls] == ["merged", "open"]


def test_two_mirrors_with_auto_merge_in_one_run(over_http):
    over_http.hub.create_repo("example/other", {"o": "o"})
    other = {"name": "other", "upstream": "example/other", "paths": {".": "other"}}
    over_http.configure(other, destination={"deliver": "pull-request", "pull_request": {"auto_merge": "rebase"}})
    over_http.sync()
    assert over_http.lib("other") == {"o": "o"}


def test_the_draft_offers_no_resolve_for_forbidden_text(hosted):
    hosted.by_pull_request(forbid=["nightingale"])
    hosted.upstream.commit({"b": "nightingale"})
    hosted.sync(code=1)
    hosted.mirror("resolve", code=1)
    assert "mirror resolve" not in hosted.monorepo.pulls[0].body
