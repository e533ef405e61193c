"""Upstream's files as the monorepo is to get them."""

from collections.abc import Iterable
from functools import cache

from bot.config import Mirror
from bot.engine.earlier_rules import rules_version
from bot.engine.operations import Edit
from bot.git import GITMODULES, Modules, TooLargeError, parse_pointer, read_modules
from bot.git.entries import SUBMODULE, SYMLINK, Change, Entry, Files
from bot.provenance import Position
from bot.repos import Repos
from bot.rules import ContentRules, Layout, Rules


class View:
    """The rules of one position, applied to upstream's files: paths mapped, content rewritten, links retargeted."""

    def __init__(self, repos: Repos, mirror: Mirror, position: Position, config_path: bytes | None) -> None:
        self.mapping = position.mapping
        self.layout = Layout(mirror, position.paths, position.moves, config_path)
        self.content = ContentRules(mirror)
        self._upstream, self._scratch = repos.upstream, repos.scratch
        self._rewrites = cache(self.content.rewrites)
        self._rewritten: dict[tuple[object, Entry], Entry] = {}
        self._submodules: dict[Entry, Modules | None] = {}
        self.too_large: set[Entry] = set()  # Files that were left as they are, being past the limit for a rewrite.

    def relevant(self, changes: Iterable[Change]) -> list[Change]:
        """The changes to mirrored files, and to what `.gitmodules` says of mirrored submodules."""
        placement = self.layout.placement
        return [
            change
            for change in changes
            if placement(change.path)
            or (change.path == GITMODULES and self.submodules(change.old) != self.submodules(change.new))
        ]

    def edits(self, changes: Iterable[Change]) -> list[Edit]:
        """Maps and rewrites the changes, and leaves out those that are not mirrored or come to nothing."""
        edits = []
        placement_of, rewrites_any = self.layout.placement, self.content.rewrites_any
        for change in changes:
            if not (placement := placement_of(change.path)):
                continue
            old, new = change.old, change.new
            if rewrites_any or (old and old.mode == SYMLINK) or (new and new.mode == SYMLINK):
                old, new = old and self.entry(change.path, old), new and self.entry(change.path, new)
            if old != new:
                edits.append(Edit(change.path, placement.path, old, new))
        return edits

    def additions(self, files: Files) -> list[Edit]:
        """An edit that adds each of these files that is mirrored."""
        changes = [Change(upstream_path, None, entry) for upstream_path, entry in files.items()]
        self.prefetch(changes)
        return self.edits(changes)

    def prefetch(self, changes: Iterable[Change]) -> None:
        """Fetches at once the blobs that `edits` would fetch one at a time."""
        self._upstream.prefetch(e for each in changes for e in (each.old, each.new) if self.reads(each.path, e))

    def reads(self, upstream_path: bytes, entry: Entry | None) -> bool:
        """Whether the rules need the content of this file."""
        if not entry or not self.layout.placement(upstream_path):
            return False
        return entry.mode == SYMLINK or (entry.is_regular and bool(self._rewrites(upstream_path)))

    def entry(self, upstream_path: bytes, entry: Entry) -> Entry:
        """The file with its content rewritten."""
        if not self.reads(upstream_path, entry):
            return entry
        key = (upstream_path if entry.mode == SYMLINK else self._rewrites(upstream_path), entry)
        if key not in self._rewritten:
            self._upstream.prefetch([entry])
            self._rewritten[key] = self._rewrite(upstream_path, entry)
        return self._rewritten[key]

    def submodules(self, entry: Entry | None) -> Modules | None:
        """The mirrored submodules in one version of upstream's `.gitmodules`. None if git cannot parse it."""
        if not entry or entry.mode == SUBMODULE:
            return {}
        if entry not in self._submodules:
            self._upstream.prefetch([entry])
            objects, rewritten = self._scratch.objects, entry
            if entry.is_regular and self._rewrites(GITMODULES):
                rewritten = Entry(entry.mode, objects.write(self._replaced(GITMODULES, objects.read(entry.oid))))
            found = read_modules(self._scratch, rewritten)
            self._submodules[entry] = found and {path: x for path, x in found.items() if self.layout.placement(path)}
        return self._submodules[entry]

    def _rewrite(self, upstream_path: bytes, entry: Entry) -> Entry:
        try:
            original = self._scratch.objects.read_text(entry.oid)
        except TooLargeError:
            self.too_large.add(entry)
            return entry
        if original is None or parse_pointer(original):
            return entry
        text = (self.layout.retarget if entry.mode == SYMLINK else self._replaced)(upstream_path, original)
        return entry if text == original else Entry(entry.mode, self._scratch.objects.spool.add(text))

    def _replaced(self, upstream_path: bytes, text: bytes) -> bytes:
        for rewrite in self._rewrites(upstream_path):
            text = rewrite(text)
        return text


def view_at(repos: Repos, rules: Rules, position: Position) -> View:
    """The view under the rules and moves of `position`, which may be older than today's. The last one is kept."""
    view: View | None = repos.cache.get(View)
    if not view or view.mapping != position.mapping:
        view = repos.cache[View] = View(repos, rules_version(repos, rules, position.rules), position, rules.file.path)
    return view


def gitmodules_change(changes: Iterable[Change]) -> Change | None:
    """The change to upstream's `.gitmodules`. It gives no edit, and yet the monorepo has to follow it."""
    return next((change for change in changes if change.path == GITMODULES), None)
