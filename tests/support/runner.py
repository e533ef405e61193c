"""The Action's step, run in this process as a runner would run it."""

import io
import json
import os
import re
import tempfile
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import tomlkit

from bot.action.commands import main


@dataclass
class Step:
    log: str
    outputs: dict
    summary: str

    @property
    def commands(self):
        """What a runner would obey: `::name::` at the start of a line, or `##[name]` anywhere."""
        found = (re.match(r"\s*::(\S+?)(?: .*?)?::(.*)|.*##\[(.+?)\](.*)", line) for line in self.log.splitlines())
        return [(each[1] or each[3], each[2] or each[4] or "") for each in found if each]

    @property
    def errors(self):
        return "\n".join(data.replace("%0A", "\n") for name, data in self.commands if name == "error")


def commit_config(hosted, *others, destination=None, **keys):
    """Puts a mirror.toml that names no destination into the monorepo."""
    mirror = {"name": "lib", "upstream": "example/lib", "paths": {".": "lib"}} | keys
    document = {"mirror": [mirror, *others]} | ({"destination": destination} if destination else {})
    hosted.monorepo.commit({"mirror.toml": tomlkit.dumps(document)}, "Configure the mirror")


def check_out(hosted):
    """Shallow and sparse, with a credential left behind, as actions/checkout does it."""
    checkout = hosted.mono.clone(tempfile.mkdtemp(dir=hosted.root), "--depth=1", "--filter=blob:none", "--no-checkout")
    checkout.git("sparse-checkout", "set", "--no-cone", "/mirror.toml")
    checkout.git("checkout", "-q")
    checkout.git("remote", "set-url", "origin", hosted.monorepo.html_url)
    checkout.git("config", f"http.{hosted.hub.url}/.extraheader", "AUTHORIZATION: basic bGVmdDpiZWhpbmQ=")
    return checkout


def comment_event(thread, body, author="maintainer", action="created"):
    comment = thread.comment(author, body)
    return {
        "action": action,
        "issue": {"number": thread.number} | ({"pull_request": {}} if thread.kind == "pull" else {}),
        "comment": {"id": comment.id, "body": body, "user": {"login": author}},
    }


def run_action(hosted, *, code=0, on="schedule", event=None, checkout=None, env=None, **inputs):
    temp = Path(tempfile.mkdtemp(dir=hosted.root))
    (temp / "event").write_text(json.dumps(event or {}))
    inputs = {"token": hosted.hub.workflow_token(hosted.monorepo)} | inputs
    variables = {
        "GITHUB_TOKEN": "",
        "GITHUB_REPOSITORY": "example/mono",
        "GITHUB_EVENT_NAME": on,
        "GITHUB_EVENT_PATH": str(temp / "event"),
        "GITHUB_OUTPUT": str(temp / "output"),
        "GITHUB_STEP_SUMMARY": str(temp / "summary"),
        "RUNNER_TEMP": str(temp),
        **{f"INPUT_{name.upper()}": value for name, value in inputs.items()},
        **(env or {}),
    }
    folder = (checkout or check_out(hosted)).path
    with patch.dict(os.environ, variables), chdir(folder), redirect_stdout(io.StringIO()) as log:
        assert main() == code, log.getvalue()
    outputs = re.findall(r"(?ms)^([\w-]+)<<(\w+)\n(.*?)\n\2$", (temp / "output").read_text())
    return Step(log.getvalue(), {name: value for name, _, value in outputs}, (temp / "summary").read_text())


def say(hosted, thread, body, author="maintainer", action="created", **options):
    """Comments, runs the Action on that, and returns its status and the thread's last comment."""
    step = run_action(hosted, on="issue_comment", event=comment_event(thread, body, author, action), **options)
    return step.outputs["status"], thread.comments[-1].body
