"""`mirror replay` of an upstream pull request."""

import pytest

from tests.support.hosted import METHODS
from tests.support.repos import lines


def two_commits(hosted, **options):
    pull = hosted.upstream.open_pull({"a": lines(l1="one")}, "Change a", author="ada", **options)
    pull.push({"a": lines(l1="two"), "b": "b"}, "Again")
    return pull


@pytest.mark.slow_except_last
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("squash", [[], ["--squash"]])
def test_replaying_a_merged_pull_request_brings_only_it(hosted, method, squash):
    hosted.sync()
    pull = two_commits(hosted)
    hosted.upstream.commit({"other": "o"})
    pull.merge(method)
    hosted.mirror("replay", f"#{pull.number}", *squash)
    assert hosted.lib() == {"a": lines(l1="two"), "b": "b"}
    assert not squash or hosted.mono.log()[2:] == [f"PR example/lib#{pull.number}: Change a"]
    tip = hosted.mono.rev()
    hosted.mirror("replay", pull.url, *squash)
    assert hosted.mono.rev() == tip
    hosted.sync()
    assert hosted.mono.log("%s", f"{tip}..main") == ["Change files"]
    hosted.check()


def test_an_open_pull_request_brings_only_its_own_change(hosted):
    pull = two_commits(hosted, fork=True)
    hosted.upstream.commit({"early": "e"})
    hosted.sync()
    hosted.upstream.commit({"pending": "p"})
    fork = pull.head_repo
    fork.git("fetch", "-q", str(hosted.upstream.path), "main")
    merge = fork.store.merge([pull.head, hosted.up.rev()], pull.head, hosted.up.rev(), "Merge main", "ada")
    fork.git("update-ref", f"refs/heads/{pull.head_branch}", merge)
    hosted.hub.refresh()
    fork.delete()
    assert "Upstream has not merged" in hosted.mirror("replay", f"#{pull.number}").out
    assert hosted.lib() == {"a": lines(l1="two"), "b": "b", "early": "e"}
    assert hosted.mono.log("%an: %s")[-2:] == ["ada: Change a", "ada: Again"]
    assert "note=unmerged" in hosted.mono.message()
    assert "is no pull request of" in hosted.mirror("replay", "other/repo#1", code=2).err


@pytest.mark.slow_except_last
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("fix", [False, True])
def test_a_replayed_pull_request_is_not_applied_again_when_upstream_merges_it(hosted, method, fix):
    hosted.sync()
    pull = two_commits(hosted)
    hosted.mirror("replay", f"#{pull.number}")
    tip = hosted.mono.rev()
    hosted.upstream.commit({"other": "o"}, "Other")
    if fix:
        pull.push({"a": lines(l1="three")}, "Fix")
    pull.merge(method)
    hosted.upstream.commit({"later": "l"}, "Later")
    hosted.drop_cache()
    hosted.sync()
    changed = hosted.mono.git("log", "--reverse", "--format=", "--name-only", f"{tip}..main").split()
    assert changed == ["lib/other", *["lib/a"] * fix, "lib/later"]
    assert hosted.status()["ahead"] == []
    hosted.check()


def test_replaying_an_amended_pull_request_brings_the_difference(hosted):
    hosted.sync()
    pull = two_commits(hosted)
    hosted.mirror("replay", f"#{pull.number}")
    pull.push({"a": lines(l1="amended"), "c": "c"}, amend=True)
    hosted.mirror("replay", f"#{pull.number}")
    assert hosted.lib() == {"a": lines(l1="amended"), "c": "c"}
    assert hosted.status()["ahead"] == [pull.head]


@pytest.mark.slow
def test_a_pull_request_of_over_250_commits_is_replayed_whole(hosted):
    hosted.sync()
    (pull,) = hosted.upstream.add_pulls(1, merged=False, commits_each=300)
    hosted.mirror("replay", f"#{pull.number}", "--squash")
    assert hosted.mono.message().count("\ncommit ") == 300
    assert "Upstream has not merged this pull request." in hosted.mono.message()


def test_resolve_continue_refuses_a_pull_request_whose_head_has_changed(hosted):
    hosted.sync()
    tip = hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    source = hosted.upstream.open_pull({"a": lines(l1="theirs")}, author="stranger", fork=True)
    hosted.mirror("resolve", "#1")
    (hosted.folder / ".mirror-resolve/lib/lib/a").write_text(lines(l1="both"))
    source.push({"unreviewed.sh": "never approved"})
    assert "has a new head" in hosted.mirror("resolve", "--continue", code=1).err
    assert hosted.mono.rev() == tip


def test_a_commit_that_only_mentions_a_replayed_pull_request_does_not_undo_it(hosted):
    hosted.sync()
    source = hosted.upstream.open_pull({"b": "b"})
    hosted.mirror("replay", f"#{source.number}")
    hosted.upstream.commit({"c": "c"}, f"Prepare for the new test (#{source.number})")
    hosted.sync()
    assert hosted.lib().keys() == {"a", "b", "c"}


@pytest.mark.slow
@pytest.mark.parametrize("method", ["merge", "squash"])
def test_replaying_a_pull_request_again_after_its_merge_brings_only_the_later_fix(hosted, method):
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


def test_stacked_pull_requests_can_be_replayed_one_after_the_other(hosted):
    hosted.sync()
    first = hosted.upstream.open_pull({"b": "1\n"})
    hosted.upstream.commit({"b": "2\n"}, branch="second", start=first.head)
    hosted.upstream.open_pull(None, head="second")
    hosted.mirror("replay", "#1")
    hosted.mirror("replay", "#2")
    assert hosted.lib()["b"] == "2\n"


def test_a_replayed_pull_request_is_undone_when_it_is_merged_with_only_excluded_files(hosted):
    hosted.configure(exclude=["docs"])
    hosted.sync()
    source = hosted.upstream.open_pull({"b": "b"})
    hosted.mirror("replay", "#1")
    source.push({"docs": "d"}, amend=True)
    source.merge("merge", "No number")
    hosted.sync()
    assert hosted.lib().keys() == {"a"}
