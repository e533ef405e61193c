"""Which host and repository a piece of text names. Whether the host runs GitHub is not checked."""

import re
from urllib.parse import urlsplit

from msgspec import Struct

from bot.errors import UsageError

_LOCATION = re.compile(
    r"(?:(?P<scheme>https?)://(?:[^/@\\?#]*@)?(?P<web>[\w.-]+(?::\d+)?)/"
    r"|(?:ssh|git)://(?:[\w.-]+@)?(?P<ssh>[\w.-]+)(?::\d+)?/"
    r"|(?:[\w.-]+@)?(?P<scp>[\w.-]+):/?)?"
    r"(?P<owner>[A-Za-z0-9][\w-]*)/(?P<name>(?!\.\.?(?:/|$))[\w.-]+?)(?:\.git)?/?",
    re.ASCII,
)
_ALIASES = {"www.github.com": "github.com", "ssh.github.com": "github.com"}


class Host(Struct, frozen=True):
    """A server, by its scheme, name and port, as in `https://github.com`."""

    url: str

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


class HostedRepo(Struct, frozen=True):
    """A repository on a server."""

    host: Host
    owner: str
    name: str

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    def is_same(self, other: "HostedRepo | None") -> bool:
        """GitHub ignores case in names."""
        return other is not None and (self.host, self.full_name.lower()) == (other.host, other.full_name.lower())


def parse_repo(text: str, home: Host) -> HostedRepo | None:
    """Reads `owner/repo`, which is on `home`, or a git URL."""
    match = _LOCATION.fullmatch(text)
    if not match:
        return None
    host = home
    if match["web"]:
        host = Host.at(f"{match['scheme']}://{match['web']}")
    elif (name := match["ssh"] or match["scp"]) and (other := Host.at(f"https://{name}")).name != home.name:
        host = other
    return HostedRepo(host, match["owner"], match["name"])
