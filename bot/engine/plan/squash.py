"""Joining picks for `history = "squash"`: one for each pull request, and one for each run of other commits."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from bot.engine.operations import Pick, Shape
from bot.git import Entry, net_changes


def squash_groups(picks: Iterable[Pick], limit: int | None, *, by_pull: bool) -> Iterator[list[Pick]]:
    """Groups the picks for each commit. `limit` counts upstream commits, but never splits a pull request."""
    group: list[Pick] = []
    files: dict[bytes, Entry | None] = {}
    count = 0
    for pick in picks:
        is_full = limit is not None and count >= limit
        # Joining across a skipped commit would bring its change in.
        follows = all(files.get(change.path, change.old) == change.old for change in pick.changes)
        belongs = group and group[0].shape is not Shape.SNAPSHOT and (pick.pull or not is_full)
        if by_pull and pick.changes:
            belongs = belongs and pick.pull == next((each.pull for each in group if each.changes), pick.pull)
        if group and not (follows and belongs):
            yield group
            group, files = [], {}
        if is_full and not group:
            return
        group.append(pick)
        files.update((change.path, change.new) for change in pick.changes)
        count += (len(pick.members) or 1) if pick.changes else 0
    if group:
        yield group


def squashed(group: Sequence[Pick]) -> Pick:
    """One pick with the net change of the group."""
    if group[0].shape is Shape.SNAPSHOT:
        return group[0]
    real = [pick for pick in group if pick.changes] or group
    return replace(
        real[-1],
        changes=net_changes(change for pick in group for change in pick.changes),
        start=group[0].start,
        end=group[-1].end,
        shape=Shape.SQUASH,
        members=[commit for pick in real for commit in pick.originals],
        merged=[commit for pick in group for commit in pick.merged],
        reached=[commit for pick in group for commit in pick.reached],
        conflicts={path: cause for pick in group for path, cause in pick.conflicts.items()},
        is_named=all(pick.is_named for pick in real),
        pull=real[0].pull if all(pick.pull == real[0].pull for pick in real) else None,
    )
