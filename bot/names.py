"""Which host, repository or pull request a piece of text names. Whether the host runs GitHub is not checked."""

import os
import re
from collections.abc import Mapping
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
# It is searched for in upstream's text, so every repeat is bounded and possessive.
_PULL = re.compile(
    r"(?:(?P<site>https?://[\w.:-]{1,300}+/)(?P<path>[\w.-]{1,100}+/[\w.-]{1,100}+)/pull/"
    r"|(?<![\w./-])(?P<name>[\w.-]{1,100}+(?:/[\w.-]{1,100}+)?+)?#)"
    r"(?P<number>\d{1,9})(?(site)(?:[/?#][\w/?#=&%.-]{0,300}+)?)",
    re.ASCII,
)
_ALIASES = {"www.github.com": "github.com", "ssh.github.com": "github.com"}


class Host(Struct, frozen=True):
    url: str  # Scheme, name and port, as in `https://github.com`.

    @classmethod
    def at(cls, url: str) -> "Host":
        match = re.fullmatch(r"(https?)://([\w.-]+(?::\d+)?)/?", url.lower())
        if not match:
            raise UsageError("GITHUB_SERVER_URL must be a scheme and a host, such as https://github.example.com")
        scheme, authority = match.groups()
        authority = authority.removesuffix(":443" if scheme == "https" else ":80")
        return cls(f"{scheme}://{_ALIASES.get(authority, authority)}")

    @classmethod
    def home(cls, environ: Mapping[str, str] = os.environ) -> "Host":
        """The host of `owner/repo` names, of GITHUB_TOKEN and GH_TOKEN, and of the App."""
        return cls.at(environ.get("GITHUB_SERVER_URL") or "https://github.com")

    @property
    def name(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def api_url(self) -> str:
        if self.name == "github.com" or self.name.endswith(".ghe.com"):
            return f"https://api.{self.name}"
        return f"{self.url}/api/v3"


class HostedRepo(Struct, frozen=True):
    host: Host
    owner: str
    name: str

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    def is_same(self, other: "HostedRepo | None") -> bool:
        """GitHub ignores case in names."""
        return other is not None and (self.host, self.full_name.lower()) == (other.host, other.full_name.lower())


class PullReference(Struct, frozen=True):
    text: str  # As it was written, up to the number.
    number: int
    repo: str  # owner/repo, or a mirror's name. Empty for a plain `#N`.
    location: str  # The repository's URL if the text was one, else `repo`.

    def is_of(self, *names: str | None) -> bool:
        """A plain `#N` is of whichever repository is meant."""
        return not self.repo or self.repo.lower() in [name.lower() for name in names if name]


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
