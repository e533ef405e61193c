"""The Action's cache is shared between workflows, so nothing private may stay in it."""

import os
from pathlib import Path

import pytest

from tests.support.runner import check_out, commit_config, run_action


def cached(hosted):
    """The ids of all objects in the cache, and all other bytes."""
    files = [file for file in Path(os.environ["MIRROR_CACHE_DIR"]).rglob("*") if file.is_file()]
    ids = [hosted.mono.git("show-index", stdin=file.read_bytes()) for file in files if file.suffix == ".idx"]
    return "".join(ids + [file.read_bytes().decode("latin-1") for file in files])


def test_a_private_upstream_stays_out_of_the_shared_cache(over_http):
    commit_config(over_http)
    checkout, start = check_out(over_http), over_http.mono.rev()
    assert run_action(over_http, checkout=checkout).outputs["status"] == "landed"
    assert over_http.up.rev() in cached(over_http)
    over_http.upstream.private = over_http.monorepo.private = True
    for _ in range(2):
        over_http.hub.calls.clear()
        assert run_action(over_http, checkout=checkout, token=over_http.hub.token).outputs["cache-key"]
        assert over_http.up.rev() not in cached(over_http)
        assert start in cached(over_http)
        assert over_http.hub.calls == []

    over_http.monorepo.commit({"lib/a": "ours\n"})
    over_http.upstream.commit({"a": "theirs\n"}, "Nightingale")
    run_action(over_http, code=1, checkout=checkout, token=over_http.hub.token, audit_format="csv")
    assert "Nightingale" not in cached(over_http)


def test_what_another_config_left_in_the_cache_is_dropped(over_http):
    secret = over_http.hub.create_repo("example/secret", private=True)
    secret.open_pull({"b": "b"}, "Nightingale", draft=True)
    over_http.configure(upstream="example/secret", open_pulls={})
    over_http.sync()
    assert all(text in cached(over_http) for text in (secret.tip(), "Nightingale"))
    foreign = Path(os.environ["MIRROR_CACHE_DIR"], "notes/not-ours")
    foreign.write_text("")
    commit_config(over_http, name="other", paths={".": "other"})
    run_action(over_http)
    assert not any(text in cached(over_http) for text in (secret.tip(), "Nightingale"))
    assert foreign.exists()


def test_pull_requests_of_a_private_repo_behind_a_public_url_are_not_cached(over_http):
    over_http.hub.create_repo("example/secret", private=True).open_pull({"b": "b"}, "Nightingale", draft=True)
    commit_config(over_http, repo="example/secret", open_pulls={})
    run_action(over_http, token=over_http.hub.token)
    assert "Nightingale" not in cached(over_http)


@pytest.mark.parametrize("where", ["on the runner", "in its network"])
def test_an_upstream_that_only_the_runner_can_reach_is_not_cached(hosted, where):
    url = hosted.up.url if where == "on the runner" else hosted.upstream.url.replace("127.0.0.1", "localhost")
    commit_config(hosted, upstream=url)
    run_action(hosted, env={"RUNNER_ENVIRONMENT": "self-hosted"} if where == "in its network" else {})
    assert hosted.up.rev() not in cached(hosted)
