"""Talking to the runner: its log, which it reads for commands, and its files."""

import os
import re
import secrets
import sys
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr

from bot.text import visible

SUMMARY_LIMIT = 2**20  # Of a larger one, GitHub shows nothing.

_CUT = "\n\nThe rest does not fit into a summary.\n"


def say(text: str) -> None:
    """Prints text so that it is no workflow command: `::` would act at the start of a line, and `##[` anywhere."""
    for line in text.split("\n"):
        print(re.sub(r"^(\s*):(?=:)", r"\1: ", _inert(line)), flush=True)


def annotate(title: str, message: str) -> None:
    title = _escaped(title).replace(":", "%3A").replace(",", "%2C")
    print(f"::error title={title}::{_escaped(message)}", flush=True)


def mask(secret: str) -> None:
    """Has the runner hide each line of the secret, and the form in which git sends it."""
    lines = secret.replace("\\n", "\n").strip().splitlines()
    as_header = [b64encode(f"x-access-token:{lines[0]}".encode()).decode()] if len(lines) == 1 else []
    for text in filter(str.strip, [*lines, *as_header]):
        print(f"::add-mask::{text.strip().replace('%', '%25')}", flush=True)


@contextmanager
def commands_stopped() -> Iterator[None]:
    """Has the runner ignore workflow commands. Stderr goes to stdout, since the two are read in no fixed order."""
    key = secrets.token_hex(16)
    print(f"::stop-commands::{key}", flush=True)
    try:
        with redirect_stderr(sys.stdout):
            yield
    finally:
        print(f"::{key}::", flush=True)


def set_outputs(outputs: Mapping[str, str]) -> None:
    end = secrets.token_hex(16)
    _append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items()))


def summarize(markdown: str) -> None:
    data = f"{markdown}\n".encode(errors="replace")
    if len(data) > SUMMARY_LIMIT:
        data = data[: SUMMARY_LIMIT - len(_CUT)].rpartition(b"\n")[0] + _CUT.encode()
    _append("GITHUB_STEP_SUMMARY", data.decode())


def _append(variable: str, text: str) -> None:
    with open(os.environ.get(variable) or os.devnull, "a", encoding="utf-8") as file:
        file.write(text)


def _inert(line: str) -> str:
    return visible(line).replace("##[", "## [")


def _escaped(text: str) -> str:
    return "%0A".join(_inert(line).replace("%", "%25") for line in text.split("\n"))
