"""Which pull request a piece of text names."""

import re

from msgspec import Struct

# This runs on upstream's text, so every repeat is bounded and possessive.
_PULL = re.compile(
    r"(?:(?P<site>https?://[\w.:-]{1,300}+/)(?P<path>[\w.-]{1,100}+/[\w.-]{1,100}+)/pull/"
    r"|(?<![\w./-])(?P<name>[\w.-]{1,100}+(?:/[\w.-]{1,100}+)?+)?#)"
    r"(?P<number>\d{1,9})(?(site)(?:[/?#][\w/?#=&%.-]{0,300}+)?)",
    re.ASCII,
)
# The start of a reference to an issue or a pull request, as a forge reads it after a word such as "Fixes".
ISSUE_REFERENCE = rb"[\w./-]{0,200}#\d|GH-\d|<?https?://\S{1,300}/(?:issues|pull)/\d"


class PullReference(Struct, frozen=True):
    """A mention of a pull request, such as `#7`, `owner/repo#7` or its URL."""

    text: str  # As it was written, up to the number.
    number: int
    repo: str  # owner/repo, or a mirror's name. Empty for a plain `#N`.
    location: str  # The repository's URL if the text was one, else `repo`.

    def is_of(self, *names: str | None) -> bool:
        """Whether it names one of these repositories. A plain `#N` fits any."""
        return not self.repo or self.repo.lower() in [name.lower() for name in names if name]


def parse_pull(text: str) -> PullReference | None:
    """Reads `#N`, `name#N`, `owner/repo#N` or a pull request's URL."""
    match = _PULL.fullmatch(text)
    return _reference(match) if match else None


def pulls_in(text: str) -> list[PullReference]:
    return [_reference(match) for match in _PULL.finditer(text)]


def _reference(match: re.Match[str]) -> PullReference:
    repo = match["path"] or match["name"] or ""
    text = match.string[match.start() : match.end("number")]
    return PullReference(text, int(match["number"]), repo, (match["site"] or "") + repo)
