"""Real git repositories for tests, and the real command run on them."""

import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from click.testing import CliRunner

from bot.cli.commands import cli

ADA = "Ada <ada@example.com>"
BOB = "Bob <bob@example.com>"
CAT = "Cat <cat@example.com>"

_clock = itertools.count(1_600_000_000, 60)


@dataclass(frozen=True)
class Special:
    mode: str
    content: str


def link(text):
    return Special("120000", text)


def executable(content):
    return Special("100755", content)


def submodule(commit):
    return Special("160000", commit)


def lines(count=20, name="line", **changed):
    """Numbered lines. `l3="x"` replaces the third."""
    return "".join(f"{changed.get(f'l{number}', f'{name} {number}')}\n" for number in range(1, count + 1))


def as_bytes(text):
    return text if isinstance(text, bytes) else os.fsencode(text)


class Repo:
    def __init__(self, path, *, bare=False, create=True):
        self.path, self.bare = Path(path), bare
        self.url = self.path.as_uri()
        if create:
            self.path.mkdir(parents=True)
            self.git("init", "-q", "-b", "main", "--template=", *(["--bare"] if bare else []))
            with (self.path / ("config" if bare else ".git/config")).open("a") as config:
                config.write("[uploadpack]\nallowFilter = true\n")

    def raw(self, *arguments, stdin=None):
        done = subprocess.run(["git", *arguments], cwd=self.path, input=stdin, capture_output=True)
        assert done.returncode == 0, (arguments, done.stdout, done.stderr)
        return done.stdout

    def git(self, *arguments, stdin=None):
        return os.fsdecode(self.raw(*arguments, stdin=stdin)).removesuffix("\n")

    def clone(self, path, *options):
        self.git("clone", "-q", *options, self.url, str(path))
        return Repo(path, bare="--bare" in options, create=False)

    def commit(self, files=None, message="Change", *, author=ADA, branch="main", parents=None):
        """Commits `files` (None deletes) on top of the branch, or of `parents[0]`."""
        if parents is None:
            parents = self.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}").split()
        now, message = next(_clock), as_bytes(message)
        stream = b"reset refs/heads/%s\ncommit refs/heads/%s\nmark :1\n" % (branch.encode(), branch.encode())
        stream += b"author %s %d +0100\ncommitter %s %d +0000\n" % (as_bytes(author), now, BOB.encode(), now)
        stream += b"data %d\n%s\n" % (len(message), message)
        stream += "".join(f"{'merge' if i else 'from'} {parent}\n" for i, parent in enumerate(parents)).encode()
        for path, content in sorted((files or {}).items(), key=lambda item: item[1] is not None):
            name = b'"%s"' % b"".join(b"\\%03o" % byte for byte in as_bytes(path))
            mode, content = (content.mode, content.content) if isinstance(content, Special) else ("100644", content)
            if content is None:
                stream += b"D %s\n" % name
            elif mode == "160000":
                stream += b"M 160000 %s %s\n" % (content.encode(), name)
            else:
                data = as_bytes(content)
                stream += b"M %s inline %s\ndata %d\n%s\n" % (mode.encode(), name, len(data), data)
        commit = self.git("fast-import", "--quiet", "--force", stdin=stream + b"\nget-mark :1\n")
        if not self.bare and branch == "main":
            self.git("reset", "-q", "--hard")
        return commit

    def merge(self, other, files=None, message="Merge", *, branch="main", author=BOB):
        """A merge commit. `files` settles its conflicts, or adds changes of its own."""
        done = subprocess.run(
            ["git", "merge-tree", "--write-tree", "--allow-unrelated-histories", branch, other],
            cwd=self.path,
            capture_output=True,
        )
        assert done.returncode == 0 or files, done.stdout
        merged, before = self.files(done.stdout[:40].decode()), self.files(branch)
        changes = {path: merged.get(path) for path in {*before, *merged} if before.get(path) != merged.get(path)}
        parents = [self.rev(branch), self.rev(other)]
        return self.commit(changes | (files or {}), message, author=author, branch=branch, parents=parents)

    def move(self, old, new, files=None, message="Move"):
        moved = {path: content for path, content in self.files().items() if f"{path}/".startswith(f"{old}/")}
        assert moved
        added = {new + path[len(old) :]: content for path, content in moved.items()}
        return self.commit(dict.fromkeys(moved) | added | (files or {}), message)

    def squash(self, onto, message):
        """Replaces the commits after `onto` with one, as a squash merge does."""
        self.reset(self.git("commit-tree", "-p", onto, "main^{tree}", stdin=as_bytes(message)))

    def reset(self, commit):
        self.git(*(("update-ref", "refs/heads/main") if self.bare else ("reset", "-q", "--hard")), commit)

    def forget_unreachable(self):
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("gc", "-q", "--prune=now")

    def rev(self, revision="main"):
        return self.git("rev-parse", revision)

    def files(self, revision="main"):
        """The text of each file, or a Special."""
        entries = [
            re.split(r"[ \t]", line, maxsplit=3) for line in self.git("ls-tree", "-rz", revision).split("\0")[:-1]
        ]
        ids = "".join(f"{id}\n" for _, kind, id, _ in entries if kind == "blob")
        blobs, files = self.raw("cat-file", "--batch=%(objectsize)", stdin=ids.encode()), {}
        for mode, kind, content, path in entries:
            if kind == "blob":
                size, _, blobs = blobs.partition(b"\n")
                content, blobs = os.fsdecode(blobs[: int(size)]), blobs[int(size) + 1 :]
            files[path] = content if mode == "100644" else Special(mode, content)
        return files

    def log(self, format="%s", *arguments):
        """Oldest first."""
        return self.git("log", "-z", "--reverse", f"--format={format}", *(arguments or ["main"])).split("\0")[:-1]

    def message(self, revision="main"):
        return self.log("%B", "-1", revision)[0]

    def origins(self):
        """The upstream commits that git finds in the trailers, oldest first."""
        return "".join(self.log("%(trailers:key=GitOrigin-RevId,valueonly)")).split()

    def blame(self, path):
        return re.findall(r"(?m)^author (.*)", self.git("blame", "--line-porcelain", "main", "--", path))


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def suggestions(self):
        """The commands that the output offers."""
        return re.findall(r"(?m)^ +((?:mirror|git) .*)", self.out + self.err)


