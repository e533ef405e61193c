"""Upstream changes that may be only a side effect of the mirror in the other direction. A person lets them through."""

from collections.abc import Callable, Sequence

from bot.engine import Edit, Export, Pick, Shape, View, rename_targets
from bot.git import deleted_and_added, shown
from bot.history.other_direction import Peer
from bot.provenance import Kind, Marker, read_markers
from bot.repos import Repos
from bot.rules import NO_RULES, Layout

_REWRITTEN = "it comes back changed by the other direction's `rename` or `replace`. Give this mirror the inverse"


def side_effects(repos: Repos, view: View, peer: Peer, pick: Pick, edits: Sequence[Edit]) -> dict[bytes, str]:
    """The paths whose change may be one, and why."""
    found = _moved_out(repos, view.layout, pick, edits)
    return found | _renamed_copies(repos, view.layout, pick, edits) if peer.marker.rules != NO_RULES else found


def whole_commit_cause(
    peer: Peer | None, pick: Pick, markers: list[Marker], is_ours: Callable[[str], bool]
) -> str | None:
    """Why the whole pick may be one. `markers` are its markers that name commits of the monorepo."""
    if any(marker.kind == Kind.RULES for marker in markers):
        return "the other direction changed its rules here. Change `paths` of this mirror to match, or skip it"
    messages = b"\n".join(commit.message for commit in (pick.commit, *pick.members))
    for marker in read_markers(messages, peer.name) if peer else ():
        if marker.kind == Kind.REWIND or (marker.is_pick and not is_ours(marker.rev)):
            return "it mirrors, or undoes, a commit that this side's branch does not have. Most likely, skip it"
    return None


def may_rewrite(marker: Marker) -> bool:
    """Whether the other direction wrote the commit under rules that can change files, and with no person's help."""
    return marker.is_pick and marker.rules not in ("", NO_RULES) and not marker.is_resolved


def rewrite_cause(repos: Repos, view: View, pick: Pick, exports: list[Export], rest: Sequence[Edit]) -> str | None:
    """Set if `exports` do not come back as they went. `rest` is what the pick has beyond them."""
    if not exports:
        return None
    if any(each.before.get(edit.path) != each.after.get(edit.path) for each in exports for edit in rest):
        return _REWRITTEN
    roots, returned = view.layout.mirror_roots, {edit.path for edit in view.edits(pick.changes)}
    ranges = repos.monorepo.diffs([(each.commit, each.base) for each in exports], roots)
    sent = {x.path for commit in ranges for x in commit.changes if view.layout.upstream_path_of(x.path)}
    return _REWRITTEN if sent - returned else None


def _renamed_copies(repos: Repos, layout: Layout, pick: Pick, edits: Sequence[Edit]) -> dict[bytes, str]:
    """New files that are like files which only the monorepo has. A squash merge may have dropped their markers."""
    added = {edit.path: edit.new for edit in edits if edit.new and not edit.old}
    if not added:
        return {}
    theirs = set(map(layout.path_of, repos.upstream.files(pick.end, layout.upstream_roots)))
    theirs.update(edit.path for edit in edits)
    own = {p: e for p, e in repos.monorepo.files(repos.monorepo_tip, layout.mirror_roots).items() if p not in theirs}
    repos.upstream.prefetch(added.values())
    return {new: _REWRITTEN for new in rename_targets(repos.monorepo, own, added).values() if new}


def _moved_out(repos: Repos, layout: Layout, pick: Pick, edits: Sequence[Edit]) -> dict[bytes, str]:
    """Deletions that are moves out of the mirrored paths. The other direction would follow them, and delete both."""
    paths = {edit.upstream_path: edit.path for edit in edits if not edit.new}
    if not paths:
        return {}
    upstream = repos.upstream
    is_one = pick.shape is Shape.COMMIT
    changes = upstream.commit(pick.commit.id).changes if is_one else upstream.diff(pick.start, pick.end)
    cause = "it moved to {}, which is not mirrored. To keep it, point `paths` there"
    # Upstream's diff may show one of these paths as edited, if a skipped commit put a new file there.
    deleted = {each.path: each.old for each in changes if each.old and each.path in paths}
    _, added_outside = deleted_and_added([each for each in changes if not layout.placement(each.path)])
    moves = rename_targets(upstream, deleted, added_outside).items()
    return {paths[old]: cause.format(shown(new) if new else "a place") for old, new in moves}
