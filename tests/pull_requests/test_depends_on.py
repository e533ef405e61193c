"""`Depends on` holds a change until the pull request that it names has ended."""

import pytest

from tests.support.hosted import mirror_open_pulls


@pytest.mark.parametrize("end", ["merged", "closed"])
def test_depends_on_holds_a_commit_until_the_monorepos_pull_request_is_merged_or_closed(hosted, end):
    feature = hosted.monorepo.open_pull({"feature": "f"})
    unrelated = hosted.upstream.open_pull({"x": "x"})
    hosted.upstream.commit({"before": "b"}, f"Before\n\nDepends on: example/lib#{unrelated.number}")
    test = hosted.upstream.open_pull({"test": "1"}, "Add a test", f"Depends on: {feature.url}")
    test.push({"test": "2"})
    test.merge("rebase")
    hosted.upstream.commit({"after": "a"})
    assert "cannot hold" in hosted.sync().out
    assert hosted.lib().keys() == {"a", "before"}
    assert f"wait for {feature.url}" in hosted.mirror("status").out
    feature.merge() if end == "merged" else feature.close()
    assert ("was closed unmerged" in hosted.sync().out) == (end == "closed")
    hosted.check()


def test_depends_on_holds_for_configured_repositories_and_replay_overrides_it(hosted):
    hosted.configure(depends_on=["example/lib"])
    other = hosted.upstream.open_pull({"x": "x"})
    commit = hosted.upstream.commit({"b": "b"}, f"B\n\nDepends on example/lib#{other.number}")
    assert hosted.sync("--json").json["mirrors"][0]["held"]["upstream_commit"] == commit
    hosted.mirror("replay", commit)
    hosted.check()


def test_depends_on_in_a_commit_message_holds_an_open_pull_request(hosted):
    mirror_open_pulls(hosted)
    feature = hosted.monorepo.open_pull({"feature": "f"})
    source = hosted.upstream.open_pull({"b": "b"})
    source.push({"b": "2"}, f"Test it\n\nDepends on: example/mono#{feature.number}")
    hosted.sync()
    assert hosted.monorepo.pulls == [feature]


def test_depends_on_holds_a_pull_request_that_arrives_through_a_merged_branch(hosted):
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


def test_an_open_pull_request_based_on_a_commit_held_by_depends_on_waits_too(hosted):
    mirror_open_pulls(hosted)
    feature = hosted.monorepo.open_pull({"feature": "f"})
    hosted.upstream.commit({"b": "1\n"}, f"B\n\nDepends on: {feature.url}")
    hosted.upstream.open_pull({"b": "2\n"})
    hosted.sync()
    assert hosted.monorepo.pulls == [feature]
