"""`Depends on: owner/repo#N` holds a commit, and what follows it, while that pull request is open."""

from collections.abc import Iterable, Iterator

from bot.config import Mirror
from bot.engine import Pick, Shape
from bot.engine.plan import in_batches
from bot.forge import COMMITS_AT_ONCE, parse_pull
from bot.git import encode
from bot.report import Held, Remarks
from bot.repos import Repos
from bot.rules import Rules, dependencies
from bot.session import Session


class Dependencies:
    """The states of the pull requests that were named, in the repositories that may hold this mirror."""

    def __init__(self, session: Session, mirror: Mirror) -> None:
        self._forge = session.forge
        self._apis = [api for api in (session.destination_api, *map(session.api, mirror.depends_on)) if api]
        self._states: dict[str, str | None] = {}
        self.can_hold = bool(self._apis)

    def look_up(self, names: Iterable[str]) -> None:
        """It takes one call for each repository."""
        unknown, is_same = [name for name in names if name not in self._states], self._forge.is_same
        self._states |= dict.fromkeys(unknown)
        pulls = [pull for name in unknown if (pull := parse_pull(name))]
        for api in self._apis if pulls else ():
            known = [api.url]
            if not all(is_same(api.url, pull.location) for pull in pulls):
                known.append(api.access.facts().full_name)  # It may have been renamed.
            numbers = {pull.text: pull.number for pull in pulls for own in known if is_same(own, pull.location)}
            states = api.pulls.states(numbers.values())
            self._states |= {name: states.get(number, "missing") for name, number in numbers.items()}

    def still_open(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self._states.get(name) == "open"]

    def any_ended(self, names: Iterable[str]) -> bool:
        return any(self._states.get(name) not in ("open", None) for name in names)

    def notes(self, pick: Pick, names: Iterable[str]) -> list[str]:
        """About the dependencies that do not hold the pick, though they are not known to be merged."""
        unknown = "is in a repository that cannot hold this mirror" if self.can_hold else "was not looked up: no token"
        reasons = {"closed": "was closed unmerged", "missing": "is no pull request", None: unknown}
        found = ((name, reasons.get(self._states.get(name))) for name in names)
        return [f"{pick.commit.id[:12]} depends on {name}, which {reason}." for name, reason in found if reason]


def until_held(session: Session, repos: Repos, rules: Rules, picks: Iterable[Pick], remarks: Remarks) -> Iterator[Pick]:
    """The picks before the first that has to wait. That one is noted in `remarks`."""
    known = Dependencies(session, rules.mirror)
    if not known.can_hold:
        for pick in picks:
            if names := _named_by(repos, pick):
                remarks.notes += known.notes(pick, names)
            yield pick
        return
    for batch in in_batches(picks, COMMITS_AT_ONCE):
        named = [(pick, _named_by(repos, pick)) for pick in batch]
        known.look_up(name for _, names in named for name in names)
        # A pull request that upstream rebased is several picks, and they all wait.
        waiting = {pick.pull: open for pick, names in named if pick.pull and (open := known.still_open(names))}
        for pick, names in named:
            if open := known.still_open(names) or waiting.get(pick.pull or 0, []):
                remarks.held = Held(pick.commit.id, pick.pull, open)
                return
            remarks.notes += known.notes(pick, names)
            yield pick


def _named_by(repos: Repos, pick: Pick) -> list[str]:
    text, known = pick.commit.message, repos.pulls.known
    if pick.members or known:
        numbers = {pick.pull, *map(repos.pull_of, pick.members)}
        bodies = (encode(known[number].body) for number in numbers if number in known)
        text = b"\n".join([text, *(member.message for member in pick.members), *bodies])
    if not pick.changes or b"depends" not in text.lower() or pick.shape is Shape.SNAPSHOT:
        return []
    return list(dict.fromkeys(dependencies(text)))
