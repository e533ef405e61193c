"""Git over HTTP: token checks and branch protection around `git http-backend`."""

import re
import subprocess
from base64 import b64decode

from tests.support.fake_github.protocol import ApiError, Reply
from tests.support.fake_github.store import git_env

GIT_PATH = re.compile(r"/(?P<repo>[^/]+/[^/]+?)(?:\.git)?(?P<service>/info/refs|/git-upload-pack|/git-receive-pack)")

_PRE_RECEIVE = """#!/bin/sh
listed() { case " $1 " in *" $ref "*) ;; *) return 1 ;; esac; }
refuse() {
    if listed "$RULESETS"; then echo "error: GH013: Repository rule violations found for $ref."
    else echo "error: GH006: Protected branch update failed for $ref."; fi
    echo "$1"
    exit 1
}
while read -r old new ref; do
    listed "$PROTECTED" || continue
    listed "$CLOSED" && refuse "Changes must be made through a pull request."
    git merge-base --is-ancestor "$old" "$new" || refuse "Cannot force-push to this branch"
    listed "$LINEAR" && [ -n "$(git rev-list --merges "$old..$new")" ] &&
        refuse "This branch must not contain merge commits."
    listed "$SIGNED" || continue
    for commit in $(git rev-list "$old..$new"); do
        git cat-file commit "$commit" | grep -q '^gpgsig' || refuse "Commits must have verified signatures."
    done
done
exit 0
"""


def answer(hub, request):
    match = GIT_PATH.fullmatch(request.path)
    repo = hub.repos.get(match["repo"].lower())
    pushing = "git-receive-pack" in request.path + request.query
    try:
        grant = authorize(hub, repo, request.headers.get("authorization"), pushing)
    except ApiError as error:
        headers = {"Content-Type": "text/plain", "WWW-Authenticate": 'Basic realm="GitHub"'}
        return Reply(error.status, str(error).encode(), headers)
    env = git_env(
        GIT_PROJECT_ROOT=str(repo.path),
        GIT_HTTP_EXPORT_ALL="1",
        PATH_INFO=match["service"],
        REQUEST_METHOD=request.method,
        QUERY_STRING=request.query,
        CONTENT_TYPE=request.headers.get("content-type", ""),
        CONTENT_LENGTH=str(len(request.body)),
        HTTP_CONTENT_ENCODING=request.headers.get("content-encoding", ""),
        GIT_PROTOCOL=request.headers.get("git-protocol", ""),
    )
    if pushing:
        _install_hook(repo)
        env |= {"REMOTE_USER": grant.login} | _rules_for_hook(repo, grant.login)
    hub.refresh()
    output = subprocess.run(["git", "http-backend"], input=request.body, env=env, capture_output=True).stdout
    if pushing:
        hub.refresh()
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Reply(int(headers.pop("Status", "200").split()[0]), body, headers)


def authorize(hub, repo, header, pushing):
    if header is None:
        if pushing or repo is None or repo.private:
            raise ApiError(401, "Authentication required.")
        return None
    if "," in header:
        raise ApiError(400, 'Duplicate header: "Authorization"')
    grant = hub.authenticate(b64decode(header.partition(" ")[2]).decode().partition(":")[2])
    if repo is None or grant.role(repo) == "none":
        raise ApiError(404, "Repository not found.")
    grant.require(repo, "contents", "write" if pushing else "read")
    return grant


def _install_hook(repo):
    hook = repo.path / "hooks" / "pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(_PRE_RECEIVE)
    hook.chmod(0o755)


def _rules_for_hook(repo, login):
    binding = {branch: rules for branch, rules in repo.protections.items() if login not in rules.bypass}

    def refs(applies):
        return " ".join(f"refs/heads/{branch}" for branch, rules in binding.items() if applies(rules))

    return {
        "PROTECTED": refs(lambda rules: True),
        "RULESETS": refs(lambda rules: rules.ruleset),
        "CLOSED": refs(lambda rules: rules.approvals or rules.checks),
        "LINEAR": refs(lambda rules: rules.linear),
        "SIGNED": refs(lambda rules: rules.signatures),
    }
