"""`Depends on` holds a change until the pull request that it names has ended."""

import pytest


@pytest.mark.parametrize("end", ["merged", "closed"])
def test_the_depends_on_story(hosted, end):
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


def test_other_repositories_hold_when_named_and_replay_passes(hosted):
    hosted.configure(depends_on=["example/lib"])
    other = hosted.upstream.open_pull({"x": "x"})
    commit = hosted.upstream.commit({"b": "b"}, f"B\n\nDepends on example/lib#{other.number}")
    assert hosted.sync("--json").json["mirrors"][0]["held"]["upstream_commit"] == commit
    hosted.mirror("replay", commit)
    hosted.check()
