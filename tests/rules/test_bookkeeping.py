"""The markers of the source's own mirrors do not cross."""

import textwrap

import pytest

from bot.provenance import without_bookkeeping
from tests.support.exports import exporter

SKIP = "Mirror-Source: lib - skip rev=" + "1" * 40 + " reason=Fixes%20%233%20in%20X rules=f865256c"


def skipping(world):
    """Mirrors a first commit and skips a second. Returns the monorepo's tip before the skip."""
    world.up.commit({"a": "a"})
    world.sync()
    before = world.mono.rev()
    world.mirror("skip", world.up.commit({"b": "b"}), "--reason", "breaks Project X")
    return before


@pytest.mark.slow_except_last
@pytest.mark.parametrize("history", ["linear", "squash"])
def test_a_skips_reason_is_not_exported_with_a_squash_merge_that_lists_it(world, history):
    before = skipping(world)
    world.mono.commit({"lib/c": "c"}, "Add c\n\nIt is needed.")
    world.mono.squash(before, "Update lib\n\n" + world.mono.git("log", f"{before}..main"))
    world.mono.commit({"lib/d": "d"})
    exporter(world)(history=history, forbid=["Project"])
    published = "".join(world.up.log("%B"))
    assert "It is needed." in published
    assert not any(text in published for text in ("Project", "Mirror-Source: lib", "Mirror-State: lib"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"A\n\nKey: value\n{SKIP}\nOther: value\n", "A\n\nKey: value\nOther: value\n"),
        (f"A\r\n\r\n> Fixes issue #3\r\n> in X\r\n>\r\n> Upstream-{SKIP}\r\n", "A\r\n\r\n>\r\n"),
        (f"A\n\n* Skip it\nFixes issue #3 in X\n{textwrap.fill(SKIP, 60)}\nB", "A\n\n* Skip it\nB"),
        ("Was: Mirror-State: lib on=root skip=1:secret rules=f865256c, once", "Was: , once"),
        ("Mirror-Source: explain this line", "Mirror-Source: explain this line"),
    ],
)
def test_markers_are_dropped_however_they_are_quoted(before, after):
    assert without_bookkeeping(before.encode()).decode() == after


def test_a_pull_requests_body_loses_its_markers(hosted):
    hosted.sync()
    pull = hosted.upstream.open_pull({"b": "b"}, "Add b", body=f"Wanted.\n\nFixes issue #3 in X\n\n{SKIP}")
    hosted.mirror("replay", f"#{pull.number}", "--squash")
    message = hosted.mono.message()
    assert ("Wanted." in message, "in X" in message, "reason=" in message) == (True, False, False)
