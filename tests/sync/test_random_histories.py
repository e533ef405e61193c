"""Random histories, rules and lives of a mirror. `HYPOTHESIS_PROFILE=thorough` runs many more."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, note
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.support.repos import ADA, BOB, Special, World, executable, lines

pytestmark = pytest.mark.slow

PATHS = ["a", "d", "d/a", "d/b.c", "d/e/a", "t/x.c", "t/y", "sp ace", "é"]
CONTENTS = [None, None, "", "old\n", "one\nold\n", "two\n", executable("old\n"), "\0old", Special("120000", "/x")]
TABLES = [{".": "lib"}, {"d": "lib", "t": "tests"}, {".": "lib", "d/e": "deep/er"}, {"t": "."}]


def mapped(files, table, exclude, rewrite):
    """The rules, written a second time and as simply as can be."""
    result = {}
    for path, content in files.items():
        keys = [key for key in table if key == "." or f"{path}/".startswith(f"{key}/")]
        if not keys or (exclude and path.endswith(".c")):
            continue
        key = max(keys, key=lambda key: len(key.strip(".")))
        if rewrite and isinstance(content, str) and "\0" not in content:
            content = content.replace("old", "new")
        elif rewrite and content == executable("old\n"):
            content = executable("new\n")
        result[os.path.normpath(os.path.join(table[key], os.path.relpath(path, key)))] = content
    return result


@given(
    history=st.lists(st.dictionaries(st.sampled_from(PATHS), st.sampled_from(CONTENTS), max_size=3), max_size=8),
    table=st.sampled_from(TABLES),
    exclude=st.booleans(),
    rewrite=st.booleans(),
    remote=st.booleans(),
    batches=st.lists(st.integers(1, 4), max_size=3),
)
def test_the_mirror_equals_the_mapped_upstream_after_every_commit(history, table, exclude, rewrite, remote, batches):
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder), remote=remote)
        replace = [{"old": "old", "new": "new"}] * rewrite
        world.configure(paths=table, exclude=["*.c"] * exclude, replace=replace)
        expected, last = {}, {}
        for files in [{"d/e/a": "first", "t/y": "first"}, *history]:
            commit = world.up.commit(files)
            tree = mapped(world.up.files(), table, exclude, rewrite)
            if tree != last:
                expected[commit] = last = tree
        for size in batches:
            world.sync("--limit", size)
        world.sync()
        assert world.mono.origins() == list(expected)
        for commit, tree in zip(world.mono.log("%H")[1:], expected.values(), strict=True):
            assert world.mono.files(commit) == tree | {"README": "monorepo\n"}


class Life(RuleBasedStateMachine):
    """Upstream appends to the top of files and the monorepo to their bottom, so nothing ever conflicts.

    Each edit is a line of its own: a lost or doubled change shows as a missing or repeated line.
    """

    @initialize(remote=st.booleans())
    def start(self, remote):
        self.root = Path(tempfile.mkdtemp())
        self.world = World(self.root, remote=remote)
        self.up, self.mono = self.world.up, self.world.mono
        self.count = 0
        self.homes = {"p": "lib/p", "q": "lib/q"}  # Where each upstream folder is now.
        self.rules = dict(self.homes)
        self.local = {}  # The monorepo's lines, by the name that a file was born with.
        self.unsynced = []
        self.up.commit({path: self.body(path) for path in ("p/1", "p/2", "q/1", "q/2")})
        self.configure()
        self.world.sync()

    def teardown(self):
        if hasattr(self, "root"):
            try:
                self.sync_all()
                self.world.check(exact=False)
                self.check_audit()
            finally:
                shutil.rmtree(self.root)

    def check_audit(self):
        self.world.mirror("verify")
        tests = self.world.mirror("audit", "--json").json["tests"]
        assert sorted(test["now"] for test in tests) == sorted(self.mono.files().keys() - {"README"})

    def configure(self):
        self.world.configure(paths=self.rules)

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def body(self, name):
        return f"top\n{lines(12, name)}born {name}\nbottom\n"

    def born(self, content):
        return content.partition("\nborn ")[2].partition("\n")[0]

    def edit(self, pick, branch="main"):
        files = self.up.files(branch)
        path = sorted(files)[pick % len(files)]
        change = {path: files[path].replace("top\n", f"top\n{self.fresh('upstream ')}\n")}
        return self.up.commit(change, self.fresh("Edit "), branch=branch), path

    def add(self, folder, branch="main"):
        path = self.fresh(f"{folder}/n")
        return self.up.commit({path: self.body(path)}, self.fresh("Add "), branch=branch, author=BOB)

    @rule(pick=st.integers(0, 9))
    def upstream_edits(self, pick):
        self.unsynced.append(self.edit(pick)[0])

    @rule(folder=st.sampled_from("pq"))
    def upstream_adds(self, folder):
        self.unsynced.append(self.add(folder))

    @rule(pick=st.integers(0, 9), folder=st.sampled_from("pq"))
    def upstream_renames(self, pick, folder):
        movable = sorted(path for path in self.up.files() if path[2:] != "1")
        self.unsynced.append(self.up.move(movable[pick % len(movable)], self.fresh(f"{folder}/r")))

    @rule(pick=st.integers(0, 9), folder=st.sampled_from("pq"), evil=st.booleans())
    def upstream_merges(self, pick, folder, evil):
        self.up.git("branch", "-f", "side", "main")
        self.unsynced += [self.add(folder, "side"), self.edit(pick, "side")[0], self.add(folder)]
        own = self.fresh(f"{folder}/m")
        self.up.merge("side", {own: self.body(own)} if evil else None, self.fresh("Merge "), author=ADA)

    @rule(pick=st.integers(0, 9))
    def monorepo_edits(self, pick):
        files = {path: content for path, content in self.mono.files().items() if path != "README"}
        path, line = sorted(files)[pick % len(files)], self.fresh("local ")
        self.mono.commit({path: f"{files[path]}{line}\n"})
        self.local.setdefault(self.born(files[path]), []).append(line)

    @rule(folder=st.sampled_from("pq"), how=st.sampled_from(["by hand", "command", "rules", "by hand, then rules"]))
    def monorepo_moves(self, folder, how):
        old, new = self.homes[folder], f"{self.fresh('place')}/{folder}"
        self.homes[folder] = new
        if "by hand" in how:
            self.mono.move(old, new)
        if how != "by hand":
            self.rules[folder] = new
        if how == "command":
            self.world.mirror("move", old, new)
        elif "rules" in how:
            self.configure()
            self.world.sync("--limit", 1)

    @precondition(lambda self: self.unsynced)
    @rule(pick=st.integers(0, 9))
    def replay(self, pick):
        outcome = self.world.mirror("replay", self.unsynced[pick % len(self.unsynced)], code=None)
        assert outcome.code == 0 or "still pending" in outcome.err, outcome.err

    @rule(limit=st.integers(1, 4), squash=st.sampled_from([None, None, "joined", "reversed", "replaced"]))
    def sync_some(self, limit, squash):
        before = self.mono.rev()
        self.world.sync("--limit", limit)
        messages = self.mono.log("%B", f"{before}..main")
        note(f"landed: {messages}")
        if squash and messages:
            joined = "\n".join(messages[:: -1 if squash == "reversed" else 1])
            self.mono.squash(before, "Squash\n\n" + ("" if squash == "replaced" else joined))

    @rule()
    def sync_all(self):
        self.world.sync()
        self.unsynced = []
        expected = {"README": "monorepo\n"}
        for path, content in self.up.files().items():
            ours = "".join(f"{line}\n" for line in self.local.get(self.born(content), ()))
            expected[self.homes[path[0]] + path[1:]] = content + ours
        assert self.mono.files() == expected

    @rule()
    def a_cold_cache_agrees(self):
        warm = self.world.status()
        self.world.drop_cache()
        assert self.world.status() == warm

    @invariant()
    def nothing_is_lost_or_doubled(self):
        found = [line for content in self.mono.files().values() for line in content.splitlines()]
        edits = [line for line in found if line.startswith(("upstream ", "local ", "born "))]
        assert len(edits) == len(set(edits))
        assert {line for ours in self.local.values() for line in ours} <= set(edits)
        origins = self.mono.origins()
        assert len(origins) == len(set(origins))


TestLife = Life.TestCase
