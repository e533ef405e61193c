"""Tokens, and the GitHub App that issues some of them."""

from dataclasses import dataclass, field
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.fake_github.protocol import ApiError

ALL_PERMISSIONS = {
    "contents": "write",
    "pull_requests": "write",
    "issues": "write",
    "checks": "read",
    "metadata": "read",
}


@dataclass
class Grant:
    """What a token stands for."""

    login: str
    permissions: dict
    installed_on: list | None = None
    """The repositories of an App's or a workflow's token; None for a person's."""

    @property
    def is_app(self):
        return self.installed_on is not None

    def role(self, repo):
        if self.is_app:
            return "write" if repo in self.installed_on else repo.role(None)
        return repo.role(self.login)

    def require(self, repo, permission, level):
        if level == "read" and not repo.private:
            return
        if level == "write" and repo.archived:
            raise ApiError(403, "Repository was archived so is read-only.")
        # Anyone who can read a repository can comment in it.
        needs_role = level == "write" and (self.is_app or permission != "issues")
        if self.permissions.get(permission) not in (level, "write") or (
            needs_role and self.role(repo) not in ("write", "admin")
        ):
            raise ApiError(
                403,
                f"Resource not accessible by {'integration' if self.is_app else 'personal access token'}",
                {"X-Accepted-GitHub-Permissions": f"{permission}={level}"},
            )


@cache
def _app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass
class FakeApp:
    repos: list
    permissions: dict
    login: str = "mirror-app[bot]"
    id: str = "4242"
    issued: list = field(default_factory=list)
    """Its installation tokens, oldest first."""

    @property
    def env(self):
        key = _app_key().private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        return {"MIRROR_APP_ID": self.id, "MIRROR_APP_PRIVATE_KEY": key.decode()}

    def signed(self, token):
        try:
            # The time of issue goes unchecked, so that tests can move the client's clock ahead.
            jwt.decode(token, _app_key().public_key(), ["RS256"], issuer=self.id, options={"verify_iat": False})
        except jwt.PyJWTError:
            return False
        return True
