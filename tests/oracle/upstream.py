"""Upstream's random history."""

from dataclasses import dataclass, field

from tests.oracle.content import below, folder_of
from tests.oracle.plain_git import changed, overlaid, renamed
from tests.oracle.store import Files
from tests.oracle.table import Table, difference

OLD_TOP, NEW_TOP = "src", "source"


@dataclass(eq=False)
class Commit:
    """An upstream commit, with what only its maker knows."""

    oid: str
    subject: str
    files: Files  # Under OLD_TOP, even where the real commit has NEW_TOP.
    identities: dict[str, int]  # A file keeps its number when it is renamed.
    parent: "Commit | None"
    has_new_top: bool = False
    branch: list["Commit"] = field(default_factory=list)  # What a merge brings, oldest first.
    unsettled: "Commit | None" = None  # A merge as git made it, before a person changed it.
    contested: set[str] = field(default_factory=set)  # The files that were in conflict in a merge.
    rebased_from: "Commit | None" = None
    copy_of: "Commit | None" = None  # The commit of the mainline that a branch has cherry-picked.

    def __repr__(self) -> str:
        return self.oid[:8]


NOTHING = Commit("root", "", {}, {}, None)


def mainline(tip: Commit) -> list[Commit]:
    return [*mainline(tip.parent), tip] if tip.parent else []


def with_branches(commits: list[Commit]) -> list[Commit]:
    return [each for commit in commits for each in (*commit.branch, commit)]


