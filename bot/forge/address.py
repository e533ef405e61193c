"""The ways to name a repository: owner/repo, a URL, or a path."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from bot.config import REPO_NAME
from bot.errors import UsageError
from bot.forge.choose import open_forge
from bot.forge.protocol import Forge

_SCHEMES = ("https", "http", "ssh", "git", "file")
_SCP_LIKE = re.compile(r"(?:[\w.-]+@)?(?P<host>\w[\w.-]+):(?!:).+")
_TOKEN = re.compile(r"gh[a-z]_|github_pat_|glpat-|[0-9a-f]{32}")


class Address(Struct, frozen=True):
    """Where a repository is. Either `url` or `path` is set."""

    url: str | None = None
    path: Path | None = None
    host: str | None = None
    repo: str | None = None  # owner/repo, if it is on the forge

    def __str__(self) -> str:
        return self.url or str(self.path)

    def web_url(self, repo: str | None) -> str | None:
        """Its page on the forge, or that of `repo` on the same host."""
        return self.repo and f"https://{self.host}/{repo or self.repo}"


def parse_address(text: str, relative_to: Path, forge: Forge | None = None) -> Address:
    forge = forge or open_forge()
    if re.search(r"[\x00-\x1f]|^-|^\w+::", text):
        raise UsageError("A repository must be owner/repo, a path, or an https, ssh or file URL.")
    if "://" in text:
        return _parse_url(text.strip().rstrip("/"), forge)
    if scp := _SCP_LIKE.fullmatch(text):
        return Address(url=text, host=scp["host"], repo=forge.repo_name(text))
    path = relative_to / os.path.expanduser(text.replace("\\", "/"))
    # A plain folder of that name is usually the place that the repository is mirrored to.
    if re.fullmatch(REPO_NAME, text) and not any((path / name).exists() for name in (".git", "objects")):
        return _parse_url(forge.repo_url(text), forge)
    return Address(path=path.resolve())


def _parse_url(text: str, forge: Forge) -> Address:
    try:
        parts = urlsplit(text)
    except ValueError:
        raise UsageError("A repository's URL is malformed.") from None
    if parts.password or _TOKEN.match(parts.username or "") or parts.query:
        raise UsageError(
            f"The URL for {parts.hostname} holds a credential, which would be committed and logged. "
            "Remove it, and use a git credential helper or an ssh key."
        )
    if parts.scheme not in _SCHEMES or parts.netloc.rpartition("@")[2].startswith("-"):
        raise UsageError(f"`{text}` is not a URL that git can be given. The schemes are {', '.join(_SCHEMES)}.")
    return Address(url=text, host=parts.hostname, repo=forge.repo_name(text))
