"""A stateful fake GitHub over real bare repositories. The fixtures are in `fixtures`.

upstream = hub.create_repo("acme/lib")
pull = upstream.open_pull({"a.txt": "new"}, author="stranger", fork=True)
pull.review("maintainer")
pull.merge("squash")
"""

from tests.support.fake_github.hub import FakeGitHub

__all__ = ["FakeGitHub"]
