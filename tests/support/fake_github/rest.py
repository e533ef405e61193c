"""The REST endpoints. Replies hold a subset of GitHub's fields."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, unquote

from tests.support.fake_github.protocol import ApiError, Reply

_REPO = "/repos/{owner}/{repo}"
ROUTES = {}


def _route(name):
    return lambda handler: ROUTES.setdefault(name, handler)


def name_of(request):
    return _match(request)[0]


def answer(hub, request, call):
    name, arguments = _match(request)
    if name not in ROUTES:
        raise ApiError(404, "Not Found")
    as_app = "installation" in name
    if as_app and not (hub.app and hub.app.signed(call.token)):
        raise ApiError(401, "A JSON web token could not be decoded")
    grant = None if as_app else hub.authenticate(call.token)
    repo = None
    if "owner" in arguments:
        asked = f"{arguments.pop('owner')}/{arguments.pop('repo')}"
        by_id = asked.startswith("-/")
        repo = hub.objects[int(asked[2:])] if by_id else hub.repos.get(asked.lower())
        if repo is None or (grant and grant.role(repo) == "none"):
            raise ApiError(404, "Not Found")
        if not by_id and asked.lower() != repo.full_name.lower():
            rest = request.path.partition(asked)[2] + (f"?{request.query}" if request.query else "")
            location = {"Location": f"{hub.api_url}/repositories/{repo.id}{rest}"}
            return Reply(301 if request.method == "GET" else 307, {"message": "Moved Permanently"}, location)
    given = call.body or {key: values[0] for key, values in parse_qs(request.query).items()}
    return Reply(*ROUTES[name](hub=hub, repo=repo, grant=grant, given=given, **arguments))


def _match(request):
    # No account is named "-", so it can stand for a repository that is addressed by id.
    path = request.path.removeprefix("/api/v3").replace("/repositories/", "/repos/-/", 1)
    line = f"{request.method} {path}"
    for name in ROUTES:
        if match := re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", name), line):
            return name, {key: unquote(value) for key, value in match.groupdict().items()}
    return line, {}


@_route(f"GET {_REPO}/installation")
def _installation(hub, repo, **_):
    if repo not in hub.app.repos:
        raise ApiError(404, "Not Found")
    return 200, {"id": 1, "app_id": int(hub.app.id)}


@_route("GET /app/installations")
def _installations(hub, **_):
    return 200, [{"id": 1, "app_id": int(hub.app.id)}] if hub.app.repos else []


@_route("POST /app/installations/{installation_id}/access_tokens")
def _access_token(hub, **_):
    app = hub.app
    app.issued.append(hub.issue_token(app.login, installed_on=app.repos, **app.permissions))
    return 201, {
        "token": app.issued[-1],
        "expires_at": f"{datetime.now(UTC) + timedelta(hours=1):%FT%TZ}",
        "permissions": {name: level for name, level in app.permissions.items() if level},
    }


@_route(f"GET {_REPO}/collaborators/{{username}}/permission")
def _permission(repo, grant, username, **_):
    if grant.role(repo) == "read":
        raise ApiError(403, "Must have push access to view collaborator permission.")
    if username == "ghost" or username.endswith("[bot]"):
        raise ApiError(404, f"{username} is not a user")
    return 200, {"permission": repo.role(username), "role_name": repo.role(username)}


@_route(f"GET {_REPO}/rules/branches/{{branch}}")
def _branch_rules(repo, branch, **_):
    protection = repo.protection(branch)
    if not protection.ruleset:
        return 200, []
    reviews = {"required_approving_review_count": protection.approvals}
    checks = {"required_status_checks": [{"context": name} for name in protection.checks]}
    rules = [
        (protection.approvals, {"type": "pull_request", "parameters": reviews}),
        (protection.checks, {"type": "required_status_checks", "parameters": checks}),
        (protection.signatures, {"type": "required_signatures"}),
        (protection.linear, {"type": "required_linear_history"}),
    ]
    return 200, [rule | {"ruleset_id": list(repo.protections).index(branch) + 1} for active, rule in rules if active]


@_route(f"GET {_REPO}/rulesets/{{ruleset_id}}")
def _ruleset(repo, grant, ruleset_id, **_):
    protection = list(repo.protections.values())[int(ruleset_id) - 1]
    return 200, {
        "id": int(ruleset_id),
        "current_user_can_bypass": "always" if grant.login in protection.bypass else "never",
    }


@_route(f"POST {_REPO}/issues/{{issue_number}}/labels")
def _add_labels(repo, grant, given, issue_number, **_):
    grant.require(repo, "pull_requests", "write")
    thread = repo.threads[int(issue_number)]
    thread.label(*given["labels"])
    return 200, [{"name": name} for name in thread.labels]


@_route(f"POST {_REPO}/pulls/{{pull_number}}/requested_reviewers")
def _request_reviewers(repo, grant, given, pull_number, **_):
    grant.require(repo, "pull_requests", "write")
    pull = repo.threads[int(pull_number)]
    if pull.author in given["reviewers"]:
        raise ApiError(422, "Review cannot be requested from pull request author.")
    if not set(given["reviewers"]) <= repo.roles.keys():
        raise ApiError(422, "Reviews may only be requested from collaborators.")
    names = given["reviewers"] + [f"{repo.owner}/{team}" for team in given["team_reviewers"]]
    pull.requested_reviewers += [name for name in names if name not in pull.requested_reviewers]
    pull.touch()
    return 201, {"number": pull.number}
