"""Each command that a stop suggests gets past that stop, and does no harm.

To add a stop, write a function that brings a synced world to it, and name that in `STOPS`.
"""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.support.histories import skip
from tests.support.lfs import TRACKED, pointer
from tests.support.repos import World, lines, link, submodule

OWN = {"README": "monorepo\n", "lib/own": "the monorepo's own", "lib/kept": lines(name="kept", l1="a local edit")}
FORBID = {"forbid": [r"SECRET-\d"]}


@dataclass
class Stop:
    """`make` may return the words of the command that stops, which is `sync` otherwise."""

    make: Callable[[World], list[str] | None]
    offers: list[str]  # The first word of each command that it suggests.
    by_hand: dict[str, str | None] = field(default_factory=dict)  # What a person writes in `resolve`. None deletes.
    config: dict = field(default_factory=dict)


def commits(ours, theirs, message="Change", **keys):
    def make(world):
        if ours:
            world.mono.commit(ours)
        world.up.commit(theirs, message, **keys)

    return make


def in_a_replay(world):
    world.up.commit({"earlier": "e"})
    world.mono.commit({"lib/a": lines(l1="ours")})
    return ["replay", world.up.commit({"a": lines(l1="theirs")})]


def in_a_change_of_rules(world):
    world.mono.commit({"lib/a": lines(l1="ours")})
    world.configure(exclude=["a"])


def in_a_rewind(world):
    before = world.up.rev()
    world.up.commit({"a": lines(l1="dropped")})
    world.sync()
    world.mono.commit({"lib/a": lines(l1="ours")})
    world.up.reset(before)
    return ["sync", "--accept-rewrite"]


def part_of_a_skipped_merge(world):
    world.up.git("branch", "side")
    part = world.up.commit({"s": "s"}, branch="side")
    world.up.commit({"m": "m"})
    world.sync()
    skip(world, world.up.merge("side"))
    return ["replay", part]


def move_before_the_rules_are_applied(world):
    world.configure(exclude=["b"])
    return ["move", "lib/a", "lib/moved"]


def no_exact_copy(world):
    world.up.commit({"a": lines(l1="first"), "b": "first"})
    world.up.commit({"a": lines(l1="first", l20="second"), "b": "second", "n": "n"})
    world.mono.commit({"lib/a": lines(l1="first", l20="second"), "lib/b": "first"})


def lfs_object_is_missing(world):
    world.mono.commit(TRACKED)
    world.up.commit({**TRACKED, "x.bin": pointer("lost")})


def lfs_file_is_not_tracked(world):
    world.configure(exclude=[".gitattributes"])
    world.sync()
    world.up.commit({**TRACKED, "x.bin": pointer("lost")})


BY_HAND = ["resolve", "skip"]
RELATIVE_URL = {"dep": submodule("1" * 40), ".gitmodules": '[submodule "dep"]\npath = dep\nurl = ../dep\n'}
OWN_ENTRY = {".gitmodules": '[submodule "lib/dep"]\npath = lib/dep\nurl = https://example.com/dep\n'}
TO_ONE_PATH = {"rename": [{"old": ".in", "new": ""}]}


def look_alike(world):
    world.mono.commit({"lib/a": None, "app/other": lines(l9="ours")})
    world.up.commit({"a": lines(l1="theirs")})


def undone_here(world):
    for text in (lines(l3="fix"), lines()):
        world.mono.commit({"lib/a": text})
    world.up.commit({"a": lines(l3="fix")})


def skipped_and_rebased(world):
    before = world.up.rev()
    skip(world, world.up.commit({"n": "unwanted"}))
    world.up.commit({"n": "unwanted"}, "Reworded", parents=[before])
    return ["sync", "--accept-rewrite"]


def overlapping_replay(world):
    world.up.commit({"a": lines(l1="first")})
    return ["replay", world.up.commit({"a": lines(l1="second")})]


def skip_inside_a_merge(world):
    world.up.git("branch", "side")
    skipped = world.up.commit({"a": lines(l1="first")}, branch="side")
    world.up.commit({"a": lines(l1="second")}, branch="side")
    world.up.merge("side")
    skip(world, skipped)


