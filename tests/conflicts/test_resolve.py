"""Finishing a conflict by hand. Every suggested command is pasted as it stands."""

import subprocess

import pytest

from tests.support.histories import branch_upstream, conflicted, sync_first_commit
from tests.support.repos import Repo, executable, lines, link, run_mirror


def test_resolve_lays_out_only_the_conflict_and_lands_it_with_provenance(either):
    commit, folder = conflicted(either)
    later = either.up.commit({"c": "c"})
    finish, _ = either.paste(either.sync(code=1).suggestions[0]).suggestions
    assert [path.name for path in (folder / "lib").iterdir()] == ["a"]
    ours = f"<<<<<<< monorepo {either.mono.rev()[:12]} (Change)\nours\n"
    assert (folder / "lib/a").read_text().startswith(f"{ours}||||||| base\nline 1\n=======\ntheirs\n>>>>>>> upstream\n")
    assert either.status()["resolving"] == str(folder)
    assert "conflict markers" in either.paste(finish, code=1).err
    assert "already" in either.mirror("resolve", code=1).err

    (folder / "lib/a").write_text(lines(l1="both"))
    either.drop_cache()
    either.paste(finish)

    assert either.lib() == {"a": lines(l1="both"), "b": "B"}
    assert either.mono.log("%an %s")[-1] == "Bob Clash"
    assert "note=resolved" in either.mono.message()
    assert not folder.parent.exists()
    either.sync()
    assert either.mono.origins()[1:] == [commit, later]
    either.check(exact=False)


def test_git_mergetool_works_in_the_resolve_folder(world):
    _, folder = conflicted(world)
    world.mirror("resolve")
    tool = ["-c", 'mergetool.theirs.cmd=cp "$REMOTE" "$MERGED"', "-c", "mergetool.theirs.trustExitCode=true"]
    subprocess.run(["git", *tool, "mergetool", "--no-prompt", "--tool=theirs"], cwd=folder, check=True)
    run_mirror(folder, "resolve", "--continue")
    world.check()


def test_a_resolution_that_keeps_the_monorepos_version_is_recorded(world):
    world.up.commit({"a": "a\n"})
    world.sync()
    world.mono.commit({"lib/a": "ours\n"})
    commit = world.up.commit({"a": "theirs\n"})
    world.mirror("resolve")
    (world.folder / ".mirror-resolve/lib/lib/a").write_text("ours\n")
    world.mirror("resolve", "--continue")
    assert world.mono.origins()[-1] == commit
    world.check(exact=False)


def test_resolve_abort_leaves_nothing_behind(checkout):
    conflicted(checkout)
    before = checkout.mono.rev(), checkout.mono.git("status", "--porcelain", "--ignored")
    _, abort = checkout.mirror("resolve").suggestions
    assert checkout.mono.git("status", "--porcelain") == before[1]
    checkout.paste(abort)
    assert (checkout.mono.rev(), checkout.mono.git("status", "--porcelain", "--ignored")) == before
    checkout.mirror("resolve", "--continue", code=2)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "written", "result"),
    [
        ("a", "ours", None, None, None),
        ("a", None, "theirs", "merged", "merged"),
        ("\0", "\0ours", "\0theirs", "\0theirs", "\0theirs"),
        (link("a"), link("ours"), link("theirs"), "third", link("third")),
        ("a\n", "ours\n", executable("theirs\n"), "both\n", executable("both\n")),
    ],
)
def test_deletion_binary_symlink_and_mode_conflicts_can_be_resolved(world, base, ours, theirs, written, result):
    world.up.commit({"f": base, "keep": "k"})
    world.sync()
    world.mono.commit({"lib/f": ours})
    world.up.commit({"f": theirs})
    world.mirror("resolve")
    world.mirror("resolve", "--continue", code=1)
    file = world.folder / ".mirror-resolve/lib/lib/f"
    file.write_text(written) if written else file.unlink()
    world.mirror("resolve", "--continue")
    assert world.lib().get("f") == result


def test_a_resolution_never_overwrites_a_newer_edit(world):
    _, folder = conflicted(world)
    world.mirror("resolve")
    (folder / "lib/a").write_text(lines(l1="both"))
    tip = world.mono.commit({"lib/a": lines(l1="ours", l9="newer")})
    stop = world.mirror("resolve", "--continue", code=1)
    assert world.mono.rev() == tip
    assert (folder / "lib/a").read_text() == lines(l1="both")
    for command in stop.suggestions:
        world.paste(command)
    assert "newer" in (folder / "lib/a").read_text()


