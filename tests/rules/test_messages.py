"""Messages, authors and forbidden text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.provenance.position import Ahead, Marker, Position
from bot.provenance.trailers import defused, read_checkpoints, read_markers, read_origins, source_line, state_line
from bot.rules.authors import Authors
from tests.support.messages import MESSAGES
from tests.support.repos import ADA, BOB, CAT


def rewritten(text):
    return MESSAGES.inert(MESSAGES.qualified(text.encode())).decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Add (#888)", "Add (up/stream#888)"),
        ("#1, GH-2 and gh-3/#4", "up/stream#1, up/stream#2 and up/stream#3/up/stream#4"),
        ("Fixes #3", "Fixes issue up/stream#3"),
        ("closes GH-4", "closes issue up/stream#4"),
        ("RESOLVED: other/repo#7", "RESOLVED: issue other/repo#7"),
        ("fix https://example.com/a/b/issues/9", "fix issue https://example.com/a/b/issues/9"),
        ("`fixes #5`", "`fixes issue #5`"),
        ("[skip ci] [CI SKIP] [no ci] [skip actions]", "(skip ci) (CI SKIP) (no ci) (skip actions)"),
        ("A\n\nskip-checks: true", "A\n\nUpstream-skip-checks: true"),
    ],
)
def test_references_are_rewritten_and_nothing_stays_live(before, after):
    assert rewritten(before) == after


@pytest.mark.parametrize(
    "text",
    [
        "other/repo#7 https://example.com/x/#8 https://example.com/GH-1",
        "C#7 &#123; #1a2b3c #0 HIGH-5 prefixes other/repo#1",
        "`#1` and\n```\n#2\n```",
        "Trace:\n\n    #1 0x1 in f\n    #2 0x2 in g",
        "Depends on: intel/llvm#5720",
    ],
)
def test_urls_qualified_references_and_code_stay(text):
    assert rewritten(text) == text


def test_references_fall_back_to_the_mirrors_name(world):
    world.up.commit({"a": "a"}, "Add (#7)")
    world.sync()
    assert world.mono.log()[-1] == "Add (lib#7)"


def test_message_rules(world):
    template = "{subject}\n\nFrom {repo} by {author}.\n\n{body}"
    rules = {"prefix": "[lib] ", "template": template, "scrub": [r"^Internal: .*\n"], "keep": ["closing-keywords"]}
    world.configure(repo="up/stream", message=rules)
    world.up.commit({"a": "a"}, "Add {commit}\n\nInternal: x\nFixes #1.\n")
    world.sync()
    assert world.mono.message().startswith(
        f"[lib] Add {{commit}}\n\nFrom up/stream by {ADA}.\n\nFixes up/stream#1.\n\nGit"
    )


@pytest.mark.parametrize(
    "message",
    [
        "Only: a subject",
        "A\n\nDepends on: x#1",
        f"A\n\nSigned-off-by: {ADA}\n[Bob: fixed]\nSigned-off-by: {BOB}\n\n\n",
        f"A\r\n\r\nSigned-off-by: {ADA}\r\n",
        "A\n\nKey: value\n  continued",
    ],
)
def test_git_parses_the_trailers_after_any_message(world, message):
    commit = world.up.commit({"a": "a"}, message)
    world.sync()
    assert world.mono.origins() == [commit]
    signed = "%(trailers:key=Signed-off-by)"
    assert world.mono.log(signed)[-1] == world.up.log(signed)[-1]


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


def test_a_fixed_author(world):
    world.configure(author=CAT)
    world.up.commit({"a": "a"})
    world.sync()
    assert world.mono.log("%an <%ae>")[-1] == CAT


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


@pytest.mark.parametrize(
    "commit",
    [
        {"files": {"b": "x\nSECRET-1\n"}},
        {"files": {"b": "\0SECRET-1"}},
        {"files": {"SECRET-1": "x"}},
        {"files": {"b": "x"}, "message": "Use SECRET-1"},
        {"files": {"b": "x"}, "author": "Ada <SECRET-1@example.com>"},
    ],
)
def test_forbidden_text_stops_the_run_and_is_not_repeated(either, commit):
    either.configure(forbid=[r"SECRET-\d"], replace=[{"files": ["a"], "old": "SECRET-1", "new": "redacted"}])
    first = either.up.commit({"a": "SECRET-1"})
    either.up.commit(**commit)
    error = either.sync(code=1).err
    assert "`forbid` entry 1" in error
    assert "SECRET-1" not in error
    assert either.mono.origins() == [first]
    assert "SECRET" not in either.mono.git("log", "-p")


ids = st.binary(min_size=20, max_size=20).map(bytes.hex)
tables = st.dictionaries(st.binary(), st.binary(), min_size=1, max_size=3)
moves = st.dictionaries(st.binary(), st.none() | st.binary(), max_size=3)
aheads = st.lists(st.builds(Ahead, ids, st.none() | ids, st.none() | st.integers(1, 10**6)), max_size=2).map(tuple)
PIECES = [
    *(b"Mirror-Source: ", b"Mirror-State: ", b"GitOrigin-RevId: ", b"lib ", b"- ", b"sync ", b"rev=", b"on=root "),
    *(b"a" * 40, b" rules=f865256c", b"at=root path=:", b"\n", b" ", b"`", b"#1", b"fixes ", b"://", b"\xff", b"%"),
]


@settings(max_examples=200)
@given(ids, tables, moves, aheads, st.dictionaries(ids, st.text(), max_size=2))
def test_what_is_written_is_read_back(commit, paths, moves, ahead, skipped):
    position = Position("0123abcd", paths, commit, moves, ahead, skipped)
    marker = Marker("rules", commit, "0123abcd", after="root", paths=paths, moves=moves or None)
    text = b"> " + state_line("lib", commit, position).strip() + b" * " + source_line("lib", None, marker)
    assert list(read_checkpoints(text, "lib")) == [(commit, position)]
    assert read_markers(text, "lib") == [marker]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=30).map(b"".join))
def test_no_upstream_text_survives_as_a_marker(text):
    read_markers(text, None)
    safe = defused(MESSAGES.inert(MESSAGES.qualified(text)), "GitOrigin-RevId")
    assert not read_markers(safe, None)
    assert not list(read_checkpoints(safe, "lib"))
    assert not read_origins(safe, "GitOrigin-RevId")


@pytest.mark.parametrize(("mapped", "committed"), [("Zo\u00eb", "Zoe\u0308"), ("Zoe\u0308", "Zo\u00eb")])
def test_the_author_map_matches_an_accent_however_it_is_spelled(mapped, committed):
    authors = Authors(None, f"New <new@example.com> {mapped} <z@example.com>")
    assert authors.credit(f"{committed} <z@example.com>".encode()) == b"New <new@example.com>"
