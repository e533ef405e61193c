"""GitHub's URLs and refs, and the choice of a token for each repository, so that it goes to its own host only."""

import os
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from bot.errors import UsageError
from bot.forge.github.credentials import APP_ID, APP_KEY, AppInstallation, Token, read_token
from bot.forge.github.hosts import Host, HostedRepo, parse_repo
from bot.forge.protocol import Api

if TYPE_CHECKING:
    from bot.forge.github.transport import Transport

# By a phrase in the refusal, the most specific first.
_PUSH_ADVICE = {
    "verified signatures": "Set `sign = true` under [destination].",
    "create or update workflow": "Changing .github/workflows takes a token with the `workflows` permission.",
    "secret": "GitHub found a secret in a commit. Skip that commit, or rewrite the secret away.",
    "GH006": 'The branch is protected. Set deliver = "pull-request", or let the bot bypass its rules.',
    "GH013": 'The branch has rules. Set deliver = "pull-request", or let the bot bypass them.',
    "error: 403": "The token needs the permission `contents: write`.",
}


class GitHub:
    """Implements `Forge`."""

    pull_ref, pull_page, commit_page = "refs/pull/{}/head", "pull/{}", "commit/{}"
    push_permission = "the permission `contents: write`"
    token_advice = "GitHub's API. Set GITHUB_TOKEN or GH_TOKEN, and for an Enterprise host GITHUB_SERVER_URL"

    def __init__(self, environ: Mapping[str, str] = os.environ, sleep: Callable[[float], None] = time.sleep) -> None:
        """`sleep` waits between retries."""
        self._environ, self._sleep = environ, sleep
        self._transports: dict[tuple[HostedRepo, str | None], Transport] = {}

    @cached_property
    def home(self) -> Host:
        """The host of owner/repo names, of GITHUB_TOKEN and GH_TOKEN, and of the App."""
        return Host.at(self._environ.get("GITHUB_SERVER_URL") or "https://github.com")

    def has_token(self) -> bool:
        return any(map(self._environ.get, ("GITHUB_TOKEN", "GH_TOKEN", APP_ID, APP_KEY)))

    def address(self, location: str) -> HostedRepo | None:
        """The caller must first rule out a relative path, which can look like owner/repo."""
        return parse_repo(location, self.home)

    def is_at_home(self, location: str) -> bool:
        return bool((address := self.address(location)) and address.host == self.home)

    def is_same(self, location: str, other: str) -> bool:
        return bool((address := self.address(location)) and address.is_same(self.address(other)))

    def repo_url(self, full_name: str) -> str:
        return f"{self.home.url}/{full_name}"

    def repo_name(self, url: str) -> str | None:
        address = self.address(url)
        return address.full_name if address and address.host.name in ("github.com", self.home.name) else None

    def advise_on_push(self, refusal: str) -> str | None:
        return next((advice for phrase, advice in _PUSH_ADVICE.items() if phrase in refusal), None)

    def repository(self, location: str, token_env: str | None = None) -> Api | None:
        from bot.forge.github.api import GitHubApi  # A run with no token does not pay for these imports.
        from bot.forge.github.transport import Transport

        address = self.address(location)
        if address is None:
            return None
        if (address, token_env) not in self._transports:
            credential = self._named_token(address, token_env) if token_env else self._home_credential(address)
            if credential is None:
                return None
            api_url = self._api_url(address.host)
            self._transports[address, token_env] = Transport(address, api_url, credential, self._sleep)
        return GitHubApi(self._transports[address, token_env])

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
