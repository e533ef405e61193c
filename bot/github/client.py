"""Picks the credentials for each repository, so that a token goes to its own host only."""

import os
import time
from base64 import b64encode
from collections.abc import Callable, Mapping
from urllib.parse import urlsplit

from bot.errors import UsageError
from bot.github.access import Access
from bot.github.comments import Comments
from bot.github.credentials import APP_ID, APP_KEY, AppInstallation, Token, read_token
from bot.github.own_pulls import OwnPulls
from bot.github.pulls import Pulls
from bot.github.transport import Transport
from bot.names import Host, HostedRepo, parse_repo


class Repository:
    """The API of one repository, for one thread at a time."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.address = transport.address
        self.access = Access(transport)
        self.pulls = Pulls(transport, self.access)
        self.own_pulls = OwnPulls(transport, self.pulls)
        self.comments = Comments(transport)

    def token(self) -> str:
        """The current token. An App's is renewed, so ask again for each use."""
        return self._transport.token().value

    def git_config(self) -> list[tuple[str, str]]:
        """Settings, in order, that make git send the current token to this host alone. Keep them out of argv."""
        key = f"http.{self.address.host.url}/.extraheader"
        secret = b64encode(f"x-access-token:{self.token()}".encode()).decode()
        # The empty value drops any header that a checkout left behind; GitHub refuses two.
        return [(key, ""), (key, f"Authorization: basic {secret}")]


class GitHub:
    """Hands out repositories. Making one, or asking it for one, calls nothing."""

    def __init__(self, environ: Mapping[str, str] = os.environ, sleep: Callable[[float], None] = time.sleep) -> None:
        """`sleep` waits between retries; it may raise to give up early."""
        self._environ = environ
        self._sleep = sleep
        self._transports: dict[tuple[HostedRepo, str | None], Transport] = {}
        self.home = Host.home(environ)

    def address(self, location: str) -> HostedRepo | None:
        """Read `owner/repo` or a git URL. A relative path can look like the former, so rule it out first."""
        return parse_repo(location, self.home)

    def repository(self, location: str, token_env: str | None = None) -> Repository | None:
        """The repository's API, or None if there is no token for its host.

        `token_env` names a variable whose token is meant for this location, on whichever GitHub host.
        Never pass it along with a location that upstream's text supplied.
        """
        address = self.address(location)
        if address is None:
            return None
        key = (address, token_env)
        if key not in self._transports:
            credential = self._named_token(address, token_env) if token_env else self._home_credential(address)
            if credential is None:
                return None
            self._transports[key] = Transport(address, self._api_url(address.host), credential, self._sleep)
        return Repository(self._transports[key])

    def _named_token(self, address: HostedRepo, variable: str) -> Token:
        if address.host != self.home and not address.host.url.startswith("https://"):
            raise UsageError(f"the token for {address.full_name} would travel unencrypted; use an https:// URL")
        if token := read_token(self._environ, variable):
            return token
        # A token pasted in place of its variable's name must not be printed.
        shown = variable if variable.isupper() else "the variable named in mirror.toml"
        raise UsageError(f"{shown} is not set; set it to a token for {address.full_name}")

    def _home_credential(self, address: HostedRepo) -> Token | AppInstallation | None:
        if address.host != self.home:
            return None
        token = read_token(self._environ, "GITHUB_TOKEN") or read_token(self._environ, "GH_TOKEN")
        if self._environ.get(APP_ID) or self._environ.get(APP_KEY):
            return AppInstallation(self._environ, address.full_name, fallback=token)
        return token

    def _api_url(self, host: Host) -> str:
        configured = self._environ.get("GITHUB_API_URL", "").rstrip("/")
        if host != self.home or not configured:
            return host.api_url
        api = urlsplit(configured)
        if api.hostname not in (host.name, f"api.{host.name}") or not host.url.startswith(f"{api.scheme}://"):
            raise UsageError(f"GITHUB_API_URL is not on {host.url}; set GITHUB_SERVER_URL to the host of the token")
        return configured
