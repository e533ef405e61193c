"""Which host and repository a piece of text names."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from bot.errors import UsageError

_NAME = r"(?P<owner>[A-Za-z0-9][\w-]*)/(?P<name>(?!\.\.?(?:/|$))[\w.-]+?)(?:\.git)?/?"
_FULL_NAME = re.compile(_NAME, re.ASCII)
_WEB_URL = re.compile(rf"(?P<scheme>https?)://(?:[^/@\\?#]*@)?(?P<host>[\w.-]+(?::\d+)?)/{_NAME}", re.ASCII)
_SSH_URL = re.compile(rf"(?:ssh://(?:[\w.-]+@)?(?P<host>[\w.-]+)(?::\d+)?/|[\w.-]+@(?P<scp>[\w.-]+):){_NAME}", re.ASCII)
_PULL = re.compile(r"(?P<slug>[^\s#:]+)#(?P<short>\d{1,9})|(?P<url>https?://\S+?)/pull/(?P<long>\d{1,9})(?:[/?#]\S*)?")
_ALIASES = {"www.github.com": "github.com", "ssh.github.com": "github.com"}


@dataclass(frozen=True, slots=True)
class Host:
    url: str
    """Scheme, name and port, as in `https://github.com`."""

    @classmethod
    def at(cls, url: str) -> "Host":
        match = re.fullmatch(r"(https?)://([\w.-]+(?::\d+)?)/?", url.lower())
        if not match:
            raise UsageError("GITHUB_SERVER_URL must be a scheme and a host, such as https://github.example.com")
        scheme, authority = match.groups()
        authority = authority.removesuffix(":443" if scheme == "https" else ":80")
        return cls(f"{scheme}://{_ALIASES.get(authority, authority)}")

    @property
    def name(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def api_url(self) -> str:
        if self.name == "github.com" or self.name.endswith(".ghe.com"):
            return f"https://api.{self.name}"
        return f"{self.url}/api/v3"


@dataclass(frozen=True, slots=True)
class Address:
    host: Host
    owner: str
    name: str

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    def is_same(self, other: "Address") -> bool:
        """GitHub ignores case in names."""
        return (self.host, self.full_name.lower()) == (other.host, other.full_name.lower())


def parse_address(text: str, home: Host) -> Address | None:
    """Read `owner/repo` (on `home`) or a web or SSH URL. Whether the host runs GitHub is not checked."""
    if match := _FULL_NAME.fullmatch(text):
        host = home
    elif match := _WEB_URL.fullmatch(text):
        host = Host.at(f"{match['scheme']}://{match['host']}")
    elif match := _SSH_URL.fullmatch(text):
        host = Host.at(f"https://{match['host'] or match['scp']}")
        if host.name == home.name:
            host = home
    else:
        return None
    return Address(host, match["owner"], match["name"])


def parse_pull(text: str, home: Host) -> tuple[Address, int] | None:
    """Read `owner/repo#N` or a PR's URL."""
    match = _PULL.fullmatch(text)
    if match and (address := parse_address(match["slug"] or match["url"], home)):
        return address, int(match["short"] or match["long"])
    return None
