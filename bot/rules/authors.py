"""Who is named as an author, and when."""

import re
import unicodedata

from bot.errors import UsageError
from bot.git import encode

_MAILMAP_LINE = re.compile(r"([^<>]*)<([^<>]*)>(?:([^<>]*)<([^<>]*)>)?\s*(?:#.*)?")
_IDENTITY = re.compile(rb"([^<>]*)<([^<>]*)>")
_DATE = re.compile(rb"(\d{1,18}) ([+-](?:0\d|1[0-3])\d\d|[+-]1400)?")


class Authors:
    """A fixed author, a map in git's mailmap format, or neither."""

    def __init__(self, fixed: str | None, mailmap: str) -> None:
        self._fixed = encode(fixed) if fixed else None
        self._map: dict[tuple[bytes, bytes], tuple[bytes, bytes]] = {}
        self._seen: dict[bytes, bytes] = {}
        for number, line in enumerate(map(str.strip, mailmap.splitlines()), 1):
            if not line or line.startswith("#"):
                continue
            entry = _MAILMAP_LINE.fullmatch(line)
            if not entry:
                raise UsageError(f"Line {number} of the `authors` file must read: New Name <new email> <old email>")
            name, email, old_name, old_email = (encode((part or "").strip()) for part in entry.groups())
            if entry[4] is None:
                email, old_email = b"", email
            key = _folded(old_name), _folded(old_email)
            earlier_name, earlier_email = self._map.get(key, (b"", b""))
            self._map[key] = name or earlier_name, email or earlier_email

    def credit(self, identity: bytes) -> bytes:
        """`Name <email>`, mapped, and mended if git would not accept it."""
        if identity not in self._seen:
            self._seen[identity] = self._fixed or self._mapped(identity)
        return self._seen[identity]

    def _mapped(self, identity: bytes) -> bytes:
        parts = _IDENTITY.fullmatch(identity)
        name, email = parts.groups() if parts else (re.sub(rb"[<>]", b"", x) for x in identity.partition(b"<")[::2])
        name = name.strip()
        address = _folded(email)
        found = self._map.get((_folded(name), address)) or self._map.get((b"", address)) or (b"", b"")
        return b"%s <%s>" % (found[0] or name, found[1] or email)


def _folded(text: bytes) -> bytes:
    """Editors differ in how they spell an accent, and a name that is missed would land unmapped."""
    return unicodedata.normalize("NFC", text.decode(errors="surrogateescape")).encode(errors="surrogateescape").lower()


def mended_date(date: bytes) -> bytes:
    """Keeps the instant where old tools wrote an impossible zone."""
    parts = _DATE.match(date)
    if not parts:
        return b"0 +0000"
    return date if parts[2] and parts.end() == len(date) else b"%d +0000" % int(parts[1])
