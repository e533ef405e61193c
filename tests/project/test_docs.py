"""The examples in the README and the manual."""

import re
import tomllib
from contextlib import chdir

import pytest
import tomlkit

import bot
from bot import config
from bot.cli import cli
from tests.support.project import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


def test_getting_started_runs_as_written(checkout):
    checkout.file.unlink()
    for commit in tomllib.loads((ROOT / "fixtures/upstream.toml").read_text())["commit"]:
        checkout.up.commit(commit["files"], commit["message"], author=commit["author"])
    for line in "".join(blocks(ROOT / "docs/getting-started.md", "sh")).splitlines():
        checkout.paste(line)
    assert checkout.lib("third_party/parser-tests").keys() == {"parse.mlir"}
    assert checkout.mono.rev("main:tests/suite/mlir-cuda-runner") == checkout.up.rev("main:test/mlir-cuda-runner")


@pages_with("python")
def test_python_examples_run(checkout, page):
    checkout.up.commit({"a": "a"})
    for example in blocks(page, "python"):
        names = {"bot": bot}
        with chdir(checkout.folder):
            exec(example, names)
        assert names["config"].mirrors[0].name == "lib"


@pages_with("toml")
def test_config_examples_are_valid(page):
    for example in blocks(page, "toml"):
        document = tomllib.loads(example)
        required = {"name": "lib", "upstream": "example/lib", "paths": {".": "lib"}}
        document["mirror"] = [required | mirror for mirror in document.get("mirror", [{}])]
        assert config.parse_config(tomlkit.dumps(document), page).mirrors


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_name_real_options_and_links_lead_somewhere(page):
    text = page.read_text()
    code = "\n".join([*re.findall(r"(?ms)^```\w*\n(.*?)^```", text), *re.findall(r"`(mirror [^`]*)`", text)])
    for line in re.findall(r"(?m)^ *(?:\$ )?mirror ([a-z]+\b[^\n#|]*)", code):
        name, *words = line.split()
        options = {name for each in cli.commands[name].params for name in each.opts}
        assert {word.strip("[]") for word in words if word.strip("[").startswith("--")} <= options, line
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor
