"""Rewriting upstream's messages, so that they read the same but do nothing in the monorepo."""

import re

from bot.config import PLACEHOLDER, Mirror
from bot.forge import pulls_in, with_full_references, without_ci_skips, without_closing_keywords
from bot.git import decode, encode

# Every repeat is bounded or possessive, so that the time is linear in the message.
_MENTION = re.compile(rb"@(?<![A-Za-z0-9]@)(?=[A-Za-z0-9])")
_DEPENDS_ON = re.compile(rb"^[ \t*-]*+depends[ -]on\b([^\n]*+)", re.IGNORECASE | re.MULTILINE)
_TRAILER = re.compile(rb"[A-Za-z0-9-]++:(?: |$)")
_CO_AUTHOR = re.compile(rb"^[ \t]*+co-authored-by:[ \t]*+([^<>\n]++<[^<>\n]*+>)", re.IGNORECASE | re.MULTILINE)


class Messages:
    """A mirror's `[mirror.message]` rules, compiled. Each method returns the text that it is given, rewritten."""

    def __init__(self, mirror: Mirror, repo: str | None) -> None:
        self._rules = mirror.message
        self._repo = repo or mirror.name
        self._scrubs = [re.compile(pattern, re.MULTILINE) for pattern in self._rules.scrub]

    def qualified(self, message: bytes) -> bytes:
        """With the `scrub` patterns removed, and `#N` written as `owner/repo#N`."""
        for scrub in self._scrubs:
            message = encode(scrub.sub("", decode(message)))
        return with_full_references(message, encode(self._repo))

    def templated(self, message: bytes, author: bytes, commit: str) -> bytes:
        """With the user's template and prefix."""
        message = message.strip()
        if self._rules.template != "{message}":
            text = decode(message)
            subject, _, body = text.partition("\n")
            fields = {"message": text, "subject": subject, "body": body.strip("\n")}
            fields |= {"author": decode(author), "commit": commit, "repo": self._repo}
            message = encode(PLACEHOLDER.sub(lambda name: fields[name[1]], self._rules.template)).strip()
        # With no subject, git would take the trailers for one.
        return encode(self._rules.prefix) + (message or b"(no message)")

    def inert(self, message: bytes) -> bytes:
        """With nothing that would close an issue or skip CI."""
        message = message if "closing-keywords" in self._rules.keep else without_closing_keywords(message)
        return message if "skip-ci" in self._rules.keep else without_ci_skips(message)

    def unmentioned(self, text: bytes) -> bytes:
        """A pull request's text, with no @mention that would notify anyone."""
        return text if "mentions" in self._rules.keep else _MENTION.sub("@\N{ZERO WIDTH SPACE}".encode(), text)


def dependencies(text: bytes) -> list[str]:
    """What the `Depends on:` lines name: each an `owner/repo#N` or a URL."""
    return [pull.text for line in _DEPENDS_ON.findall(text) for pull in pulls_in(decode(line)) if "/" in pull.repo]


def co_authors(message: bytes) -> list[bytes]:
    return _CO_AUTHOR.findall(message)


def split_trailers(message: bytes) -> tuple[bytes, bytes]:
    """The text, and the last paragraph if git reads it as trailers."""
    text, gap, last = message.rpartition(b"\n\r\n" if b"\n\r\n" in message else b"\n\n")
    if not gap or not _TRAILER.match(last):
        return message, b""
    if b"\n" not in last:
        return text, last
    lines = [line for line in last.split(b"\n") if not line.startswith((b" ", b"\t"))]
    trailers = sum(1 for line in lines if _TRAILER.match(line) or line.startswith(b"(cherry picked from commit "))
    # Git tolerates other lines among them if one is a sign-off, and a quarter are trailers.
    enough = trailers == len(lines) or (b"\nSigned-off-by: " in b"\n" + last and trailers * 4 >= len(lines))
    return (text, last) if enough else (message, b"")
