"""Delivery by pull request.

The pull request's branch is the destination, so whatever people and decisions put there stays. Only a branch that
holds nothing but what the bot can make again is ever replaced.
"""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.config import Config, Mirror
from bot.errors import UsageError
from bot.git.cache import digest
from bot.git.signing import sign
from bot.replay.context import Context
from bot.replay.locate import Located, locate
from bot.replay.write import Draft
from bot.workflows.delivery import branch_of
from bot.workflows.pulls import body, branch
from bot.workflows.pulls.flags import Flags
from bot.workflows.results import MirrorResult, Stop
from bot.workflows.sides import Sides
from bot.workflows.stops import Words

if TYPE_CHECKING:
    from bot.github import PullRequest


class _Outset(Struct):
    """How things stood when a run started."""

    branch: str
    base: str
    tip: str | None  # The branch's.
    pull: "PullRequest | None"  # The open one, or else the latest.
    start: str  # What the run builds on.
    position: Located  # At the base.
    is_replaceable: bool = True
    notes: list[str] = []


class PullRequestDelivery:
    def __init__(
        self, config: Config, sides: Sides, mirror: Mirror, *, asked_for: bool, source: "PullRequest | None" = None
    ) -> None:
        """`source` is the open upstream pull request that this one mirrors."""
        self._wanted = config.destination
        self._sides = sides
        self._mirror = mirror
        self._asked_for = asked_for
        self._source = source
        self._conflict: str | None = None
        self.open_pull_request: str | None = None
        # As foreseen. `keep`: the branch has this work already, and at most the text changes.
        self.action: Literal["none", "close", "keep", "offer"] = "none"

    def start(self, context: Context) -> Located:
        destination, api = self._sides.hosted_destination, self._sides.destination_api
        if not destination.tip:
            raise UsageError(f"{destination.label} is empty, and a pull request needs a commit to start from.")
        name = branch_of(destination, self._mirror, self._source.number if self._source else None)
        base, tip = destination.tip, destination.heads().get(f"refs/heads/{name}")
        pull, merged = api.own_pulls.find(name, str(destination.branch)) if api else (None, None)
        self.open_pull_request = pull.url if pull and pull.state == "open" else None
        lent = branch.dropped_by_squash(context, base, merged)
        outset = self._outset = _Outset(name, base, tip, pull, base, locate(context, lent))
        if not tip or not context.monorepo.obtain(tip) or context.monorepo.reaches(base, tip):
            return outset.position
        if pull and pull.state == "merged":
            branch.require_nothing_stranded(context, base, tip, pull, name)
            return outset.position
        outset.is_replaceable = bool(pull and Flags.of(pull.body).replaceable == tip)
        is_outdated = branch.is_outdated(context, base, tip, context.view(outset.position.position).layout.homes)
        is_growing = self.open_pull_request and not self._source and branch.markers_between(context, base, tip)
        if outset.is_replaceable and (is_outdated or not is_growing):
            return outset.position
        merge = branch.merge_base_in(context, base, tip, lent) if is_outdated else None
        if is_outdated and not merge:
            outset.notes.append(f"`{name}` conflicts with `{destination.branch}`. Merge that into it by hand.")
        context.monorepo_tip = self._signed(context, merge) if merge else tip
        located = locate(context, lent)
        if outset.is_replaceable and not context.upstream.reaches(context.upstream_tip, located.position.base):
            context.monorepo_tip = base  # Upstream dropped commits that the base branch never got.
            return outset.position
        outset.start = context.monorepo_tip
        return located

    def foresee(self, context: Context, drafts: Sequence[Draft], result: MirrorResult) -> MirrorResult:
        outset, pull = self._outset, self._outset.pull
        result = replace(result, notes=[*result.notes, *outset.notes])
        blocked = _blocked(result)
        self._conflict = self._digest_of(context, blocked) if blocked else None
        if not drafts and outset.start == outset.base and not blocked:
            self.action = "close" if self.open_pull_request and not (result.stop or result.held) else "none"
            return result
        if pull and self._was_declined(context, pull, drafts):
            self.action = "none"
            note = f"{pull.url} was closed, and there is nothing new to offer."
            return replace(result, commits=[], tests=[], notes=[*result.notes, note])
        result = replace(result, pull_request=self.open_pull_request)
        is_made_anew = self.open_pull_request and outset.start == outset.base
        if is_made_anew and outset.tip and branch.is_same_work(context, outset.base, outset.tip, drafts):
            self.action = "keep"
            return replace(result, commits=[], tests=[])
        self.action = "offer"
        return result

    def finish(self, context: Context, head: str | None, result: MirrorResult, job: Words) -> MirrorResult | None:
        own, outset = self._sides.required_api("A pull request").own_pulls, self._outset
        destination, pull, blocked = self._sides.hosted_destination, outset.pull, _blocked(result)
        if pull and self.action == "close":
            own.close(own.update(pull, pull.title, body.ended(pull.body, "Nothing is left to bring.")))
        if self.action in ("none", "close"):
            return result
        head = head or outset.start
        if outset.tip and self.action == "keep":
            head = outset.tip
        elif head == outset.base:
            # GitHub opens no pull request without a commit.
            head = self._signed(
                context, branch.commit_on(context, [head], "Wait for a conflict to be settled", {}, head)
            )
        if head != outset.tip and not destination.push(
            context.monorepo, f"refs/heads/{outset.branch}", outset.tip, head
        ):
            return None
        has_decision = any(each.kind not in ("sync", "found") for each in result.commits)
        is_decided = self._asked_for or (has_decision and not self._source)
        flags = Flags(replaceable=head if outset.is_replaceable and not is_decided else None, conflict=self._conflict)
        stopped = body.conflict(context, blocked, job) if blocked else ""
        title, text = body.describe(context, outset.position.position, outset.base, head, stopped, self._source)
        shown = self._show(title, text, flags, blocked=bool(blocked))
        # What upstream has not merged never lands unseen.
        notes = [] if shown.draft or self._source else self._auto_merge(context, shown, head)
        return replace(result, head=head, pull_request=shown.url, notes=[*result.notes, *notes])

    def _show(self, title: str, text: str, flags: Flags, *, blocked: bool) -> "PullRequest":
        """Brings the pull request in line, writing only what differs."""
        own, wanted = self._sides.required_api("A pull request").own_pulls, self._wanted.pull_request
        pull = self._outset.pull if self.open_pull_request else None
        if not pull:
            first = replace(flags, drafted=blocked and not wanted.draft, unasked=bool(wanted.reviewers))
            base = str(self._sides.hosted_destination.branch)
            pull = own.create(self._outset.branch, base, title, first.on(text), draft=blocked or wanted.draft)
        earlier = Flags.of(pull.body)
        flags = replace(flags, drafted=blocked and (earlier.drafted or not pull.draft))
        if earlier.drafted and not blocked:
            pull = own.set_draft(pull, False)
        if earlier.unasked:
            own.request_reviews(pull, wanted.reviewers)
        pull = own.update(pull, title, flags.on(text))
        return own.add_labels(own.set_draft(pull, True) if blocked else pull, wanted.labels)

    def _auto_merge(self, context: Context, pull: "PullRequest", head: str) -> list[str]:
        own, method = self._sides.required_api("A pull request").own_pulls, self._wanted.pull_request.auto_merge
        if not method:
            return []
        if method == "rebase" and (objection := branch.rebase_objection(context, self._outset.base, head, pull.url)):
            own.set_auto_merge(pull, None)
            return [objection]
        pull = own.set_auto_merge(pull, method)
        if pull.state == "open" and not pull.auto_merge:
            pull = own.merge(dataclasses.replace(pull, head=head), method)
        if pull.state == "merged":
            self._sides.forget_tips(self._sides.hosted_destination)
        return []

    def _was_declined(self, context: Context, pull: "PullRequest", drafts: Sequence[Draft]) -> bool:
        """Whether a person closed a pull request that had all that a new one would have."""
        outset, flags = self._outset, Flags.of(pull.body)
        if self._asked_for or pull.state != "closed" or flags.ended or self._conflict not in (None, flags.conflict):
            return False
        context.monorepo.obtain(pull.head)
        offered = {(marker.rev, marker.rules) for marker in branch.markers_between(context, outset.base, pull.head)}
        markers = [*branch.markers_between(context, outset.base, outset.start), *(draft.marker for draft in drafts)]
        return all((marker.rev, marker.rules) in offered for marker in markers)

    def _digest_of(self, context: Context, stop: Stop) -> str:
        """Changes with the conflict, and with the mirrored files that wait behind it."""
        layout = context.view(context.fresh).layout
        files = context.upstream.files(self._source.head if self._source else context.upstream_tip, layout.sources)
        waiting = [(source, entry) for source, entry in files.items() if layout.place(source)]
        return digest(stop.upstream_commit, stop.paths, waiting)[:12]

    def _signed(self, context: Context, commit: str) -> str:
        return sign(context.bench, context.monorepo.repository, [commit])[0] if self._wanted.sign else commit


def _blocked(result: MirrorResult) -> Stop | None:
    """The stop, if it is a step that cannot be applied."""
    return result.stop if result.stop and result.stop.paths else None
