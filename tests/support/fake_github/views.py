"""The fake's state as GraphQL objects. A field that is a function is called with the query's arguments."""

from datetime import UTC, datetime

from tests.support.fake_github.protocol import ApiError
from tests.support.fake_github.threads import FakePull


class Views:
    def __init__(self, hub, grant):
        self.hub, self.grant = hub, grant

    def find_repository(self, owner, name):
        repo = self.hub.repos.get(f"{owner}/{name}".lower())
        if repo is None or self.grant.role(repo) == "none":
            raise ApiError(404, f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return self.repository(repo)

    def repository(self, repo):
        return {
            "id": repo.id,
            "nameWithOwner": repo.full_name,
            "isArchived": repo.archived,
            "viewerPermission": None if self.grant.is_app else self.grant.role(repo).upper(),
            "mergeCommitAllowed": "merge" in repo.merge_methods,
            "squashMergeAllowed": "squash" in repo.merge_methods,
            "rebaseMergeAllowed": "rebase" in repo.merge_methods,
            "autoMergeAllowed": repo.auto_merge_allowed,
            "ref": lambda qualified_name: self._ref(repo, qualified_name.removeprefix("refs/heads/")),
            "object": lambda oid: self._commit(repo, oid),
            "issueOrPullRequest": lambda number: self._thread(repo, number),
            "pullRequest": lambda number: self._numbered_pull(repo, number),
            "pullRequests": lambda **filters: self._pulls(repo, **filters),
        }

    def pull(self, pull):
        repo = pull.repo
        self.grant.require(repo, "pull_requests", "read")
        return self._issue(pull) | {
            "__typename": "PullRequest",
            "number": pull.number,
            "url": pull.url,
            "title": pull.title,
            "body": pull.body or "",
            "state": pull.state.upper(),
            "isDraft": pull.draft,
            "isCrossRepository": pull.head_repo is not repo,
            "updatedAt": _time(pull.updated_at),
            "mergedAt": pull.merged_at and _time(pull.merged_at),
            "repository": lambda: self.repository(repo),
            "author": self._actor(pull.author),
            "authorAssociation": _association(repo, pull.author),
            "baseRefName": pull.base_branch,
            "baseRefOid": pull.base,
            "headRefName": pull.head_branch,
            "headRefOid": pull.head,
            "headRepositoryOwner": pull.head_repo and self._actor(pull.head_repo.owner),
            "mergeCommit": self._commit(repo, pull.merge_commit),
            "autoMergeRequest": pull.auto_merge and {"mergeMethod": pull.auto_merge.upper()},
            "reviewDecision": pull.review_decision,
            "statusCheckRollup": lambda: self._rollup(repo, pull.head),
            "commits": {"totalCount": len(pull.commits)},
            "labels": lambda first: _page(pull.labels, lambda name: {"name": name}, first),
            "latestOpinionatedReviews": lambda **options: self._reviews(pull, **options),
        }

    def comment(self, comment):
        mine = comment.author == self.grant.login
        return {"id": comment.id, "url": comment.url, "body": comment.body, "viewerDidAuthor": mine}

    def _issue(self, issue):
        return {
            "__typename": "Issue",
            "id": issue.id,
            "comments": lambda **paging: _page(issue.comments, self.comment, **paging),
        }

    def _thread(self, repo, number):
        if number not in repo.threads:
            raise ApiError(404, f"Could not resolve to an issue or pull request with the number of {number}.")
        thread = repo.threads[number]
        return self.pull(thread) if isinstance(thread, FakePull) else self._issue(thread)

    def _numbered_pull(self, repo, number):
        if not isinstance(repo.threads.get(number), FakePull):
            raise ApiError(404, f"Could not resolve to a PullRequest with the number of {number}.")
        return self.pull(repo.threads[number])

    def _pulls(self, repo, states=None, head_ref_name=None, base_ref_name=None, order_by=None, **paging):
        pulls = [
            pull
            for pull in repo.pulls
            if (not states or pull.state.upper() in states)
            and head_ref_name in (None, pull.head_branch)
            and base_ref_name in (None, pull.base_branch)
        ]
        return _page(_ordered(pulls, order_by), self.pull, **paging)

    def _commit(self, repo, oid):
        def associated(first, order_by=None):
            network = [repo, repo.parent] if repo.parent else [repo]
            merged = [pull for member in network for pull in member.origins.get(oid, ())]
            pulls = merged or [pull for pull in repo.pulls if pull.state == "open" and oid in pull.commits]
            return _page(_ordered(pulls, order_by), self.pull, first)

        return oid and {
            "__typename": "Commit",
            "oid": oid,
            "associatedPullRequests": associated,
            "statusCheckRollup": lambda: self._rollup(repo, oid),
        }

    def _ref(self, repo, branch):
        protection = repo.protection(branch)
        rule = {
            "requiredApprovingReviewCount": protection.approvals,
            "requiredStatusCheckContexts": protection.checks,
            "requiresSignatures": protection.signatures,
            "requiresLinearHistory": protection.linear,
            "viewerCanPush": self.grant.role(repo) in ("write", "admin"),
        }
        binding = branch in repo.protections and not protection.ruleset and self.grant.login not in protection.bypass
        return repo.tip(branch) and {"name": branch, "refUpdateRule": rule if binding else None}

    def _reviews(self, pull, first, writers_only=False):
        def view(review):
            return {
                "state": review.state,
                "authorCanPushToRepository": pull.repo.can_write(review.author),
                "commit": self._commit(pull.repo, review.commit),
                "author": self._actor(review.author),
            }

        reviews = [review for review in pull.opinions() if not writers_only or pull.repo.can_write(review.author)]
        return _page(reviews, view, first)

    def _rollup(self, repo, commit):
        def contexts(**paging):
            return _page(list(checks), lambda name: {"__typename": "CheckRun", "name": name}, **paging)

        self.grant.require(repo, "checks", "read")
        checks = repo.checks.get(commit, {})
        worst = next((state for state in ("FAILURE", "PENDING", "SUCCESS") if state in checks.values()), None)
        return worst and {"state": worst, "contexts": contexts}

    def _actor(self, login):
        if login is None:
            return None
        if login.endswith("[bot]"):
            return {"__typename": "Bot", "login": login.removesuffix("[bot]")}
        return {
            "__typename": "User",
            "login": login,
            "name": self.hub.names.get(login),
            "databaseId": self.hub.user_id(login),
        }


def _association(repo, login):
    if login == repo.owner:
        return "OWNER"
    return "COLLABORATOR" if login in repo.roles else "NONE"


def _ordered(pulls, order):
    order = order or {"field": "CREATED_AT", "direction": "ASC"}
    by_update = order["field"] == "UPDATED_AT"
    return sorted(
        pulls, key=lambda pull: pull.updated_at if by_update else pull.id, reverse=order["direction"] == "DESC"
    )


def _page(items, view, first, after=None):
    if not 0 < first <= 100:
        raise ApiError(422, f"Requesting {first} records on the connection exceeds the `first` limit of 100 records.")
    start = int(after or 0)
    return {
        "nodes": [view(item) for item in items[start : start + first]],
        "pageInfo": {"hasNextPage": start + first < len(items), "endCursor": str(start + first)},
    }


def _time(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%FT%TZ}"
