"""The monorepo's own random commits."""

from tests.oracle import questions
from tests.oracle.content import LICENCE, below, folder_of, moved, name_of
from tests.oracle.plain_git import changed, overlaid, renamed
from tests.oracle.store import Files
from tests.oracle.table import difference
from tests.oracle.truth import Ahead, Truth
from tests.oracle.upstream import Upstream
from tests.oracle.view import Change


class Monorepo:
    """Commits to the monorepo, and tells the truth about it."""

    def __init__(self, truth: Truth, upstream: Upstream) -> None:
        self.truth, self.upstream, self.table = truth, upstream, truth.table
        self.store, self.random, self.writer = self.table.monorepo, self.table.random, self.table.writer
        self.has_deleted = False

    def work(self) -> None:
        acts = {
            "local edits": self.edit,
            "local deletions": self.delete,
            "local reverts": self.revert,
            "file moves": self.move_file,
            "folder moves": self.move_folder,
            "look-alikes": self.swap_look_alikes,
            "same edit": self.make_upstreams_edit,
        }
        for feature in self.random.sample(list(acts), len(acts)):
            if self.table.wants(feature) and len(self.mirrored()) > 3:
                acts[feature]()

    def mirrored(self) -> Files:
        return overlaid(self.store.files(), {}, self.truth.own)

    def commit(self, files: Files, feature: str) -> None:
        before = self.store.files()
        self.table.note(feature)
        self.table.say(f"monorepo: {feature}{difference(before, files)}")
        self.store.set_tip(self.store.commit(files, [self.store.tip], "Work on the monorepo", self.table.date()))

    def change(self, files: Files, feature: str) -> None:
        self.has_deleted |= bool(self.store.files().keys() - files.keys())
        self.truth.local_change(self.store.files(), files)
        self.commit(files, feature)

    def edit(self) -> None:
        files = self.writer.edit(self.store.files(), sorted(self.mirrored()))
        if self.random.random() < 0.25:
            path = f"{folder_of(self.writer.pick(self.mirrored()))}/BUILD"
            self.truth.own.add(path)
            files[path] = self.writer.text(3)
        self.change(files, "local edits")

    def delete(self) -> None:
        self.change(overlaid(self.store.files(), {}, {self.writer.pick(self.mirrored())}), "local deletions")

    def revert(self) -> None:
        """Reverts the last commit that was replayed or synced."""
        commit = [self.truth.position, *(each.commit for each in self.truth.ahead if not each.is_by_hand)][-1]
        picked = self.truth.pick(Change.between(commit, commit.parent, self.truth.view), self.store.files())
        is_edit = picked.files.keys() == self.store.files().keys()
        if is_edit and not picked.conflicts and picked.files != self.store.files():
            self.truth.reverted.add(commit)
            self.change(picked.files, "local reverts")

    def make_upstreams_edit(self) -> None:
        """Makes by hand the edit that upstream makes next, and may undo it."""
        tip, before = self.upstream.tip, self.store.files()
        commit = self.upstream.commit(tip, self.writer.edit(tip.files), "Edit")
        self.upstream.push(commit)
        picked = self.truth.pick(Change.between(tip, commit, self.truth.view), before)
        if not picked.conflicts and picked.files != before:
            self.truth.questions.add(questions.UNMARKED)
            self.truth.own_changes.append(Change(before, picked.files))
            self.commit(picked.files, "same edit on both sides")
            if self.random.random() < 0.5:
                self.commit(before, "same edit, undone")
            else:
                self.truth.ahead.append(Ahead(commit, changed(before, picked.files), is_by_hand=True))

    def swap_look_alikes(self) -> None:
        """Deletes a file or folder, and adds an unrelated one that has the same licence header."""
        files = self.store.files()
        short = [path for path in self.mirrored() if name_of(path).startswith("short_")]
        if not short or self.random.random() < 0.4:
            return
        path, folder = self.writer.pick(short), f"app/billing{self.writer.number()}"
        gone, new = {path}, {f"{folder}/rates.py": LICENCE + self.writer.text(2)}
        if self.random.random() < 0.4:
            gone, new = set(below(self.mirrored(), folder_of(path))), new | {f"{folder}/__init__.py": LICENCE}
            self.writer.pick([f"{folder_of(path)}/__init__.py"])
        self.truth.own |= new.keys()
        self.truth.questions.add(questions.LOOK_ALIKE)
        self.change(overlaid(files, {}, gone) | new, "look-alike added with a deletion")

    def move_file(self) -> None:
        """A file that is the last of its folder is left to `move_folder`."""
        files = self.mirrored()
        path = self.writer.pick(files)
        if sum(folder_of(each) == folder_of(path) for each in files) < 2:
            return
        name = self.random.choice([name_of(path), name_of(path), f"moved_{self.writer.number()}.py"])
        new = f"{self.random.choice(['app', folder_of(path)])}/place{self.writer.number()}/{name}"
        is_edited = self.random.random() < 0.4
        if is_edited and (name != name_of(path) or files[path].startswith("#") or files[path].count("\n") < 8):
            self.truth.questions.add(questions.LOOK_ALIKE)
        self._move(path, new, [new] if is_edited else [], "file moved and edited" if is_edited else "git mv of a file")

    def move_folder(self) -> None:
        files = self.mirrored()
        old = folder_of(self.writer.pick(files))
        if folder_of(old) and len(below(files, old)) == len(below(files, folder_of(old))):
            old = folder_of(old)  # All of that one goes too.
        if old.split("/")[0] == "app" or old == "vendor":
            return
        new = f"moved{self.writer.number()}"
        inside = [new + path[len(old) :] for path in below(files, old)]
        edited = self.random.sample(inside, self.random.choice([0, 1, len(inside)]))
        if edited and len(inside) < 2:
            self.truth.questions.add(questions.LOOK_ALIKE)
        self._move(old, new, edited, "folder moved with edits" if edited else "git mv of a folder")

    def _move(self, old: str, new: str, edited: list[str], feature: str) -> None:
        truth, before = self.truth, self.store.files()
        if any(each.edits for each in truth.ahead) or truth.files.keys() != before.keys():
            return  # The twin has other files than the ones that would move.
        renames = {path: moved(path, old, new) for path in before}
        truth.move(old, new)
        files = renamed(before, renames)
        after = files | {path: self.writer.edited(files[path]) for path in edited}
        truth.local_change(files, after)
        self.commit(after, feature)
