"""Which URL an upstream submodule gets in the monorepo."""

import re
from pathlib import Path

from bot.errors import UsageError
from bot.forge import parse_address
from bot.git import without_credentials


class UnfitError(Exception):
    """A submodule's setting must not be committed. The message never quotes it."""


def public_address(upstream: str, web_url: str | None) -> str | None:
    """What relative URLs start from. `upstream` is a URL or an absolute path, and `web_url` its page on the forge."""
    return without_credentials(upstream) if _is_networked(upstream) else web_url


def carried_url(url: str, base: str | None) -> str:
    if url.startswith(("./", "../")):
        if not base:
            raise UnfitError("its URL is relative, and upstream is a local path: set `repo`, or give upstream as a URL")
        url = _resolved(url, base)
    if not _is_networked(url):
        raise UnfitError(
            "its URL holds a credential, or is no https, http, ssh or git URL: correct it with a `replace` rule"
        )
    return url


def _is_networked(url: str) -> bool:
    try:
        return ":" in url and not url.startswith("file:") and bool(parse_address(url, Path("/")).host)
    except UsageError:
        return False


def _resolved(url: str, base: str) -> str:
    """As git does it, but never above the host."""
    parts = re.fullmatch(r"(\w+://[^/]*/?|[^:]*:/?)(.*)", base.rstrip("/"))
    assert parts
    folders = parts[2].split("/") if parts[2] else []
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            if not folders:
                raise UnfitError("its relative URL leads above upstream's host")
            folders.pop()
    host = parts[1] if parts[1].endswith(("/", ":")) else parts[1] + "/"
    return host + "/".join([*folders, url]).removesuffix("/")
