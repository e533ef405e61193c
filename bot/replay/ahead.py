"""The planned tree where it differs from upstream's: the changes that were replayed out of order."""

from collections.abc import Collection, Iterable, Sequence

from bot.git.objects import Change, Entry
from bot.provenance.position import Ahead, commit_or_none
from bot.replay.context import Context
from bot.replay.merge import Clash
from bot.replay.view import View


def changes_of(context: Context, view: View, aheads: Sequence[Ahead]) -> dict[str, list[Change]]:
    """The mirrored changes of each, in the given order."""
    upstream = context.upstream
    changes: dict[str, list[Change]] = {ahead.commit: [] for ahead in aheads}
    if plain := [(ahead.commit, None) for ahead in aheads if not ahead.base]:
        changes |= {commit.id: commit.changes for commit in upstream.commits(plain, view.layout.sources)}
    for ahead in aheads:
        if ahead.base:
            changes[ahead.commit] = upstream.diff(commit_or_none(ahead.base), ahead.commit, view.layout.sources)
    return {commit: view.declared.mirrored(batch) for commit, batch in changes.items()}


def commits_inside(context: Context, ahead: Ahead) -> Collection[str]:
    """The commit, with the rest of its range or all that it merges."""
    parents = context.objects.header(ahead.commit).parents
    if not ahead.base and len(parents) < 2:
        return [ahead.commit]
    return context.upstream.graph(ahead.commit, beyond=commit_or_none(ahead.base or parents[0]))


class Overlay:
    def __init__(self, context: Context, base: str | None, ahead: dict[str, list[Change]]) -> None:
        self._context = context
        self._base_tree = context.tree(base)
        self.waiting = dict(ahead)
        self._by_path: dict[bytes, list[tuple[str, Entry | None, Entry | None]]] = {}
        for commit, changes in ahead.items():
            for path, old, new in changes:
                self._by_path.setdefault(path, []).append((commit, old, new))
        self._upstream = {path: self._base_tree.get(path) for path in self._by_path}
        self._stale: set[bytes] = set()
        self.planned: dict[bytes, Entry | None] = {}
        for path, entry in self._upstream.items():
            # A change that does not apply here came by hand. It counts as a local edit, so nothing is passed over.
            wanted = self._wanted(path)
            self.planned[path] = entry if isinstance(wanted, Clash) else wanted

    def advance(self, changes: list[Change], reached: Collection[str]) -> list[Change] | None:
        """What the planned tree gains from upstream's `changes`.

        None while a change that is still ahead does not apply on top; then pass the same changes again, with the next.
        """
        for commit in reached:
            self._stale.update(path for path, _, _ in self.waiting.pop(commit, ()))
        for path, _, new in changes:
            if path in self._upstream:
                self._upstream[path] = new
                self._stale.add(path)
        return self._catch_up([change for change in changes if change[0] not in self._upstream])

    def add(self, changes: Iterable[Change]) -> tuple[list[Change], list[bytes]]:
        """Puts one more change ahead. Returns what the planned tree gains, and the paths where it does not apply."""
        gained, clashes = [], []
        for path, old, new in changes:
            before = self.planned[path] if path in self.planned else self._base_tree.get(path)
            after = self._context.merger.merge(old, before, new, self._context.upstream)
            if isinstance(after, Clash):
                clashes.append(path)
            elif after != before:
                gained.append((path, before, after))
        if not clashes:
            self.planned |= {path: after for path, _, after in gained}
        return gained, clashes

    def _catch_up(self, gained: list[Change]) -> list[Change] | None:
        updates = {}
        for path in self._stale:
            wanted = self._wanted(path)
            if isinstance(wanted, Clash):
                return None
            updates[path] = wanted
        gained += [(path, self.planned[path], new) for path, new in updates.items() if new != self.planned[path]]
        self.planned |= updates
        self._stale.clear()
        return gained

    def _wanted(self, path: bytes) -> Entry | Clash | None:
        entry = self._upstream[path]
        for commit, old, new in self._by_path[path]:
            if commit in self.waiting:
                merged = self._context.merger.merge(old, entry, new, self._context.upstream)
                if isinstance(merged, Clash):
                    return merged
                entry = merged
        return entry
