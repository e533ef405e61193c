"""Patterns that were written with the monorepo's paths."""

import pytest

FILES = {"src/secret/key": "k", "src/a.cxx": "a"}


@pytest.mark.slow_except_last
@pytest.mark.parametrize(
    ("keys", "meant"),
    [
        ({"exclude": ["*.cxx", "!lib/src/a.cxx"]}, "!src/a.cxx"),
        ({"exclude": ["/lib/not-yet/"]}, "/not-yet/"),
        ({"exclude": ["**/lib/src/secret"]}, "src/secret"),
        ({"exclude": ["x/*/secret"], "paths": {"src": "x/lib"}}, "src/secret"),
        ({"exclude": ["secret/key"], "paths": {"src": "."}}, "src/secret/key"),
        ({"exclude": ["*.cpp"], "rename": [{"old": "cxx", "new": "cpp"}]}, "/src/a.cxx"),
        ({"replace": [{"old": "a", "new": "b", "files": ["lib/**/*.cxx"]}]}, "**/*.cxx"),
        ({"tests": ["lib/"]}, "*"),
        ({"exclude": ["lib/src/secret"]}, "src/secret"),
    ],
)
def test_it_is_refused_with_the_pattern_that_was_meant(world, keys, meant):
    commit, tip = world.up.commit(FILES), world.mono.rev()
    world.configure(**keys)
    for words in (["sync"], ["sync", "--dry-run"], ["replay", commit]):
        assert f"Write `{meant}`" in world.mirror(*words, code=2).err
    assert world.mono.rev() == tip


def test_patterns_that_match_upstream_or_once_did_or_yet_may_are_fine(world):
    world.up.commit({"lib/gone": "g", "lib/x": "x", "x": "x", "gone": "g"})
    world.up.commit({"lib/gone": None})
    world.configure(exclude=["lib/x", "lib/gone", "lib/later", "*/later", "later/on", "*.o"])
    world.sync()
    assert world.lib() == {"x": "x", "gone": "g"}


@pytest.mark.slow
def test_the_place_that_the_monorepo_moved_files_to_counts_too(world):
    world.up.commit(FILES)
    world.sync()
    world.mono.move("lib/src", "app")
    world.configure(exclude=["app/secret"])
    assert "Write `src/secret`" in world.sync(code=2).err


def test_init_audit_and_verify_refuse_it_too(world):
    world.up.commit(FILES)
    world.configure(tests=["lib/src"])
    for command in ("audit", "verify"):
        outcome = world.mirror(command, code=2)
        assert "Write `/src`" in outcome.out + outcome.err
    world.file.unlink()
    words = [world.up.path, "--map", ".=lib", "--destination", world.mono.path, "--exclude", "lib/src"]
    assert "Write `/src`" in world.mirror("init", *words, code=2).err
    assert not world.file.exists()
