"""Changes that the monorepo once had by a commit of its own, and has since undone or gone on from.

When upstream brings such a change, nothing tells a copy that lost its markers from the same edit made twice. So one
rule serves both directions. If the monorepo still has the change, that is recorded. If it has gone on from it, there
is nothing to bring. If it has undone it, a person decides.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.engine import Edit, Pick, View, expected_paths, view_at
from bot.git import SUBMODULE, Change, ConflictKind, Entry, Versions, line_changes
from bot.history.other_direction import OtherDirection
from bot.provenance import Position, Rework
from bot.repos import Repos
from bot.rules import Rules

_NOTHING: object = Counter(), Counter()


class OwnCommit(Struct, frozen=True):
    """What a monorepo commit did to the mirrored files, beyond what upstream and moves explain."""

    commit: str
    at_before: str | None  # The upstream commit that the monorepo had reached before it.
    position: Position  # After it.
    changes: list[Change]  # From its parent's version of each file, which the monorepo can always read again.
    explained: dict[bytes, Entry | None]  # The files with what upstream explains, where that is not the parent's.


class Had(Struct, frozen=True):
    """The monorepo once had all or part of an upstream edit, and does not have it now."""

    rework: Rework  # What took it away.
    rest: Edit  # The part that it never had.
    is_undone: bool  # The edit would bring it back. Otherwise the monorepo has changed those lines again.


def by_upstream_path(repos: Repos, rules: Rules, own: OwnCommit) -> list[Rework]:
    """All of the commit's changes to files that upstream has, or could have."""
    layout = view_at(repos, rules, own.position).layout
    names = {change.path: layout.upstream_path_of(change.path) for change in own.changes}
    if rules.mirror.rename and names and _is_readable(repos, own.position):  # Those rules cannot be read backward.
        names |= {path: name for name, path in expected_paths(repos, rules, own.position).items()}
    return [Rework(own.commit, replace(x, path=name)) for x in own.changes if (name := names[x.path])]


def reworks_in(
    repos: Repos, rules: Rules, commits: Iterable[OwnCommit], earlier: Sequence[Rework], is_two_way: Callable[[], bool]
) -> tuple[Rework, ...]:
    """Adds to `earlier` each change that takes away from the local edits to its file."""
    found, tip = list(earlier), repos.tree(repos.upstream_tip)
    paths = {each.change.path for each in found}
    for own in (each for each in commits if _is_readable(repos, each.position)):
        view, tree = view_at(repos, rules, own.position), repos.tree(own.position.at)
        reworks = by_upstream_path(repos, rules, own)
        files = {each.change.path: entry for each in reworks if (entry := tree.get(each.change.path))}
        theirs = {edit.upstream_path: edit.new for edit in view.additions(files)}
        repos.monorepo.prefetch_changes(x.change for x in reworks if x.change.old != theirs.get(x.change.path))
        for rework in reworks:
            change, original = rework.change, theirs.get(rework.change.path)
            start = own.explained.get(view.layout.path_of(change.path) or b"", change.old)
            if not change.old and (start or (original and not repos.tree(own.at_before).get(change.path))):
                continue  # Upstream's file came with this commit, so the monorepo never had its deletion.
            # Edits to a file of the monorepo's own would crowd out the rest.
            may_come = original or not change.new or tip.get(change.path) or is_two_way()
            is_rework = may_come and _opposes(repos, Change(b"", original, start), replace(change, old=start))
            if is_rework or change.path in paths:
                found.append(rework)
                paths.add(change.path)
    return tuple(found)


def once_had(repos: Repos, reworks: Sequence[Rework], edit: Edit, ours: Entry | None) -> Had | None:
    """What the monorepo last took away of `edit`, if anything. `ours` is its file now."""
    reworks = [each for each in reworks if each.change.path == edit.upstream_path]
    if not ours and all(each.change.new for each in reworks):
        return None  # Upstream took the file away, and not the monorepo.
    for rework in reversed(reworks):
        change = rework.change
        if not (_fetched(repos, change) and _opposes(repos, edit.change, change)):
            continue
        before, after, now = (_missing(repos, edit, entry) for entry in (change.old, change.new, ours))
        if now == _NOTHING:
            return None
        # Where the edit conflicts with a later version, only having had all of it shows that this is about that edit.
        if before is not None and before not in (after, now) and (before == _NOTHING or None not in (after, now)):
            rest = _applied(repos, edit, change.old)
            assert not isinstance(rest, ConflictKind)
            return Had(rework, replace(edit, old=change.old, new=rest), (after, now) != (None, None))
    return None


def had_before(
    repos: Repos, other: OtherDirection, reworks: Sequence[Rework], pick: Pick, edit: Edit, ours: Entry | None
) -> Had | None:
    """`once_had` for one of a pick's edits, among the reworks that the pick could be a copy of."""
    return once_had(repos, reworks, edit, ours) and once_had(repos, other.unpassed(reworks, pick.start), edit, ours)


def needs_decision(repos: Repos, view: View, edit: Edit, had: Had) -> bool:
    return had.is_undone and not _upstream_has_undone(repos, view, edit, had)


def _upstream_has_undone(repos: Repos, view: View, edit: Edit, had: Had) -> bool:
    """Whether upstream's tip lacks that change too. The files then end the same whatever a person would say."""
    entry = repos.tree(repos.upstream_tip).get(edit.upstream_path)
    entry = entry and view.entry(edit.upstream_path, entry)
    repos.upstream.prefetch([entry])
    again = _applied(repos, edit, entry)
    if isinstance(again, ConflictKind) or again == entry:
        return False
    return had.rest.old == had.rest.new or _applied(repos, had.rest, entry) == entry


def _fetched(repos: Repos, change: Change) -> bool:
    """Makes the blobs that a checkpoint names readable. False if the monorepo never had them."""
    repos.monorepo.prefetch_changes([change])
    blobs = [entry.oid for entry in (change.old, change.new) if entry and entry.mode != SUBMODULE]
    if not all(map(repos.objects.has_blob, blobs)):
        repos.monorepo.unshallow()
    return all(map(repos.objects.has_blob, blobs))


def _applied(repos: Repos, edit: Edit, entry: Entry | None) -> Entry | ConflictKind | None:
    return repos.merger.merge(Versions(edit.old, entry, edit.new), repos.monorepo)


def _missing(repos: Repos, edit: Edit, entry: Entry | None) -> object:
    """What a version of the file lacks of the edit. None: the two conflict."""
    merged = _applied(repos, edit, entry)
    if isinstance(merged, ConflictKind):
        return None
    repos.monorepo.prefetch([entry])
    return line_changes(repos.objects, entry, merged)


def _opposes(repos: Repos, one: Change, other: Change) -> bool:
    """Whether `other` removes a line that `one` adds, or the reverse. The blobs of `other` must be present."""
    if one.old == one.new:
        return False
    repos.monorepo.prefetch([other.new])
    repos.upstream.prefetch_changes([one])
    (removed, added), (other_removed, other_added) = (
        line_changes(repos.objects, one.old, one.new),
        line_changes(repos.objects, other.old, other.new),
    )
    return bool(added & other_removed or removed & other_added)


def _is_readable(repos: Repos, position: Position) -> bool:
    """After a force-push, upstream may no longer serve the files at that position."""
    known: dict[tuple[str | None, str], bool] = repos.cache.setdefault(OwnCommit, {})
    if (key := (position.at, repos.upstream_tip)) not in known:
        known[key] = repos.upstream.is_ancestor(*key)
    return known[key]
