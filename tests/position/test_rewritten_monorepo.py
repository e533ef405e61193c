"""The position after the bot's commits are squashed, rebased, cherry-picked or reverted."""

import textwrap

import pytest

from tests.support.histories import bot_branch, four_commits
from tests.support.repos import lines


def test_cherry_picking_one_bot_commit_leaves_the_earlier_ones_pending(checkout):
    (c1, c2, c3), made = bot_branch(checkout)
    checkout.mono.git("cherry-pick", "-x", made[2])
    checkout.sync()
    assert checkout.mono.origins()[1:] == [c3, c1, c2]
    checkout.check()


SQUASH_MESSAGES = {
    "joined": lambda messages: "\n".join(messages),
    "reversed": lambda messages: "\n".join(reversed(messages)),
    "indented": lambda messages: textwrap.indent("\n".join(messages), "    "),
    "decorated": lambda messages: " * ".join(" ".join(message.split()) for message in messages),
    "first only": lambda messages: messages[0],
    "last only": lambda messages: messages[-1],
    "replaced": lambda messages: "Update lib",
}


@pytest.mark.slow_except_last
@pytest.mark.parametrize("style", SQUASH_MESSAGES)
@pytest.mark.parametrize("first_import", [False, True])
def test_after_a_squash_merge_only_what_is_new_arrives(either, style, first_import):
    up, mono = either.up, either.mono
    up.commit({"a": "x\n" * 9})
    if not first_import:
        either.sync()
    before = mono.rev()
    for count in (10, 11, 12):  # Applied again, these would add lines twice.
        up.commit({"a": "x\n" * count, f"f{count}": "f"})
    either.sync()
    mono.squash(before, "Squash\n\n" + SQUASH_MESSAGES[style](mono.log("%B", f"{before}..main")))
    squash = mono.commit({"unrelated": "u"})
    up.commit({"a": "x\n" * 13}, "New")
    either.sync()
    assert mono.log("%s", f"{squash}..main") == ["New"]
    either.check()


def test_an_unmarked_squash_is_found_beside_local_edits_and_review_fixes(either):
    up, mono = either.up, either.mono
    up.commit({"a": lines()})
    either.sync()
    before = mono.commit({"lib/a": lines(l1="ours")})
    up.commit({"a": lines(l10="one")})
    up.commit({"a": lines(l10="two")})
    either.sync()
    mono.commit({"lib/a": lines(l1="ours", l5="fix", l10="two")})
    mono.squash(before, "Update lib")
    up.commit({"a": lines(l10="three")})
    either.sync()
    assert either.lib() == {"a": lines(l1="ours", l5="fix", l10="three")}


def test_a_merged_or_rebased_bot_branch_keeps_the_position(checkout):
    commits, _ = bot_branch(checkout)
    mono = checkout.mono
    meanwhile = mono.commit({"other": "o"})
    for land in (lambda: mono.merge("bot"), lambda: mono.git("cherry-pick", "main..bot")):
        mono.reset(meanwhile)
        land()
        assert checkout.status()["position"] == commits[-1]
        checkout.check()


def test_the_position_survives_a_rebase_that_drops_the_commit_a_checkpoint_names(checkout):
    mono, root = checkout.mono, checkout.mono.rev()
    mono.commit({"local": "l"})
    commits = four_commits(checkout)
    checkout.sync("--limit", "3")
    mono.git("rebase", "-q", "--onto", mono.commit({"other": "o"}, branch="theirs", parents=[root]), root)
    mono.forget_unreachable()
    checkout.sync()
    assert mono.origins() == commits
    checkout.check()


def test_a_reverted_upstream_commit_stays_reverted(checkout):
    checkout.up.commit({"a": lines()})
    checkout.up.commit({"a": lines(l1="unwanted")})
    checkout.sync()
    checkout.mono.git("revert", "--no-edit", "HEAD")
    checkout.up.commit({"a": lines(l1="unwanted", l20="wanted")})
    checkout.sync()
    assert checkout.lib() == {"a": lines(l20="wanted")}
    assert [edit["path"] for edit in checkout.status()["local_edits"]] == ["lib/a"]


def test_a_squashed_deletion_of_a_line_that_is_there_twice_stays_reverted(world):
    world.up.commit({"a": lines(l3="import os")})
    world.sync()
    ours = lines(l3="import os") + "import os\n"
    before = world.mono.commit({"lib/a": ours})
    world.up.commit({"a": lines().replace("line 3\n", "")})
    world.sync()
    world.mono.squash(before, "Update lib")
    world.mono.commit({"lib/a": ours}, "Revert")
    world.paste(world.sync(code=1).suggestions[1])
    world.sync()
    assert world.lib() == {"a": ours}
