"""Paths that upstream must not write."""

import pytest

from tests.support.repos import lines


@pytest.mark.parametrize("same_commit", [True, False])
@pytest.mark.parametrize(("first", "second"), [("a/x", "b/x"), ("a/x", "b/x/y"), ("a/x/y", "b/x")])
def test_two_upstream_files_that_map_to_one_path_stop(world, first, second, same_commit):
    world.configure(paths={"a": "lib", "b": "lib"})
    if not same_commit:
        world.up.commit({first: "same"})
    world.up.commit({first: "same", second: "same"})
    error = world.sync(code=1).err
    assert f"upstream: {second}" in error
    assert f"upstream's {first}" in error
    assert len(world.lib()) == (0 if same_commit else 1)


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


def test_a_rule_that_names_a_path_under_dot_github_may_write_it(world):
    world.configure(paths={".": ".", ".github/ci.yml": ".github/workflows/up.yml"})
    world.up.commit({".github/ci.yml": "ci", "a": "a"})
    world.sync()
    assert world.mono.files().keys() == {"README", "a", ".github/workflows/up.yml"}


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
