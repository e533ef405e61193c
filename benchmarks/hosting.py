"""Serving a site's repositories from the tests' fake GitHub, on loopback, and counting git's traffic."""

import shutil
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

from benchmarks.bench import Bench
from benchmarks.repos import git
from benchmarks.sites import Site
from tests.support.fake_github import smart_http
from tests.support.fake_github.serving import served

ROUND_TRIPS = "HTTP round trips"
BYTES_FETCHED = "bytes fetched"
BYTES_SENT = "bytes sent"


def host(bench: Bench, site: Site, counter: Counter[str], *, with_api: bool = False) -> Callable[[Path], str]:
    """Serves until the row ends. Returns what gives a repository's URL. Bytes are those of the bodies."""
    hub = bench.cleanup.enter_context(served(bench.scratch()))
    site.environment |= hub.env if with_api else {}
    urls = {}
    for path in (site.monorepo, *(upstream.repo for upstream in site.upstreams)):
        repo = hub.create_repo(f"example/{path.stem}", {})
        shutil.rmtree(repo.path)
        repo.path.symlink_to(path)
        urls[path] = repo.url
    helper = f"!printf 'username=mirror-bot\\npassword={hub.token}\\n' #"
    git(site.folder, "config", "--file", ".gitconfig", "credential.helper", helper)
    answer = smart_http.answer

    def counted(asked, request):
        reply = answer(asked, request)
        if asked is hub:
            counter.update({ROUND_TRIPS: 1, BYTES_FETCHED: len(reply.body), BYTES_SENT: len(request.body)})
        return reply

    bench.cleanup.enter_context(patch.object(smart_http, "answer", counted))
    return urls.__getitem__
