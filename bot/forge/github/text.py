"""Keeps titles and bodies within what GitHub accepts."""

TITLE_LIMIT = 256
BODY_LIMIT = 65_536


def fit(text: str, limit: int) -> str:
    """The text as GitHub will give it back, so that comparing the two tells whether a write is needed."""
    # Text from git may hold bytes that are not UTF-8, which JSON cannot carry.
    text = text.encode(errors="replace").decode().replace("\r\n", "\n").strip()
    return text if len(text) <= limit else text[: limit - 1] + "…"
