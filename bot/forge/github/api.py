"""The API of one repository on GitHub."""

from base64 import b64encode

from bot.forge.github.access import Access
from bot.forge.github.comments import Comments
from bot.forge.github.own_pulls import OwnPulls
from bot.forge.github.pulls import Pulls
from bot.forge.github.transport import Transport
from bot.forge.protocol import AccessApi, CommentsApi, OwnPullsApi, PullsApi


class GitHubApi:
    """Implements `Api`."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.address = transport.address
        self.full_name = self.address.full_name
        self.url = f"{self.address.host.url}/{self.full_name}"
        self.access: AccessApi = Access(transport)
        self.pulls: PullsApi = Pulls(transport, self.access)
        self.own_pulls: OwnPullsApi = OwnPulls(transport, self.pulls)
        self.comments: CommentsApi = Comments(transport)

    def token(self) -> str:
        """The current token. An App's is renewed, so ask again for each use."""
        return self._transport.token().value

    def git_config(self) -> list[tuple[str, str]]:
        key = f"http.{self.address.host.url}/.extraheader"
        secret = b64encode(f"x-access-token:{self.token()}".encode()).decode()
        # The empty value drops any header that a checkout left behind; GitHub refuses two.
        return [(key, ""), (key, f"Authorization: basic {secret}")]