def test_suggested_commands_name_the_config_file_and_the_mirror(world):
    other = Repo(world.root / "other", bare=True)
    other.commit({"o": "o"})
    world.configure({"name": "other", "upstream": str(other.path), "paths": {".": "other"}})
    conflicted(world)
    other.commit({"o": "later"})
    file = world.file.rename(world.folder / "my rules.toml")
    stop = world.mirror("-c", file, "sync", code=1)
    assert world.lib("other") == {"o": "later"}
    abort = world.paste(stop.suggestions[0]).suggestions[1]
    assert str(file) in abort
    world.paste(abort)
    world.paste(stop.suggestions[1])
    world.mirror("-c", file, "sync")


def test_a_conflict_that_cannot_be_marked_shows_the_monorepos_version(world):
    base, ours, theirs = ("".join(f"{letter}\n" for letter in text) for text in ("aeeebdba", "aebdba", "deeebcba"))
    world.up.commit({"a": base})
    world.sync()
    world.mono.commit({"lib/a": ours})
    world.up.commit({"a": theirs})
    world.mirror("resolve")
    laid_out = (world.folder / ".mirror-resolve/lib/lib/a").read_text()
    assert laid_out == ours or "<<<<<<<" in laid_out


def resolve_with(w, text):
    w.mirror("resolve")
    (w.folder / ".mirror-resolve/lib/lib/a").write_text(text)
    w.mirror("resolve", "--continue")


def test_a_conflict_can_be_resolved_when_history_is_squashed(world):
    world.configure(history="squash")
    sync_first_commit(world)
    world.mono.commit({"lib/a": lines(l3="mine")})
    world.up.commit({"a": lines(l3="up")})
    world.up.commit({"a": lines(l3="up", l15="later")})
    world.sync(code=1)
    resolve_with(world, lines(l3="both"))
    world.sync()
    assert world.lib()["a"] == lines(l3="both", l15="later")


def test_resolving_a_commit_of_a_merged_branch_is_recorded_as_resolved(world):
    sync_first_commit(world)
    world.mono.commit({"lib/a": lines(l3="mine")})
    branch_upstream(world)
    world.up.commit({"a": lines(l3="up")}, branch="side")
    world.up.commit({"s": "s"}, branch="side")
    world.up.commit({"m": "m"})
    world.up.merge("side")
    world.sync(code=1)
    resolve_with(world, lines(l3="mine"))
    assert "note=resolved" in "".join(world.mono.log("%B"))


def test_resolve_names_the_local_commit_through_moves_and_later_commits(either):
    either.up.commit({"a": lines(), "b": "b"})
    either.sync()
    culprit = either.mono.commit({"lib/a": lines(l1="ours")}, "Tune the first line")
    either.mono.commit({"lib/a": lines(l1="ours", l10="harmless")})
    either.up.commit({"a": lines(l20="theirs")})
    either.sync()
    either.mono.move("lib", "moved")
    either.up.commit({"a": None, "z": lines(l1="theirs", l20="theirs")})
    assert f"{culprit[:12]} (Tune the first line)" in either.mirror("resolve").out
    assert f"<<<<<<< monorepo {culprit[:12]} " in (either.folder / ".mirror-resolve/lib/moved/z").read_text()


def test_resolve_names_an_earlier_resolution_as_the_local_commit(world):
    conflicted(world)
    resolve_with(world, lines(l1="both"))
    world.up.commit({"a": lines(l1="again")})
    assert world.mirror("resolve", "--json").json["local_commits"]["lib/a"].startswith(world.mono.rev()[:12])


def test_a_line_that_only_looks_like_a_marker_does_not_keep_a_conflict_open(world):
    world.up.commit({"a": lines(l9=">>>>>>> upstream")})
    world.sync()
    world.mono.commit({"lib/a": lines(l1="ours", l9=">>>>>>> upstream")})
    world.up.commit({"a": lines(l1="theirs", l9=">>>>>>> upstream")})
    resolve_with(world, lines(l1="both", l9=">>>>>>> upstream"))
    assert world.lib() == {"a": lines(l1="both", l9=">>>>>>> upstream")}
