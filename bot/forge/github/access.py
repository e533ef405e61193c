"""Who may do what: people, the token, and the rules on a branch."""

from itertools import count
from urllib.parse import quote

from bot.forge.github import queries
from bot.forge.github.faults import ForbiddenError, NotFoundError, Purpose
from bot.forge.github.replies import field
from bot.forge.github.transport import Json, Transport
from bot.forge.protocol import AccessApi
from bot.forge.records import BranchRules, MergeMethod, RepositoryFacts

_READ_SETTINGS = Purpose("read the settings", "contents: read")
_READ_PERMISSION = Purpose("read a user's permission", "metadata: read")
_RULES_PER_PAGE = 100
_MERGE_SETTINGS: dict[MergeMethod, str] = {
    "merge": "mergeCommitAllowed",
    "squash": "squashMergeAllowed",
    "rebase": "rebaseMergeAllowed",
}


class Access(AccessApi):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def can_write(self, login: str) -> bool:
        return self.permission(login) in ("write", "admin")

    def permission(self, login: str) -> str:
        """GitHub counts the maintain role as write, and triage as read."""
        try:
            reply = self._transport.rest("GET", f"/collaborators/{quote(login, safe='')}/permission", _READ_PERMISSION)
        except NotFoundError as error:
            if "is not a user" in str(error):
                return "none"
            raise
        return str(reply["permission"])

    def facts(self) -> RepositoryFacts:
        node = self._transport.query(queries.REPOSITORY, _READ_SETTINGS)
        can_push = None
        if (granted := self._transport.token().permissions) is not None:
            can_push = granted.get("contents") == "write"
        elif node["viewerPermission"]:
            can_push = node["viewerPermission"] in ("WRITE", "MAINTAIN", "ADMIN")
        return RepositoryFacts(
            full_name=node["nameWithOwner"],
            archived=node["isArchived"],
            can_push=can_push,
            merge_methods=tuple(method for method, setting in _MERGE_SETTINGS.items() if node[setting]),
            auto_merge_allowed=node["autoMergeAllowed"],
        )

    def branch_rules(self, branch: str, *, bypassed_too: bool = False) -> BranchRules:
        """Of the rules that a token may bypass, GitHub shows it only the rulesets."""
        node = self._transport.query(queries.PROTECTION, _READ_SETTINGS, ref=f"refs/heads/{branch}")
        protection = field(node["ref"], "refUpdateRule") or {}
        rules = self._rules(branch) if bypassed_too else self._binding_rules(branch)
        kinds = {rule["type"] for rule in rules}
        checks = [name for name in protection.get("requiredStatusCheckContexts") or () if name] + [
            check["context"]
            for rule in rules
            if rule["type"] == "required_status_checks"
            for check in rule["parameters"]["required_status_checks"]
        ]
        # Apps have no viewer permission, so the answer for them is not relied on.
        barred = bool(node["viewerPermission"]) and protection.get("viewerCanPush") is False
        return BranchRules(
            requires_pull_request=bool(
                protection.get("requiredApprovingReviewCount") or kinds & {"pull_request", "merge_queue"}
            ),
            required_checks=tuple(dict.fromkeys(checks)),
            requires_signatures=bool(protection.get("requiresSignatures") or "required_signatures" in kinds),
            requires_linear_history=bool(protection.get("requiresLinearHistory") or "required_linear_history" in kinds),
            restricts_pushes=barred or "update" in kinds,
        )

    def preflight(
        self, branch: str, *, pull_request: bool, signed: bool = False, auto_merge: MergeMethod | None = None
    ) -> list[str]:
        facts, rules, token = self.facts(), self.branch_rules(branch), self._transport.token()
        name = facts.full_name
        found = []
        if facts.archived:
            found.append(f"{name} is archived; unarchive it, or choose another destination")
        if facts.can_push is False:
            found.append(f"{token.source} cannot push to {name}; give it the permission `contents: write`")
        if pull_request and token.permissions is not None and token.permissions.get("pull_requests") != "write":
            found.append(f"{token.source} cannot open PRs in {name}; give it the permission `pull-requests: write`")
        if not pull_request and not rules.allows_push:
            fix = 'set deliver = "pull-request", or let the bot bypass its rules'
            found.append(f"{branch} of {name} is protected; {fix}")
        if rules.requires_signatures and not signed:
            found.append(f"{branch} of {name} requires signed commits; give the bot a signing key")
        if auto_merge and not facts.auto_merge_allowed:
            found.append(f'{name} has auto-merge off; turn on "Allow auto-merge" under Settings > General')
        methods = rules.allowed(facts.merge_methods)
        if auto_merge and auto_merge not in methods:
            found.append(f"{branch} of {name} does not take the {auto_merge} method; use {' or '.join(methods)}")
        return found

    def _rules(self, branch: str) -> list[Json]:
        rules: list[Json] = []
        for page in count(1):
            path = f"/rules/branches/{quote(branch, safe='')}?per_page={_RULES_PER_PAGE}&page={page}"
            try:
                listed = self._transport.rest("GET", path, _READ_SETTINGS)
            except (NotFoundError, ForbiddenError) as error:
                # Older Enterprise hosts, and private repositories on the free plan, have no rulesets.
                if isinstance(error, NotFoundError) or "Upgrade to GitHub" in str(error):
                    return []
                raise
            rules += listed
            if len(listed) < _RULES_PER_PAGE:
                break
        return rules

    def _binding_rules(self, branch: str) -> list[Json]:
        rules = self._rules(branch)
        bypassed = {ruleset for ruleset in {rule["ruleset_id"] for rule in rules} if self._can_bypass(ruleset)}
        return [rule for rule in rules if rule["ruleset_id"] not in bypassed]

    def _can_bypass(self, ruleset: int) -> bool:
        reply = self._transport.rest("GET", f"/rulesets/{ruleset}", _READ_SETTINGS)
        return reply.get("current_user_can_bypass") in ("always", "exempt")
