"""Reads GraphQL replies into records, allowing for every field that can be null."""

from typing import Any

from bot.forge.github.hosts import Host
from bot.forge.github.transport import Json
from bot.forge.records import Checks, PullRequest, Reviewer

_CHECKS: dict[str | None, Checks] = {None: "none", "SUCCESS": "passed", "PENDING": "pending", "EXPECTED": "pending"}


def nodes(connection: Json | None) -> list[Json]:
    return [node for node in field(connection, "nodes") or () if node]


def field(node: Json | None, name: str) -> Any:
    return node.get(name) if node else None


def read_pull(node: Json, host: Host) -> PullRequest:
    reviews = [review for review in nodes(node["latestOpinionatedReviews"]) if review["authorCanPushToRepository"]]
    approvers = [
        review["author"]
        for review in reviews
        if review["state"] == "APPROVED" and field(review["commit"], "oid") == node["headRefOid"]
    ]
    auto_merge = field(node["autoMergeRequest"], "mergeMethod")
    return PullRequest(
        number=node["number"],
        node_id=node["id"],
        url=node["url"],
        title=node["title"],
        body=node["body"] or "",
        state=node["state"].lower(),
        draft=node["isDraft"],
        author=field(node["author"], "login"),
        base_branch=node["baseRefName"],
        base=node["baseRefOid"],
        head_branch=node["headRefName"],
        head=node["headRefOid"],
        from_fork=node["isCrossRepository"],
        commit_count=node["commits"]["totalCount"],
        merge_commit=field(node["mergeCommit"], "oid"),
        auto_merge=auto_merge.lower() if auto_merge else None,
        labels=tuple(label["name"] for label in nodes(node["labels"])),
        # Only people are asked for a databaseId, which leaves out bots and deleted accounts.
        approvers=tuple(_read_reviewer(user, host) for user in approvers if field(user, "databaseId")),
        changes_requested=any(review["state"] == "CHANGES_REQUESTED" for review in reviews),
    )


def read_checks(node: Json) -> Checks:
    return _CHECKS.get(field(node["statusCheckRollup"], "state"), "failed")


def _read_reviewer(user: Json, host: Host) -> Reviewer:
    login = user["login"]
    return Reviewer(user["name"] or login, f"{user['databaseId']}+{login}@users.noreply.{host.name}")
