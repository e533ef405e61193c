"""Delivery by pull request.

While the pull request is open its branch is the destination, so whatever people and decisions put there stays. Only a
branch that holds nothing but what the bot can make again is ever replaced.
"""

import dataclasses
from typing import TYPE_CHECKING

from msgspec.structs import replace

from bot.config import Config, Mirror
from bot.errors import UsageError
from bot.git.signing import sign
from bot.replay.context import Context
from bot.replay.locate import Located, locate
from bot.workflows.delivery import branch_of
from bot.workflows.pulls import body, branch
from bot.workflows.results import MirrorResult
from bot.workflows.sides import Sides

if TYPE_CHECKING:
    from bot.github import PullRequest


class PullRequestDelivery:
    def __init__(
        self, config: Config, sides: Sides, mirror: Mirror, *, asked_for: bool, source: "PullRequest | None" = None
    ) -> None:
        """`source` is the open upstream pull request that this one mirrors."""
        self._wanted = config.destination
        self._sides = sides
        self._asked_for = asked_for
        self._source = source
        self._branch = branch_of(mirror, source.number if source else None)
        self._ref = f"refs/heads/{self._branch}"
        self._pull: PullRequest | None = None
        self.open_pull_request: str | None = None
        self._base = ""
        self._tip: str | None = None  # The branch's, as it was found.
        self._start = ""
        self._replaceable = True
        self._notes: list[str] = []

    def start(self, context: Context) -> Located:
        destination, api = self._sides.hosted_destination, self._sides.destination_api
        if not destination.tip:
            raise UsageError(f"{destination.label} is empty, and a pull request needs a commit to start from.")
        base = self._base = self._start = destination.tip
        self._tip = tip = destination.heads().get(self._ref)
        self._pull = pull = api.own_pulls.find(self._branch, str(destination.branch)) if api else None
        self.open_pull_request = pull.url if pull and pull.state == "open" else None
        self._replaceable, self._notes = True, []
        on_base = locate(context, branch.dropped_by_squash(context, base, pull))
        if not tip or not context.monorepo.obtain(tip) or context.monorepo.reaches(base, tip):
            return on_base
        if pull and pull.state != "open":
            branch.require_nothing_stranded(context, base, tip, pull, self._branch)
            return on_base
        self._replaceable = bool(pull and body.replaceable_head(pull.body) == tip)
        is_outdated = branch.is_outdated(context, base, tip, context.view(on_base.position).layout.homes)
        if self._replaceable and (is_outdated or self._source or not branch.markers_between(context, base, tip)):
            return on_base
        merge = branch.merge_base_in(context, base, tip) if is_outdated else None
        if is_outdated and not merge:
            self._notes.append(f"`{self._branch}` conflicts with `{destination.branch}`. Merge that into it by hand.")
        self._start = context.monorepo_tip = self._signed(context, merge) if merge else tip
        located = locate(context)
        if self._replaceable and not context.upstream.reaches(context.upstream_tip, located.position.base):
            # Upstream dropped commits that the base branch never got.
            self._start = context.monorepo_tip = base
            return on_base
        return located

    def finish(self, context: Context, head: str | None, result: MirrorResult) -> MirrorResult | None:
        api, destination = self._sides.required_api("A pull request"), self._sides.hosted_destination
        pull, blocked = self._pull, bool(result.stop and result.stop.paths)
        is_open = bool(pull and pull.state == "open")
        result = replace(result, notes=[*result.notes, *self._notes])
        head = head or self._start
        if head == self._base and not blocked:
            if pull and is_open and not result.stop:
                api.own_pulls.close(
                    api.own_pulls.update(pull, pull.title, body.ended(pull.body, "Nothing is left to bring."))
                )
            return result
        if pull and self._was_declined(context, pull, head):
            return replace(
                result, commits=[], notes=[*result.notes, f"{pull.url} was closed; it had the same commits."]
            )
        if is_open and self._tip and self._start == self._base and self._same_work(context, self._tip, head):
            head, result = self._tip, replace(result, commits=[])
        elif head == self._base:
            # GitHub opens no pull request without a commit.
            head = self._signed(
                context, branch.commit_on(context, [head], "Wait for a conflict to be settled", {}, head)
            )
        if head != self._tip and not destination.push(context.monorepo, self._ref, self._tip, head):
            return None
        decided = any(commit.kind != "sync" for commit in result.commits) and not self._source
        replaceable = self._replaceable and not (decided or self._asked_for)
        title, text = body.describe(context, self._base, head, result.stop, self._source, replaceable=replaceable)
        pull = self._show(str(destination.branch), title, text, head, blocked=blocked)
        return replace(result, head=head, pull_request=pull.url)

    def _show(self, base: str, title: str, text: str, head: str, *, blocked: bool) -> "PullRequest":
        """Brings the pull request in line, writing only what differs."""
        own, wanted = self._sides.required_api("A pull request").own_pulls, self._wanted.pull_request
        pull = self._pull if self._pull and self._pull.state == "open" else None
        if pull:
            # A draft that a person made stays one.
            if blocked or (body.is_blocked(pull.body) and not wanted.draft):
                pull = own.set_draft(pull, blocked)
            pull = own.update(pull, title, text)
        else:
            pull = own.create(self._branch, base, title, text, draft=blocked or wanted.draft)
            own.request_reviews(pull, wanted.reviewers)
        pull = own.add_labels(pull, wanted.labels)
        # What upstream has not merged never lands unseen.
        if wanted.auto_merge and not pull.draft and not self._source:
            pull = own.set_auto_merge(pull, wanted.auto_merge)
            if pull.state == "open" and not pull.auto_merge:
                pull = own.merge(dataclasses.replace(pull, head=head), wanted.auto_merge)
        return pull

    def _was_declined(self, context: Context, pull: "PullRequest", head: str) -> bool:
        if (
            self._asked_for
            or pull.state != "closed"
            or body.has_ended(pull.body)
            or not context.monorepo.obtain(pull.head)
        ):
            return False
        offered = {marker.rev for marker in branch.markers_between(context, self._base, pull.head)}
        return all(marker.rev in offered for marker in branch.markers_between(context, self._base, head))

    def _same_work(self, context: Context, tip: str, head: str) -> bool:
        """Whether the branch has the same commits already, but for their time and an unrelated base."""
        monorepo = context.monorepo
        return branch.markers_between(context, self._base, tip) == branch.markers_between(
            context, self._base, head
        ) and monorepo.diff(monorepo.merge_base(self._base, tip), tip) == monorepo.diff(self._base, head)

    def _signed(self, context: Context, commit: str) -> str:
        return sign(context.bench, context.monorepo.repository, [commit])[0] if self._wanted.sign else commit
