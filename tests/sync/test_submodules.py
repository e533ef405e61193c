"""The mirror's entries in the monorepo's root `.gitmodules`."""

import pytest

from bot.rules.submodule_urls import UnfitError, carried_url, public_address
from tests.support.repos import BOB, CAT, run_mirror, submodule

ONE, TWO = submodule("1" * 40), submodule("2" * 40)
A, B, C = (f"https://example.com/{name}.git" for name in "abc")


def entry(name, path, url, **more):
    return f'[submodule "{name}"]\n' + "".join(f"\t{k} = {v}\n" for k, v in {"path": path, "url": url, **more}.items())


OWN = "# Ours.\n" + entry("own", "own", "../own.git", shallow="true")


def entries(repo, revision="main"):
    """The mirror's settings by path. Each submodule must have an entry, and each entry a submodule."""
    files, names = repo.files(revision), {}
    listing = repo.git("config", "--blob", f"{revision}:.gitmodules", "-lz") if ".gitmodules" in files else ""
    for key, value in (record.split("\n") for record in listing.split("\0")[:-1]):
        name, _, key = key.rpartition(".")
        names.setdefault(name, {})[key] = value
    found = {settings.pop("path"): settings for settings in names.values()}
    assert found.keys() == {path for path, file in files.items() if getattr(file, "mode", "") == "160000"}
    return {path: settings for path, settings in found.items() if path != "own"}


def history(world):
    return [entries(world.mono, commit) for commit in world.mono.log("%H")]


def edit_modules(world, old, new):
    world.mono.commit({".gitmodules": world.mono.files()[".gitmodules"].replace(old, new)})


def test_gitmodules_follows_a_submodule_that_is_added_updated_moved_and_removed(either):
    up, mono = either.up, either.mono
    mono.commit({"own": ONE, ".gitmodules": OWN})
    up.commit({"a": "a", "dep": ONE, ".gitmodules": entry("own", "dep", A, update="none", branch=".")})
    up.commit({"dep": TWO})
    up.commit({"dep": None, "x/de #p": TWO, ".gitmodules": entry("own", '"x/de #p"', A)})
    up.commit({".gitmodules": entry("own", '"x/de #p"', B)})
    either.sync()
    status = mono.clone(either.root / "fresh").git("submodule", "status")
    assert status.splitlines() == [f"-{TWO.content} lib/x/de #p", f"-{ONE.content} own"]
    up.commit({"x/de #p": None, ".gitmodules": None})
    either.sync()
    first = {"lib/dep": {"url": A, "branch": "main"}}
    assert history(either)[2:] == [first, first, {"lib/x/de #p": {"url": A}}, {"lib/x/de #p": {"url": B}}, {}]
    assert mono.files()[".gitmodules"] == OWN
    either.check()


def test_upstreams_gitmodules_is_read_from_outside_the_mirrored_folder(either):
    up, other = either.up, entry("other", "other", "/not/mirrored")
    up.commit({"src/a": "a"})
    since = up.commit({"src/dep": ONE, "other": ONE, ".gitmodules": entry("d", "src/dep", A) + other})
    up.commit({".gitmodules": entry("d", "src/dep", A)}, "Nothing for the mirror")
    up.commit({".gitmodules": entry("d", "src/dep", B)}, "Re-point")
    either.configure(paths={"src": "lib"}, since=since)
    assert either.status()["pending"][-1]["subject"] == "Re-point"
    either.sync()
    assert history(either) == [{}, {"lib/dep": {"url": A}}, {"lib/dep": {"url": B}}]
    either.check(exact=False)


def test_the_monorepos_edits_follow_every_kind_of_move(world):
    up, mono = world.up, world.mono
    up.commit({"a": "a", "dep": ONE, ".gitmodules": entry("d", "dep", A)})
    world.sync()
    edit_modules(world, A, f"{C}\n\tshallow = true")
    ours = {"url": C, "shallow": "true"}
    up.commit({"dep": None, "moved": TWO, ".gitmodules": entry("d", "moved", A)})
    world.sync()
    assert entries(mono) == {"lib/moved": ours}
    world.configure(paths={".": "vendor"})
    world.sync()
    assert entries(mono) == {"vendor/moved": ours}
    mono.commit({"vendor/z": TWO, ".gitmodules": mono.files()[".gitmodules"] + entry("z", "vendor/z", B)})
    world.mirror("move", "vendor", "third")
    assert entries(mono) == {"third/moved": ours, "third/z": {"url": B}}
    world.configure(paths={"a": "third/a"})
    world.sync()
    assert entries(mono) == {"third/z": {"url": B}}
    world.configure(paths={".": "third"})
    world.sync()
    assert entries(mono)["third/moved"] == {"url": A}
    world.check(exact=False)


def test_a_url_that_both_sides_changed_is_a_conflict(world):
    world.up.commit({"dep": ONE, ".gitmodules": entry("d", "dep", A)})
    world.sync()
    edit_modules(world, A, C)
    world.up.commit({".gitmodules": entry("d", "dep", B)})
    assert "both sides changed the URL or branch of the submodule lib/dep" in world.sync(code=1).err
    world.mirror("resolve", code=None)
    file = world.folder / ".mirror-resolve/lib/.gitmodules"
    assert B in file.read_text()
    file.write_text(entry("lib/dep", "lib/dep", C))
    world.mirror("resolve", "--continue")
    assert entries(world.mono) == {"lib/dep": {"url": C}}
    world.check()


