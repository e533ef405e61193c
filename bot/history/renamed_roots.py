"""Finding upstream's new name for a file or folder that `paths` names."""

from collections import Counter

from bot.engine import Pick, View, rename_targets
from bot.git import EMPTY_BLOB, below, deleted_and_added, is_under
from bot.repos import Repos


def new_name_of(repos: Repos, view: View, pick: Pick, root: bytes) -> bytes | None:
    """Where most of the files went, if the pick removes `root` and they are no longer mirrored there."""
    upstream, layout = repos.upstream, view.layout
    gone = {x.path: x.old for x in pick.changes if x.old and not x.new and is_under(x.path, root)}
    if not gone or repos.tree(pick.end).has(root):
        return None
    _, added = deleted_and_added(upstream.diff(pick.start, pick.end))
    targets = {old: [new] for old, new in rename_targets(upstream, gone, added).items() if new}
    if not targets:  # An earlier commit may have made the copy.
        copies: dict[bytes, list[bytes]] = {}
        for path, entry in upstream.files(pick.end).items():
            copies.setdefault(entry.oid, []).append(path)
        targets = {old: copies.get(entry.oid, []) for old, entry in gone.items() if entry.oid != EMPTY_BLOB}
    outside = [(old, new) for old, paths in targets.items() for new in paths if not layout.placement(new)]
    names = Counter(_without_last_parts(new, below(old, root)) for old, new in outside)
    return names.most_common(1)[0][0] if names else None


def _without_last_parts(path: bytes, ending: bytes) -> bytes:
    """`path`, less as many parts as `ending` has."""
    return b"/".join(path.split(b"/")[: -len(ending.split(b"/"))]) if ending else path
