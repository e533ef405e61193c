"""Upstream's open pull requests: each that passes the gates gets one of its own in the monorepo."""

from collections.abc import Callable
from functools import partial

from bot.config import Mirror, OpenPulls
from bot.delivery.pull_body import Flags, closed_body
from bot.delivery.pull_request import PullRequestDelivery
from bot.engine.plan import pick_of_pull
from bot.errors import ExternalError, MirrorError, UsageError
from bot.forge import Api, PullRequest, PullState, PullStatus, UnavailableError
from bot.jobs.pull_head import pick_open_pull
from bot.provenance import Position, bot_branch
from bot.pulls.gates import closed_gate
from bot.pulls.holds import Dependencies
from bot.report import MirroredPull, MirrorResult
from bot.run import run
from bot.service.open_pulls_cache import OutcomeCache
from bot.session import Session, open_mirror


def mirror_open_pulls(session: Session, mirror: Mirror, synced: MirrorResult) -> list[MirroredPull]:
    """`synced` is the result of the mirror's own sync, which runs first."""
    gates, upstream = mirror.open_pulls, session.upstream_api(mirror)
    if not upstream or not gates:
        raise UsageError("`open_pulls` needs a token for the upstream, and its owner/repo in `upstream` or `repo`.")
    branch = session.polled(mirror).branch
    if session.hosted_destination is not session.destination:
        session.hosted_destination.poll()
    cache = OutcomeCache(session, mirror, upstream)
    keeper = _Keeper(session, mirror, gates, upstream, cache)
    statuses = {each.pull.number: each for each in cache.poll() if each.pull.base_branch == branch}
    outcomes = [*keeper.update(statuses), *keeper.close_all_but(statuses, synced)]
    if not session.options.dry_run:
        cache.save()
    return sorted(filter(None, outcomes), key=lambda outcome: outcome.number)


