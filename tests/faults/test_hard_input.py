"""Input at and past the limits."""

import os
import shutil
import subprocess
import sys
import tracemalloc

import pytest

from bot.forge import pull_in_subject
from bot.git import objects
from bot.provenance.foreign import defused, without_bookkeeping
from bot.provenance.trailers import read_checkpoints, read_markers, read_origins
from bot.rules.messages import co_authors, dependencies, split_trailers
from tests.support.messages import MESSAGES
from tests.support.repos import World, executable, lines


def commit_tree(repo, tree):
    repo.reset(repo.git("commit-tree", "-p", "main", "-m", "Hard", tree))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_tree_that_expands_to_billions_of_entries_is_refused(world):
    world.up.commit({"a": "a"})
    world.sync()
    tip, entry = world.mono.rev(), f"100644 blob {world.up.rev('main:a')}"
    for _ in range(10):
        entry = "040000 tree " + world.up.git("mktree", stdin="".join(f"{entry}\t{n}\n" for n in range(10)).encode())
    commit_tree(world.up, entry[-40:])
    assert "past the limits of 500,000 changed files" in world.sync(code=1).err
    assert world.mono.rev() == tip


@pytest.mark.parametrize("path", ["d/" * 1500 + "f", "/".join(["n" * 200] * 30)])
def test_a_path_past_the_limits_can_be_skipped(world, path):
    world.up.commit({"a": "a"})
    world.up.commit({path: "x"})
    stop = world.sync(code=1)
    assert "past the limit" in stop.err
    world.paste(stop.suggestions[-1])
    world.sync()
    assert world.lib() == {"a": "a"}


def test_a_message_past_the_limit_stops_at_its_commit(world):
    first = world.up.commit({"a": "a"}, "Long\n\n" + "word #1\n" * 100_000)
    world.up.commit({"b": "b"}, "Longer\n\n" + "x" * 2**20)
    assert "longer than the limit of 1 MiB" in world.sync(code=1).err
    assert world.mono.origins() == [first]


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{}, {"replace": [{"old": "a", "new": "b"}]}])
def test_a_large_file_is_never_held_in_memory(either, keys):
    size = int(os.environ.get("LARGE_FILE_MB", "24")) * 2**20
    either.configure(**keys)
    either.up.commit({"a": "b"})
    either.sync()
    blob = subprocess.check_output(
        f"head -c {size} /dev/zero | git hash-object -w --stdin", shell=True, cwd=either.up.path
    )
    commit_tree(either.up, either.up.git("mktree", stdin=b"100644 blob %s\ta\n" % blob.strip()))
    tracemalloc.start()
    either.sync()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2**20
    assert either.mono.rev("main:lib/a") == either.up.rev("main:a")


@pytest.mark.parametrize("keys", [{}, {"replace": [{"old": "a", "new": "b"}]}, {"forbid": ["secret"]}])
def test_text_too_large_to_merge_rewrite_or_search_stops(world, monkeypatch, keys):
    world.configure(**keys)
    world.up.commit({"a": lines()})
    world.sync()
    if not keys:
        world.mono.commit({"lib/a": lines(l1="ours")})
    world.up.commit({"a": lines(2000)})
    monkeypatch.setattr(objects, "MAX_READ_BYTES", 10_000)
    assert "the limit to merge, rewrite or search" in world.sync(code=1).err


REPEATED = [
    *(
        b"`",
        b"``` ",
        b"\n\n    ",
        b"://",
        b"#",
        b"#1",
        b"fixes ",
        b"fix: \n",
        b"fixes http://a",
        b"[skip ",
        b"@",
        b" ",
        b"\n",
    ),
    *(
        b"Mirror-Source: a - sync ",
        b"Mirror-State: a k=v ",
        b" k=v",
        b"\nMirror-State: a reason=b\n",
        b"color:#333333 ",
        b"Co-authored-by: <",
        b"Depends on a/",
        b"(#1) ",
        b"a",
    ),
]


@pytest.mark.slow
@pytest.mark.parametrize("piece", REPEATED)
def test_readers_get_through_a_megabyte_of_their_worst_input(piece):
    """At this size, a reader that is not linear would never finish."""
    text = b"Mirror-Source: a - sync Depends on " + piece * (2**20 // len(piece))
    crossing = without_bookkeeping(text)
    safe = defused(MESSAGES.inert(MESSAGES.unmentioned(MESSAGES.qualified(crossing))), "GitOrigin-RevId")
    found = [read_markers(text, None), list(read_checkpoints(text, "a")), read_origins(text, "GitOrigin-RevId")]
    assert not any([*found, co_authors(text), dependencies(b"Depends on " + text), split_trailers(text)[1]])
    assert pull_in_subject(text) == (1 if piece == b"(#1) " else None)
    assert safe.startswith(b"Upstream-Mirror-Source")


def test_no_hook_or_filter_of_upstreams_runs(checkout):
    ran = checkout.root / "ran"
    script = f"#!/bin/sh\ntouch {ran}\n"
    checkout.mono.git("config", "core.hooksPath", "lib/hooks")
    checkout.up.git("config", "core.fsmonitor", f"touch {ran}")
    checkout.up.git("config", "diff.evil.textconv", f"touch {ran}")
    hooks = {
        f"hooks/{name}": executable(script) for name in ("post-merge", "reference-transaction", "post-index-change")
    }
    checkout.up.commit(hooks | {".gitattributes": "* diff=evil merge=evil filter=evil\n"})
    checkout.up.commit({"a": "a"})
    checkout.sync("--limit", "1")
    checkout.sync()
    assert not ran.exists()


def test_a_git_that_ignores_no_lazy_fetch_is_refused(tmp_path, monkeypatch):
    world = World(tmp_path, remote=True)
    world.up.commit({"a": "a"})
    old_git = tmp_path / "bin/git"
    old_git.parent.mkdir()
    old_git.write_text(f'#!/bin/sh\nunset GIT_NO_LAZY_FETCH\nexec {shutil.which("git")} "$@"\n')
    old_git.chmod(0o755)
    monkeypatch.setenv("PATH", str(old_git.parent), prepend=os.pathsep)
    done = subprocess.run([sys.executable, "-m", "bot", "sync"], cwd=world.folder, capture_output=True, text=True)
    assert (done.returncode, "Install git 2.45" in done.stderr) == (3, True)
    assert not list(tmp_path.glob("cache/**/*.pack"))
