"""Where a mirror starts: Copybara's trailers, copies made by hand, and `since`."""

import pytest

from tests.support.histories import four_commits
from tests.support.repos import lines


@pytest.mark.slow_except_last
@pytest.mark.parametrize("trailer", ["GitOrigin-RevId", "Lib-RevId"])
def test_sync_continues_from_copybaras_trailer(either, trailer):
    either.configure(trailer=trailer)
    c1, c2, _, _ = four_commits(either)
    either.mono.commit({"lib/f1": "transformed\n"}, f"c1\n\n{trailer}: {c1}\n")
    either.mono.commit({"lib/f2": "2\n"}, f"c2\n\n{trailer}: {c2}\n")
    either.mono.commit({"elsewhere": "e"}, f"Another folder\n\n{trailer}: {either.up.rev()}\n")
    either.sync()
    assert either.mono.log()[-3:] == ["Another folder", "c3", "c4"]
    assert either.lib()["f1"] == "transformed\n"
    either.check(exact=False)


def test_sync_continues_from_a_plain_copy_that_was_edited_since(either):
    up, mono = either.up, either.mono
    up.commit({"a": lines(l9="old"), "gone": "g"})
    up.commit({"a": lines(), "gone": None, "b": "b"})
    mono.commit({"lib/a": lines(), "lib/b": "b", "lib/BUILD": "ours"}, "Vendor lib")
    mono.commit({"lib/a": lines(l1="ours")})
    new = up.commit({"a": lines(l20="theirs")})
    either.sync()
    assert mono.origins() == [new]
    assert either.lib()["a"] == lines(l1="ours", l20="theirs")
    either.check(exact=False)


@pytest.mark.slow_except_last
@pytest.mark.parametrize("licence", [{}, {"LICENSE": "l"}])
def test_a_copy_that_matches_no_commit_offers_adopt(either, licence):
    up, mono = either.up, either.mono
    up.commit(licence)
    up.commit({"a": lines(l9="old"), "b": "old"})
    copied = up.commit({"a": lines(), "b": "b"})
    new = up.commit({"a": lines(l20="theirs"), "b": "new"})
    tip = mono.commit({"lib/a": lines(l1="ours"), "lib/b": "b"} | {f"lib/{path}": x for path, x in licence.items()})
    stop = either.sync(code=1)
    assert mono.rev() == tip
    assert stop.suggestions[0] == f"mirror adopt {copied}"
    either.paste(stop.suggestions[0])
    either.sync()
    assert mono.origins() == [copied, new]
    assert either.lib()["a"] == lines(l1="ours", l20="theirs")


def test_a_file_updated_by_hand_to_a_later_version_stops_and_offers_adopt(world):
    base = world.up.commit({"a": "x\n" * 9, "b": "0"})
    world.sync()
    world.up.commit({"a": "x\n" * 10, "b": "1"})
    world.up.commit({"a": "x\n" * 11})
    world.mono.commit({"lib/a": "x\n" * 11})
    assert world.sync(code=1).suggestions[-1] == f"mirror adopt {base}"


def test_a_change_that_the_monorepo_already_had_is_not_applied_after_its_revert(either):
    up, mono = either.up, either.mono
    up.commit({"a": lines(), "b": "b"})
    either.sync()
    up.commit({"b": "B"})
    present = up.commit({"a": lines(l1="same")})
    mono.commit({"lib/a": lines(l1="same")})
    either.sync()
    assert mono.origins()[-1] == present
    mono.commit({"lib/a": lines()})
    either.check(exact=False)
    assert either.lib() == {"a": lines(), "b": "B"}


def test_since_imports_the_earlier_history_as_one_commit(either):
    c1, c2, c3, c4 = four_commits(either)
    either.up.git("tag", "-a", "-m", "Release", "v1", c2)
    either.configure(since="v1")
    assert "older than `since`" in either.sync("--until", c1, code=2).err
    either.sync()
    assert either.mono.origins() == [c2, c3, c4]
    assert either.mono.log("%an: %s")[1] == f"Tester: Import lib at {c2[:12]}"
    either.check()


def test_a_copy_of_a_release_on_a_merged_branch_is_recognised(either):
    up = either.up
    up.commit({"a": lines(), "version": "1.0"})
    up.git("branch", "stable")
    release = up.commit({"a": lines(l1="fix"), "version": "1.1"}, branch="stable")
    up.commit({"a": lines(l20="feature"), "version": "2.0"})
    up.merge("stable", {"a": lines(l1="fix", l20="feature"), "version": "2.0"})
    either.mono.commit({f"lib/{path}": text for path, text in up.files(release).items()}, "Vendor 1.1")
    assert either.status()["position"] == release
    either.sync()
    either.check()


def test_a_later_copy_need_not_descend_from_a_copied_branch(world):
    up = world.up
    base = up.commit({"a": lines(), "version": "1.0"})
    mainline = up.commit({"a": lines(l1="feature"), "version": "2.0"})
    release = up.commit({"a": lines(l10="fix"), "version": "1.1"}, branch="stable", parents=[base])
    up.merge("stable", {"version": "2.0"})
    for commit in (release, mainline):
        world.mono.commit({f"lib/{path}": text for path, text in up.files(commit).items()})
    world.sync()
    world.check()
