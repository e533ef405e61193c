"""Reads pull requests, many to a call."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from bot.errors import UsageError
from bot.forge.github import queries
from bot.forge.github.faults import ForbiddenError, Purpose, RateLimitError
from bot.forge.github.replies import field, nodes, read_checks, read_pull
from bot.forge.github.transport import Json, Transport
from bot.forge.protocol import AccessApi, PullsApi, UnavailableError
from bot.forge.records import PolledPulls, PullRequest, PullState, PullStatus

Key = TypeVar("Key", int, str)

READ_PULLS = Purpose("read pull requests", "pull-requests: read")
_READ_STATUS = Purpose("read pull requests and their checks", "pull-requests: read, checks: read, statuses: read")
_COMMITS_PER_CALL = 250
_PULLS_PER_CALL = 100


class Pulls(PullsApi):
    def __init__(self, transport: Transport, access: AccessApi) -> None:
        self._transport = transport
        self._access = access
        self._host = transport.address.host

    def get(self, number: int) -> PullRequest:
        return read_pull(self._one(queries.pulls, READ_PULLS, number), self._host)

    def status(self, number: int) -> PullStatus:
        return self._read_status(self._one(queries.statuses, _READ_STATUS, number), None, {})

    def check_names(self, status: PullStatus) -> set[str]:
        if status.checks == "none":
            return set()
        path = "object", "statusCheckRollup", "contexts"
        return {
            node.get("name") or node["context"]
            for page in self._transport.pages(queries.CHECK_NAMES, _READ_STATUS, *path, commit=status.pull.head)
            for node in nodes(page["object"]["statusCheckRollup"]["contexts"])
        }

    def states(self, numbers: Iterable[int]) -> dict[int, PullState]:
        return {number: node["state"].lower() for number, node in self._many(queries.states, READ_PULLS, numbers)}

    def merged_by_commit(self, commits: Iterable[str], branch: str | None = None) -> dict[str, PullRequest]:
        numbers = {}
        for commit, reply, node in self._batches(queries.origins, READ_PULLS, commits, _COMMITS_PER_CALL):
            # A fork's commits also name the PRs of its parent, whose numbers mean something else here.
            ranked = [
                (x["baseRefName"] != branch, field(x["mergeCommit"], "oid") != commit, x["mergedAt"], x["number"])
                for x in nodes(node.get("associatedPullRequests"))
                if x["mergedAt"] and x["repository"]["id"] == reply["id"]
            ]
            if ranked:
                numbers[commit] = min(ranked)[-1]
        found = self._many(queries.pulls, READ_PULLS, numbers.values())
        pulls = {number: read_pull(node, self._host) for number, node in found}
        if missing := set(numbers.values()) - pulls.keys():
            raise UnavailableError(f"GitHub names {self._label(min(missing))} but does not show it; try again later")
        return {commit: pulls[number] for commit, number in numbers.items()}

    def poll(self, previous: PolledPulls | None = None) -> PolledPulls:
        """Reads what was updated since `previous`, so that an idle poll costs one call.

        A check that finishes does not count as an update, so it also reads 100 more PRs in turn, pending ones first.
        """
        known = {status.pull.number: status for status in previous.statuses} if previous else {}
        due = _due_for_reading(known)
        fresh, updated_at = self._list_updated(previous.updated_at, due) if previous else self._list_open()
        writers: dict[str, bool] = {}
        kept = [status for number, status in known.items() if number not in fresh and number not in due]
        still_open = {number: node for number, node in fresh.items() if node["state"] == "OPEN"}
        read = [self._read_status(node, known.get(number), writers) for number, node in still_open.items()]
        return PolledPulls((*kept, *read), updated_at)

    def _list_open(self) -> tuple[dict[int, Json], str]:
        pages = list(self._transport.pages(queries.OPEN_PULLS, _READ_STATUS, "pullRequests"))
        # The first page's time, so that the next poll sees what changed during the paging.
        updated_at = max((node["updatedAt"] for node in nodes(pages[0]["newest"])), default="")
        return {node["number"]: node for page in pages for node in nodes(page["pullRequests"])}, updated_at

    def _list_updated(self, since: str, due: list[int]) -> tuple[dict[int, Json], str]:
        """What was updated, along with the PRs that are `due`."""
        replies = list(self._batches(queries.updates, _READ_STATUS, due, _PULLS_PER_CALL))
        listed = nodes(replies[-1][1]["pullRequests"]) if replies else []
        if not any(node["updatedAt"] <= since for node in listed):
            listed = []
            for page in self._transport.pages(queries.UPDATED_PULLS, _READ_STATUS, "pullRequests"):
                listed += nodes(page["pullRequests"])
                if any(node["updatedAt"] <= since for node in listed):
                    break
        found = {number: node for number, _, node in replies} | {node["number"]: node for node in listed}
        return found, max((node["updatedAt"] for node in listed), default=since)

    def _read_status(self, node: Json, earlier: PullStatus | None, writers: dict[str, bool]) -> PullStatus:
        pull = read_pull(node, self._host)
        # Trust can cost a call, so it is settled once for each head.
        trusted = earlier.trusted if earlier and earlier.pull.head == pull.head else self._is_trusted(node, writers)
        return PullStatus(pull, read_checks(node), node["reviewDecision"] == "REVIEW_REQUIRED", trusted)

    def _is_trusted(self, node: Json, writers: dict[str, bool]) -> bool:
        if not node["isCrossRepository"]:
            return True
        author = field(node["author"], "login")
        # Whoever owns the fork can push to the PR, no matter who opened it.
        if author is None or author != field(node["headRepositoryOwner"], "login"):
            return False
        if node["authorAssociation"] not in ("OWNER", "MEMBER", "COLLABORATOR"):
            return False
        if author not in writers:
            # Members and collaborators may have read access only. If the token cannot tell, they are strangers.
            writers[author] = False
            with suppress(ForbiddenError):
                writers[author] = self._access.can_write(author)
        return writers[author]

    def _one(self, query: Callable[[int], str], purpose: Purpose, number: int) -> Json:
        for _, node in self._many(query, purpose, [number]):
            return node
        raise UsageError(f"{self._label(number)} is not a pull request; check the number")

    def _many(self, query: Callable[[int], str], purpose: Purpose, numbers: Iterable[int]) -> list[tuple[int, Json]]:
        possible = (number for number in numbers if 0 < number < 2**31)  # GraphQL's Int; more would fail the call.
        return [(number, node) for number, _, node in self._batches(query, purpose, possible, _PULLS_PER_CALL)]

    def _batches(
        self, query: Callable[[int], str], purpose: Purpose, keys: Iterable[Key], size: int
    ) -> Iterator[tuple[Key, Json, Json]]:
        """Each key that exists, with the whole reply and the key's node."""
        pending = list(dict.fromkeys(keys))

        def read_next() -> Json:
            nonlocal size
            variables = {f"k{index}": key for index, key in enumerate(pending[:size])}
            try:
                return self._transport.query(query(len(variables)), purpose, **variables)
            except UnavailableError as error:
                # GitHub gives a query ten seconds, and reports a slow one like any other outage.
                if not isinstance(error, RateLimitError):
                    size = max(size // 2, 10)
                raise

        while pending:
            reply = self._transport.retry(read_next)
            for index, key in enumerate(pending[:size]):
                if node := reply[f"k{index}"]:
                    yield key, reply, node
            del pending[:size]

    def _label(self, number: int) -> str:
        return f"{self._transport.address.full_name}#{number}"


def _due_for_reading(known: dict[int, PullStatus]) -> list[int]:
    """One call's worth. Pending checks get only half of it ahead of their turn, since some never finish."""
    pending = [number for number, status in known.items() if status.checks == "pending"]
    return list(dict.fromkeys([*pending[: _PULLS_PER_CALL // 2], *known]))[:_PULLS_PER_CALL]
