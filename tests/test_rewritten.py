"""A force-pushed upstream."""

import pytest

from tests.repos import lines


@pytest.fixture(params=["kept", "gone"])
def force_push(request, either):
    def push(parents, *versions):
        commits = [either.up.commit(versions[0], "Rewritten", parents=parents)]
        commits += [either.up.commit(files, "Rewritten") for files in versions[1:]]
        if request.param == "gone":
            either.up.forget_unreachable()
            either.drop_cache()
        return commits

    return push


def test_dropped_commits_are_undone_and_local_edits_kept(either, force_push):
    up, mono = either.up, either.mono
    base = up.commit({"a": lines()})
    up.commit({"a": lines(l10="dropped"), "dropped": "d"})
    either.sync()
    mono.commit({"lib/a": lines(l1="ours", l10="dropped")})
    up.commit({"a": lines(l10="dropped", l15="dropped too")})
    either.sync()
    tip = mono.rev()
    new = force_push([base], {"a": lines(l20="new")}, {"b": "b"})

    stop = either.sync(code=1)
    assert mono.rev() == tip
    either.paste(stop.suggestions[0])

    assert either.lib() == {"a": lines(l1="ours", l20="new"), "b": "b"}
    assert mono.origins()[-2:] == new
    either.check(exact=False)


@pytest.mark.parametrize("whole_history", [False, True])
def test_an_amended_commit_keeps_edits_to_the_file_that_it_added(either, force_push, whole_history):
    base = either.up.commit({"a": "a"})
    either.up.commit({"new": lines()})
    either.sync()
    either.mono.commit({"lib/new": lines(l1="ours")})
    force_push([] if whole_history else [base], {"a": "a", "new": lines(l20="amended")}, {"later": "l"})
    either.sync("--accept-rewrite")
    assert either.lib() == {"a": "a", "new": lines(l1="ours", l20="amended"), "later": "l"}
    either.check(exact=False)


def test_a_rewind_with_nothing_new(world):
    base = world.up.commit({"a": "1"})
    world.up.commit({"a": "2"})
    world.sync()
    world.up.reset(base)
    world.sync(code=1)
    world.sync("--accept-rewrite")
    world.check()


def test_what_a_squash_hid_and_upstream_lost_takes_a_person(world):
    base = world.up.commit({"a": "1"})
    world.sync()
    before = world.mono.rev()
    world.up.commit({"a": "2"})
    world.up.commit({"a": "3"})
    world.sync()
    world.mono.squash(before, "\n".join(world.mono.log("%B", f"{before}..main")))
    world.up.commit({"a": "4"}, parents=[base])
    world.up.forget_unreachable()
    stop = world.sync("--accept-rewrite", code=1)
    world.mono.commit({"lib/a": "4"})
    world.paste(stop.suggestions[0])
    world.check()
