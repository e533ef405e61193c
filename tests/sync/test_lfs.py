"""Files in LFS, with the real git-lfs."""

import re
from pathlib import Path

import pytest

from tests.support.lfs import TRACKED, oid, pointer
from tests.support.repos import Repo, World


@pytest.fixture(autouse=True)
def git_lfs(program, sealed):
    program("git-lfs")


def object_file(repo, content):
    id = oid(content)
    return repo.path / ("" if repo.bare else ".git") / "lfs/objects" / id[:2] / id[2:4] / id


def stored(repo, content):
    """Puts `content` in the repository's store, and gives its pointer."""
    file = object_file(repo, content)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content)
    return pointer(content)


def objects(repo):
    return {file.read_text() for file in repo.path.glob("**/lfs/objects/*/*/*")}


def install(repo):
    repo.git("lfs", "install", "--skip-repo")


def stop_that_all_foresee(world):
    """`status` and a dry run, each with no cache, stop where the sync then does."""
    world.drop_cache()
    foreseen, stored_before = world.status()["stop"], objects(world.mono)
    world.drop_cache()
    dry = world.sync("--dry-run", "--json", code=1).json["mirrors"][0]
    assert objects(world.mono) == stored_before
    real = world.sync("--json", code=1).json["mirrors"][0]
    assert foreseen == dry["stop"] == real["stop"]
    assert len(dry["commits"]) == len(real["commits"])
    return foreseen["message"]


def test_every_version_arrives_and_a_clone_has_the_content(either):
    up = either.up
    either.configure(replace=[{"files": ["*.bin", "*.txt"], "old": "version", "new": "edition"}])
    elsewhere = {".lfsconfig": f"[lfs]\nurl = {(either.root / 'elsewhere').as_uri()}\n"}
    up.commit({**TRACKED, **elsewhere, "a.bin": stored(up, "one"), "sample.txt": pointer("nowhere")})
    up.commit({"a.bin": stored(up, "two")})
    either.sync("--dry-run")
    assert objects(either.mono) == set()
    either.sync()
    assert objects(either.mono) == {"one", "two"}
    either.check()
    install(up)
    assert (either.mono.clone(either.root / "fresh").path / "lib/a.bin").read_text() == "two"


@pytest.mark.slow_except_last
@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_text("owt")], ids=["missing", "corrupt"])
def test_a_missing_or_corrupt_lfs_object_stops_at_its_commit(either, damage):
    up = either.up
    good = up.commit({**TRACKED, "a.bin": stored(up, "one")})
    bad = up.commit({"b.bin": stored(up, "two")})
    up.commit({"c": "c"})
    damage(object_file(up, "two"))
    error = either.sync(code=1).err
    assert bad[:12] in error
    assert f"lib/b.bin (upstream: b.bin): its LFS object {oid('two')} cannot be fetched" in error
    assert (either.mono.origins(), objects(either.mono)) == ([good], {"one"})
    stored(up, "two")
    either.sync()
    either.check()


def test_a_checkout_gets_lfs_content_and_uploads_it_only_with_push(checkout):
    up, mono = checkout.up, checkout.mono
    origin = mono.clone(checkout.root / "origin.git", "--bare")
    mono.git("remote", "add", "origin", origin.url)
    install(mono)
    up.commit({**TRACKED, "a.bin": stored(up, "one")})
    checkout.sync()
    assert ((mono.path / "lib/a.bin").read_text(), objects(origin)) == ("one", set())
    up.commit({"a.bin": stored(up, "two")})
    checkout.sync("--push")
    assert (origin.rev(), objects(origin)) == (mono.rev(), {"one", "two"})
    assert not (mono.path / ".git/hooks").exists()
    assert mono.git("status", "--porcelain", "-uno") == ""


def test_an_upstream_clone_gets_what_it_lacks_from_its_origin(world):
    world.up.commit({**TRACKED, "a.bin": stored(world.up, "one")})
    world.configure(upstream=str(world.up.clone(world.root / "clone").path))
    world.sync()
    assert objects(world.mono) == {"one"}


def test_a_filter_that_upstream_names_does_not_run(checkout):
    ran = checkout.root / "ran"
    checkout.mono.git("config", "filter.mine.smudge", f"touch {ran}; cat")
    checkout.up.commit({".gitattributes": "*.txt filter=mine\n", "a.txt": "a"})
    assert "your filter `mine`" in stop_that_all_foresee(checkout)
    assert not ran.exists()


