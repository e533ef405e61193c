"""Content rewrites, forbidden text, and the fingerprint of the rules that shape files."""

import hashlib
import json
import re
from collections.abc import Callable

from bot.config import Mirror
from bot.git import decode
from bot.rules.patterns import glob_matcher, replacer

NO_RULES = "f865256c"  # The fingerprint of a mirror with no exclude, rename or replace.


class ContentRules:
    """A mirror's `replace` and `forbid` entries, compiled."""

    def __init__(self, mirror: Mirror) -> None:
        self._replacements = [(glob_matcher(rule.files), replacer(rule)) for rule in mirror.replace]
        self._forbidden = [re.compile(pattern, re.MULTILINE) for pattern in mirror.forbid]
        self.rewrites_any = bool(self._replacements)
        self.forbids_any = bool(self._forbidden)

    def rewrites(self, upstream_path: bytes) -> tuple[Callable[[bytes], bytes], ...]:
        """The rewrites for an upstream path, in order."""
        return tuple(replace for matches, replace in self._replacements if matches(upstream_path))

    def forbidden(self, data: bytes) -> str | None:
        """Names the `forbid` entry that matches, by number: the text must not reach a log either."""
        text = decode(data) if self._forbidden else ""
        for number, pattern in enumerate(self._forbidden, 1):
            if found := pattern.search(text):
                line = text.count("\n", 0, found.start()) + 1
                return f"matches `forbid` entry {number}" + (f" on line {line}" if "\n" in text else "")
        return None


def fingerprint(mirror: Mirror) -> str:
    """Part of the stored format: the same rules must give the same digits in every release."""
    renames = [[rule.old, rule.new, rule.regex] for rule in mirror.rename]
    replacements = [[rule.old, rule.new, rule.regex, rule.files] for rule in mirror.replace]
    return hashlib.sha256(json.dumps([mirror.exclude, renames, replacements]).encode()).hexdigest()[:8]
