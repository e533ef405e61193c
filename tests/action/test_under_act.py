"""action.yml itself, on the local runner `act`, against the fake GitHub."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.project import ROOT
from tests.support.repos import lines, run_mirror
from tests.support.runner import check_out, comment_event, commit_config

pytestmark = pytest.mark.slow

WHEELS = ROOT / ".tools/wheels"
USES = "example/mirror@v1"


@pytest.fixture
def act(over_http, program, tmp_path):
    """Runs a checkout's workflows. They get the Action from this tree, and a cache that keeps nothing."""
    executable, hub = program("act"), over_http.hub
    if not WHEELS.is_dir():
        pytest.skip("needs the wheels that .ci/fetch-tools downloads")
    action, cache = tmp_path / "action", tmp_path / "cache-action"
    shutil.copytree(ROOT / "bot", action / "bot", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("action.yml", "constraints.txt", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, action)
    for name in ("restore", "save"):
        (cache / name).mkdir(parents=True)
        steps = [{"run": f"echo 'cache: {name}'", "shell": "bash"}]
        (cache / name / "action.yml").write_text(yaml.dump({"runs": {"using": "composite", "steps": steps}}))
    template = (ROOT / "bot/service/templates/workflow.yml.j2").read_text()
    cache_pin = template.partition("actions/cache/restore@")[2][:40]

    def run(checkout, name, event):
        token = hub.workflow_token(over_http.monorepo)
        (tmp_path / "event.json").write_text(json.dumps(event))
        variables = {
            "GITHUB_SERVER_URL": hub.url,
            "GITHUB_API_URL": hub.api_url,
            "GITHUB_REPOSITORY": "example/mono",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": WHEELS,
        }
        command = [
            *(executable, name, "--eventpath", tmp_path / "event.json", "--secret", "GITHUB_TOKEN"),
            *("-P", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-", "--action-offline-mode"),
            *("--no-cache-server", "--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"),
            *("--local-repository", f"{USES}={action}", "--local-repository", f"actions/cache@{cache_pin}={cache}"),
            *(f"--env={key}={value}" for key, value in variables.items()),
        ]
        env = os.environ | {"GITHUB_TOKEN": token, "ACT_DISABLE_VERSION_CHECK": "1"}
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
        done = subprocess.run(command, cwd=checkout.path, env=env, capture_output=True, text=True)
        log = done.stdout + done.stderr
        assert token not in log
        return done.returncode, log

    return run


def test_the_workflow_that_init_writes_obeys_a_comment(over_http, act):
    checkout, issue = over_http.mono.clone(over_http.root / "clone"), over_http.monorepo.open_issue()
    run_mirror(checkout.path, "init", "example/lib", "--map", ".=lib", "--action", "--uses", USES)

    code, log = act(checkout, "issue_comment", comment_event(issue, "/mirror sync"))

    assert code == 0, log
    assert over_http.lib() == {"a": lines()}
    assert "1 commit landed" in issue.comments[-1].body


def test_action_yml_replays_syncs_and_fails_at_a_conflict(over_http, act, tmp_path):
    hosted = over_http
    commit_config(hosted)
    first = hosted.up.rev()
    hosted.upstream.commit({"b": "new\n"}, "::error::from upstream")
    hosted.up.commit({"c": "theirs\n"}, branch="clash", parents=[hosted.up.rev()])
    checkout = check_out(hosted)
    # A monorepo may well have modules of these names.
    for module in ("bot", "pip", "venv"):
        (checkout.path / f"{module}.py").write_text("raise SystemExit('imported from the workspace')")
    clash = f"""
        git -C {hosted.up.path} branch -f main clash
        git clone -q {hosted.mono.path} edit && cd edit && echo ours > lib/c
        git add . && git commit -qm Edit && git push -q
    """
    shown = " ".join(f"${{{{ steps.{id}.outputs.status }}}}" for id in ("replay", "sync", "shell"))
    steps = [
        {"uses": "actions/checkout@v7"},
        {"id": "replay", "uses": USES, "with": {"revisions": "${{ inputs.revisions }}"}},
        {"id": "sync", "uses": USES},
        {"id": "shell", "uses": USES, "with": {"mirror": f"$(touch {tmp_path}/ran)"}, "continue-on-error": True},
        {"run": f"echo statuses: {shown}\n{clash}"},
        {"uses": USES},
    ]
    workflow = {
        "on": {"workflow_dispatch": {"inputs": {"revisions": {}}}},
        "jobs": {"mirror": {"runs-on": "ubuntu-latest", "steps": steps}},
    }
    (checkout.path / ".github/workflows").mkdir(parents=True)
    (checkout.path / ".github/workflows/test.yml").write_text(yaml.dump(workflow))

    code, log = act(checkout, "workflow_dispatch", {"inputs": {"revisions": first}})

    assert "| statuses: landed landed failed" in log, log
    assert hosted.lib() == {"a": lines(), "b": "new\n", "c": "ours\n"}
    assert code == 1
    assert f"mirror skip {hosted.up.rev()}" in log
    assert not (tmp_path / "ran").exists()
