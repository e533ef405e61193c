"""Markers in upstream's own text. They are another mirror's bookkeeping, which neither crosses nor counts here."""

import re
from urllib.parse import unquote_to_bytes

from bot.provenance.trailers import COPYBARA_TRAILER, SOURCE, STATE

_START = r"(?<![\w-])"
# Wider than what the readers accept: it may be quoted, wrapped, cut short, or prefixed by an earlier release.
_MARKER = (
    rb"(?:Upstream-){0,9}+Mirror-S(?:ource|tate) ?:(?:[\s>]++[\w./-]++(?!=)){1,3}+(?=[\s>]++[a-z]++=)"
    rb"(?:[\s>]++(?!rules=)[a-z]++=\S*+)*+(?:[\s>]++rules=\w*+)?+"
)
_MARKER_OR_ITS_LINE = re.compile(rb"^[ \t>*-]*+%s[ \t\r]*+(?:\n|\Z)|%s" % (_MARKER, _MARKER), re.MULTILINE)
_REASON = re.compile(rb"\sreason=(\S++)")
_LINE = re.compile(rb"[^\n]++\n?")
_PARAGRAPH = re.compile(rb"(?:^[ \t\r>]*+[^\n]++\n?)++", re.MULTILINE)
_LAYOUT = re.compile(rb"[\s>*()\[\]]|issue|Upstream-")  # What quoting, wrapping and disarming do to a reason.


def without_bookkeeping(message: bytes) -> bytes:
    """`message` without markers and checkpoints, and without the reason of any skip that they record."""
    if b"Mirror-S" not in message:
        return message
    quoted = (reason for marker in _MARKER_OR_ITS_LINE.findall(message) for reason in _REASON.findall(marker))
    reasons = {_LAYOUT.sub(b"", unquote_to_bytes(reason)) for reason in quoted}
    message = _MARKER_OR_ITS_LINE.sub(b"", message)
    for unit in (_PARAGRAPH, _LINE) if reasons else ():
        message = unit.sub(lambda text: b"" if _LAYOUT.sub(b"", text[0]) in reasons else text[0], message)
    return message


def defused(message: bytes, trailer: str) -> bytes:
    """`message` with `Upstream-` before each marker or origin trailer in it, so that none is read as ours."""
    if b"Mirror-S" in message or COPYBARA_TRAILER.encode() in message or trailer.encode() in message:
        start = f"{_START}(?=(?:{SOURCE}|{STATE}|{COPYBARA_TRAILER}|{trailer}) ?[:=])"
        return re.sub(start.encode(), b"Upstream-", message)
    return message
