"""Preparing many picks at once, to save round trips and git processes. Nothing here changes a result."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from bot.engine.cherry_pick import cherry_pick
from bot.engine.operations import Pick
from bot.engine.outcomes import BlockedError
from bot.engine.view import View
from bot.git import Change, Tree, Versions
from bot.repos import Repos


def in_batches(picks: Iterable[Pick], size: int | None) -> Iterator[list[Pick]]:
    """Yields batches that grow from `size`, or one with all if that is None. A BlockedError comes after its batch."""
    picks = iter(picks)
    while True:
        batch: list[Pick] = []
        try:
            batch += islice(picks, size)
        except BlockedError:
            yield batch
            raise
        yield batch
        if not size or len(batch) < size:
            return
        size *= 4


def prepared(picks: Iterable[Pick], size: int | None, prepare: Callable[[list[Pick]], None]) -> Iterator[Pick]:
    """`picks`, with `prepare` called on each batch before the first of it comes."""
    for batch in in_batches(picks, size):
        prepare(batch)
        yield from batch


def prefetch_picks(repos: Repos, view: View, tree: Tree, picks: Sequence[Pick], *, will_write: bool) -> None:
    """Fetches the blobs that applying `picks` to `tree` will need, in one round trip to each side."""
    changes = [change for pick in picks for change in pick.changes]
    merged = [change for pick in picks for member in pick.members for change in member.changes]
    first = {change.path: change.old for change in reversed(changes + merged) if change.old}
    ours = {upstream_path: tree.get(view.layout.path_of(upstream_path) or b"") for upstream_path in first}
    edited = {upstream_path for upstream_path, old in first.items() if ours[upstream_path] not in (old, None)}
    repos.upstream.prefetch(
        [entry for change in merged for entry in (change.old, change.new)]
        + [change.new for change in changes if will_write or view.content.forbids_any]
        + [e for x in changes for e in (x.old, x.new) if x.path in edited or view.reads(x.path, e)]
    )
    repos.monorepo.prefetch(ours[each] for each in edited if ours[each] != view.entry(each, first[each]))


def premerge_local_edits(repos: Repos, view: View, tree: Tree, picks: Sequence[Pick]) -> None:
    """Does the merges into locally edited files that applying `picks` to `tree` will most likely ask for."""
    by_path: dict[bytes, list[Change]] = {}
    for change in (change for pick in picks for change in pick.changes):
        by_path.setdefault(change.path, []).append(change)

    def merges(changes: list[Change]) -> Iterator[list[Versions]]:
        ours = tree.get(view.layout.path_of(changes[0].path) or b"")
        for edit in (edit for change in changes for edit in view.edits([change])):
            if not ours or ours == edit.old:
                return
            yield [Versions(edit.old, ours, edit.new)]
            merged = cherry_pick(repos, [edit.change], {edit.path: ours}, repos.monorepo)
            ours = None if merged.conflicts else merged.files[edit.path]

    repos.merger.premerge_in_rounds([merges(each) for each in by_path.values() if each[0].old], repos.monorepo)
