"""Opens and maintains the bot's pull requests. Every step is safe to repeat, and writes only what differs."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from bot.errors import NeedsPersonError
from bot.forge.github import queries
from bot.forge.github.faults import Purpose, RefusedError
from bot.forge.github.pulls import READ_PULLS
from bot.forge.github.replies import nodes, read_pull
from bot.forge.github.text import BODY_LIMIT, TITLE_LIMIT, fit
from bot.forge.github.transport import Transport
from bot.forge.protocol import OwnPullsApi, PullsApi
from bot.forge.records import BranchPulls, MergeMethod, PullRequest

_OPEN = Purpose("open a pull request", "pull-requests: write")
_EDIT = Purpose("edit a pull request", "pull-requests: write")
_REQUEST_REVIEW = Purpose("request reviews", "pull-requests: write")
_DRAFT = Purpose("change a pull request's draft state", "pull-requests: write, contents: write")
_AUTO_MERGE = Purpose("set auto-merge", "pull-requests: write, contents: write")
_MERGE = Purpose("merge a pull request", "pull-requests: write, contents: write")


_NOTHING_TO_WAIT_FOR = ("in clean status", "in unstable status", "Protected branch rules not configured")


class OwnPulls(OwnPullsApi):
    def __init__(self, transport: Transport, pulls: PullsApi) -> None:
        self._transport = transport
        self._pulls = pulls
        self._host = transport.address.host

    def find(self, head: str, base: str) -> BranchPulls:
        return self._find(head, base)[1]

    def create(self, head: str, base: str, title: str, body: str, *, draft: bool = False) -> PullRequest:
        fields = {"title": fit(title, TITLE_LIMIT), "body": fit(body, BODY_LIMIT), "draft": draft}
        repository, (earlier, _) = self._find(head, base)
        if earlier and earlier.state == "open":
            return earlier
        sent, branches = False, {"headRefName": head, "baseRefName": base}

        def attempt() -> PullRequest:
            nonlocal sent
            # In any state: what a lost request opened may have been closed or merged during the wait.
            if sent and (created := self.find(head, base).latest) and (not earlier or created.number != earlier.number):
                return created
            sent = True
            try:
                return self._mutate(queries.CREATE_PULL, _OPEN, repositoryId=repository, **branches, **fields)
            except RefusedError as error:
                if "already exists" in str(error) and (rival := self.find(head, base).latest) and rival.state == "open":
                    return rival
                raise

        return self._transport.retry(attempt)

    def update(self, pull: PullRequest, title: str, body: str) -> PullRequest:
        title, body = fit(title, TITLE_LIMIT), fit(body, BODY_LIMIT)
        if (title, body) == (pull.title, fit(pull.body, BODY_LIMIT)):
            return pull
        return self._mutate(queries.UPDATE_PULL, _EDIT, pullRequestId=pull.node_id, title=title, body=body)

    def add_labels(self, pull: PullRequest, labels: Sequence[str]) -> PullRequest:
        present = {label.casefold() for label in pull.labels}
        missing = [label for label in labels if label.casefold() not in present]
        if not missing:
            return pull
        reply = self._transport.rest("POST", f"/issues/{pull.number}/labels", _EDIT, {"labels": missing})
        return replace(pull, labels=tuple(label["name"] for label in reply))

    def request_reviews(self, pull: PullRequest, reviewers: Sequence[str]) -> None:
        # GitHub refuses the whole request if it names the author.
        author = (pull.author or "").casefold()
        people = [name for name in reviewers if "/" not in name and name.casefold() != author]
        teams = [name.partition("/")[2] for name in reviewers if "/" in name]
        if people or teams:
            body = {"reviewers": people, "team_reviewers": teams}
            self._transport.rest("POST", f"/pulls/{pull.number}/requested_reviewers", _REQUEST_REVIEW, body)

    def set_draft(self, pull: PullRequest, draft: bool) -> PullRequest:
        mutation = queries.MAKE_DRAFT if draft else queries.MAKE_READY
        return self._change(pull, lambda pull: pull.draft == draft, mutation, _DRAFT)

    def set_auto_merge(self, pull: PullRequest, method: MergeMethod | None) -> PullRequest:
        def done(pull: PullRequest) -> bool:
            return pull.auto_merge == method or pull.state == "merged"

        if method is None:
            return self._change(pull, done, queries.DISABLE_AUTO_MERGE, _AUTO_MERGE)
        try:
            return self._change(pull, done, queries.ENABLE_AUTO_MERGE, _AUTO_MERGE, mergeMethod=method.upper())
        except RefusedError as error:
            if any(phrase in str(error) for phrase in _NOTHING_TO_WAIT_FOR):
                return pull
            raise

    def merge(self, pull: PullRequest, method: MergeMethod) -> PullRequest:
        fields = {"mergeMethod": method.upper(), "expectedHeadOid": pull.head}
        try:
            return self._change(pull, lambda pull: pull.state == "merged", queries.MERGE_PULL, _MERGE, **fields)
        except RefusedError as error:
            raise NeedsPersonError(f"{error} See {pull.url}") from None

    def close(self, pull: PullRequest) -> PullRequest:
        return self._change(pull, lambda pull: pull.state != "open", queries.CLOSE_PULL, _EDIT)

    def _find(self, head: str, base: str) -> tuple[str, BranchPulls]:
        """Also returns the repository's id, which `create` needs."""
        own: list[PullRequest] = []
        for page in self._transport.pages(queries.BRANCH_PULLS, READ_PULLS, "pullRequests", head=head, base=base):
            # Anyone can give a fork's branch the same name.
            own += [read_pull(x, self._host) for x in nodes(page["pullRequests"]) if not x["isCrossRepository"]]
            if any(pull.state == "merged" for pull in own):
                break
        latest = next((pull for pull in own if pull.state == "open"), own[0] if own else None)
        return page["id"], BranchPulls(latest, next((pull for pull in own if pull.state == "merged"), None))

    def _change(
        self, pull: PullRequest, done: Callable[[PullRequest], bool], mutation: str, purpose: Purpose, **fields: object
    ) -> PullRequest:
        """Send a mutation that GitHub would refuse a second time."""
        if done(pull):
            return pull
        sent = False

        def attempt() -> PullRequest:
            nonlocal sent
            if sent and done(current := self._pulls.get(pull.number)):
                return current
            sent = True
            return self._mutate(mutation, purpose, pullRequestId=pull.node_id, **fields)

        return self._transport.retry(attempt)

    def _mutate(self, mutation: str, purpose: Purpose, **fields: object) -> PullRequest:
        return read_pull(self._transport.mutate(mutation, purpose, **fields)["pullRequest"], self._host)
