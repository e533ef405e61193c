"""How commit messages are rewritten."""

import pytest

from tests.support.messages import MESSAGES
from tests.support.repos import ADA, BOB


def rewritten(text):
    return MESSAGES.inert(MESSAGES.qualified(text.encode())).decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Add (#888)", "Add (up/stream#888)"),
        ("#1, GH-2 and gh-3/#4", "up/stream#1, up/stream#2 and up/stream#3/up/stream#4"),
        ("Fixes: #123456; see: #112233;", "Fixes: issue up/stream#123456; see: up/stream#112233;"),
        ("color: darken it (#123456)", "color: darken it (up/stream#123456)"),
        ("border: undo #1234, fix color #123", "border: undo up/stream#1234, fix color up/stream#123"),
        ("color:#333333 as in #333333", "color:#333333 as in up/stream#333333"),
        ("Fixes #3", "Fixes issue up/stream#3"),
        ("closes GH-4", "closes issue up/stream#4"),
        ("RESOLVED: other/repo#7", "RESOLVED: issue other/repo#7"),
        ("fix https://example.com/a/b/issues/9", "fix issue https://example.com/a/b/issues/9"),
        ("`fixes #5`", "`fixes issue #5`"),
        ("[skip ci] [CI SKIP] [no ci] [skip actions]", "(skip ci) (CI SKIP) (no ci) (skip actions)"),
        ("A\n\nskip-checks: true", "A\n\nUpstream-skip-checks: true"),
    ],
)
def test_references_are_qualified_and_closing_keywords_and_ci_skips_are_disabled(before, after):
    assert rewritten(before) == after


@pytest.mark.parametrize(
    "text",
    [
        "other/repo#7 https://example.com/x/#8 https://example.com/GH-1",
        "C#7 &#123; #1a2b3c #0 HIGH-5 prefixes other/repo#1",
        "`#1` and\n```\n#2\n```",
        "Trace:\n\n    #1 0x1 in f\n    #2 0x2 in g",
        "color:#333333 and --edge: #112233; a { background: #333; accent: #445566 }",
        "border: 1px solid #333; box-shadow: 0 0 2px #11223344, 0 1px #222",
        'fill="#123" {"ink": "#333333"} background: linear-gradient(#111, #222)',
        "Change the colour from #333333 to #444444",
        "Depends on: intel/llvm#5720",
    ],
)
def test_urls_qualified_references_and_code_stay(text):
    assert rewritten(text) == text


def test_references_fall_back_to_the_mirrors_name(world):
    world.up.commit({"a": "a"}, "Add (#7)")
    world.sync()
    assert world.mono.log()[-1] == "Add (lib#7)"


def test_prefix_template_scrub_and_keep_shape_the_message(world):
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
