"""The Action's inputs and outputs."""

import json
import os
from base64 import b64encode
from pathlib import Path

import bot
from tests.support.repos import lines
from tests.support.runner import check_out, commit_config, run_action


def test_with_no_inputs_the_action_syncs_into_its_own_repository_and_keeps_no_token(over_http):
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


def test_a_run_with_nothing_to_do_succeeds_and_keeps_its_cache_key(hosted):
    commit_config(hosted)
    checkout = check_out(hosted)
    first = run_action(hosted, checkout=checkout)
    idle = run_action(hosted, checkout=checkout)
    assert (idle.outputs["status"], idle.outputs["head"]) == ("nothing-to-do", hosted.mono.rev())
    assert idle.outputs["cache-key"] == first.outputs["cache-key"]
    hosted.upstream.commit({"b": "new\n"})
    assert run_action(hosted, checkout=checkout).outputs["cache-key"] != idle.outputs["cache-key"]


def test_the_action_commits_to_the_branch_that_is_checked_out(hosted):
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


def test_the_action_opens_a_pull_request_which_verify_then_checks(hosted):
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


def test_list_outputs_the_mirror_names_and_each_can_be_synced_alone(hosted):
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
