"""`auto_merge` of the bot's pull request."""

import pytest


@pytest.mark.parametrize("protected", [True, False])
def test_the_reviewed_story_with_auto_merge(hosted, protected):
    hosted.by_pull_request({"auto_merge": "rebase"})
    if protected:
        hosted.monorepo.protect(approvals=1)
    source = hosted.upstream.open_pull({"b": "b"}, author="ada", fork=True)
    source.review("maintainer")
    source.merge("squash")
    hosted.sync()
    (pull,) = hosted.monorepo.pulls
    if protected:
        assert pull.state == "open"
        pull.review("maintainer")
    assert hosted.trailers("Reviewed-by")[0].startswith("maintainer <")
    hosted.check()
