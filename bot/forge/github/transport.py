"""Sends requests for one repository, and is the only place that retries them."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from bot.errors import MirrorError
from bot.forge.github.credentials import AppInstallation, Token
from bot.forge.github.faults import BadTokenError, Headers, Purpose, RateLimitError, explain
from bot.forge.github.hosts import HostedRepo
from bot.forge.protocol import UnavailableError

if TYPE_CHECKING:
    from github.Requester import Requester
    from tenacity import RetryCallState

T = TypeVar("T")
Json = dict[str, Any]

_API_VERSION = "2022-11-28"
_TIMEOUT_SECONDS = 30
_ATTEMPTS = 5
_LONGEST_WAIT_SECONDS = 300
_STATUS_OF_GRAPHQL_ERROR = {
    "NOT_FOUND": 404,
    "FORBIDDEN": 403,
    "INSUFFICIENT_SCOPES": 403,
    "RATE_LIMIT": 429,
    "RATE_LIMITED": 429,
    "INTERNAL": 500,
    "RESOURCE_LIMITS_EXCEEDED": 503,
    "SERVICE_UNAVAILABLE": 503,
}


class Transport:
    """The REST and GraphQL calls for one repository, with its token."""

    def __init__(
        self, address: HostedRepo, api_url: str, credential: Token | AppInstallation, sleep: Callable[[float], None]
    ) -> None:
        self.address = address
        self._api_url = api_url
        self._credential = credential
        self._sleep = sleep
        self._retrying = False

    def token(self) -> Token:
        credential = self._credential
        if isinstance(credential, Token):
            return credential
        return self.retry(lambda: credential.token(self._call_as_app))

    def rest(self, method: str, path: str, purpose: Purpose, body: Json | None = None) -> Any:
        """Call a path below the repository. It is sent again after a fault, so it must be safe to repeat."""
        url = f"/repos/{self.address.full_name}{path}"
        return self.retry(lambda: self._send(method, url, self.token(), purpose, body)[0])

    def query(self, query: str, purpose: Purpose, **variables: object) -> Json:
        """Read fields of the repository. A PR or commit that does not exist comes back as None."""
        variables |= {"owner": self.address.owner, "name": self.address.name}
        repository: Json = self.retry(lambda: self._graphql(query, variables, purpose))["repository"]
        return repository

    def pages(self, query: str, purpose: Purpose, *path: str, **variables: object) -> Iterator[Json]:
        """Repeat `query` for each page of the connection at `path`, for as long as the caller reads on."""
        cursor = None
        while True:
            connection = page = self.query(query, purpose, after=cursor, **variables)
            yield page
            for key in path:
                connection = connection[key]
            if not connection["pageInfo"]["hasNextPage"]:
                return
            cursor = connection["pageInfo"]["endCursor"]

    def mutate(self, mutation: str, purpose: Purpose, **fields: object) -> Json:
        """Send a mutation. If it is not safe to repeat, call this inside `retry`, after checking for its effect."""
        result: Json = self.retry(lambda: self._graphql(mutation, {"input": fields}, purpose))["result"]
        return result

    def retry(self, attempt: Callable[[], T]) -> T:
        """Run `attempt` from its start after each temporary fault. The calls within it are not retried singly."""
        if self._retrying:
            return attempt()
        from tenacity import Retrying, retry_if_exception_type

        self._retrying = True
        try:
            result: T = Retrying(
                retry=retry_if_exception_type(UnavailableError),
                wait=_wait,
                stop=lambda state: state.attempt_number >= _ATTEMPTS or _wait(state) > _LONGEST_WAIT_SECONDS,
                sleep=self._sleep,
                reraise=True,
            )(self._renewing, attempt)
        finally:
            self._retrying = False
        return result

    def _renewing(self, attempt: Callable[[], T]) -> T:
        try:
            return attempt()
        except BadTokenError:
            if isinstance(self._credential, Token):
                raise
            self._credential.discard_token()
            return attempt()

    @cached_property
    def _requester(self) -> "Requester":
        from github import Github

        # Its debug lines quote whole requests and replies, the App's new tokens among them.
        logging.getLogger("github.Requester").setLevel(logging.INFO)
        # PyGithub's own pacing would take a second for each GraphQL read, as if it were a write.
        return Github(
            base_url=self._api_url,
            api_version=_API_VERSION,
            user_agent="mirror",
            timeout=_TIMEOUT_SECONDS,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester

    def _call_as_app(self, method: str, path: str, jwt: str, purpose: Purpose) -> Any:
        return self._send(method, path, Token(self._credential.source, jwt), purpose, None)[0]

    def _graphql(self, query: str, variables: Mapping[str, object], purpose: Purpose) -> Json:
        token = self.token()
        body = {"query": query, "variables": variables}
        reply, headers = self._send("POST", self._requester.graphql_url, token, purpose, body)
        for error in reply.get("errors") or ():
            if error.get("type") == "NOT_FOUND" and len(error.get("path") or ()) > 1:
                continue
            raise self._explain(_graphql_status(error), error["message"], headers, purpose, token)
        data: Json | None = reply.get("data")
        if not data:
            raise self._explain(502, "the reply holds no data", headers, purpose, token)
        return data

    def _send(self, method: str, url: str, token: Token, purpose: Purpose, body: Json | None) -> tuple[Any, Headers]:
        def request(url: str) -> tuple[int, Json, str]:
            headers = {"Authorization": f"Bearer {token.value}", "Accept": "application/vnd.github+json"}
            return self._requester.requestJson(method, url, headers=headers, input=body)

        try:
            status, headers, text = request(url)
            # A write to a renamed repository; PyGithub follows only the 301 that a read gets.
            if status == 307 and headers.get("location", "").startswith(f"{self._api_url}/"):
                status, headers, text = request(headers["location"])
        except OSError as error:  # The base of all that `requests` raises.
            raise self._explain(503, f"{type(error).__name__}: {error}", {}, purpose, token) from None
        except RuntimeError as error:  # PyGithub refusing a redirect to another host.
            raise self._explain(400, str(error), {}, purpose, token) from None
        try:
            reply = json.loads(text)
        except ValueError:
            reply = None
        if status >= 300:
            raise self._explain(status, _rest_message(status, reply), headers, purpose, token)
        if not isinstance(reply, dict | list):
            raise self._explain(502, "the reply is not JSON", headers, purpose, token)
        return reply, headers

    def _explain(self, status: int, message: str, headers: Headers, purpose: Purpose, token: Token) -> MirrorError:
        masked = message.replace(token.value, "***")
        return explain(status, masked, headers, purpose, self.address.full_name, token.source)


def _wait(state: "RetryCallState") -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, UnavailableError) and error.wait is not None:
        return error.wait
    first_wait = 60 if isinstance(error, RateLimitError) else 1
    return first_wait * 2.0 ** (state.attempt_number - 1)


def _graphql_status(error: Json) -> int:
    """GraphQL reports failures with status 200; give each the status that REST would."""
    message = error["message"].lower()
    if "submitted too quickly" in message:
        return 429
    if "something went wrong" in message or "timeout" in message.split():
        return 502
    return _STATUS_OF_GRAPHQL_ERROR.get(error.get("type", ""), 422)


def _rest_message(status: int, reply: object) -> str:
    if not isinstance(reply, dict) or not reply.get("message"):
        return f"HTTP {status}"
    details = [item.get("message") if isinstance(item, dict) else item for item in reply.get("errors") or ()]
    return ": ".join(str(part) for part in [reply["message"], *details] if part)