def test_each_commit_of_a_merged_branch_brings_its_own_gitmodules_entry(world):
    up, z = world.up, entry("z", "z", A)
    start = up.commit({"f": "f"})
    up.commit({"z": ONE, ".gitmodules": z}, branch="side", parents=[start], author=BOB)
    up.commit({"a": TWO, ".gitmodules": z + entry("a", "a", B)}, branch="side", author=CAT)
    up.commit({"f": "g"})
    up.merge("side")
    world.sync()
    assert history(world)[-2:] == [{"lib/z": {"url": A}}, {"lib/z": {"url": A}, "lib/a": {"url": B}}]
    assert world.mono.log("%an")[-2:] == ["Bob", "Cat"]
    world.check()


def test_url_changes_can_be_replayed_ahead_only_in_their_order(world):
    up = world.up
    world.configure(paths={"src": "lib"})
    up.commit({"src/dep": ONE, ".gitmodules": entry("d", "src/dep", A)})
    world.sync()
    up.commit({"src/a": "a"})
    second = up.commit({".gitmodules": entry("d", "src/dep", B)})
    third = up.commit({".gitmodules": entry("d", "src/dep", C)})
    assert f"needs {second[:12]}" in world.mirror("replay", third, code=1).err
    world.mirror("replay", second, third)
    world.sync()
    assert [each["lib/dep"]["url"] for each in history(world)[1:]] == [A, B, C, C]
    world.check(exact=False)


def test_a_rewind_restores_the_url(world):
    kept = world.up.commit({"dep": ONE, ".gitmodules": entry("d", "dep", A)})
    world.up.commit({".gitmodules": entry("d", "dep", B)})
    world.sync()
    world.up.reset(kept)
    world.sync("--accept-rewrite")
    assert entries(world.mono) == {"lib/dep": {"url": A}}
    world.check()


def test_a_mirror_onto_the_root_only_adds_entries(world):
    world.configure(paths={".": "."})
    world.mono.commit({"own": ONE, ".gitmodules": OWN})
    world.up.commit({"dep": ONE, "undeclared": TWO, ".gitmodules": entry("own", "dep", A, ignore="all")})
    world.sync()
    assert entries(world.mono) == {"dep": {"url": A}, "undeclared": {}}
    assert OWN in world.mono.files()[".gitmodules"]
    world.check(exact=False)


def test_an_exported_url_change_is_not_imported_back(world):
    world.configure(paths={"src": "lib"})
    world.up.commit({"src/dep": ONE, ".gitmodules": entry("d", "src/dep", A)})
    world.sync()
    out = world.root / "out.toml"
    out.write_text(
        f'[destination]\nurl = "{world.up.path}"\n'
        f'[[mirror]]\nname = "out"\nupstream = "{world.mono.path}"\npaths = {{lib = "src"}}\n'
    )
    edit_modules(world, A, B)
    edit_modules(world, B, C)
    run_mirror(world.root, "-c", out, "sync")
    assert entries(world.up) == {"src/dep": {"url": C}}
    tip = world.mono.rev()
    world.sync()
    assert (world.mono.rev(), world.status()["pending"]) == (tip, [])


def test_a_relative_url_needs_a_public_address(world):
    world.up.commit({"dep": ONE, ".gitmodules": entry("d", "dep", "../dep.git")})
    assert "set `repo`" in world.sync(code=1).err
    world.configure(repo="acme/lib")
    world.sync()
    assert entries(world.mono) == {"lib/dep": {"url": "https://github.com/acme/dep.git"}}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({".gitmodules": entry("d", "dep", A, update="!true")}, "gitmodulesUpdate"),
        ({".gitmodules": entry("../d", "dep", A)}, "gitmodulesName"),
        ({"sub/GITMOD~1": entry("d", "dep", "-u")}, "gitmodulesUrl"),
        ({".gitmodules/file": "x"}, "git does not allow"),
        ({".gitmodules": entry("d", "dep", "https://me:hunter2@example.com/d")}, "holds a credential"),
        ({".gitmodules": entry("d", "dep", A, branch="a\\nb")}, "control character"),
        ({".gitmodules": "<<<<<<<\n"}, "cannot parse upstream's"),
    ],
)
def test_an_unsafe_or_broken_gitmodules_stops_at_its_commit(world, files, cause):
    good = world.up.commit({"a": "a"})
    bad = world.up.commit({"dep": ONE, **files})
    error = world.sync(code=1).err
    assert cause in error
    assert bad[:12] in error
    assert "hunter2" not in error
    assert world.mono.origins() == [good]


def test_a_replace_rule_corrects_a_url(world):
    world.up.commit({"src/dep": ONE, ".gitmodules": entry("d", "src/dep", "/srv/dep")})
    world.configure(paths={"src": "lib"}, replace=[{"files": [".gitmodules"], "old": "/srv/dep", "new": A}])
    world.sync()
    assert entries(world.mono) == {"lib/dep": {"url": A}}


@pytest.mark.parametrize(
    ("upstream", "url", "carried"),
    [
        ("https://ann@example.com/org/lib.git", "../dep.git", "https://example.com/org/dep.git"),
        ("https://example.com/org/lib", "./dep", "https://example.com/org/lib/dep"),
        ("git@example.com:org/lib.git", "../../other/dep", "git@example.com:other/dep"),
        ("ssh://git@example.com:22/lib", "../dep/", "ssh://git@example.com:22/dep"),
    ],
)
def test_relative_urls_are_resolved_against_upstreams_address(upstream, url, carried):
    assert carried_url(url, public_address(upstream, None)) == carried


@pytest.mark.parametrize("url", ["../../../x", "/srv/x", "file:///srv/x", "org/x", "ext::true", "C:\\x", "", "~/x"])
def test_local_and_unsafe_submodule_urls_are_refused(url):
    with pytest.raises(UnfitError):
        carried_url(url, "https://example.com/org/lib")