class _Keeper:
    """Opens, updates and closes the monorepo's pull requests, to match upstream's."""

    def __init__(self, session: Session, mirror: Mirror, gates: OpenPulls, upstream: Api, cache: OutcomeCache) -> None:
        self._session, self._mirror, self._gates = session, mirror, gates
        self._upstream, self._cache = upstream, cache
        self._destination = session.hosted_destination
        self._api = session.required_api("`open_pulls`")
        self._branch = partial(bot_branch, self._destination, mirror.name)

    def update(self, statuses: dict[int, PullStatus]) -> list[MirroredPull | None]:
        reasons = {number: closed_gate(self._gates, status) for number, status in statuses.items()}
        passed = {number: status.pull for number, status in statuses.items() if not reasons[number]}
        settled = {number: each for number, pull in passed.items() if (each := self._cache.look_up(number, pull))}
        known = Dependencies(self._session, self._mirror)
        known.look_up(name for each in settled.values() for name in each.waits_for)
        settled = {number: each for number, each in settled.items() if not known.any_ended(each.waits_for)}
        touching = self._touching([pull for number, pull in passed.items() if number not in settled])
        outcomes: list[MirroredPull | None] = []
        for number, reason in reasons.items():
            if reason or number in settled:
                outcomes.append(MirroredPull(number, "waiting", detail=reason) if reason else settled[number].outcome)
            elif number in touching:
                outcomes.append(_on_its_own(number, partial(self._mirror_one, number)))
            else:
                self._cache.settle(number, passed[number], None, [])
        return outcomes

    def close_all_but(self, statuses: dict[int, PullStatus], synced: MirrorResult) -> list[MirroredPull | None]:
        """Each branch of the bot's whose upstream pull request is no longer open still has to be closed."""
        prefix = self._branch("")
        names = (name.removeprefix(prefix) for name in self._destination.heads() if name.startswith(prefix))
        ended = {int(name) for name in names if name.isdecimal()} - statuses.keys()
        settled = {number: each for number in ended if (each := self._cache.look_up(number, None))}
        states = self._upstream.pulls.states(ended - settled.keys())
        closed = [_on_its_own(number, partial(self._close, number, state, synced)) for number, state in states.items()]
        return [*closed, *(each.outcome for each in settled.values())]

    def _mirror_one(self, number: int) -> MirroredPull:
        status = self._upstream.pulls.status(number)  # A poll may lag, and only the head that passed may be mirrored.
        if reason := closed_gate(self._gates, status):
            return MirroredPull(number, "waiting", detail=reason)
        session, pull = self._session, status.pull
        delivery = PullRequestDelivery(session, asked_for=False, mirrored_pull=pull)
        job = partial(pick_open_pull, session, pull)
        result = run(session, self._mirror, job, ["--open-pull", str(number)], delivery=delivery)
        if result.stop:
            outcome = MirroredPull(number, "stopped", result.pull_request, result.stop.message)
        elif result.held:
            outcome = MirroredPull(number, "waiting", detail=f"it depends on {', '.join(result.held.waits_for)}")
        elif delivery.action in ("keep", "offer"):
            outcome = MirroredPull(number, "mirrored", result.pull_request)
            self._comment(number, f"Mirrored as {result.pull_request}.")
        else:
            own = self._find(number)
            outcome = MirroredPull(number, "closed", own.url if own else None, " ".join(result.notes))
            if own and own.state == "merged":
                outcome = MirroredPull(number, "landed", own.url)
                self._comment(number, f"Landed through {own.url}.")
        if not result.stop or result.stop.is_resolvable:
            self._cache.settle(number, pull, outcome, result.held.waits_for if result.held else [])
        return outcome

    def _close(self, number: int, state: PullState, synced: MirrorResult) -> MirroredPull:
        own, branch = self._find(number), self._branch(number)
        why = "now goes into another branch" if state == "open" else f"is {state}"
        outcome = MirroredPull(number, "closed", own.url if own else None, f"upstream's {why}")
        if self._session.options.dry_run:
            return outcome
        if own and own.state == "open":
            pulls = self._api.own_pulls
            own = pulls.close(pulls.update(own, own.title, closed_body(own.body, f"Upstream's pull request {why}.")))
        fate = self._fate(number, state, own, synced)
        self._comment(number, fate or "Merged here, and still on its way.")
        tip = self._destination.heads()[branch]
        if not own or tip != (own.head if own.state == "merged" else Flags.of(own.body).replaceable):
            detail = f"{outcome.detail}; the branch stays, for it has work of people's, up to {tip[:12]}"
            outcome = MirroredPull(number, "closed", outcome.pull_request, detail)
            if fate:
                self._cache.settle(number, None, outcome, [])
        elif fate:
            with open_mirror(self._session, self._mirror, self._destination) as (repos, _):
                self._destination.push(repos.monorepo, branch, tip, None)
        return outcome

    def _fate(self, number: int, state: str, own: PullRequest | None, synced: MirrorResult) -> str | None:
        """A sentence that says where the change ended up. None while the mirror has yet to get to it."""
        if own and own.state == "merged":
            return f"Landed through {own.url}."
        if state != "merged":
            return "No longer mirrored."
        commit = next((each.commit for each in reversed(synced.commits) if each.pull == number), None)
        if commit and not synced.pull_request:
            return f"Landed as {self._api.url}/{self._session.forge.commit_page.format(commit)}."
        if not commit and (synced.stop or synced.held):
            return None
        return f"Mirrored with the rest of the branch, to {synced.pull_request or self._api.full_name}."

    def _touching(self, pulls: list[PullRequest]) -> set[int]:
        """Those that change mirrored files, or have done so."""
        if not pulls:
            return set()
        with open_mirror(self._session, self._mirror, self._destination) as (repos, rules):
            upstream, tip = repos.upstream, repos.upstream_tip
            upstream.fetch_commits(*(pull.head for pull in pulls))
            return {
                pull.number
                for pull in pulls
                if repos.objects.has_commit(pull.head) and upstream.merge_base(tip, pull.head)
                if self._branch(pull.number) in self._destination.heads()
                or pick_of_pull(repos, rules, Position.initial(rules), pull.number, pull.head, tip).changes
            }

    def _find(self, number: int) -> PullRequest | None:
        return self._api.own_pulls.find(self._branch(number), str(self._destination.branch)).latest

    def _comment(self, number: int, text: str) -> None:
        if self._gates.comment and not self._session.options.dry_run:
            self._upstream.comments.upsert(number, f"{self._api.full_name} {self._mirror.name}", text)


def _on_its_own(number: int, act: Callable[[], MirroredPull]) -> MirroredPull:
    """An error with one pull request must not hold up the others. An outage ends the run."""
    try:
        return act()
    except UnavailableError:
        raise
    except MirrorError as error:
        return MirroredPull(number, "failed" if isinstance(error, ExternalError) else "stopped", detail=str(error))
