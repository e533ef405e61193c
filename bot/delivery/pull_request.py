"""Delivery by pull request."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.delivery.protocol import Base
from bot.delivery.pull_body import Flags, closed_body, describe_pull, stopped_section
from bot.delivery.pull_branch import BotBranch
from bot.engine import NewCommit, view_at
from bot.errors import UsageError
from bot.forge import OwnPullsApi, PullRequest
from bot.git import Repository, digest, sign
from bot.history import read_history
from bot.provenance import Kind, Position, bot_branch
from bot.report import MirrorResult, Stop
from bot.repos import Repos
from bot.rules import Rules
from bot.session import Session


class _Found(Struct, frozen=True):
    """How the bot's branch stood when a run started."""

    branch: BotBranch
    name: str
    tip: str | None
    pull: PullRequest | None  # The open one, or else the latest.
    position: Position  # At the base.
    is_replaceable: bool = True  # It holds only what the bot can make again.
    notes: Sequence[str] = ()


class PullRequestDelivery:
    """Delivers onto the branch of a pull request, on top of what people have put there.

    `asked_for` means that a person wants this very change, so a pull request that was closed does not hold it back.
    `mirrored_pull` is the open upstream pull request that this one mirrors, if any.
    """

    def __init__(self, session: Session, *, asked_for: bool, mirrored_pull: PullRequest | None = None) -> None:
        self._session, self._wanted = session, session.config.destination
        self._asked_for, self._mirrored_pull = asked_for, mirrored_pull
        self._conflict_digest: str | None = None
        self.destination: Repository = session.hosted_destination
        self.open_pull_request: str | None = None
        # What `preview` decided. `keep`: the branch has this work already, and at most the text changes.
        self.action: Literal["none", "close", "keep", "offer"] = "none"

    def base(self, repos: Repos, rules: Rules) -> Base:
        """The bot's branch, or the base branch if the bot's can be made anew."""
        destination, api = self._session.hosted_destination, self._session.destination_api
        if not destination.tip:
            raise UsageError(f"{destination.label} is empty, and a pull request needs a commit to start from.")
        name = bot_branch(destination, rules.name, self._mirrored_pull.number if self._mirrored_pull else None)
        branch, tip = BotBranch(repos, rules, destination.tip), destination.heads().get(name)
        pull, merged = api.own_pulls.find(name, str(destination.branch)) if api else (None, None)
        self.open_pull_request = pull.url if pull and pull.state == "open" else None
        squashed = branch.lost_in_squash(merged)
        anew = Base(repos, rules, read_history(repos, rules, squashed))
        self._found = _Found(branch, name, tip, pull, anew.reading.position)
        if not tip or not repos.monorepo.fetch_commits(tip) or repos.monorepo.is_ancestor(tip, branch.base):
            return anew
        if pull and pull.state == "merged":
            branch.require_nothing_stranded(tip, pull, name)
            return anew
        is_replaceable = bool(pull and Flags.of(pull.body).replaceable == tip)
        is_outdated = branch.is_outdated(tip, view_at(repos, rules, anew.reading.position).layout.mirror_roots)
        is_growing = self.open_pull_request and not self._mirrored_pull and branch.markers(tip)
        if is_replaceable and (is_outdated or not is_growing):
            return anew
        merge = branch.merge_base_into(tip, squashed) if is_outdated else None
        note = f"`{name}` conflicts with `{destination.branch}`. Merge that into it by hand."
        notes = [note] if is_outdated and not merge else []
        self._found = replace(self._found, is_replaceable=is_replaceable, notes=notes)
        repos = replace(repos, monorepo_tip=self._signed(repos, merge) if merge else tip)
        reading = read_history(repos, rules, squashed)
        if is_replaceable and not repos.upstream.is_ancestor(reading.position.at, repos.upstream_tip):
            return anew  # Upstream dropped commits that the base branch never got.
        return Base(repos, rules, reading)

    def preview(self, base: Base, commits: Sequence[NewCommit], result: MirrorResult) -> MirrorResult:
        found, blocked, start = self._found, _blocked(result), str(base.repos.monorepo_tip)
        result, is_anew = replace(result, notes=[*result.notes, *found.notes]), start == found.branch.base
        self._conflict_digest = self._digest_of(base, blocked) if blocked else None
        if not commits and is_anew and not blocked:
            self.action = "close" if self.open_pull_request and not (result.stop or result.held) else "none"
            return result
        if found.pull and self._was_declined(found.pull, start, commits):
            self.action = "none"
            note = f"{found.pull.url} was closed, and there is nothing new to offer."
            return replace(result, commits=[], tests=[], notes=[*result.notes, note])
        result, tip = replace(result, pull_request=self.open_pull_request), self.open_pull_request and found.tip
        self.action = "keep" if is_anew and tip and found.branch.has_same_work(tip, commits) else "offer"
        return replace(result, commits=[], tests=[]) if self.action == "keep" else result

    def publish(self, base: Base, head: str | None, result: MirrorResult) -> MirrorResult | None:
        own, found, repos, blocked = self._session.required_api().own_pulls, self._found, base.repos, _blocked(result)
        if found.pull and self.action == "close":
            body = closed_body(found.pull.body, "Nothing is left to bring.")
            own.close(own.update(found.pull, found.pull.title, body))
        if self.action in ("none", "close"):
            return result
        head = head or str(repos.monorepo_tip)
        if found.tip and self.action == "keep":
            head = found.tip
        elif head == found.branch.base:  # A pull request cannot be opened without a commit.
            head = self._signed(repos, found.branch.commit("Wait for a conflict to be settled"))
        if head != found.tip and not self._session.hosted_destination.push(repos.monorepo, found.name, found.tip, head):
            return None
        is_plain_sync = all(each.kind in (Kind.SYNC, Kind.FOUND) for each in result.commits)
        is_requested = self._asked_for or not (is_plain_sync or self._mirrored_pull)
        flags = Flags(head if found.is_replaceable and not is_requested else None, conflict=self._conflict_digest)
        stopped = stopped_section(base.rules, blocked) if blocked else ""
        title, body = describe_pull(found.branch, found.position, head, stopped, self._mirrored_pull)
        pull = self._open_or_update(own, title, body, flags, bool(blocked))
        # What upstream has not merged is never merged here without a person.
        notes = [] if pull.draft or self._mirrored_pull else self._auto_merge(own, pull, head)
        return replace(result, head=head, pull_request=pull.url, notes=[*result.notes, *notes])

    def _open_or_update(self, own: OwnPullsApi, title: str, body: str, flags: Flags, is_blocked: bool) -> PullRequest:
        wanted, pull = self._wanted.pull_request, self._found.pull if self.open_pull_request else None
        if not pull:
            first = replace(flags, drafted=is_blocked and not wanted.draft, unasked=bool(wanted.reviewers))
            into = str(self.destination.branch)
            pull = own.create(self._found.name, into, title, first.on(body), draft=is_blocked or wanted.draft)
        earlier = Flags.of(pull.body)
        flags = replace(flags, drafted=is_blocked and (earlier.drafted or not pull.draft))
        if earlier.drafted and not is_blocked:
            pull = own.set_draft(pull, False)
        if earlier.unasked:
            own.request_reviews(pull, wanted.reviewers)
        pull = own.update(pull, title, flags.on(body))
        return own.add_labels(own.set_draft(pull, True) if is_blocked else pull, wanted.labels)

    def _auto_merge(self, own: OwnPullsApi, pull: PullRequest, head: str) -> list[str]:
        """Has the forge merge the pull request, if the config asks for that. Returns notes for the result."""
        if not (method := self._wanted.pull_request.auto_merge):
            return []
        if method == "rebase" and (refusal := self._found.branch.rebase_refusal(head, pull.url)):
            own.set_auto_merge(pull, None)
            return [refusal]
        pull = own.set_auto_merge(pull, method)
        if pull.state == "open" and not pull.auto_merge:
            pull = own.merge(replace(pull, head=head), method)
        if pull.state == "merged":
            self._session.forget_tips(self.destination)
        return []

    def _was_declined(self, pull: PullRequest, start: str, commits: Sequence[NewCommit]) -> bool:
        """Whether a person closed a pull request that had all that a new one, with `commits` on `start`, would have."""
        branch, flags = self._found.branch, Flags.of(pull.body)
        has_new_conflict = self._conflict_digest not in (None, flags.conflict)
        if self._asked_for or pull.state != "closed" or flags.ended or has_new_conflict:
            return False
        branch.repos.monorepo.fetch_commits(pull.head)
        offered = {(marker.rev, marker.rules) for marker in branch.markers(pull.head)}
        return all((x.rev, x.rules) in offered for x in (*branch.markers(start), *(each.marker for each in commits)))

    def _digest_of(self, base: Base, stop: Stop) -> str:
        """A digest that changes with the conflict, and with upstream's mirrored files.

        Pull requests store it. It hashes a `repr`, so the types here and the wording of causes are part of the format.
        """
        repos, layout = base.repos, view_at(base.repos, base.rules, Position.initial(base.rules)).layout
        tip = self._mirrored_pull.head if self._mirrored_pull else repos.upstream_tip
        files = repos.upstream.files(tip, layout.upstream_roots)
        mirrored = [(path, bytes(entry)) for path, entry in files.items() if layout.placement(path)]
        return digest(stop.upstream_commit, stop.paths, mirrored)[:12]

    def _signed(self, repos: Repos, commit: str) -> str:
        return sign(repos.scratch, self.destination, [commit])[0] if self._wanted.sign else commit


def _blocked(result: MirrorResult) -> Stop | None:
    """The stop, if it is an operation that cannot be applied."""
    return result.stop if result.stop and result.stop.paths else None
