"""Going on after upstream was rewritten: the dropped commits are undone, as one three-way step."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import accumulate

from bot.provenance.position import ROOT, Marker, Position
from bot.replay.copies import more_unlike
from bot.replay.dropped import Listing, is_rewritten, kept_and_given, listing_at
from bot.replay.land import Lander
from bot.replay.merge import Clash
from bot.replay.reshape import differences
from bot.replay.step import BlockedError, Step

Allowed = Callable[[Position], Iterable[Step]]  # The steps from a position that this run may land.


def rewind(lander: Lander, dropped: tuple[str, ...], allowed: Allowed) -> None:
    """`dropped` are the position's `dropped_decisions`."""
    context, position = lander.context, lander.position
    kept, given = kept_and_given(context, position, dropped)
    fragile = _fragile(lander, given, listing_at(context, kept))
    target = _nearest(lander, given, kept, fragile, allowed) if fragile or (position.base and not kept.base) else kept
    wanted = listing_at(context, target)
    changes, _ = differences(given, wanted)
    edits = [((wanted.get(place) or given[place])[0], place, old, new) for _, place, old, new in changes]
    # Upstream may no longer serve what it dropped.
    context.monorepo.need(lander.tree.get(place) for _, place, _, _ in edits)
    context.upstream.need(new for _, _, _, new in edits)
    gone = [*([position.base] if position.base and is_rewritten(context, position) else []), *dropped]
    text = (
        f"Undo the commits that upstream dropped from {context.mirror.name}\n\n"
        f"Upstream was rewritten, and no longer has {', '.join(gone)}."
    )
    reached = tuple(ahead.commit for ahead in kept.ahead if ahead not in target.ahead)
    lander.decide(text, Marker("rewind", target.base or ROOT, position.rules, reached=reached, dropped=dropped), edits)


def _nearest(lander: Lander, given: Listing, kept: Position, fragile: set[bytes], allowed: Allowed) -> Position:
    """Upstream has most likely made the same changes anew, so the fragile files go straight to what it has now."""
    context = lander.context
    pending: list[Step] = []
    with suppress(BlockedError):  # The sync reports it.
        pending += allowed(kept)
    view = context.view(kept)
    context.upstream.need(e for step in pending for path, *pair in step.changes for e in pair if view.reads(path, e))
    steps = [lander.echoes.edits(view, step) for step in pending]
    if not steps:
        return kept
    files = {place: edit[3] for place, edit in given.items()}
    first = {place: old for edits in reversed(steps) for _, place, old, _ in edits}
    unlike = list(
        accumulate(map(partial(more_unlike, files), steps), initial=sum(files.get(p) != e for p, e in first.items()))
    )[1:]
    last = unlike.index(min(unlike))
    if unlike[last]:
        last = max([last, *(index for index, edits in enumerate(steps) if any(edit[1] in fragile for edit in edits))])
    return kept.advanced(pending[last].reaches, (commit for step in pending[: last + 1] for commit in step.reached))


def _fragile(lander: Lander, given: Listing, wanted: Listing) -> set[bytes]:
    """The files in which the undo would conflict with what the monorepo did, or erase it, as it would a revert."""
    context, fragile = lander.context, set()
    edits = [edit for edit in differences(given, wanted)[0] if lander.tree.get(edit[1]) != edit[2]]
    context.monorepo.need(lander.tree.get(place) for _, place, _, _ in edits)
    for _, place, old, new in edits:
        ours = lander.tree.get(place)
        undone = context.merger.merge(old, ours, new, context.monorepo)
        if isinstance(undone, Clash) or context.merger.merge(new, undone, old, context.monorepo) != ours:
            fragile.add(place)
    return fragile