def run_mirror(folder, *arguments, code=0):
    with chdir(folder):
        result = CliRunner().invoke(cli, [str(word) for word in arguments], catch_exceptions=False, prog_name="mirror")
    assert code in (None, result.exit_code), (result.exit_code, result.output)
    return Outcome(result.exit_code, result.stdout, result.stderr)


class World:
    """A bare upstream whose root maps to `lib/` of a bare monorepo, with mirror.toml in a folder of its own."""

    def __init__(self, root, *, remote=False, checkout=False):
        self.root, self.remote, self.checkout = root, remote, checkout
        self.up = Repo(root / "upstream", bare=True)
        self.mono = Repo(root / "monorepo", bare=not checkout)
        self.mono.commit({"README": "monorepo\n"}, "Start the monorepo", author=CAT)
        self.folder = self.mono.path if checkout else root / "config"
        self.folder.mkdir(exist_ok=True)
        self.file = self.folder / "mirror.toml"
        self.configure()

    def address(self, repo):
        return repo.url if self.remote else str(repo.path)

    def configure(self, *others, destination=None, **keys):
        mirror = {"name": "lib", "upstream": self.address(self.up), "paths": {".": "lib"}} | keys
        where = ({} if self.checkout else {"url": self.address(self.mono)}) | (destination or {})
        self.file.write_text(tomlkit.dumps({"destination": where, "mirror": [mirror, *others]}))

    def mirror(self, *arguments, code=0):
        return run_mirror(self.folder, *arguments, code=code)

    def sync(self, *arguments, code=0):
        return self.mirror("sync", *arguments, code=code)

    def status(self):
        return self.mirror("status", "--json").json["mirrors"][0]

    def paste(self, command, code=0):
        """Runs a suggested command as a shell would split it."""
        program, *words = shlex.split(command)
        if program == "mirror":
            return self.mirror(*words, code=code)
        return subprocess.run([program, *words], cwd=self.folder, check=True, capture_output=True)

    def lib(self, folder="lib"):
        return {path[len(folder) + 1 :]: x for path, x in self.mono.files().items() if path.startswith(f"{folder}/")}

    def drop_cache(self):
        shutil.rmtree(os.environ["MIRROR_CACHE_DIR"], ignore_errors=True)

    def assert_verified(self, *failures):
        """`mirror verify` accepts the history, but for findings of these kinds."""
        verdicts = self.mirror("verify", "--json", code=None).json["mirrors"]
        assert [each["error"] for each in verdicts if each["error"]] == []
        found = [finding for each in verdicts for finding in each["failures"]]
        assert {finding["kind"] for finding in found} == set(failures), found

    def check(self, *failures, exact=True):
        """What holds after every case. `exact`: there are no local edits, so `lib/` is upstream's tree."""
        tip = self.mono.rev()
        if exact:
            assert self.mono.rev("main:lib") == self.up.rev("main^{tree}")
        assert self.mono.files()["README"] == "monorepo\n"
        self.sync()
        self.drop_cache()
        self.sync()
        assert self.mono.rev() == tip
        self.mono.git("fsck", "--strict", "--no-dangling")
        self.assert_verified(*failures)


def hook(repo, name, script):
    file = repo.path / ("hooks" if repo.bare else ".git/hooks") / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
