"""The stretch of monorepo history that tells a mirror's position: from its last checkpoint to the tip."""

from collections.abc import Iterator, Mapping
from itertools import chain

from msgspec import Struct

from bot.git.graph import Link, mainline
from bot.git.history import History
from bot.git.objects import Objects
from bot.provenance.position import Marker, Position
from bot.provenance.trailers import SOURCE, STATE, read_checkpoints, read_markers

Checkpoint = tuple[str | None, Position]
Lent = Mapping[str, bytes]  # The messages that a squash merge dropped, by its commit.


class Trail(Struct):
    start: Position | None  # Before the first link. None: there is no checkpoint, and the line is all of history.
    line: list[Link]
    markers: dict[str, list[Marker]]  # By commit of the line, with those of the commits that it merges.
    stated: Position | None  # The oldest checkpoint seen, even if the commit that it describes is gone.


def marked_commits(
    history: History, name: str | None, tip: str, beyond: str | None = None
) -> Iterator[tuple[str, list[Marker]]]:
    """Each commit that has markers of the named mirror, or of any, newest first."""
    found = history.search(f"{SOURCE}: {f'{name} ' if name else ''}", tip, beyond)
    return ((commit, markers) for commit, message in found if (markers := read_markers(message, name)))


def _find_checkpoint(
    monorepo: History, objects: Objects, name: str, tip: str, known: Lent
) -> tuple[Checkpoint | None, dict[str, bytes]]:
    """The newest one that holds, or else every message with a marker. A shallow clone is deepened only that far."""
    while True:
        seen = {}
        for carrier, message in chain(known.items(), monorepo.search(f"{SOURCE}: {name} \n{STATE}: {name} ", tip)):
            seen[carrier] = message
            for on, position in read_checkpoints(message, name):
                if on is None or (
                    objects.has_commit(on) and (on in objects.header(carrier).parents or monorepo.reaches(tip, on))
                ):
                    return (on, position), {}
        if not monorepo.cut:
            return None, seen
        monorepo.deepen()


def read_trail(monorepo: History, objects: Objects, name: str, tip: str, lent: Lent, recalled: bytes) -> Trail | None:
    """None if the mirror has left no trace. `recalled` may hold a checkpoint that no commit has."""
    checkpoint, messages = _find_checkpoint(monorepo, objects, name, tip, {**lent, tip: recalled} if recalled else lent)
    on, start = checkpoint or (None, None)
    graph = monorepo.graph(tip, beyond=on) if checkpoint else None
    if checkpoint:
        messages = dict(monorepo.search(f"{SOURCE}: {name} ", tip, beyond=on))
    messages |= lent
    if not checkpoint and not messages:
        return None
    line = mainline(monorepo.graph(tip) if graph is None else graph, tip, on) or []
    checkpoints = [found for message in messages.values() for found in read_checkpoints(message, name)]
    described = dict(checkpoints)
    for index in reversed(range(1, len(line))):
        if line[index].previous in described:
            start, line = described[line[index].previous], line[index:]
            break
    markers = {}
    for link in line:
        carried = b"\n".join(messages[commit] for commit in (*link.merged, link.commit) if commit in messages)
        if carried and (found := read_markers(carried, name)):
            markers[link.commit] = found
    return Trail(start, line, markers, checkpoints[-1][1] if checkpoints else None)
