"""The fake itself: its repositories, tokens, faults and record of calls."""

import json
import re
import time

from tests.support.fake_github import graph, rest
from tests.support.fake_github.accounts import ALL_PERMISSIONS, FakeApp, Grant
from tests.support.fake_github.protocol import ApiError, Call, Fault, Reply
from tests.support.fake_github.repos import FakeRepo


class FakeGitHub:
    """In each repository `maintainer` and `mirror-bot` may write. `token` and `env` are the bot's."""

    def __init__(self, root, url="https://github.com"):
        self.root = root
        self.url = url
        self.repos = {}
        self.objects = {}
        self.grants = {}
        self.app = None
        self.calls = []
        """API calls; clear it to start counting."""
        self.names = {}
        """Profile names by login."""
        self._user_ids = {}
        self._faults = []
        self._now = 1_700_000_000
        self.token = self.issue_token("mirror-bot")

    @property
    def api_url(self):
        return "https://api.github.com" if self.url == "https://github.com" else f"{self.url}/api/v3"

    @property
    def env(self):
        return {"GITHUB_SERVER_URL": self.url, "GITHUB_API_URL": self.api_url, "GITHUB_TOKEN": self.token}

    @property
    def writes(self):
        return [call.name for call in self.calls if call.is_write]

    def create_repo(self, full_name, files=None, *, branch="main", private=False):
        """Its first commit holds `files`, by default a README; `{}` leaves the repository empty."""
        repo = FakeRepo(self, full_name, branch, private)
        repo.grant("maintainer")
        repo.grant("mirror-bot")
        if files != {}:
            repo.commit(files or {"README.md": f"# {full_name}\n"}, "Start")
        return repo

    def issue_token(self, login, *, installed_on=None, **permissions):
        """Keywords narrow the permissions, as in `contents="read"` or `checks=None`."""
        token = f"fake-token-{self.tick()}"
        self.grants[token] = Grant(login, ALL_PERMISSIONS | permissions, installed_on)
        return token

    def workflow_token(self, repo, **permissions):
        return self.issue_token("github-actions[bot]", installed_on=[repo], **permissions)

    def revoke(self, token):
        del self.grants[token]

    def install_app(self, *repos, **permissions):
        self.app = FakeApp(list(repos), ALL_PERMISSIONS | permissions)
        return self.app

    def fail(self, status=502, *, on="", times=1, landed=False, body=b"<h1>Server Error</h1>", headers=None):
        """Fail the next calls whose name contains `on`; a status of None is a time-out.

        With `landed` the call takes effect first. `headers={"Retry-After": "0"}` spares a real command its wait.
        """
        self._faults.append(Fault(status and Reply(status, body, headers or {}), on, times, landed))

    def rate_limit(self, seconds, *, secondary=False, **options):
        """Fail as GitHub does when a quota is used up. The options are those of `fail`."""
        if secondary:
            body = {"message": "You have exceeded a secondary rate limit."}
            self.fail(403, body=body, headers={"Retry-After": str(seconds)}, **options)
        else:
            headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + seconds)}
            self.fail(403, body={"message": "API rate limit exceeded for user ID 1."}, headers=headers, **options)

    def recover(self):
        self._faults.clear()

    def refresh(self):
        """Notice pushes made straight to a repository's `path`. Each API call does so too."""
        for repo in set(self.repos.values()):
            repo.refresh()

    def tick(self):
        self._now += 1
        return self._now

    def register(self, thing):
        self.objects[len(self.objects) + 1] = thing
        return len(self.objects)

    def user_id(self, login):
        return self._user_ids.setdefault(login, 1000 + len(self._user_ids))

    def authenticate(self, token):
        if token not in self.grants:
            raise ApiError(401, "Bad credentials")
        return self.grants[token]

    def handle(self, request):
        """Answer an API request; None means that no answer comes."""
        token = request.headers.get("authorization", "").partition(" ")[2]
        body = json.loads(request.body) if request.body else None
        if request.path.endswith("/graphql"):
            kind, name = re.match(r"\s*(query|mutation) (\w+)", body["query"]).groups()
            call, api = Call(name, kind == "mutation", token, body), graph
        else:
            call, api = Call(rest.name_of(request), request.method != "GET", token, body), rest
        self.calls.append(call)
        fault = next((fault for fault in self._faults if fault.times and fault.on in call.name), None)
        if not fault or fault.landed:
            self.refresh()
            try:
                call.reply = api.answer(self, request, call)
            except ApiError as error:
                call.reply = error.reply()
        if fault:
            fault.times -= 1
            return fault.reply
        return call.reply
