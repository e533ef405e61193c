"""What happens to files: three-way changes, odd names and modes, and paths that must not be written."""

import pytest

from tests.support.repos import ADA, executable, lines, link, submodule

PATHS_DIFFER = True


def test_local_work_survives_until_a_real_conflict(either):
    up, mono = either.up, either.mono
    up.commit({"a": lines(), "b": "b\n"})
    either.sync()
    mono.commit({"lib/a": lines(l1="ours"), "lib/BUILD": "build\n"})
    landed = [up.commit({"b": "B\n"}), up.commit({"a": lines(l20="theirs")})]
    third = up.commit({"a": lines(l1="theirs", l20="theirs"), "b": "never\n"})

    stop = either.sync(code=1)

    assert mono.origins()[1:] == landed
    assert either.lib() == {"a": lines(l1="ours", l20="theirs"), "b": "B\n", "BUILD": "build\n"}
    assert third[:12] in stop.err
    assert "lib/a (upstream: a)" in stop.err
    status = either.status()
    assert [(e["path"], e["action"]) for e in status["local_edits"]] == [("lib/BUILD", "added"), ("lib/a", "modified")]
    assert status["stop"]["upstream_commit"] == third
    assert [each["commit"] for each in status["pending"]] == [third]


@pytest.mark.parametrize("change", [{}, {"l20": "theirs"}])
def test_a_local_edit_follows_an_upstream_rename(either, change):
    either.up.commit({"a": lines(), "other": lines(name="other")})
    either.sync()
    either.mono.commit({"lib/a": lines(l1="ours")})
    either.up.commit({"a": None, "dir/b": lines(**change), "other": None, "dir/c": lines(name="other")})
    either.sync()
    assert either.lib() == {"dir/b": lines(l1="ours", **change), "dir/c": lines(name="other")}
    either.check(exact=False)


def test_a_locally_deleted_file_stays_deleted_when_renamed(world):
    world.up.commit({"a": lines(), "keep": "k"})
    world.sync()
    world.mono.commit({"lib/a": None})
    world.up.move("a", "b")
    world.sync()
    assert world.lib() == {"keep": "k"}
    world.check("lost", exact=False)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("edited\n", None), (None, "edited\n"), ("\0ours", "\0theirs"), (link("x"), "edited\n")],
)
def test_changes_that_cannot_be_merged_stop(either, ours, theirs):
    either.up.commit({"a": "a\n", "keep": "k"})
    either.sync()
    tip = either.mono.commit({"lib/a": ours})
    either.up.commit({"a": theirs})
    assert "lib/a" in either.sync(code=1).err
    assert either.mono.rev() == tip


def test_a_mode_change_merges_with_an_edit(world):
    world.up.commit({"a": "a\n"})
    world.sync()
    world.mono.commit({"lib/a": "ours\n"})
    world.up.commit({"a": executable("a\n")})
    world.sync()
    assert world.lib() == {"a": executable("ours\n")}


def test_only_upstreams_files_go(either):
    either.up.commit({"d/.dot": "1", "d/e/f": "2"})
    either.sync()
    either.mono.commit({"lib/BUILD": "ours"})
    either.up.move("d", "n")
    either.sync()
    assert either.lib() == {"BUILD": "ours", "n/.dot": "1", "n/e/f": "2"}
    either.up.commit({"n": None})
    either.sync()
    assert either.lib() == {"BUILD": "ours"}
    either.check(exact=False)


def test_every_blob_keeps_its_id(checkout):
    checkout.mono.commit({".gitattributes": "* text eol=crlf\n", ".gitignore": "*.log\n"})
    files = {".gitignore": "*.o\n", "a.o": "o", "b.log": "l", ".gitattributes": "x export-ignore\n", "x": "x\n"}
    files |= {"crlf": "a\r\nb\r\n", "utf16": "é\n".encode("utf-16"), "latin1": b"\xe9\n", "binary": bytes(range(256))}
    checkout.up.commit(files)
    checkout.sync()
    checkout.check()


def test_modes_links_and_changes_of_kind(either):
    up = either.up
    up.commit({"f": "f", "d/x": "x", "to-file": link("f"), "to-folder": link("d"), "dangling": link("../../no")})
    up.commit({"f": executable("f")})
    up.commit({"f": None, "f/inner": "i", "to-folder": None, "to-folder/y": "y"})
    up.commit({"f/inner": None, "f": link("/etc/passwd"), "d/x": None, "d": "now a file"})
    up.commit(
        {"module": submodule("1" * 40), ".gitmodules": '[submodule "m"]\npath = module\nurl = https://example.com/m\n'}
    )
    either.sync()
    assert either.mono.log("%H")[1:] == either.mono.log("%H", "main", "--", "lib")
    for ours, theirs in zip(either.mono.log("%H")[1:], up.log("%H"), strict=True):
        assert either.mono.rev(f"{ours}:lib") == up.rev(f"{theirs}^{{tree}}")
    either.check()


