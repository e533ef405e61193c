"""Since when a file that upstream has is absent from the monorepo."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from bot.audit.claims import Span, find_scored, span_of, split
from bot.audit.ledger import Line
from bot.git.history import Commit
from bot.replay.context import Context
from bot.rules.patterns import encode, shown


class Loss(NamedTuple):
    commit: str | None
    path: str  # As it was then.
    is_decided: bool


def trace_losses(
    context: Context,
    lines: Sequence[Line],
    spans: Mapping[Span, Commit],
    absent: Mapping[str, str],
    editors: Mapping[str, str],
    excused: Collection[tuple[str, str]],
) -> dict[str, Loss]:
    """Follows each upstream path in `absent` back, through renames and moves, to a decision or a deletion.

    With neither, it is lost since the commit that should have brought it.
    """
    losses: dict[str, Loss] = {}
    names = {source: (source, path) for source, path in absent.items()}  # As of the commit in hand.
    for line in reversed(lines):
        if not names:
            break
        moves = (line.before.paths, line.before.moves) != (line.after.paths, line.after.moves)
        for key, (source, path) in list(names.items()):
            earlier = (moves and _place_before(context, line, encode(source))) or path
            names[key] = source, earlier
            is_decided = (line.commit, source) in excused
            edited = next((each for each in (path, earlier) if editors.get(each) == line.commit), None)
            if is_decided or edited:
                losses[key] = Loss(line.commit, edited or path, is_decided)
                del names[key]
        claims = (spans.get(span_of(marker)) for marker in reversed(line.held) if marker.carries_change)
        for commit in filter(None, claims):
            for key, old in _arrivals(context, commit, names):
                losses[key] = Loss(line.commit, names[key][1], is_decided=False)
                if old and (place := _place_before(context, line, old)):
                    names[key] = shown(old), place
    return losses


def _arrivals(
    context: Context, commit: Commit, names: Mapping[str, tuple[str, str]]
) -> Iterator[tuple[str, bytes | None]]:
    """Those of `names` that the commit adds, each with the path that it was renamed from."""
    deleted, added = split(commit.changes)
    new = set(map(shown, added))
    if arrived := {key: source for key, (source, _) in names.items() if source in new}:
        (renames,) = find_scored(context.bench, context.upstream, [(deleted, added)])
        earlier = {shown(target): old for old, (target, _) in renames.items()}
        yield from ((key, earlier.get(source)) for key, source in arrived.items())


def _place_before(context: Context, line: Line, source: bytes) -> str | None:
    place = context.view(line.before).layout.place(source)
    return shown(place) if place else None
