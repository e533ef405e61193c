"""What the bot has to remember about one of its pull requests, as a comment in its text.

Without it, the bot takes the careful side: it replaces no branch, ends no draft and offers no commit again.
"""

import re

from msgspec import Struct

# Upstream's text cannot forge one: it has its angle brackets escaped.
_COMMENT = re.compile(r"<!-- mirror:([\w =]*)-->\s*")


class Flags(Struct, frozen=True):
    replaceable: str | None = None  # Up to this commit, the branch holds only what the bot can make again.
    drafted: bool = False  # The bot made it a draft, for a conflict.
    unasked: bool = False  # Reviews have yet to be requested.
    ended: bool = False  # The bot closed it.
    conflict: str | None = None  # A digest of the conflict that it tells of.

    @classmethod
    def of(cls, text: str) -> "Flags":
        found = _COMMENT.search(text)
        words = dict(word.partition("=")[::2] for word in found[1].split()) if found else {}
        return cls(
            words.get("replaceable"), "drafted" in words, "unasked" in words, "ended" in words, words.get("conflict")
        )

    def on(self, text: str) -> str:
        words = [name for name in ("drafted", "unasked", "ended") if getattr(self, name)]
        words += [f"{name}={value}" for name in ("conflict", "replaceable") if (value := getattr(self, name))]
        return f"<!-- mirror: {' '.join(words)} -->\n{_COMMENT.sub('', text)}"
