"""Markers in upstream's own text, which are not this mirror's."""

import re

from bot.provenance.trailers import COPYBARA_TRAILER, SOURCE, STATE

_START = r"(?<![\w-])"


def defused(message: bytes, trailer: str) -> bytes:
    """`message` with `Upstream-` before each marker or origin trailer in it, so that none is read as ours."""
    if b"Mirror-S" in message or COPYBARA_TRAILER.encode() in message or trailer.encode() in message:
        start = f"{_START}(?=(?:{SOURCE}|{STATE}|{COPYBARA_TRAILER}|{trailer}) ?[:=])"
        return re.sub(start.encode(), b"Upstream-", message)
    return message
