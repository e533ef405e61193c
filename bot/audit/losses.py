"""The files that now differ from upstream's, and since when a test that upstream has is absent."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from bot.audit.claims import read_spans, span_of
from bot.audit.ledger import Line
from bot.audit.pairing import find_scored, split
from bot.audit.records import Finding
from bot.git.gitmodules import GITMODULES
from bot.git.history import Commit
from bot.replay.context import Context
from bot.rules.patterns import encode, glob_matcher, shown


class Blame(Struct):
    """Who answers for a difference, as far as the commits tell."""

    editors: dict[str, str] = {}  # By path: the last commit that changed it on its own account.
    excused: set[tuple[str, str]] = set()  # Each decision's commit, and the upstream paths at stake.
    failed: set[tuple[str | None, str | None]] = set()  # Each commit and path that is a mismatch already.


class _Loss(NamedTuple):
    commit: str | None
    path: str  # As it was then.
    is_decided: bool


def differing_files(
    context: Context, lines: Sequence[Line], blame: Blame, edits: Sequence[tuple[str, str | None, str]]
) -> Iterator[Finding]:
    """Takes path, upstream path and action of each file that now differs from upstream's."""
    is_test = glob_matcher(context.mirror.tests)
    absent = {source: path for path, source, action in edits if source and action == "deleted"}
    losses = _trace_losses(context, lines, blame, absent) if absent else {}
    for path, source, action in edits:
        loss = losses.get(source or "", _Loss(blame.editors.get(path), path, is_decided=False))
        if (loss.commit, loss.path) in blame.failed or path == shown(GITMODULES):
            continue
        if source in absent and not loss.is_decided and is_test(source.encode()):
            detail = f"upstream has it as {source}. Restore it, or add it to `exclude`"
            yield Finding("lost", loss.commit, None, path, detail)
        else:
            yield Finding("local-edit", loss.commit, None, path, action)


def _trace_losses(context: Context, lines: Sequence[Line], blame: Blame, absent: Mapping[str, str]) -> dict[str, _Loss]:
    """Follows each upstream path in `absent` back, through renames and moves, to a decision or a deletion.

    With neither, it is lost since the commit that should have brought it.
    """
    spans = read_spans(context, (span_of(marker) for line in lines for marker in line.held if marker.carries_change))
    losses: dict[str, _Loss] = {}
    names = {source: (source, path) for source, path in absent.items()}  # As of the commit in hand.
    for line in reversed(lines):
        if not names:
            break
        moves = (line.before.paths, line.before.moves) != (line.after.paths, line.after.moves)
        for key, (source, path) in list(names.items()):
            earlier = (moves and _place_before(context, line, encode(source))) or path
            names[key] = source, earlier
            is_decided = (line.commit, source) in blame.excused
            edited = next((each for each in (path, earlier) if blame.editors.get(each) == line.commit), None)
            if is_decided or edited:
                losses[key] = _Loss(line.commit, edited or path, is_decided)
                del names[key]
        claims = (spans.get(span_of(marker)) for marker in reversed(line.held) if marker.carries_change)
        for commit in filter(None, claims):
            for key, old in _arrivals(context, commit, names):
                losses[key] = _Loss(line.commit, names[key][1], is_decided=False)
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
