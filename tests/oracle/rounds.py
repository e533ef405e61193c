"""One round, from its seed to its verdict."""

import os
from collections.abc import Collection
from pathlib import Path
from random import Random
from unittest.mock import patch

from tests.oracle.one_way import RULE_KINDS, OneWay
from tests.oracle.table import FaultError, Result, Table
from tests.oracle.two_way import TwoWay

FEATURES = [
    *("merges", "settled merges", "duplicates", "renames", "deletions", "reverts", "shuffled dates", "look-alikes"),
    *("local edits", "local deletions", "local reverts", "same edit", "file moves", "folder moves"),
    *("skips", "replays", "force-pushes", "squash merges", "history = squash", "mapped folder renamed"),
    *(f"rules: {kind}" for kind in RULE_KINDS),
]
# These make the others matter, so they are drawn more often.
_CHANCES = {"local edits": 0.4, "skips": 0.15, "replays": 0.2, "renames": 0.1, "URLs": 0.04, "checkout": 0.15}
# Features that are hard only where they meet, which a free draw would seldom let them.
_MEETINGS = [
    ("file moves", "deletions", "renames"),
    ("skips", "reverts", "replays"),
    ("skips", "duplicates"),
    ("skips", "merges", "settled merges"),
    ("skips", "rules: exclude"),
    ("skips", "force-pushes"),
    ("look-alikes", "renames", "local edits"),
    ("same edit", "shuffled dates"),
    ("replays", "local reverts", "force-pushes"),
]
_TWO_WAY = ("reverts", "renames", "deletions", "squash merges", "shuffled dates", "look-alikes")
_GIT_CONFIG = "[user]\nname = Tester\nemail = tester@example.com\n[core]\nfsync = none\n"


def play(seed: int, root: Path, without: Collection[str] = ()) -> Result:
    """Plays the round in the empty folder `root`. `without` leaves features out, to see what a known fault hides."""
    random, result = Random(seed), Result(seed)
    is_two_way = random.random() < 0.12
    if is_two_way:
        features = set(random.sample(_TWO_WAY, random.randint(2, 4)))
    elif random.random() < 0.4:
        features = {*random.choice(_MEETINGS), *random.sample(FEATURES, random.randint(0, 1))}
    else:
        features = set(random.sample(FEATURES, random.randint(2, 4)))
    features |= {feature for feature, chance in _CHANCES.items() if random.random() < chance}
    features -= {"checkout", *without} if is_two_way else set(without)
    with patch.dict(os.environ, _sealed_environment(root), clear=True):
        table = Table(root, result, random, features)
        table.say(f"Round {seed}: {', '.join(sorted(features))}")
        for feature in features & {"URLs", "checkout", "history = squash", "look-alikes"}:
            table.note(feature)
        try:
            (TwoWay if is_two_way else OneWay)(table).play()
        except FaultError as fault:
            result.faults[fault.verdict] = str(fault)
            table.say(f"{fault.verdict.upper()}: {fault}")
        finally:
            table.close()
    return result


def _sealed_environment(root: Path) -> dict[str, str]:
    (root / ".gitconfig").write_text(_GIT_CONFIG)
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(root),
        "MIRROR_CACHE_DIR": str(root / "cache"),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(root),
    }
