"""`history = "squash"`."""

from tests.support.histories import forked
from tests.support.repos import ADA, BOB, CAT, lines


def test_squash_gives_one_credited_commit_for_each_pull_request_and_run(either):
    up = either.up
    either.configure(history="squash")
    first = up.commit({"a": "1"}, "One", author=ADA)
    second = up.commit({"a": "2"}, f"Two\n\nCo-authored-by: {CAT}", author=BOB)
    third = up.commit({"a": "3"}, "Three", author=BOB)
    pull = up.commit({"a": "4"}, "Four (#4)")
    either.sync()
    assert either.mono.origins() == [third, pull]
    message = either.mono.message("main^")
    assert message.startswith(
        f"Import 3 commits from lib\n\ncommit {first}\nAuthor: {ADA}\n\n    One\n\ncommit {second}"
    )
    assert either.mono.log("%an|%(trailers:key=Co-authored-by,valueonly)")[1] == f"Bob|{ADA}\n{CAT}\n"
    either.check()


def test_a_squash_stops_at_the_commit_that_conflicts_and_leaves_out_a_skipped_one(world):
    up = world.up
    world.configure(history="squash")
    forked(world)
    world.mono.commit({"lib/a": lines(l1="ours")})
    up.commit({"a": lines(l10="before")})
    clash = up.commit({"a": lines(l1="theirs", l10="before")})
    up.commit({"a": lines(l1="theirs", l10="before", l20="after")})
    world.mirror("skip", clash, "--reason", "ours is better", "--dry-run")
    assert clash[:12] in world.sync(code=1).err
    assert world.lib() == {"a": lines(l1="ours", l10="before")}
    world.mirror("skip", clash, "--reason", "ours is better")
    world.sync()
    assert world.lib() == {"a": lines(l1="ours", l10="before", l20="after")}
