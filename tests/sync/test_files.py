"""Contents, names, modes and symlinks arrive as upstream has them."""

from tests.support.repos import executable, link, submodule


def test_every_blob_keeps_its_id(checkout):
    checkout.mono.commit({".gitattributes": "* text eol=crlf\n", ".gitignore": "*.log\n"})
    files = {".gitignore": "*.o\n", "a.o": "o", "b.log": "l", ".gitattributes": "x export-ignore\n", "x": "x\n"}
    files |= {"crlf": "a\r\nb\r\n", "utf16": "é\n".encode("utf-16"), "latin1": b"\xe9\n", "binary": bytes(range(256))}
    checkout.up.commit(files)
    checkout.sync()
    checkout.check()


def test_modes_symlinks_submodules_and_type_changes_are_mirrored_exactly(either):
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


def test_file_and_author_names_keep_their_bytes(either):
    names = ["a b", '"quoted"', "new\nline", "😀", b"\xff\xfe", "back\\slash", "-dash", ":(glob)*", " edge ", "t\tab"]
    either.up.commit(dict.fromkeys(names, "1"))
    either.up.commit(dict.fromkeys(names, "2") | {"new\nline": None}, b"caf\xe9", author=b"Ren\xe9 <r@example.com>")
    report = either.sync("--json").json
    assert "lib/\\xff\\xfe" in [file["path"] for file in report["mirrors"][0]["commits"][0]["files"]]
    assert b"author Ren\xe9 <r@example.com>" in either.mono.raw("cat-file", "commit", "main")
    either.check()


def test_empty_and_unmirrored_commits_are_left_out_and_an_empty_message_is_not(either):
    either.configure(paths={"src": "lib"})
    up = either.up
    first = up.commit({"src/a": "a"}, "")
    up.commit({})
    up.commit({"docs": "d"})
    either.sync()
    assert either.mono.origins() == [first]
    assert "touches nothing" in either.mirror("replay", "HEAD").out
    either.check(exact=False)
