"""The Action's inputs, outputs and log."""

import json
import os
from base64 import b64encode
from pathlib import Path

import pytest

import bot
from bot.action import runner
from tests.support.repos import lines
from tests.support.runner import check_out, commit_config, run_action


def test_with_no_inputs_it_syncs_into_its_own_repository_and_keeps_no_token(over_http):
    hosted, token = over_http, over_http.hub.workflow_token(over_http.monorepo)
    hosted.monorepo.private = True
    unneeded = hosted.mono.rev("main:README")
    commit_config(hosted)
    hosted.upstream.commit({"b": "new\n"}, "Add b")

    step = run_action(hosted, token=token)

    assert hosted.lib() == {"a": lines(), "b": "new\n"}
    assert (step.outputs["status"], step.outputs["commits"]) == ("landed", "2")
    assert step.outputs["head"] == hosted.mono.rev()
    assert "<code>Add b</code>" in step.summary
    assert "### Affected tests" in step.summary
    secrets = {token, b64encode(f"x-access-token:{token}".encode()).decode()}
    assert {data for name, data in step.commands if name == "add-mask"} == secrets
    cache = Path(os.environ["MIRROR_CACHE_DIR"])
    kept = b"".join(file.read_bytes() for file in cache.rglob("*") if file.is_file())
    assert not any(step.log.count(secret) > 1 or secret.encode() in kept for secret in secrets)
    indexes = (hosted.mono.git("show-index", stdin=file.read_bytes()) for file in cache.rglob("*.idx"))
    assert unneeded not in "".join(indexes)


def test_nothing_to_do_is_green_and_asks_for_no_new_cache(hosted):
    commit_config(hosted)
    checkout = check_out(hosted)
    first = run_action(hosted, checkout=checkout)
    idle = run_action(hosted, checkout=checkout)
    assert (idle.outputs["status"], idle.outputs["head"]) == ("nothing-to-do", hosted.mono.rev())
    assert idle.outputs["cache-key"] == first.outputs["cache-key"]
    hosted.upstream.commit({"b": "new\n"})
    assert run_action(hosted, checkout=checkout).outputs["cache-key"] != idle.outputs["cache-key"]


def test_it_lands_on_the_branch_that_is_checked_out(hosted):
    commit_config(hosted)
    hosted.mono.git("branch", "release", "main")
    checkout = check_out(hosted)
    checkout.git("switch", "-qc", "release")
    run_action(hosted, checkout=checkout)
    assert "lib/a" in hosted.mono.files("release")
    assert hosted.lib() == {}


def test_earlier_rules_are_found_although_the_checkout_has_no_history(hosted):
    hosted.upstream.commit({"b": "new\n"})
    commit_config(hosted, exclude=["b"])
    run_action(hosted)
    commit_config(hosted, exclude=["a"])
    run_action(hosted)
    assert hosted.lib() == {"b": "new\n"}


def test_revisions_are_replayed_and_a_dry_run_changes_nothing(hosted):
    commit_config(hosted)
    run_action(hosted)
    hosted.upstream.commit({"b": "not asked for\n"})
    wanted, before = hosted.upstream.commit({"c": "wanted\n"}), hosted.mono.rev()
    assert run_action(hosted, revisions=wanted, dry_run="true").outputs["status"] == "would-land"
    assert hosted.mono.rev() == before
    assert run_action(hosted, on="workflow_dispatch", revisions=wanted).outputs["commits"] == "1"
    assert set(hosted.lib()) == {"a", "c"}


def test_a_conflict_is_red_and_upstreams_text_is_never_a_command(hosted):
    commit_config(hosted)
    name = "x\n::set-env name=A::b ##[warning]``` @ada"
    hosted.upstream.commit({"b": "new\n"}, "::warning::one ##[error]two\r::notice::three <img src=x>")
    hosted.up.commit({name: "theirs\n"})
    run_action(hosted, revisions="HEAD~2")
    hosted.mono.commit({f"lib/{name}": "ours\n"})

    step = run_action(hosted, code=1)

    assert (step.outputs["status"], step.outputs["commits"]) == ("stopped", "1")
    assert f"mirror skip {hosted.up.rev()}" in step.errors
    key = dict(step.commands)["stop-commands"]
    assert [name for name, _ in step.commands] == ["add-mask", "add-mask", "stop-commands", key, "error"]
    assert "##[" not in step.log
    assert "````text\n" in step.summary
    assert "<img" not in step.summary.replace("\\<", "")