def test_lfs_attributes_outside_the_mirrored_folder_stop_until_the_monorepo_has_them(either):
    up = either.up
    either.configure(paths={"src": "lib"})
    good = up.commit({**TRACKED, "src/a": "a"})
    up.commit({"src/big [1].bin": stored(up, "one")})
    line = re.search(r"/lib/.* -text", stop_that_all_foresee(either))[0]
    assert either.mono.origins() == [good]
    either.mono.commit({".gitattributes": line})
    either.sync()
    assert objects(either.mono) == {"one"}
    for flags in (["--dry-run"], []):
        either.drop_cache()
        assert "/moved/big" in either.mirror("move", "lib", "moved", *flags, code=1).err


def test_lfs_attributes_that_upstream_later_removed_still_stop_the_sync(either):
    either.configure(paths={"src": "lib"})
    either.up.commit({"src/a": "a"})
    either.up.commit(TRACKED)
    either.up.commit({"src/a.bin": stored(either.up, "one")})
    either.up.commit({".gitattributes": None, "src/a.bin": None})
    assert "/lib/a.bin filter=lfs" in stop_that_all_foresee(either)


def test_without_lfs_a_dry_run_fetches_no_content(tmp_path):
    world = World(tmp_path, remote=True)
    world.up.commit({".gitattributes": "*.txt text\n", "a.txt": "a"})
    world.sync("--dry-run")
    indexes = (world.up.git("show-index", stdin=file.read_bytes()) for file in tmp_path.glob("cache/**/*.idx"))
    assert world.up.rev("main:a.txt") not in "".join(indexes)


def test_excluding_the_lfs_attributes_stops_until_the_monorepo_has_its_own(either):
    either.up.commit({**TRACKED, "a.bin": stored(either.up, "one")})
    either.sync()
    earlier = either.file.rename(either.root / "earlier.toml")
    either.configure(exclude=[".gitattributes"])
    for flags in (["--dry-run"], []):
        either.drop_cache()
        assert "/lib/a.bin filter=lfs" in either.sync("--previous-config", earlier, *flags, code=1).err
    either.mono.commit(TRACKED)
    either.sync("--previous-config", earlier)
    assert either.lib() == {"a.bin": pointer("one")}


def test_forbidden_text_in_an_lfs_object_stops_the_sync(world):
    world.configure(forbid=["internal"])
    world.up.commit({**TRACKED, "a.bin": stored(world.up, "internal")})
    assert "matches `forbid` entry 1" in world.sync(code=1).err
    assert objects(world.mono) == set()


def test_a_squash_needs_only_its_own_objects(world):
    world.configure(history="squash")
    world.up.commit({**TRACKED, "a.bin": pointer("lost")})
    world.up.commit({"a.bin": stored(world.up, "two")})
    bad = world.up.commit({"b.bin": pointer("lost too")}, "Add b (#2)")
    assert bad[:12] in world.sync(code=1).err
    assert (world.lib()["a.bin"], objects(world.mono)) == (pointer("two"), {"two"})


def test_lfs_objects_travel_in_batches_and_a_refused_upload_stops_at_its_commit(served_hub, tmp_path):
    theirs, ours = served_hub.create_repo("acme/lib"), served_hub.create_repo("acme/mono", private=True)
    world, up = World(tmp_path), Repo(theirs.path, bare=True, create=False)
    helper = f"!printf 'username=x\\npassword={served_hub.env['GITHUB_TOKEN']}\\n' #"
    up.git("config", "--global", "credential.helper", helper)
    world.configure(upstream=theirs.url, destination={"url": ours.url}, paths={".": "lib"})

    def commit(*contents):
        theirs.lfs_objects |= {oid(content): content.encode() for content in contents}
        return up.commit(TRACKED | {f"{content}.bin": pointer(content) for content in contents})

    for tens in range(3):
        commit(*(f"{tens}{ones}" for ones in range(10)))
    world.sync()
    assert ours.lfs_objects == theirs.lfs_objects
    assert (theirs.lfs_batches, ours.lfs_batches) == ([("download", 30)], [("upload", 30)])
    ours.lfs_size_limit = 5
    good, bad = commit("small"), commit("too-large")
    commit("tiny")
    error = world.sync(code=1).err
    assert bad[:12] in error
    assert "lib/too-large.bin" in error
    assert "Size must be less" in error
    assert Repo(ours.path, bare=True, create=False).origins()[-1] == good
    assert oid("small") in ours.lfs_objects


def test_the_monorepos_lfsconfig_names_its_store(tmp_path):
    world, store = World(tmp_path, remote=True), Repo(tmp_path / "store", bare=True)
    world.mono.commit({".lfsconfig": f"[lfs]\nurl = {store.url}\n"})
    world.up.commit({**TRACKED, "a.bin": stored(world.up, "one")})
    world.sync()
    assert (objects(store), objects(world.mono)) == ({"one"}, set())
