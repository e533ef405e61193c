"""Upstream's open pull requests: each that passes the gates gets one of its own in the monorepo."""

import hashlib
from contextlib import suppress
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bot import github
from bot.config import Mirror, OpenPulls
from bot.errors import UsageError
from bot.git.cache import recall, remember
from bot.provenance.position import Position
from bot.replay.pull import pull_step
from bot.rules.messages import dependencies
from bot.rules.patterns import encode
from bot.workflows.delivery import branch_of
from bot.workflows.prepare import require_certainty
from bot.workflows.pulls import body
from bot.workflows.pulls.delivery import PullRequestDelivery
from bot.workflows.pulls.holds import Dependencies
from bot.workflows.pulls.references import PullHead
from bot.workflows.replay import bring_head
from bot.workflows.results import MirroredPull, MirrorResult
from bot.workflows.session import Run, Session


class _Memory(Struct):
    """Only saves calls: without it, all is looked at again and found to be in order."""

    open: github.OpenPulls | None = None
    settled: dict[int, tuple[str, MirroredPull | None]] = {}  # What each came to, and from which inputs.


def mirror_open_pulls(session: Session, mirror: Mirror, result: MirrorResult) -> MirrorResult:
    """`result` is that of the mirror's own sync, which runs first."""
    sides, gates = session.sides, mirror.open_pulls
    upstream = sides.upstream_api(mirror)
    if not upstream or not gates:
        raise UsageError("`open_pulls` needs a token for the upstream, and its owner/repo in `upstream` or `repo`.")
    sides.required_api("`open_pulls`")
    if sides.hosted_destination is not sides.destination:
        sides.hosted_destination.poll()
    key, memory = f"{session.config.file} {mirror.name} {upstream.address}", _Memory()
    with suppress(msgspec.DecodeError):
        memory = msgspec.json.decode(recall("pulls", key) or b"", type=_Memory)
    memory.open = upstream.pulls.poll(memory.open)
    statuses = {
        each.pull.number: each for each in memory.open.statuses if each.pull.base_branch == sides.polled(mirror).branch
    }
    keeper = _Keeper(session, mirror, gates, upstream, memory)
    pulls = [*keeper.update(statuses), *keeper.close_all_but(statuses, result)]
    if not session.options.dry_run:
        memory.settled = {number: entry for number, entry in memory.settled.items() if number in statuses}
        remember("pulls", key, msgspec.json.encode(memory))
    return replace(result, pulls=pulls)


def closed_gate(gates: OpenPulls, status: github.PullStatus) -> str | None:
    pull = status.pull
    if pull.draft:
        return "it is a draft"
    if missing := [label for label in gates.labels if label.casefold() not in map(str.casefold, pull.labels)]:
        return f"it lacks the label {missing[0]}"
    needed = max(gates.approvals, 0 if status.trusted or gates.trust_strangers else 1)
    if len(pull.approvers) < needed:
        return f"its head has {len(pull.approvers)} of {needed} approvals by people with write access"
    if needed and pull.changes_requested:
        return "changes are requested"
    if gates.checks and status.checks != "passed":
        return "its checks have not passed"
    return None


