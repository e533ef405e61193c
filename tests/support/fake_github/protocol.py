"""Requests, replies and failures, the same in process and on loopback."""

import json
from dataclasses import dataclass, field


@dataclass
class Request:
    method: str
    path: str
    query: str
    headers: dict
    """Names are lower case."""
    body: bytes


@dataclass
class Reply:
    status: int
    body: object
    """Bytes, or data to send as JSON."""
    headers: dict = field(default_factory=dict)

    def encode(self):
        if isinstance(self.body, bytes):
            return self.status, {"Content-Type": "text/html"} | self.headers, self.body
        return self.status, {"Content-Type": "application/json"} | self.headers, json.dumps(self.body).encode()


@dataclass
class Call:
    """One API request, as kept in `FakeGitHub.calls`."""

    name: str
    """A GraphQL operation's name, or a REST method and path template."""
    is_write: bool
    token: str
    body: object
    reply: Reply | None = None


@dataclass
class Fault:
    reply: Reply | None
    """None drops the connection."""
    on: str
    times: int
    landed: bool


class ApiError(Exception):
    """A refusal, which REST sends as a status and GraphQL as an error type."""

    def __init__(self, status, message, headers=None):
        super().__init__(message)
        self.status = status
        self.headers = headers or {}

    def reply(self):
        return Reply(self.status, {"message": str(self)}, self.headers)