def test_a_link_that_the_rules_would_break_is_retargeted(either):
    either.configure(paths={"src": "lib/code", "data": "assets"})
    either.up.commit({"src/a": "a", "data/d": "d", "src/near": link("./a"), "src/far": link("../data/d")})
    either.up.commit({"src/folder": link("../data"), "src/outside": link("../unmirrored")})
    either.sync()
    assert either.lib("lib/code") == {
        "a": "a",
        "near": link("./a"),
        "far": link("../../assets/d"),
        "folder": link("../../assets"),
        "outside": link("../unmirrored"),
    }
    either.check(exact=False)


def test_names_keep_their_bytes(either):
    names = ["a b", '"quoted"', "new\nline", "😀", b"\xff\xfe", "back\\slash", "-dash", ":(glob)*", " edge ", "t\tab"]
    either.up.commit(dict.fromkeys(names, "1"))
    either.up.commit(dict.fromkeys(names, "2") | {"new\nline": None}, b"caf\xe9", author=b"Ren\xe9 <r@example.com>")
    report = either.sync("--json").json
    assert "lib/\\xff\\xfe" in [file["path"] for file in report["mirrors"][0]["commits"][0]["files"]]
    assert b"author Ren\xe9 <r@example.com>" in either.mono.raw("cat-file", "commit", "main")
    either.check()


@pytest.mark.parametrize("same_commit", [True, False])
@pytest.mark.parametrize(("first", "second"), [("a/x", "b/x"), ("a/x", "b/x/y"), ("a/x/y", "b/x")])
def test_two_sources_for_one_path_stop(world, first, second, same_commit):
    world.configure(paths={"a": "lib", "b": "lib"})
    if not same_commit:
        world.up.commit({first: "same"})
    world.up.commit({first: "same", second: "same"})
    error = world.sync(code=1).err
    assert f"upstream: {second}" in error
    assert f"upstream's {first}" in error
    assert len(world.lib()) == (0 if same_commit else 1)


@pytest.mark.parametrize(("ours", "theirs"), [("lib/d/own", {"d/x": None, "d": "file"}), ("lib/e", {"e/y": "y"})])
def test_the_monorepos_file_is_never_replaced_by_a_change_of_kind(world, ours, theirs):
    world.up.commit({"d/x": "x"})
    world.sync()
    tip = world.mono.commit({ours: "ours"})
    world.up.commit(theirs)
    world.sync(code=1)
    assert world.mono.rev() == tip


@pytest.mark.parametrize(
    "path",
    [".git/config", "a/.GIT/x", "../x", "a/../../x", "git~1/x", ".git ./x", ".g\u200cit/x", ".github/x", "MIRROR.toml"],
)
def test_dangerous_paths_stop(world, path):
    world.configure(paths={".": "."})
    tip = world.mono.rev()
    entry = f"100644 blob {world.up.git('hash-object', '-w', '--stdin', stdin=b'x')}"
    for name in reversed(path.split("/")):
        entry = "040000 tree " + world.up.git("mktree", stdin=f"{entry}\t{name}\n".encode())
    world.up.reset(world.up.git("commit-tree", "-m", "Bad", entry[-40:]))
    assert "Nothing of it landed" in world.sync(code=1).err
    assert world.mono.rev() == tip


def test_a_rule_may_name_a_steering_place(world):
    world.configure(paths={".": ".", ".github/ci.yml": ".github/workflows/up.yml"})
    world.up.commit({".github/ci.yml": "ci", "a": "a"})
    world.sync()
    assert world.mono.files().keys() == {"README", "a", ".github/workflows/up.yml"}


def test_author_and_date_are_upstreams_and_the_committer_is_the_user(world):
    world.up.commit({"a": "a"}, f"Add a\n\nWhy.\n\nSigned-off-by: {ADA}\n")
    world.sync()
    assert world.mono.log("%an %ae %ai")[-1] == world.up.log("%an %ae %ai")[-1]
    assert world.mono.log("%cn")[-1] == "Tester"
    keys = world.mono.log("%(trailers:keyonly)")[-1].split()
    assert keys == ["Signed-off-by", "GitOrigin-RevId", "Mirror-Source", "Mirror-State"]


def test_with_no_identity_the_bot_commits(world, tmp_path):
    world.up.commit({"a": "a"})
    (tmp_path / "home/.gitconfig").unlink()
    world.sync()
    assert world.mono.log("%cn")[-1] == "mirror"


def test_upstreams_lfsconfig_becomes_the_monorepos_only_if_a_rule_names_it(world):
    world.configure(paths={".": "."})
    world.up.commit({".lfsconfig": "[lfs]\nurl = https://example.com/theirs\n", "a": "a"})
    world.sync()
    assert world.mono.files().keys() == {"README", "a"}
    world.configure(paths={".": ".", ".lfsconfig": ".lfsconfig"})
    world.sync()
    assert world.mono.files().keys() == {"README", "a", ".lfsconfig"}


@pytest.mark.parametrize("name", [".gitattributes", "d/GITATT~1"])
def test_attributes_that_fsck_refuses_stop(either, name):
    good = either.up.commit({name: lines(500)})
    either.up.commit({name: "x" * 3000 + " text\n"})
    assert "gitattributesLineLength" in either.sync(code=1).err
    assert either.mono.origins() == [good]
    either.mono.git("fsck", "--strict")
