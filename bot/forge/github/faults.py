"""Turns GitHub's failures into errors that say whether to retry, and else what to do."""

import time
from collections.abc import Mapping

from msgspec import Struct

from bot.errors import ExternalError, MirrorError
from bot.forge.protocol import UnavailableError

Headers = Mapping[str, str]


class RateLimitError(UnavailableError):
    """The token's quota is used up for now."""


class BadTokenError(ExternalError):
    """The token is wrong, expired or revoked."""


class NotFoundError(ExternalError):
    """It does not exist, or the token may not know that it does."""


class ForbiddenError(ExternalError):
    """The token may not do this."""


class RefusedError(ExternalError):
    """GitHub understood the request and turned it down."""


class Purpose(Struct, frozen=True):
    """What a call is for, in the words of an error message."""

    action: str
    permission: str


_FIXES_BY_PHRASE = {
    "was archived": "Unarchive the repository, or take it out of mirror.toml.",
    "not permitted to create": (
        'Turn on "Allow GitHub Actions to create and approve pull requests" under Settings > Actions > General, '
        "or use a GitHub App or a personal access token."
    ),
    "saml enforcement": "Authorize the token for the organization's single sign-on.",
    "must have push access": "Use a token with write access to the repository.",
    "auto merge is not allowed": 'Turn on "Allow auto-merge" under Settings > General.',
    "draft pull requests are not supported": "The repository's plan has no drafts; open the PR as ready for review.",
    "only be requested from collaborators": "Give these reviewers access to the repository, or name others.",
    "is locked": "Unlock the conversation, or turn `comment` off.",
    "no history in common": "The PR's branch must start from the base branch.",
}


def explain(status: int, message: str, headers: Headers, purpose: Purpose, repository: str, source: str) -> MirrorError:
    """`source` names where the token came from."""
    said = message.lower()
    problem = f"cannot {purpose.action} in {repository}: {message.rstrip('.')}."
    wait = _requested_wait(headers)
    if status == 429 or (status == 403 and (wait is not None or "rate limit" in said)):
        when = "in a few minutes" if wait is None else f"in {wait:.0f} s"
        return RateLimitError(f"{problem} Try again {when}, or use a token with a larger quota than {source}.", wait)
    if status >= 500:
        return UnavailableError(f"{problem} GitHub's API is not answering; try again later.", wait)
    if status == 401:
        return BadTokenError(f"{problem} The credentials in {source} are wrong, expired or revoked; replace them.")
    if status == 404:
        return NotFoundError(f"{problem} Check the name, and that {source} has access to the repository.")
    fix = next((fix for phrase, fix in _FIXES_BY_PHRASE.items() if phrase in said), "")
    if status == 403:
        permission = headers.get("x-accepted-github-permissions") or purpose.permission
        return ForbiddenError(f"{problem} {fix or f'Give {source} the permission `{permission}`.'}")
    return RefusedError(f"{problem} {fix}".rstrip())


def _requested_wait(headers: Headers) -> float | None:
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return float(seconds)
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    return None
