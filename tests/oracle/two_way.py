"""A round in which each side's commits go to the other."""

from dataclasses import dataclass, field

import tomlkit

from tests.oracle.content import folder_of
from tests.oracle.person import Person, Stop, Visit
from tests.oracle.plain_git import changed, overlaid, renamed
from tests.oracle.questions import repeats
from tests.oracle.squash import squash_merge
from tests.oracle.store import Files, Store
from tests.oracle.table import WRONG, FaultError, Table, difference
from tests.oracle.view import Change, cherry_pick


@dataclass(eq=False)
class Side:
    """One of the two repositories. The shared files are those below `prefix`, and are named without it."""

    store: Store
    prefix: str
    unsent: dict[str, Change] = field(default_factory=dict)  # Its own commits that the other side has yet to get.
    made: list[Change] = field(default_factory=list)

    def shared(self, files: Files | None = None) -> Files:
        files = self.store.files() if files is None else files
        return {path[len(self.prefix) :]: text for path, text in files.items() if path.startswith(self.prefix)}

    def with_shared(self, shared: Files) -> Files:
        own = {path: text for path, text in self.store.files().items() if not path.startswith(self.prefix)}
        return own | {self.prefix + path: text for path, text in shared.items()}


class TwoWay:
    """Git's result is each side's own commits, cherry-picked once onto the other. An echo brings nothing."""

    def __init__(self, table: Table) -> None:
        self.table, self.random, self.writer = table, table.random, table.writer
        self.upstream, self.monorepo = Side(table.upstream, ""), Side(table.monorepo, "lib/")
        self.disputed: set[str] = set()  # A person decided on these for one side, so the sides may differ for good.
        self.has_lost_markers = False
        first = self.writer.first_files(look_alikes="look-alikes" in table.features)
        for side, files in ((self.upstream, first), (self.monorepo, {"README": "The monorepo\n"})):
            side.store.set_tip(side.store.commit(files, [], "Start", table.date()))
        self.upstream.unsent[table.upstream.tip] = Change({}, first)
        self.people = {
            self.monorepo: self._person("in", self.upstream, self.monorepo, {".": "lib"}),
            self.upstream: self._person("out", self.monorepo, self.upstream, {"lib": "."}),
        }

    def play(self) -> None:
        sides = [self.upstream, self.monorepo]
        self.table.note("both directions")
        self._sync(*sides)
        for _ in range(self.random.randint(2, 3)):
            for _ in range(self.random.randint(1, 3)):
                self._work(self.random.choice(sides))
            self._sync(*self.random.sample(sides, 2), may_squash=True)
        self.random.shuffle(sides)
        self._sync(*sides)
        self._sync(*reversed(sides))
        if not self.disputed:
            self.people[sides[1]].require_rest(may_be_lost=lambda _: False)

    def _person(self, name: str, source: Side, target: Side, paths: dict[str, str]) -> Person:
        table, folder = self.table, self.table.root / name
        mirror = {"name": name, "upstream": table.address(source.store), "paths": paths}
        folder.mkdir()
        config = {"destination": {"url": table.address(target.store)}, "mirror": [mirror]}
        (folder / "mirror.toml").write_text(tomlkit.dumps(config))

        def versions(stop: Stop) -> list[Files]:
            return [target.store.files(), target.with_shared(source.shared(source.store.files(stop.commit)))]

        return Person(table, folder, versions)

    def _work(self, side: Side) -> None:
        change = self._random_change(side)
        if change.paths:
            store = side.store
            store.set_tip(store.commit(side.with_shared(change.theirs), [store.tip], "Work", self.table.date()))
            side.unsent[store.tip] = change
            side.made.append(change)
            self.table.say(f"{store.path.name} {store.tip[:8]}:{difference(change.base, change.theirs)}")

    def _random_change(self, side: Side) -> Change:
        table, files = self.table, side.shared()
        path, earlier = self.writer.pick(files), side.made or self.upstream.made + self.monorepo.made
        if earlier and table.wants("reverts", 0.5):
            table.note("reverts")
            undo = Change(earlier[-1].theirs, earlier[-1].base, {y: x for x, y in earlier[-1].renames.items()})
            picked = cherry_pick(table.git, undo, files)
            return Change(files, files if picked.conflicts else picked.files, undo.renames)
        if table.wants("renames", 0.3):
            table.note("upstream renames a file" if side is self.upstream else "git mv of a file")
            renames = {path: self.writer.new_path(folder_of(path))}
            return Change(files, renamed(files, renames), renames)
        if table.wants("deletions", 0.3):
            table.note("upstream deletes" if side is self.upstream else "local deletions")
            return Change(files, overlaid(files, {}, {path}))
        if self.random.random() < 0.15:
            return Change(files, files | {self.writer.new_path(folder_of(path)): self.writer.text()})
        return Change(files, self.writer.edit(files))

    def _sync(self, source: Side, target: Side, *, may_squash: bool = False) -> None:
        base, expected = target.store.tip, target.shared()
        own = overlaid(target.store.files(), {}, {target.prefix + path for path in expected})
        self.table.say(f"to the {target.store.path.name}:")
        visit = self.people[target].get_through("sync")
        expected = own | {target.prefix + x: y for x, y in self._play(source, target, visit, expected).items()}
        unjudged = {target.prefix + path for path in self.disputed}
        self.table.require_files(expected, target.store.files(), unjudged, "in both directions")
        if may_squash and self.table.wants("squash merges"):
            keep = bool(visit.stops) or self.random.random() < 0.4
            self.has_lost_markers |= squash_merge(self.table, target.store, base, keep_markers=keep) and not keep

    def _play(self, source: Side, target: Side, visit: Visit, files: Files) -> Files:
        for stop in visit.stops:
            if stop.commit not in source.unsent:
                self._judge_echo(stop, source, files)
        for oid, change in source.unsent.items():
            picked, stops = cherry_pick(self.table.git, change, files), [x for x in visit.stops if x.commit == oid]
            renames = [pair for each in target.unsent.values() for pair in each.renames.items() if pair[0] not in files]
            # Each side gave the file another name.
            picked.conflicts |= {x for old, new in renames if change.renames.get(old, new) != new for x in (old, new)}
            # By design, a deletion follows a file that this side has moved. Git has a conflict there.
            followed = {
                new for old, new in renames if old in change.base and old not in {*change.theirs, *change.renames}
            }
            self.disputed = change.with_partners(self.disputed | followed | {x for x, y in renames if y in followed})
            # Where both sides have come to the same file, there is nothing left to decide.
            self.disputed |= picked.conflicts - changed(source.shared(), files)
            if not stops and (passed := change.with_partners(picked.conflicts) - self.disputed):
                raise FaultError(WRONG, f"no stop at a conflict of git's: {oid[:8]} in {min(passed)}")
            is_repeat = any(repeats(change, each) for each in target.made)
            if stops and not (picked.doubts or picked.conflicts or is_repeat or change.paths & self.disputed):
                self.table.needless(f"git goes on in both directions: {stops[0]}")
            self.disputed |= {path for path in files for stop in stops if f" {target.prefix}{path}\n" in stop.message}
            if stops or picked.conflicts or (is_repeat and any(repeats(change, x) for x in target.unsent.values())):
                self.disputed |= change.paths | picked.conflicts | changed(files, picked.files)
            files = picked.files
        source.unsent.clear()
        if visit.chose("adopt"):
            self.disputed |= files.keys() | target.shared().keys()
        if self.disputed:
            self.table.note("(a file not judged)")
        return files

    def _judge_echo(self, stop: Stop, source: Side, files: Files) -> None:
        """A stop at a commit that only carries the other side's changes."""
        commits = source.store.git("rev-list", "-2", "--reverse", stop.commit or "main").split()
        echo = Change(*(source.shared(source.store.files(x)) for x in (commits[0], commits[-1])))
        # With no marker it is a commit like any other to git, which may have a conflict with it.
        has_cause = (
            stop.suggests("replay") or stop.suggests("adopt") or cherry_pick(self.table.git, echo, files).conflicts
        )
        if not ((self.has_lost_markers and has_cause) or echo.paths & self.disputed):
            self.table.needless(f"an echo: {stop}")
        if "skip" not in stop.chosen:
            self.disputed |= echo.paths
