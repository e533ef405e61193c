"""Authors, committers and dates."""

import pytest

from bot.rules.authors import Authors
from tests.support.repos import ADA, BOB, CAT


def test_author_and_date_are_upstreams_and_the_committer_is_the_user(world):
    world.up.commit({"a": "a"}, f"Add a\n\nWhy.\n\nSigned-off-by: {ADA}\n")
    world.sync()
    assert world.mono.log("%an %ae %ai")[-1] == world.up.log("%an %ae %ai")[-1]
    assert world.mono.log("%cn")[-1] == "Tester"
    keys = world.mono.log("%(trailers:keyonly)")[-1].split()
    assert keys == ["Signed-off-by", "GitOrigin-RevId", "Mirror-Source", "Mirror-State"]


def test_with_no_git_identity_the_committer_is_the_bot(world, tmp_path):
    world.up.commit({"a": "a"})
    (tmp_path / "home/.gitconfig").unlink()
    world.sync()
    assert world.mono.log("%cn")[-1] == "mirror"


def test_the_author_map_agrees_with_git(world):
    mailmap = "# People\nAda L <ADA@example.com>\nRobert <rob@example.com> Bob <bob@example.com>\n"
    mailmap += "<c@example.com> <cat@example.com>\n"
    (world.folder / "authors").write_text(mailmap.replace("\n", "\r\n"), encoding="utf-8-sig")
    (world.root / "clean").write_text(mailmap)
    world.configure(authors="authors")
    for number, author in enumerate((ADA, BOB, CAT, "Other <bob@example.com>")):
        world.up.commit({"a": str(number)}, author=author)
    world.sync()
    world.up.git("config", "mailmap.file", str(world.root / "clean"))
    assert world.mono.log("%an <%ae>")[1:] == world.up.log("%aN <%aE>")


def test_a_configured_author_replaces_upstreams(world):
    world.configure(author=CAT)
    world.up.commit({"a": "a"})
    world.sync()
    assert world.mono.log("%an <%ae>")[-1] == CAT


@pytest.mark.slow_except_last
@pytest.mark.parametrize(
    ("author", "expected"),
    [
        (b"Ada <ada@example.com> 1313584730 +051800", b"Ada <ada@example.com> 1313584730 +0000"),
        (b"Ada<ada@example.com> 0001 -0330", b"Ada <ada@example.com> 1 -0330"),
        (b"<ada@example.com> 5 +0100", b" <ada@example.com> 5 +0100"),
        (b"Ada <a<b@example.com>> 5 +0100", b"Ada <ab@example.com> 5 +0100"),
        (b"Ada <ada@example.com>", b"Ada <ada@example.com> 0 +0000"),
        (b"Ada <ada@example.com> 99999999999999999999999 +0000", b"Ada <ada@example.com> 0 +0000"),
        (b"Ada 5 +0100", b"Ada <> 5 +0100"),
    ],
)
def test_malformed_authors_and_dates_are_mended(world, author, expected):
    tree = world.up.rev(world.up.commit({"a": "a"}) + "^{tree}").encode()
    raw = b"tree %s\nauthor %s\ncommitter %s\nencoding ISO-8859-1\n\ncaf\xe9\n" % (tree, author, author)
    world.up.reset(world.up.git("hash-object", "-t", "commit", "-w", "--literally", "--stdin", stdin=raw))
    world.sync()
    assert b"\nauthor %s\n" % expected in world.mono.raw("cat-file", "commit", "main")
    assert world.mono.log()[-1] == "café"
    world.check()


@pytest.mark.parametrize(("mapped", "committed"), [("Zo\u00eb", "Zoe\u0308"), ("Zoe\u0308", "Zo\u00eb")])
def test_the_author_map_matches_an_accent_however_it_is_spelled(mapped, committed):
    authors = Authors(None, f"New <new@example.com> {mapped} <z@example.com>")
    assert authors.credit(f"{committed} <z@example.com>".encode()) == b"New <new@example.com>"