class _Keeper:
    def __init__(
        self, session: Session, mirror: Mirror, gates: OpenPulls, upstream: github.Repository, memory: _Memory
    ) -> None:
        self._session = session
        self._mirror = mirror
        self._gates = gates
        self._upstream = upstream
        self._memory = memory
        self._destination = session.sides.hosted_destination
        self._own = session.sides.required_api("`open_pulls`").own_pulls

    def update(self, statuses: dict[int, github.PullStatus]) -> list[MirroredPull]:
        reasons = {number: closed_gate(self._gates, status) for number, status in statuses.items()}
        named = {number: dependencies(encode(statuses[number].pull.body)) for number in statuses if not reasons[number]}
        known = Dependencies(self._session.sides, self._mirror)
        known.look_up(name for names in named.values() for name in names)
        reasons |= {
            number: f"it depends on {open[0]}" for number, names in named.items() if (open := known.still_open(names))
        }
        settled = self._memory.settled
        due = [
            each.pull
            for n, each in statuses.items()
            if not reasons[n] and settled.get(n, ("",))[0] != self._inputs(each.pull)
        ]
        touching = self._touching(due)
        outcomes = [MirroredPull(number, "waiting", detail=reason) for number, reason in reasons.items() if reason]
        for pull in due:
            outcome = self._mirror_one(pull.number) if pull.number in touching else None
            settled[pull.number] = "", outcome
            settled[pull.number] = self._inputs(pull), outcome
            outcomes += filter(None, [outcome])
        return sorted(outcomes, key=lambda outcome: outcome.number)

    def close_all_but(self, statuses: dict[int, github.PullStatus], result: MirrorResult) -> list[MirroredPull]:
        """A branch of the bot's stands for a pull request that it has yet to close."""
        prefix = f"refs/heads/{branch_of(self._mirror, '')}"
        tips = {
            int(name): tip
            for ref, tip in self._destination.heads().items()
            if (name := ref.removeprefix(prefix)).isdecimal()
        }
        states = self._upstream.pulls.states(tips.keys() - statuses.keys())
        outcomes = []
        for number, state in states.items():
            pull = self._own.find(branch_of(self._mirror, number), str(self._destination.branch))
            outcomes.append(MirroredPull(number, "closed", pull.url if pull else None, f"upstream's is {state}"))
            if self._session.options.dry_run:
                continue
            if pull and pull.state == "open":
                pull = self._own.close(
                    self._own.update(pull, pull.title, body.ended(pull.body, f"Upstream's pull request is {state}."))
                )
            self._comment(number, self._fate(number, state, pull, result))
            # GitHub keeps the pull request's own head. Anything pushed since has only the branch.
            if pull and pull.head == tips[number]:
                with self._session.context(self._mirror, self._destination) as context:
                    self._destination.push(context.monorepo, f"{prefix}{number}", tips[number], None)
        return outcomes

    def _inputs(self, pull: github.PullRequest) -> str:
        """All that the outcome depends on. The monorepo's tip counts where it may settle a conflict or be a landing."""
        _, earlier = self._memory.settled.get(pull.number, ("", None))
        watch_base = earlier and (earlier.state == "stopped" or (self._gates.comment and earlier.state == "mirrored"))
        tip = self._destination.heads().get(f"refs/heads/{branch_of(self._mirror, pull.number)}")
        inputs = [pull.head, pull.title, pull.body, pull.approvers, tip, watch_base and self._destination.tip]
        return hashlib.sha256(msgspec.json.encode([inputs, self._mirror, self._session.config.destination])).hexdigest()

    def _touching(self, pulls: list[github.PullRequest]) -> set[int]:
        """Those that change mirrored files, or have done so."""
        if not pulls:
            return set()
        with self._session.context(self._mirror, self._destination) as context:
            context.upstream.obtain(*(pull.head for pull in pulls))
            position = Position(context.fresh.rules, context.fresh.paths)
            return {
                pull.number
                for pull in pulls
                if f"refs/heads/{branch_of(self._mirror, pull.number)}" in self._destination.heads()
                or (
                    context.objects.has_commit(pull.head)
                    and context.upstream.merge_base(context.upstream_tip, pull.head)
                    and pull_step(context, position, pull.number, pull.head, context.upstream_tip)[0].changes
                )
            }

    def _mirror_one(self, number: int) -> MirroredPull:
        status = self._upstream.pulls.status(number)  # A poll may lag, and only the head that passed may cross.
        if reason := closed_gate(self._gates, status):
            return MirroredPull(number, "waiting", detail=reason)
        session, pull = self._session, status.pull
        delivery = PullRequestDelivery(session.config, session.sides, self._mirror, asked_for=False, source=pull)
        result = session.run(self._mirror, partial(self._bring, pull), [f"#{number}"], delivery=delivery)
        if result.stop:
            return MirroredPull(number, "stopped", result.pull_request, result.stop.message)
        if result.pull_request:
            self._comment(number, f"Mirrored as {result.pull_request}.")
        elif not session.options.dry_run:
            own = self._own.find(branch_of(self._mirror, number), str(self._destination.branch))
            if not own or own.state != "merged":
                return MirroredPull(number, "closed", own.url if own else None, " ".join(result.notes))
            self._comment(number, f"Landed through {own.url}.")
            return MirroredPull(number, "landed", own.url)
        return MirroredPull(number, "mirrored", result.pull_request)

    def _bring(self, pull: github.PullRequest, run: Run) -> None:
        require_certainty(run)
        run.context.pulls.known[pull.number] = pull
        if run.context.upstream.obtain(pull.head):
            head = PullHead(pull.number, pull.head, run.context.upstream_tip, is_unmerged=True)
            bring_head(run, head, squash=self._mirror.history == "squash")

    def _fate(self, number: int, state: str, pull: github.PullRequest | None, result: MirrorResult) -> str:
        if pull and pull.state == "merged":
            return f"Landed through {pull.url}."
        if state != "merged":
            return "No longer mirrored."
        address = self._session.sides.required_api("`open_pulls`").address
        commit = next((each.commit for each in reversed(result.commits) if each.pull == number), None)
        if commit and not result.pull_request:
            return f"Landed as {address.host.url}/{address.full_name}/commit/{commit}."
        return f"Mirrored with the rest of the branch, to {result.pull_request or address.full_name}."

    def _comment(self, number: int, text: str) -> None:
        if self._gates.comment:
            key = self._session.sides.required_api("`open_pulls`").address.full_name
            self._upstream.comments.upsert(number, f"{key} {self._mirror.name}", text)
