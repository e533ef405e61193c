"""All of one mirror's rules."""

from pathlib import Path

from msgspec import Struct

from bot.config import FILE_NAME, Mirror
from bot.rules.authors import Authors
from bot.rules.content import fingerprint
from bot.rules.messages import Messages
from bot.rules.paths import table_of


class RulesFile(Struct, frozen=True):
    """Where the rules were read from, and so where their earlier versions can be looked for."""

    location: Path
    path: bytes | None = None  # Of the file in its checkout, if it is in one.
    previous: Path | None = None  # From --previous-config.
    may_be_unknown: bool = False  # For commands that only read: today's rules stand in for those that are not found.


class Rules:
    """One `[[mirror]]` of today's `mirror.toml`, compiled. A position names the rules that its own files follow."""

    def __init__(
        self, mirror: Mirror, repo: str | None = None, mailmap: str = "", file: RulesFile | None = None
    ) -> None:
        self.mirror = mirror
        self.name = mirror.name
        self.repo = repo  # Upstream's owner/repo, if it is on a forge.
        self.label = repo or mirror.name  # How messages name upstream.
        self.file = file or RulesFile(Path(FILE_NAME))
        self.fingerprint = fingerprint(mirror)
        self.paths = table_of(mirror)
        self.authors = Authors(mirror.author, mailmap)
        self.messages = Messages(mirror, repo)