STOPS = {
    "look-alike": Stop(look_alike, ["confirm", "confirm"]),
    "undone here": Stop(undone_here, ["replay", "skip"]),
    "skipped and rebased": Stop(skipped_and_rebased, ["skip", "sync"]),
    "overlapping replay": Stop(overlapping_replay, ["resolve"], {"lib/a": lines(l1="second")}),
    "skip inside a merge": Stop(skip_inside_a_merge, BY_HAND, {"lib/a": "both"}),
    "same lines": Stop(commits({"lib/a": lines(l1="ours")}, {"a": lines(l1="theirs")}), BY_HAND, {"lib/a": "both"}),
    "both added": Stop(commits({"lib/n": "ours"}, {"n": "theirs"}), BY_HAND, {"lib/n": "both"}),
    "binary": Stop(commits({"lib/b": "\0ours"}, {"b": "\0theirs"}), BY_HAND, {"lib/b": "\0both"}),
    "deleted upstream": Stop(commits({"lib/b": "ours"}, {"b": None}), BY_HAND, {"lib/b": None}),
    "deleted here": Stop(commits({"lib/b": None}, {"b": "B"}), ["resolve", "confirm", "skip"], {"lib/b": None}),
    "file onto folder": Stop(commits({"lib/p/x": "x"}, {"p": "p"}), BY_HAND, {"lib/p~upstream": None}),
    "folder onto file": Stop(commits({"lib/p": "p"}, {"p/x": "x"}), BY_HAND, {"lib/p/x": None}),
    "rename onto a file": Stop(commits({"lib/z": "ours"}, {"a": None, "z": lines()}), BY_HAND, {"lib/z": "both"}),
    "two files to one path": Stop(commits({}, {"n": "one", "n.in": "two"}), BY_HAND, {"lib/n": "both"}, TO_ONE_PATH),
    "forbidden text": Stop(commits({}, {"n": "SECRET-1"}), BY_HAND, {"lib/n": "redacted"}, FORBID),
    "forbidden path": Stop(commits({}, {"SECRET-1": "x", "n": "n"}), BY_HAND, {}, FORBID),
    "forbidden message": Stop(commits({"lib/b": "ours"}, {"b": "B"}, "Use SECRET-1"), ["skip"], {}, FORBID),
    "forbidden author": Stop(commits({}, {"b": "B"}, author="A <SECRET-1@example.com>"), ["skip"], {}, FORBID),
    "long message": Stop(commits({}, {"b": "B"}, "Long\n\n" + "x" * 2**20), ["skip"]),
    "unsafe path": Stop(commits({}, {"git~1/x": "x", "n": "n"}), BY_HAND),
    "fsck": Stop(commits({}, {".gitattributes": "x" * 3000 + " text\n"}), BY_HAND, {"lib/.gitattributes": "x text\n"}),
    "too large": Stop(commits({}, {"n": "x" * (100 * 2**20 + 1)}), BY_HAND, {"lib/n": "smaller"}, FORBID),
    "unfit submodule URL": Stop(commits({}, RELATIVE_URL), BY_HAND, {"lib/dep": None}),
    "unparsable .gitmodules": Stop(commits({}, RELATIVE_URL | {".gitmodules": "["}), BY_HAND, OWN_ENTRY),
    "LFS object is missing": Stop(lfs_object_is_missing, BY_HAND, {"lib/x.bin": None}),
    "LFS file is not tracked": Stop(lfs_file_is_not_tracked, BY_HAND, {"lib/x.bin": "the real content"}),
    "link out of the mirror": Stop(commits({}, {"n": link("../README")}), BY_HAND, {"lib/n": None}),
    "names differ by case": Stop(commits({}, {"OWN": "x"}), BY_HAND, {"lib/OWN": None}),
    "in a replay": Stop(in_a_replay, ["resolve"], {"lib/a": "both"}),
    "in a change of rules": Stop(in_a_change_of_rules, ["resolve"], {"lib/a": None}),
    "in a rewind": Stop(in_a_rewind, ["resolve"], {"lib/a": "both"}),
    "part of a skipped merge": Stop(part_of_a_skipped_merge, ["replay"]),
    "move before the rules are applied": Stop(move_before_the_rules_are_applied, ["sync"]),
    "no exact copy": Stop(no_exact_copy, ["adopt", "adopt"]),
}
QUICK = {"forbidden text", "forbidden message", "rename onto a file", "LFS object is missing"}
CASES = [
    pytest.param(name, index, id=f"{name}: {word}", marks=[] if name in QUICK and not index else [pytest.mark.slow])
    for name, stop in STOPS.items()
    for index, word in enumerate(stop.offers)
]


def finish_by_hand(world, laid_out, files):
    folder = Path(world.status()["resolving"])
    for path, text in files.items():
        (folder / path).unlink() if text is None else (folder / path).write_text(text)
    world.paste(laid_out.suggestions[0])
    assert {path: world.mono.files().get(path) for path in files} == files
    assert "note=resolved" in world.mono.message()
    assert not folder.exists()


@pytest.mark.parametrize(("name", "index"), CASES)
def test_a_suggested_command_gets_past_the_stop_and_does_no_harm(world, name, index):
    stop, word = STOPS[name], STOPS[name].offers[index]
    world.configure(**stop.config)
    world.up.commit({"a": lines(), "b": "b", "kept": lines(name="kept")})
    world.sync()
    world.mono.commit(OWN)
    command = stop.make(world) or ["sync"]
    suggestions = world.mirror(*command, code=1).suggestions
    assert [shlex.split(each)[1] for each in suggestions] == stop.offers
    before = world.mono.rev()

    outcome = world.paste(suggestions[index])
    if word == "resolve":
        finish_by_hand(world, outcome, stop.by_hand)

    world.mirror(*command)
    world.up.commit({"later": "later"})
    world.sync()
    files = world.mono.files()
    assert {path: files.get(path) for path in [*OWN, "lib/later"]} == OWN | {"lib/later": "later"}
    assert world.mono.git("merge-base", before, "main") == before
    assert "SECRET" not in outcome.out + world.mono.git("log", "-p", "--format=raw")
    world.drop_cache()
    world.sync()
    assert world.mono.files() == files
    world.mono.git("fsck", "--strict", "--no-dangling")
    found = {each["kind"] for each in world.mirror("verify", "--json", code=None).json["mirrors"][0]["failures"]}
    assert found == ({"lost"} if (name, word) == ("deleted here", "skip") else set())
