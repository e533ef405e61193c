"""Text from upstream, as Markdown that shows it and does nothing else. Both forms are safe in a table's cell."""

import re

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&$]")


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def code(text: str) -> str:
    return f"<code>{escaped(text)}</code>"
