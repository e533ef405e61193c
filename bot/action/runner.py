"""Talking to the runner: its log, which it reads for commands, and its files."""

import os
import re
import secrets
import sys
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr

SUMMARY_LIMIT = 2**20  # Of a larger one, GitHub shows nothing.

_CUT = "\n\nThe rest does not fit into a summary.\n"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def say(text: str) -> None:
    """Harmless even where commands are not stopped: `::` acts at the start of a line, and `##[` anywhere."""
    for line in text.split("\n"):
        print(re.sub(r"^(\s*):(?=:)", r"\1: ", _inert(line)), flush=True)


def annotate(title: str, message: str) -> None:
    title = _escaped(title).replace(":", "%3A").replace(",", "%2C")
    print(f"::error title={title}::{_escaped(message)}", flush=True)


def mask(secret: str) -> None:
    """The runner masks line by line, and does not know the form in which git sends a token."""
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
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], line).replace("##[", "## [")


def _escaped(text: str) -> str:
    return "%0A".join(_inert(line).replace("%", "%25") for line in text.split("\n"))
