"""What `init --action` writes, action.yml, and the other workflow files."""

import json
import re
import subprocess
from importlib import metadata
from types import SimpleNamespace

import pytest
import yaml

from tests.support.project import ROOT
from tests.support.repos import run_mirror
from tests.support.runner import commit_config, run_action

USES = f"example/mirror@{'1234567890' * 4}"
WORKFLOW = ".github/workflows/mirror.yml"


@pytest.fixture
def clone(hosted):
    return hosted.mono.clone(hosted.root / "clone").path


def init(folder, *words, code=0):
    return run_mirror(folder, "init", "example/lib", "--map", ".=lib", "--action", *words, code=code)


def test_init_writes_a_config_and_a_workflow_and_says_what_to_set(clone):
    assert "actions/checkout" in init(clone, "--uses", USES, "--dry-run").out
    assert "--uses OWNER/REPO@REF" in init(clone, "--uses", "mirror\n", code=2).err
    assert {path.name for path in clone.iterdir()} == {".git", "README"}

    said = init(clone, "--uses", USES).out

    assert "Allow GitHub Actions to create and approve pull requests" in said
    assert "MIRROR_TOKEN" in said
    job = yaml.safe_load((clone / WORKFLOW).read_text())["jobs"]["sync"]
    assert job["permissions"] == {"contents": "write", "pull-requests": "read"}
    assert USES in [step["uses"] for step in job["steps"]]
    (clone / WORKFLOW).write_text("edited")
    assert "Kept" in run_mirror(clone, "init", "--action", "--uses", USES).out
    assert (clone / WORKFLOW).read_text() == "edited"


def test_the_action_is_looked_for_where_pip_got_the_package(clone, monkeypatch):
    origin = {"url": "https://github.com/example/mirror.git", "vcs_info": {"commit_id": USES[-40:]}}
    monkeypatch.setattr(metadata, "distributions", lambda name: [])
    assert "--uses" in init(clone, code=2).err
    package = SimpleNamespace(read_text=lambda _: json.dumps(origin))
    monkeypatch.setattr(metadata, "distributions", lambda name: [package])
    assert f"uses: {USES}" in init(clone, "--dry-run").out


@pytest.mark.slow
def test_all_workflows_pass_actionlint_and_zizmor(clone, program):
    actionlint, zizmor = program("actionlint"), program("zizmor")
    init(clone, "--uses", USES)
    (clone / "tools").mkdir()
    (clone / "tools/all.toml").write_text(
        '[destination]\nurl = "example/other"\nsign = true\n[[mirror]]\nname = "lib"\nupstream = "example/lib"\n'
        'paths = { "." = "lib" }\nauthors = "../.mailmap"\ntoken_env = "LIB_TOKEN"\nopen_pulls = {}\n'
    )
    run_mirror(clone, "-c", "tools/all.toml", "init", "--action", "--uses", USES)
    folder = clone / ".github/workflows"
    assert "/tools/all.toml\n            /.mailmap\n" in (folder / "mirror-tools-all.yml").read_text()
    for example in (ROOT / "examples").glob("*.yml"):
        (folder / example.name).write_text(example.read_text().replace("example/mirror@v1", USES))
    workflows = [*folder.iterdir(), *(ROOT / ".github/workflows").iterdir()]
    others = [ROOT / "action.yml", ROOT / ".github/dependabot.yml"]
    for command in ([actionlint, *workflows], [zizmor, "--offline", "--strict-collection", *workflows, *others]):
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_each_action_has_one_pin_everywhere():
    """Dependabot sees only .github/, so this is what carries its updates to the examples and the template."""
    files = [*ROOT.glob(".github/workflows/*"), *ROOT.glob("examples/*"), *ROOT.glob("bot/service/templates/*")]
    pins = {pin for file in files for pin in re.findall(r"uses: (actions/[\w-]+)\S*@(\S+)", file.read_text())}
    assert len(pins) == len(dict(pins))
    assert all(re.fullmatch("[0-9a-f]{40}", commit) for _, commit in pins)


def test_action_yml_passes_every_input_and_output_and_the_manual_has_them(hosted):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    steps = action["runs"]["steps"]
    passed = {name: value for step in steps for name, value in step["env"].items()}
    assert passed == {f"INPUT_{x.upper().replace('-', '_')}": f"${{{{ inputs.{x} }}}}" for x in action["inputs"]}
    assert not any("${{" in step["run"] for step in steps)
    commit_config(hosted)
    assert run_action(hosted, command="list").outputs.keys() == action["outputs"].keys()
    manual = (ROOT / "docs/action.md").read_text()
    assert [name for name in (*action["inputs"], *action["outputs"]) if f"`{name}`" not in manual] == []


def test_init_names_each_address_that_a_runner_cannot_reach_once(clone):
    upstreams = ["../lib", "../lib", "file:///srv/lib", "git@example.com:lib", "https://example.com/lib"]
    tables = (f'[[mirror]]\nname = "m{n}"\nupstream = "{x}"\npaths.a = "m{n}"\n' for n, x in enumerate(upstreams))
    (clone / "mirror.toml").write_text("".join(tables))
    said = run_mirror(clone, "init", "--action", "--uses", USES).out
    assert "will not have ../lib, file:///srv/lib. " in said
    assert "no ssh key for git@example.com:lib. " in said
