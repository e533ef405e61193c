"""The command line and the API: flags, output and errors."""

import hashlib
import os
import subprocess
import sys

import pytest

import bot
from bot.cli import progress
from tests.support.repos import Repo, run_mirror


def three_commits(world):
    return [world.up.commit({f"f{n}": "x"}, f"c{n}") for n in range(3)]


def test_limit_and_until_end_a_sync_early(either):
    commits = three_commits(either)
    either.sync("--limit", "1")
    assert either.mono.origins() == commits[:1]
    either.sync("--until", commits[1][:7])
    either.sync("--until", commits[0])
    assert either.mono.origins() == commits[:2]


def test_a_dry_run_shows_commits_and_paths_and_changes_nothing(either):
    commits = three_commits(either)
    tip = either.mono.rev()
    out = either.sync("--dry-run").out
    assert f"  {commits[2][:12]}  c2\n      added     f2 -> lib/f2\n" in out
    assert "1 commit would land" in either.mirror("replay", commits[2], "--dry-run").out
    assert either.mono.rev() == tip


def test_json_and_the_api_agree_with_the_monorepo(world):
    commits = three_commits(world)
    printed = world.sync("--limit", "1", "--json").json["mirrors"][0]
    assert printed["commits"] == [
        {
            "commit": world.mono.rev(),
            "kind": "sync",
            "upstream_commit": commits[0],
            "subject": "c0",
            "pull": None,
            "files": [{"path": "lib/f0", "upstream_path": "f0", "action": "added"}],
        }
    ]
    config = bot.load(world.file)
    assert [each.commit for each in bot.status(config).mirrors[0].pending] == commits[1:]
    report = bot.sync(config)
    assert [each.commit for each in report.mirrors[0].commits] == world.mono.log("%H")[2:]
    with pytest.raises(bot.UsageError):
        bot.replay_commits(config, ["nope"])


@pytest.mark.parametrize("revision", ["nope", "f" * 40, "--all", "main:f0", "main..main", "a...b", "main^{tree}"])
def test_an_unknown_revision_changes_nothing(either, revision):
    first, *_ = three_commits(either)
    tip = either.mono.rev()
    outcome = either.mirror("replay", "--json", first, "--", revision, code=2)
    assert outcome.json["error"]["exit_code"] == 2
    assert outcome.err.count("\n") == 1
    assert either.mono.rev() == tip


def test_an_ambiguous_revision_is_refused(world):
    tip, seen = world.up.commit({"a": "a"}), {}
    start = world.up.raw("cat-file", "commit", tip)
    for number in range(10_000):
        body = b"%s%d" % (start, number)
        prefix = hashlib.sha1(b"commit %d\0%s" % (len(body), body)).hexdigest()[:4]
        if seen.setdefault(prefix, body) != body:
            break
    for twin in (body, seen[prefix]):
        world.up.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=twin)
    assert "is ambiguous" in world.mirror("replay", prefix, code=2).err


@pytest.mark.slow
@pytest.mark.parametrize("address", ["missing", "file:///missing", "http://127.0.0.1:9/x.git"])
def test_an_unreachable_upstream_does_not_stop_the_others(world, address):
    three_commits(world)
    world.configure({"name": "other", "upstream": address, "paths": {".": "other"}})
    assert "other: Cannot read" in world.sync(code=3).err
    assert len(world.lib()) == 3
    assert "lib: at " in world.mirror("status", code=3).out


def test_with_several_mirrors_replay_needs_a_name_and_a_typo_gets_a_hint(world):
    other = Repo(world.root / "other", bare=True)
    commit = other.commit({"o": "o"})
    world.configure({"name": "other", "upstream": str(other.path), "paths": {".": "other"}})
    assert "--mirror: lib, other" in world.mirror("replay", commit, code=2).err
    assert "did you mean `other`" in world.sync("othr", code=2).err
    world.mirror("replay", commit, "--mirror", "other")
    assert world.lib("other") == {"o": "o"}


def test_sync_without_a_config_suggests_init(tmp_path):
    assert "mirror init" in run_mirror(tmp_path, "sync", code=2).err


def test_upstream_text_cannot_drive_the_terminal(world):
    world.up.commit({"a\x1b[2J\nb": "a"}, "Subject \x1b]0;title\x07\r")
    out = world.sync("--dry-run").out
    assert "a\\x1b[2J\\nb" in out
    assert not {"\x1b", "\x07", "\r"} & set(out)


@pytest.mark.parametrize("mark", ["\u061c", "\u200e", "\u200f", "\u202e"], ids=ascii)
def test_upstream_text_cannot_turn_a_line_around(world, mark):
    world.up.commit({"a": "a"}, f"Before {mark} after")
    assert f"Before {ascii(mark)[1:-1]} after" in world.sync().out


def test_an_idle_sync_does_not_load_the_engine(world):
    world.up.commit({"a": "a"})
    world.sync()
    script = f"import bot, sys; print(bot.sync(bot.load({str(world.file)!r})).exit_code, 'bot.engine' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=world.folder, text=True) == "0 False\n"


def test_completion_offers_mirror_names(world):
    assert "_MIRROR_COMPLETE" in world.mirror("completion", "zsh").out
    asked = {"_MIRROR_COMPLETE": "bash_complete", "COMP_WORDS": f"mirror -c {world.file} sync l", "COMP_CWORD": "4"}
    done = subprocess.run([sys.executable, "-m", "bot"], env=os.environ | asked, capture_output=True, text=True)
    assert done.stdout == "plain,lib\n"


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    reader, writer = os.openpty()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    with open(writer, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        with progress.progress_bar() as note:
            note("Replaying lib", 1, 2)
            drawn = b""
            while b"50%" not in drawn:
                drawn += os.read(reader, 1000)
    os.close(reader)
    assert b"Replaying lib" in drawn


def test_sync_says_when_upstream_no_longer_has_a_mapped_folder(world):
    world.configure(paths={"src": "lib"})
    world.up.commit({"src/a": "a"})
    assert "no longer" not in world.sync().out
    world.up.commit({"src": None, "other": "unrelated"})
    assert "Upstream no longer has `src`" in world.sync().out
