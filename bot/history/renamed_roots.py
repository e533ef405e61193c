"""Finding upstream's new name for a file or folder that `paths` names."""

from collections import Counter
from itertools import islice

from bot.engine import Pick, View, rename_targets
from bot.git import EMPTY_BLOB, Files, below, deleted_and_added, is_under
from bot.repos import Repos

_LOOK_AHEAD = 200  # Files are counted this far beyond what one pick needs, so that the next picks need no count.


class RenamedRoots:
    """Looks at one pick after the other, for one that takes most of an entry's files out of the rules."""

    def __init__(self, repos: Repos) -> None:
        self._repos = repos
        self._fewest: dict[bytes, int] = {}  # By root: it has at least this many mirrored files.

    def new_names(self, view: View, pick: Pick, root: bytes) -> list[bytes]:
        """Where those files went, the folder with the most of them first. Empty if the pick is no such one."""
        gone = {x.path: x.old for x in pick.changes if x.old and not x.new and is_under(x.path, root)}
        if not gone or not self._are_most(view, pick, root, len(gone)):
            return []
        targets = self._targets(pick, gone).items()
        outside = {
            old: found for old, paths in targets if (found := [x for x in paths if not view.layout.placement(x)])
        }
        # A few files that are taken out of a folder that lives on have only left.
        if not outside or not (
            self._are_most(view, pick, root, len(outside)) or not self._repos.tree(pick.end).has(root)
        ):
            return []
        names = Counter(_without_last_parts(new, below(old, root)) for old, paths in outside.items() for new in paths)
        return [name for name, _ in names.most_common()]

    def _are_most(self, view: View, pick: Pick, root: bytes, count: int) -> bool:
        if self._fewest.get(root, 0) < 2 * count:
            files = filter(view.layout.placement, self._repos.tree(pick.start).paths_under(root))
            self._fewest[root] = sum(1 for _ in islice(files, 2 * count + _LOOK_AHEAD))
        total, self._fewest[root] = self._fewest[root], self._fewest[root] - count
        return 2 * count > total

    def _targets(self, pick: Pick, gone: Files) -> dict[bytes, list[bytes]]:
        upstream = self._repos.upstream
        _, added = deleted_and_added(upstream.diff(pick.start, pick.end))
        if renames := {old: [new] for old, new in rename_targets(upstream, gone, added).items() if new}:
            return renames
        copies: dict[bytes, list[bytes]] = {}  # An earlier commit may have made them.
        for path, entry in upstream.files(pick.end).items():
            copies.setdefault(entry.oid, []).append(path)
        return {old: copies.get(entry.oid, []) for old, entry in gone.items() if entry.oid != EMPTY_BLOB}


def _without_last_parts(path: bytes, ending: bytes) -> bytes:
    """`path`, less as many parts as `ending` has."""
    return b"/".join(path.split(b"/")[: -len(ending.split(b"/"))]) if ending else path
