"""`Depends on: owner/repo#N` holds a commit, and what follows it, while that pull request is open."""

from collections.abc import Iterable, Iterator

from bot.config import Mirror
from bot.names import parse_pull
from bot.replay.pull_facts import COMMITS_AT_ONCE
from bot.replay.step import Step, in_batches
from bot.rules.messages import dependencies
from bot.rules.patterns import encode
from bot.workflows.results import Held
from bot.workflows.session import Run
from bot.workflows.sides import Sides


class Dependencies:
    """The state of each pull request that was named, as far as it may hold anything and there is a token."""

    def __init__(self, sides: Sides, mirror: Mirror) -> None:
        self._sides = sides
        own = sides.destination_api
        self._apis = [api for api in (own, *map(sides.api, mirror.depends_on)) if api]
        self._states: dict[str, str | None] = {}
        self.can_hold = bool(self._apis)

    def look_up(self, names: Iterable[str]) -> None:
        """One call for each repository."""
        unknown = [name for name in names if name not in self._states]
        self._states |= dict.fromkeys(unknown)
        pulls = [pull for name in unknown if (pull := parse_pull(name))]
        for api in self._apis if pulls else ():
            address = self._sides.github.address
            known = [api.address]
            if not all(api.address.is_same(address(pull.location)) for pull in pulls):
                known += filter(None, [address(api.access.facts().full_name)])  # It may be renamed.
            numbers = {pull.text: pull.number for pull in pulls for own in known if own.is_same(address(pull.location))}
            states = api.pulls.states(numbers.values())
            self._states |= {name: states.get(number, "missing") for name, number in numbers.items()}

    def still_open(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self._states.get(name) == "open"]

    def any_ended(self, names: Iterable[str]) -> bool:
        return any(self._states.get(name) not in ("open", None) for name in names)

    def remarks(self, names: Iterable[str]) -> Iterator[str]:
        """On those that hold nothing, though they are not known to be merged."""
        unchecked = (
            "is in a repository that cannot hold this mirror" if self.can_hold else "was not looked up: no token"
        )
        reasons = {"closed": "was closed unmerged", "missing": "is no pull request", None: unchecked}
        return (
            f"depends on {name}, which {reasons[state]}."
            for name in names
            if (state := self._states.get(name)) in reasons
        )


def unheld(run: Run, steps: Iterable[Step]) -> Iterator[Step]:
    """The steps before the first that has to wait, which is noted in `run`."""
    known = Dependencies(run.session.sides, run.context.mirror)
    if not known.can_hold:
        for step in steps:
            if names := _named_by(run, step):
                run.notes += [f"{step.commit.id[:12]} {remark}" for remark in known.remarks(names)]
            yield step
        return
    for batch in in_batches(steps, COMMITS_AT_ONCE):
        named = [_named_by(run, step) for step in batch]
        known.look_up(name for names in named for name in names)
        # A pull request that upstream rebased is several steps, and waits whole.
        waiting = {
            step.pull: open
            for step, names in zip(batch, named, strict=True)
            if step.pull and (open := known.still_open(names))
        }
        for step, names in zip(batch, named, strict=True):
            if open := known.still_open(names) or waiting.get(step.pull or 0, []):
                run.held = Held(step.commit.id, step.pull, open)
                return
            run.notes += [f"{step.commit.id[:12]} {remark}" for remark in known.remarks(names)]
            yield step


def _named_by(run: Run, step: Step) -> list[str]:
    text = step.commit.message
    pulls = run.context.pulls
    if step.members or pulls.known:
        numbers = {step.pull, *map(pulls.number_of, step.members)}
        bodies = (encode(pulls.known[number].body) for number in numbers if number in pulls.known)
        text = b"\n".join([text, *(member.message for member in step.members), *bodies])
    if not step.changes or step.shape == "snapshot" or b"depends" not in text.lower():
        return []
    return list(dict.fromkeys(dependencies(text)))
