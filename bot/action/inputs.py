"""The Action's inputs and its event, which come through the environment and never through a shell."""

import json
import os
from pathlib import Path
from typing import Any, Literal, get_args

from msgspec import Struct

import bot

Command = Literal["sync", "replay", "verify", "audit", "list", "comment"]

UPSTREAM_TOKEN = "MIRROR_UPSTREAM_TOKEN"
# By input: the variable in which the engine looks for it.
CREDENTIALS = {
    "token": "GITHUB_TOKEN",
    "upstream-token": UPSTREAM_TOKEN,
    "app-id": "MIRROR_APP_ID",
    "app-private-key": "MIRROR_APP_PRIVATE_KEY",
    "signing-key": "MIRROR_SIGNING_KEY",
}


class Inputs(Struct, frozen=True):
    """What the workflow asks of one step."""

    command: Command
    revisions: list[str]
    mirrors: list[str]
    config: str
    dry_run: bool
    strict: bool
    audit_format: bot.Format | None
    comment: bot.Comment | None  # None also for one that was edited or deleted.


def read_inputs() -> Inputs:
    event, revisions, mirrors = _event(), _input("revisions").split(), _input("mirror").split()
    on_comment = os.environ.get("GITHUB_EVENT_NAME") == "issue_comment"
    implied: Command = "comment" if on_comment else "replay" if revisions else "sync"
    command: Command = _choice("command", get_args(Command)) or implied
    if command == "comment" and (mirrors or not on_comment):
        raise bot.UsageError("The command `comment` needs an issue_comment event, and takes no `mirror`.")
    if command == "replay" and (not revisions or len(mirrors) > 1):
        raise bot.UsageError("The command `replay` needs `revisions`, and takes one `mirror`.")
    if command in ("sync", "list", "comment") and revisions:
        raise bot.UsageError(f"The command `{command}` takes no `revisions`.")
    if command in ("verify", "audit") and len(revisions) > 1:
        raise bot.UsageError(f"The command `{command}` takes one range as `revisions`, such as A..B.")
    if command == "verify" and not revisions and (pull := event.get("pull_request")):
        revisions = [f"{pull['base']['sha']}..{pull['head']['sha']}"]
    return Inputs(
        command,
        revisions,
        mirrors,
        _input("config") or "mirror.toml",
        _flag("dry-run"),
        _flag("strict"),
        _choice("audit-format", get_args(bot.Format)) or ("jsonl" if command == "audit" else None),
        _comment(event) if on_comment and event.get("action") == "created" else None,
    )


def hand_over_to_engine() -> None:
    """An empty input leaves what the workflow has set under `env`."""
    for name, variable in CREDENTIALS.items():
        if value := _input(name):
            os.environ[variable] = value
    os.environ.setdefault("MIRROR_CACHE_DIR", str(Path(from_runner("RUNNER_TEMP"), "mirror-cache")))
    os.environ["GIT_TERMINAL_PROMPT"] = "0"


def from_runner(variable: str) -> str:
    if value := os.environ.get(variable):
        return value
    raise bot.UsageError(f"{variable} is not set. Outside GitHub Actions, use the `mirror` command.")


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def _choice(name: str, choices: tuple[str, ...]) -> Any:
    value = _input(name).lower()
    if value and value not in choices:
        raise bot.UsageError(f"The input `{name}` must be one of: {', '.join(choices)}.")
    return value


def _flag(name: str) -> bool:
    return bool(_choice(name, ("true", "false")) == "true")


def _event() -> Any:
    file = os.environ.get("GITHUB_EVENT_PATH")
    return json.loads(Path(file).read_bytes()) if file else {}


def _comment(event: Any) -> bot.Comment:
    issue, comment = event["issue"], event["comment"]
    return bot.Comment(
        from_runner("GITHUB_REPOSITORY"),
        issue["number"],
        "pull_request" in issue,
        comment["id"],
        (comment["user"] or {"login": "ghost"})["login"],
        comment["body"] or "",
    )