def test_it_opens_a_pull_request_which_verify_then_checks(hosted):
    commit_config(hosted, destination={"deliver": "pull-request"})
    step = run_action(hosted, on="repository_dispatch")
    [pull] = hosted.monorepo.pulls
    assert (step.outputs["pull-request-url"], step.outputs["head"]) == (pull.url, pull.head)

    def verify(**options):
        checkout = check_out(hosted)
        checkout.git("switch", "-q", "--detach")
        event = {"pull_request": {"base": {"sha": pull.base}, "head": {"sha": pull.head}}}
        return run_action(hosted, on="pull_request", event=event, checkout=checkout, command="verify", **options)

    assert verify().outputs["commits"] == "1"
    pull.push({"lib/a": "edited\n"})
    assert f"local-edit: {pull.head} lib/a" in verify(code=1, strict="true").errors


def test_the_audit_log_is_a_file(hosted):
    commit_config(hosted)
    assert run_action(hosted, audit_format="csv").outputs["audit-file"].endswith(".csv")
    step = run_action(hosted, command="audit")
    [event] = map(json.loads, Path(step.outputs["audit-file"]).read_text().splitlines())
    assert (event["event"], event["path"]) == ("imported", "lib/a")
    assert "imported" in step.summary


def test_the_list_of_mirrors_feeds_runs_of_one_each(hosted):
    commit_config(hosted, {"name": "copy", "upstream": "example/lib", "paths": {".": "copy"}})
    assert json.loads(run_action(hosted, command="list").outputs["mirrors"]) == ["lib", "copy"]
    run_action(hosted, mirror="copy")
    assert (hosted.lib(), hosted.lib("copy")) == ({}, {"a": lines()})


def test_the_upstream_token_reads_a_private_upstream_and_goes_to_no_other_host(over_http):
    over_http.upstream.private = True
    commit_config(over_http)
    assert run_action(over_http, code=3).outputs["status"] == "failed"
    step = run_action(over_http, upstream_token=over_http.hub.token)
    assert ("add-mask", over_http.hub.token) in step.commands
    assert over_http.lib() == {"a": lines()}
    over_http.configure(upstream="https://git.example.com/example/lib")
    config = bot.on_runner(bot.load(over_http.file), "example/mono", upstream_token_env="TOKEN")
    assert config.mirrors[0].token_env is None


def test_wrong_inputs_are_named(hosted):
    commit_config(hosted)
    checkout, before = check_out(hosted), hosted.mono.rev()
    for inputs, said in [
        ({"command": "move"}, "`command` must be one of"),
        ({"dry_run": "yes"}, "`dry-run` must be one of"),
        ({"command": "replay"}, "needs `revisions`"),
        ({"command": "sync", "revisions": "HEAD"}, "takes no `revisions`"),
        ({"command": "comment"}, "needs an issue_comment event"),
        ({"config": "absent.toml"}, "Cannot read"),
        ({"mirror": "lob"}, "did you mean `lib`"),
        ({"revisions": "--upload-pack=true"}, "is not a revision"),
    ]:
        assert said in run_action(hosted, code=2, checkout=checkout, **inputs).errors
    assert hosted.mono.rev() == before


def test_each_line_of_a_key_is_masked(capsys):
    runner.mask("first\\nsecond 100%\n\nthird\n")
    assert capsys.readouterr().out == "::add-mask::first\n::add-mask::second 100%25\n::add-mask::third\n"


@pytest.mark.parametrize("line", ["::error::x", "\u3000 ::error::x", "a\r::error::x", "a ##[error]x"])
def test_a_line_of_the_log_is_no_command(capsys, line):
    runner.say(line)
    [printed] = capsys.readouterr().out.splitlines()
    assert not printed.strip().startswith("::")
    assert "##[" not in printed


def test_a_summary_is_cut_to_what_github_shows(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    runner.summarize("é line\n" * 200_000)
    assert (tmp_path / "summary").stat().st_size <= runner.SUMMARY_LIMIT
    assert (tmp_path / "summary").read_text().endswith("é line\n\nThe rest does not fit into a summary.\n")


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


def test_a_private_repo_behind_a_public_address_leaves_no_note(over_http):
    over_http.hub.create_repo("example/secret", private=True).open_pull({"b": "b"}, "Nightingale", draft=True)
    commit_config(over_http, repo="example/secret", open_pulls={})
    run_action(over_http, token=over_http.hub.token)
    assert "Nightingale" not in cached(over_http)


@pytest.mark.parametrize("where", ["on the runner", "in its network"])
def test_what_only_the_runner_can_reach_is_not_public(hosted, where):
    url = hosted.up.url if where == "on the runner" else hosted.upstream.url.replace("127.0.0.1", "localhost")
    commit_config(hosted, upstream=url)
    run_action(hosted, env={"RUNNER_ENVIRONMENT": "self-hosted"} if where == "in its network" else {})
    assert hosted.up.rev() not in cached(hosted)
