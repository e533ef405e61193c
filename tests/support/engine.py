"""Calling the engine directly. Tables give paths and content as text and commits by name, and `Lab` translates."""

import os
from dataclasses import dataclass

import msgspec
import pytest
from msgspec.structs import replace

from bot.config import Mirror
from bot.forge.choose import open_forge
from bot.git import Change, Entry, LocalRepository
from bot.provenance import CherryPicked, Position
from bot.repos import open_repos
from bot.rules import Rules
from tests.support.repos import Repo, Special, as_bytes


def table(names, rows):
    """`parametrize`, from a dict whose keys say what each row shows."""
    return pytest.mark.parametrize(names, list(rows.values()), ids=list(rows))


def mirror_with(**keys):
    """As `mirror.toml` would give it. By default, upstream's root maps to `lib/`."""
    return msgspec.convert({"name": "lib", "upstream": "example/lib", "paths": {".": "lib"}} | keys, Mirror)


def rules_with(**keys):
    return Rules(mirror_with(**keys))


def encoded(paths):
    """A table from path to path, as git has it."""
    return {as_bytes(old): None if new is None else as_bytes(new) for old, new in paths.items()}


@dataclass(frozen=True)
class Step:
    """One commit of a history."""

    parents: str  # Their names, with spaces between.
    files: dict  # What differs from the first parent. None deletes.
    message: str = "Change"


class Lab:
    """Two real repositories, opened as a run opens them. Tests share one, so they may only add to it."""

    def __init__(self, folder, stack):
        self.up, self.mono = Repo(folder / "upstream", bare=True), Repo(folder / "monorepo", bare=True)
        self.up.commit()
        self.ids = {None: None}  # Of upstream's commits, by name.
        sides = [LocalRepository(repo.path, "main") for repo in (self.up, self.mono)]
        for side in sides:
            side.poll()
        self.repos = stack.enter_context(open_repos(*sides, open_forge(), None))

    def having(self, history):
        """Gives upstream those of these named steps that it lacks."""
        for name, step in history.items():
            if name not in self.ids:
                parents = [self.ids[parent] for parent in step.parents.split()]
                self.ids[name] = self.up.commit(step.files, step.message, branch=name, parents=parents)
        return self

    def name(self, commit):
        return next(name for name, id in self.ids.items() if id == commit)

    def at(self, tip, monorepo=None):
        """As if upstream's branch ended at `tip`, and the monorepo had these files. No view is carried over."""
        ours = self.commit_of(monorepo) if monorepo else None
        return replace(self.repos, upstream_tip=self.ids[tip], monorepo_tip=ours, rule_versions={}, cache={})

    def position(self, rules, base=None, picked=(), skipped=(), moves=None):
        """Each of `picked` is a commit, `base..commit`, or `base..commit#pull`."""
        reasons = {self.ids[name]: "not wanted" for name in skipped}
        ahead = tuple(map(self.picked, picked))
        return Position(rules.fingerprint, rules.paths, self.ids[base], encoded(moves or {}), ahead, reasons)

    def picked(self, text):
        span, _, pull = text.partition("#")
        base, _, commit = span.rpartition("..")
        return CherryPicked(self.ids[commit], self.ids[base or None], int(pull) if pull else None)

    def entry(self, content):
        """Stores a text or a Special. None is no file."""
        if content is None:
            return None
        mode, data = (content.mode, content.content) if isinstance(content, Special) else ("100644", content)
        return Entry(mode.encode(), data.encode() if mode == "160000" else self.repos.objects.write(as_bytes(data)))

    def content(self, entry):
        if entry is None:
            return None
        text = os.fsdecode(entry.oid if entry.mode == b"160000" else self.repos.objects.read(entry.oid))
        return text if entry.mode == b"100644" else Special(entry.mode.decode(), text)

    def entries(self, files):
        return {as_bytes(path): self.entry(content) for path, content in files.items()}

    def contents(self, entries):
        return {os.fsdecode(path): self.content(entry) for path, entry in entries.items() if entry}

    def change(self, path, old, new):
        return Change(as_bytes(path), self.entry(old), self.entry(new))

    def diff(self, changes):
        """The content before and after, by path."""
        return {os.fsdecode(each.path): (self.content(each.old), self.content(each.new)) for each in changes}

    def commit_of(self, files):
        """A commit in the scratch repository, with just these files."""
        objects = self.repos.objects
        return objects.write_commit(objects.write_tree(self.entries(files))).decode()