class Upstream:
    """Adds commits to the upstream repository."""

    def __init__(self, table: Table) -> None:
        self.table, self.random, self.writer = table, table.random, table.writer
        self.tip = NOTHING
        self.suspects: list[Commit] = []  # Likely to be reverted, since the monorepo did not want them either.
        self.push(self.commit(NOTHING, self.writer.first_files(look_alikes="look-alikes" in table.features), "Start"))

    def push(self, commit: Commit | None) -> None:
        self.tip = commit or self.tip
        self.table.upstream.set_tip(self.tip.oid)

    def grow(self) -> None:
        special = {
            "merges": self.merge,
            "settled merges": lambda: self.merge(settled=True),
            "duplicates": lambda: self.merge(duplicate=True),
            "reverts": self.revert,
            "mapped folder renamed": self.rename_top,
        }
        wanted = [make for feature, make in special.items() if self.table.wants(feature, 0.35)]
        self.push(self.random.choice(wanted)() if wanted else self.change(self.tip))

    def commit(self, parent: Commit, files: Files, subject: str, *known: dict[str, int], **facts: object) -> Commit:
        """`known` says which files are the same as earlier ones, if they are not at the parent's paths."""
        numbers = {path: number for each in (*known, parent.identities) for path, number in each.items()}
        identities = {path: numbers.get(path) or self.writer.number() for path in sorted(files)}
        commit = Commit("", f"{subject} {self.writer.number()}", files, identities, parent, parent.has_new_top)
        vars(commit).update(facts)
        parents = [each.oid for each in (parent, *commit.branch[-1:]) if each is not NOTHING]
        top = {path: NEW_TOP + path[len(OLD_TOP) :] for path in below(files, OLD_TOP) if commit.has_new_top}
        author = self.random.choice(["Ada", "Bob", "Cat"])
        commit.oid = self.table.upstream.commit(renamed(files, top), parents, commit.subject, self.table.date(), author)
        on = " and ".join(oid[:8] for oid in parents)
        self.table.say(f"upstream {commit} on {on}: {commit.subject}{difference(parent.files, files) if on else ''}")
        return commit

    def change(self, parent: Commit) -> Commit:
        files, dice = parent.files, self.random.random()
        if self.table.wants("renames", 0.35):
            return self._rename(parent)
        if dice < 0.15:
            path = self.writer.new_path(folder_of(self.writer.pick(files)))
            return self.commit(parent, files | {path: self.writer.text()}, "Add")
        if self.table.wants("deletions", 0.3):
            self.table.note("upstream deletes")
            return self.commit(parent, overlaid(files, {}, {self.writer.pick(files)}), "Delete")
        return self.commit(parent, self.writer.edit(files), "Edit")

    def _rename(self, parent: Commit) -> Commit:
        path = self.writer.pick(parent.files)
        # The folders that a `paths` entry can name are renamed by `rename_top` only.
        folders = sorted({folder_of(x) for x in parent.files if x.count("/") == 2} - {"src/net"})
        if folders and self.random.random() < 0.4:
            self.table.note("upstream renames folders")
            chosen, number = self.random.sample(folders, self.random.randint(1, len(folders))), self.writer.number()
            new = {x: f"src/part{number}{self.random.choice('abc')}{n}" for n, x in enumerate(chosen)}
            renames = {x: new[old] + x[len(old) :] for old in chosen for x in below(parent.files, old)}
        else:
            self.table.note("upstream renames a file")
            renames = {
                path: self.writer.new_path(folder_of(self.random.choice([path, self.writer.pick(parent.files)])))
            }
        files = renamed(parent.files, renames)
        if self.random.random() < 0.4:
            files = self.writer.edit(files, list(renames.values()))
        return self.commit(parent, files, "Rename", renamed(parent.identities, renames))

    def rename_top(self) -> Commit:
        if self.tip.has_new_top:
            return self.change(self.tip)
        self.table.note("mapped folder renamed")
        return self.commit(self.tip, self.tip.files, f"Rename {OLD_TOP} to {NEW_TOP}", has_new_top=True)

    def pick(self, onto: Commit, before: Commit, after: Commit, subject: str, **facts: object) -> Commit | None:
        """The change from `before` to `after` on `onto`, if git can put it there."""
        merged = self.table.git.merge(before.files, onto.files, after.files)
        if merged.conflicts or merged.files == onto.files:
            return None
        return self.commit(onto, merged.files, subject, after.identities, **facts)

    def revert(self) -> Commit | None:
        """Reverts a recent commit, and may land it again, perhaps with a fix."""
        suspects = [commit for commit in mainline(self.tip) if commit in self.suspects]
        victim = self.random.choice(mainline(self.tip)[1:][-3:] + suspects * 5 or [None])
        revert = victim and self.pick(self.tip, victim, victim.parent, f"Revert {victim}")
        if not revert:
            return self.change(self.tip)
        self.table.note("reverts")
        if self.random.random() < 0.3:
            return revert
        self.table.note("relands")
        files = self.random.choice([self.tip.files, self.writer.edit(self.tip.files)])
        return self.commit(revert, files, f"Reland {victim}", self.tip.identities)

    def merge(self, *, settled: bool = False, duplicate: bool = False) -> Commit:
        recent = [x for x in mainline(self.tip)[-3:] if x.has_new_top == self.tip.has_new_top]
        fork = self.random.choice(recent)
        tip = self.change(self.tip) if fork is self.tip and (settled or duplicate) else self.tip
        branch = self._branch(fork, tip, settled=settled, duplicate=duplicate)
        merged = self.table.git.merge(fork.files, tip.files, branch[-1].files)
        if any(path not in side.files for path in merged.conflicts for side in (tip, branch[-1])):
            return tip  # Only conflicts between lines are settled. The branch is abandoned.
        files = merged.files | {x: self.random.choice([tip, branch[-1]]).files[x] for x in sorted(merged.conflicts)}
        if settled and self.random.random() < 0.4:
            files = self.writer.edit(files, sorted(merged.conflicts))
        self.table.note("settled merges" if merged.conflicts else "merges")
        unsettled = Commit("unsettled", "", merged.files, branch[-1].identities | tip.identities, tip)
        unsettled.contested = merged.conflicts
        return self.commit(tip, files, "Merge", branch[-1].identities, branch=branch, unsettled=unsettled)

    def _branch(self, fork: Commit, tip: Commit, *, settled: bool, duplicate: bool) -> list[Commit]:
        branch = [fork]
        if duplicate and (copy := self.pick(fork, tip.parent, tip, f"Cherry-pick {tip}")):
            self.table.note("duplicates")
            copy.copy_of = tip
            branch.append(copy)
        shared = sorted(changed(fork.files, tip.files) & branch[-1].files.keys() & fork.files.keys() & tip.files.keys())
        if settled and shared:
            path, files = shared[0], branch[-1].files
            pairs = zip(files[path].splitlines(), tip.files[path].splitlines(), strict=False)
            line = next((n for n, (ours, theirs) in enumerate(pairs) if ours != theirs), 0)
            branch.append(self.commit(branch[-1], files | {path: self.writer.edited(files[path], line)}, "Overlap"))
        for _ in range(self.random.randint(1, 2)):
            branch.append(self.change(branch[-1]))
        return branch[1:]

    def force_push(self) -> None:
        """Drops the last few commits, and brings some of them back under new ids."""
        line = [x for x in mainline(self.tip) if x.has_new_top == self.tip.has_new_top]
        if len(line) < 2:
            return
        keep = self.random.randint(max(1, len(line) - 4), len(line) - 1)
        tip = self.change(line[keep - 1]) if self.random.random() < 0.6 else line[keep - 1]
        for old in line[keep:]:
            if self.random.random() < 0.7:
                tip = self.pick(tip, old.parent, old, f"Rebased {old}", rebased_from=old) or tip
        self.table.say(f"upstream is force-pushed to {tip}")
        self.table.note("force-pushes")
        self.push(tip)
