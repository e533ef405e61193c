"""Text for people. Upstream wrote much of it, so it must only show, and never act."""

import re
from collections.abc import Iterable, Sequence

# Characters that move the cursor, break the line or turn the text around, and those that UTF-8 cannot carry.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Writes each control character as an escape."""
    return text if text.isprintable() else CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def markdown_table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def as_argument(path: str) -> str:
    """A path for a suggested command, in which it must not be read as an option."""
    return f"./{path}" if path.startswith("-") else path or "."
