"""What forges make of text and paths. All of it applies to every mirror, whatever its forge, and needs no token."""

import re

from msgspec import Struct

CI_FOLDERS = (b".github",)

# These run on upstream's text, so every repeat is bounded or possessive.
_PULL = re.compile(
    r"(?:(?P<site>https?://[\w.:-]{1,300}+/)(?P<path>[\w.-]{1,100}+/[\w.-]{1,100}+)/pull/"
    r"|(?<![\w./-])(?P<name>[\w.-]{1,100}+(?:/[\w.-]{1,100}+)?+)?#)"
    r"(?P<number>\d{1,9})(?(site)(?:[/?#][\w/?#=&%.-]{0,300}+)?)",
    re.ASCII,
)
_MERGE_SUBJECT = re.compile(rb"Merge pull request #(\d{1,9})\b|[^\n]*\(#(\d{1,9})\)[ \t\r]*+(?:\n|\Z)")
_CLOSING = re.compile(
    rb"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?::\s*+|\s++)"
    rb"(?=[\w./-]{0,200}#\d|GH-\d|<?https?://\S{1,300}/(?:issues|pull)/\d)",
    re.IGNORECASE,
)
# Matches code and URLs too, so that a reference inside them is kept. Each choice starts with a literal, for speed.
_KEPT_OR_REFERENCE = re.compile(
    rb"```.*?(?:```|\Z)|`[^`\n]*+`|\n\n(?:(?: {4}|\t)[^\n]*+(?:\n(?= {4}|\t))?)++|://\S*+"
    rb"|#(?<![\w&]#)%s|G[Hh]-(?<![\w/-]...)%s|g[Hh]-(?<![\w/-]...)%s" % (3 * (rb"([1-9]\d{0,9})(?!\w)",)),
    re.DOTALL,
)
# A colour such as #333333 reads like a reference. What goes before it on its line tells them apart.
_COLOUR_WORD = rb"(?:colou?r|background|foreground|\b[bf]g|fill|stroke|border|outline|shadow)"
_STYLE_VALUES = rb"(?:[ \t,()'\"]|-?[\d.]++[a-z%]{0,4}+|#\w++|solid|dashed|dotted|double|inset|[a-z-]*gradient)*+\Z"
_IN_STYLE = re.compile(rb"(?:(?<![\w-])--\w|\$\w|%s)[\w-]*+['\"]? ?[:=]%s" % (_COLOUR_WORD, _STYLE_VALUES), re.I)
_IN_PROSE = re.compile(rb"%ss?(?: (?:from|to|is|was|of|and|#\w++,?))*+ \Z|['\"=]\Z" % _COLOUR_WORD, re.IGNORECASE)
_PROPERTY = re.compile(rb"(?<![\w-])(?!fix|clos|resolv|see|ref|issue|bug|pr\b|pull|rel|rev)[a-z-]++: ?\Z")
_SKIP_CI = re.compile(rb"\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]", re.IGNORECASE)
_SKIP_CHECKS = re.compile(rb"^(?=skip-checks: ?true)", re.IGNORECASE | re.MULTILINE)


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


def pull_in_subject(message: bytes) -> int | None:
    """The number that a forge puts into the subject of a merge or a squash."""
    found = _MERGE_SUBJECT.match(message)
    return int(found[1] or found[2]) if found else None


def title_in_message(message: bytes) -> bytes:
    """The pull request's title, as far as the message of its merge or squash tells."""
    subject, _, body = message.strip().partition(b"\n")
    if subject.startswith(b"Merge pull request #") and body:
        return body.strip().partition(b"\n")[0]
    return subject.rpartition(b" (#")[0] if pull_in_subject(subject) and b" (#" in subject else subject


def with_full_references(message: bytes, repo: bytes) -> bytes:
    """Turns `#7` and `GH-7` into `owner/repo#7`, except in code, URLs and colours."""

    def qualified(found: re.Match[bytes]) -> bytes:
        return repo + b"#" + found[found.lastindex] if found.lastindex and not _is_colour(found) else found[0]

    return _KEPT_OR_REFERENCE.sub(qualified, message)


def without_closing_keywords(message: bytes) -> bytes:
    """Turns `Fixes #7` into `Fixes issue #7`, which closes nothing."""
    lower = message.lower()  # Looking for the words first is much faster than the pattern.
    has_keyword = b"fix" in lower or b"close" in lower or b"resolve" in lower
    return _CLOSING.sub(rb"\g<0>issue ", message) if has_keyword else message


def without_ci_skips(message: bytes) -> bytes:
    lower = message.lower()
    has_keyword = b"skip" in lower or b"[no" in lower
    return _SKIP_CHECKS.sub(b"Upstream-", _SKIP_CI.sub(rb"(\1)", message)) if has_keyword else message


def _is_colour(found: re.Match[bytes]) -> bool:
    """Three or four digits are most often a reference, so they count only as the value of a style."""
    digits, text, (start, end) = len(found[1] or b""), found.string, found.span()
    if digits not in (3, 4, 6, 8) or text.endswith(b" (", 0, start):
        return False
    before = text[max(start - 80, 0) : start].rpartition(b"\n")[2]
    is_declaration = text.startswith((b";", b"}", b" }"), end) and _PROPERTY.search(before)
    return bool(_IN_STYLE.search(before) or (digits >= 6 and (is_declaration or _IN_PROSE.search(before))))


def _reference(match: re.Match[str]) -> PullReference:
    repo = match["path"] or match["name"] or ""
    text = match.string[match.start() : match.end("number")]
    return PullReference(text, int(match["number"]), repo, (match["site"] or "") + repo)
