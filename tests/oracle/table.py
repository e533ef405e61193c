"""What all parts of one round share: its dice, its features, its repositories and its transcript."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from tests.oracle.content import Writer
from tests.oracle.plain_git import PlainGit, changed
from tests.oracle.store import Files, Store

WRONG, DEAD_END, NEEDLESS = "wrong result", "dead end", "needless stop"


class FaultError(Exception):
    """The round cannot go on: `mirror` gave a wrong result, or came to a dead end."""

    def __init__(self, verdict: str, reason: str) -> None:
        super().__init__(reason)
        self.verdict = verdict


@dataclass
class Result:
    """How one round went."""

    seed: int
    faults: dict[str, str] = field(default_factory=dict)  # The first reason for each verdict. Empty: it was right.
    occurred: Counter[str] = field(default_factory=Counter)
    transcript: list[str] = field(default_factory=list)


class Table:
    """One round's surroundings. `features` may occur in it; `note` counts those that do."""

    def __init__(self, root: Path, result: Result, random: Random, features: set[str]) -> None:
        self.root, self.result, self.random, self.features = root, result, random, features
        self.writer, self._date = Writer(random), 1_600_000_000
        self.git, self.upstream = PlainGit(root / "plain-git"), Store(root / "upstream")
        self.monorepo = Store(root / "monorepo", bare="checkout" not in features)
        self.home = Store(root / "config", bare=False) if self.monorepo.bare else self.monorepo  # Of mirror.toml.

    def close(self) -> None:
        for store in {self.git, self.upstream, self.monorepo, self.home}:
            store.close()

    def wants(self, feature: str, chance: float = 0.6) -> bool:
        return feature in self.features and self.random.random() < chance

    def note(self, feature: str) -> None:
        self.result.occurred[feature] += 1

    def say(self, text: str) -> None:
        self.result.transcript.append(text)

    def needless(self, reason: str) -> None:
        self.say(f"NEEDLESS: {reason}")
        self.result.faults.setdefault(NEEDLESS, reason)

    def address(self, store: Store) -> str:
        return store.path.as_uri() if "URLs" in self.features else str(store.path)

    def date(self) -> int:
        self._date += 60
        if "shuffled dates" not in self.features:
            return self._date
        self.note("shuffled dates")
        return self.random.randrange(1_500_000_000, 2_100_000_000)

    def require_files(self, expected: Files, actual: Files, unjudged: set[str], when: str) -> None:
        if wrong := sorted(changed(expected, actual) - unjudged):
            self.say(f"From git's files to mirror's:{difference(expected, actual, wrong)}")
            raise FaultError(WRONG, f"files unlike git's {when}: {', '.join(wrong[:3])}")


def difference(before: Files, after: Files, paths: list[str] | None = None) -> str:
    """A short line for each changed file, with the numbers of the lines that go and come."""
    lines = []
    for path in paths or sorted(changed(before, after)):
        if path in before and path in after:
            old, new = before[path].splitlines(), after[path].splitlines()
            sides = ("-", old, new), ("+", new, old)
            edits = [f"{sign}{n}:{x[:24]}" for sign, one, other in sides for n, x in enumerate(one) if x not in other]
            lines.append(f"M {path}  {'  '.join(edits[:8])}")
        else:
            lines.append(f"{'A' if path in after else 'D'} {path}")
    return "".join(f"\n      {line}" for line in lines)
