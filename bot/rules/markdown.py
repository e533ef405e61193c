"""Text from upstream, as Markdown that shows it and does nothing else. Both forms are safe in a table's cell."""

import re

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&$]")
_BARE_REFERENCE = re.compile(r"(?<!\w)#(?=\d)")  # It would link to the monorepo's own.


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", _BARE_REFERENCE.sub("#\N{WORD JOINER}", " ".join(text.split())))


def code(text: str) -> str:
    return f"<code>{escaped(text)}</code>"
