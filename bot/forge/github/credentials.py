"""Where tokens come from: a variable, or a GitHub App that renews them."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from bot.errors import UsageError
from bot.forge.github.faults import NotFoundError, Purpose

APP_ID = "MIRROR_APP_ID"
APP_KEY = "MIRROR_APP_PRIVATE_KEY"

# Tokens last an hour. The margin lets a long fetch or push finish on the token that it began with.
_RENEW_AFTER_SECONDS = 45 * 60
_SIGN_IN = Purpose("sign in as the GitHub App", "metadata: read")

AppCall = Callable[[str, str, str, Purpose], Any]
"""Sends a method and a path, signed with a JSON Web Token."""


class Token(Struct, frozen=True):
    source: str  # Where it came from, for error messages.
    value: str
    permissions: Mapping[str, str] | None = None  # Known only for a token issued to the App.

    def __repr__(self) -> str:
        return f"Token({self.source!r})"


def read_token(environ: Mapping[str, str], variable: str) -> Token | None:
    value = environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]*", value):
        # Left to the HTTP library, the complaint would quote the token.
        raise UsageError(f"{variable} holds spaces or other characters that no token has; set it to the token alone")
    return Token(variable, value) if value else None


class AppInstallation:
    """The App's tokens for one repository."""

    source = f"the GitHub App ({APP_ID}, {APP_KEY})"

    def __init__(self, environ: Mapping[str, str], full_name: str, fallback: Token | None) -> None:
        self._app_id = environ.get(APP_ID, "").strip()
        # Secret stores often flatten the key's line breaks.
        self._key = environ.get(APP_KEY, "").replace("\\n", "\n").strip()
        if not (self._app_id and self._key):
            raise UsageError(f"a GitHub App needs both {APP_ID} and {APP_KEY}; set the missing one")
        self._full_name = full_name
        self._fallback = fallback
        self._token: Token | None = None
        self._renew_at = 0.0

    def token(self, call: AppCall) -> Token:
        if self._token is None or time.time() >= self._renew_at:
            self._token = self._issue(call)
            self._renew_at = time.time() + _RENEW_AFTER_SECONDS
        return self._token

    def discard_token(self) -> None:
        self._token = None

    def _issue(self, call: AppCall) -> Token:
        jwt = self._sign()
        own = None
        with suppress(NotFoundError):
            own = call("GET", f"/repos/{self._full_name}/installation", jwt, _SIGN_IN)
        if own is None and self._fallback:
            return self._fallback
        # An upstream rarely installs the App, but any installation's token reads public repositories.
        installations = [own] if own else call("GET", "/app/installations", jwt, _SIGN_IN)
        if not installations:
            raise NotFoundError(f"{self.source} is installed nowhere; install it on {self._full_name}")
        issued = call("POST", f"/app/installations/{installations[0]['id']}/access_tokens", jwt, _SIGN_IN)
        return Token(self.source, issued["token"], issued.get("permissions") if own else {})

    def _sign(self) -> str:
        from github.Auth import AppAuth
        from jwt import PyJWTError

        try:
            return AppAuth(self._app_id, self._key).create_jwt()
        except (PyJWTError, ValueError, TypeError, AttributeError):
            raise UsageError(
                f"{APP_KEY} is not an RSA private key; set it to the text of the App's .pem file"
            ) from None
