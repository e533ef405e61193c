"""`mirror.toml`, as people write it."""

import pytest

GOOD = '[[mirror]]\nname = "lib"\nupstream = "../upstream"\n{}\n[mirror.paths]\n"src/x" = "lib/x"\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOOD.format('exlude = ["a"]'), "mirror #1: unknown key `exlude`; did you mean `exclude`?"),
        (GOOD.format('exclude = "a"'), "mirror #1 > exclude: Expected `array`, got `str`"),
        (GOOD.format('history = "sqash"'), "did you mean `squash`?"),
        (GOOD.format('message = { prefx = "a" }'), "message: unknown key `prefx`; did you mean `prefix`?"),
        (GOOD.format('message = { keep = ["skipci"] }'), "did you mean `skip-ci`?"),
        (GOOD.format('message = { template = "{subjct}" }'), "did you mean `subject`?"),
        (GOOD.format('replace = [{ old = "(", new = "", regex = true }]'), "replace #1: the pattern `(`"),
        (GOOD.format('replace = [{ olde = "a", new = "" }]'), "did you mean `old`?"),
        (GOOD.format('branch = "nope"'), "has no branch `nope`. Set `branch` to one of: main."),
        (GOOD.format('branch = "--upload-pack=x"'), "is not a branch name"),
        (GOOD.format('since = "v9"'), "has no commit `v9`"),
        (GOOD.format("exclude = ['src\\x']"), "Write folders with `/`"),
        (GOOD.format('authors = "missing"'), "Cannot read"),
        (GOOD.format("") * 2, "two mirrors are named `lib`"),
        (GOOD.format("") + 'since = "v1"\n', "`paths` names `since`"),
        (GOOD.format("").replace("src/x", "scr"), "`paths` names `scr`, which"),
        (GOOD.format("").replace("lib/x", "../x"), "leaves the tracked files"),
        (GOOD.format("").replace("lib/x", "lib\\tests"), "write it with `/`"),
        (GOOD.format("").replace("lib/x", "lib\\mine"), "Write paths with `/`"),
        (GOOD.format("").replace('"src/x"', "src.x"), "both in quotes"),
        (GOOD.format("").replace("[[mirror]]", "[mirror]"), "double brackets: [[mirror]]"),
        (GOOD.format("").replace('name = "lib"', ""), "missing key `name`"),
        (GOOD.format("").replace("../upstream", "ext::sh -c x"), "A repository must be"),
        (GOOD.format("").replace("../upstream", "ssh://-oProxyCommand=x/y"), "not a URL that git can be given"),
        (GOOD.format("").replace("../upstream", "https://ada:hunter2@example.com/x"), "holds a credential"),
        (GOOD.format('branch =\u00a0"main"'), "It has a no-break space on line"),
        (GOOD.format("").replace('"lib"', '""', 1), "name: it is empty"),
        ("[destinaton]\n", "did you mean `destination`?"),
        ("", "has no [[mirror]]"),
        ("#" * 2**21, "larger than the limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_config_names_the_cause(checkout, text, cause):
    checkout.up.commit({"src/x/a": "a"})
    tip = checkout.mono.rev()
    checkout.file.write_text(text)
    error = checkout.sync(code=2).err
    assert cause in error
    assert "hunter2" not in error
    assert checkout.mono.rev() == tip


@pytest.mark.slow_except_last
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace('"src/x" = "lib/x"', '"./src/x/" = "/lib//x/"').encode(),
        lambda text: text.replace('"', "'").replace("/", "\\").encode(),
    ],
)
def test_a_bom_crlf_and_loosely_written_paths_are_accepted(checkout, saved):
    checkout.up.commit({"src/x/a": "a"})
    checkout.file.write_bytes(saved(GOOD.format("")))
    checkout.sync()
    assert checkout.lib() == {"x/a": "a"}
    checkout.mirror("move", "lib/x", "lib/y")
    assert checkout.file.read_bytes().count(b"\r\n") == saved(GOOD.format("")).count(b"\r\n")
    checkout.check(exact=False)


def test_a_utf16_config_is_refused_as_not_utf8(checkout):
    checkout.file.write_text(GOOD.format(""), encoding="utf-16")
    assert "not UTF-8" in checkout.sync(code=2).err


def test_paths_may_name_a_folder_that_upstream_has_deleted(world):
    world.up.commit({"old/a": "a"})
    world.up.commit({"old/a": None, "b": "b"})
    world.configure(paths={"old": "lib"})
    world.sync()
    assert len(world.mono.origins()) == 2
