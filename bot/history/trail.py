"""Finding the monorepo's commits that carry a mirror's markers and checkpoints."""

from collections.abc import Iterator, Mapping
from itertools import chain

from msgspec import Struct

from bot.git import History, Link
from bot.provenance import COPYBARA_TRAILER, SOURCE, STATE, Marker, Position, read_checkpoints, read_markers
from bot.repos import Repos
from bot.rules import Rules

SquashedMessages = Mapping[str, bytes]  # The messages that a squash merge dropped, by the commit that it made.


class Trail(Struct, frozen=True):
    """The monorepo's mainline from the last checkpoint to the tip."""

    start: Position | None = None  # Before the line. None: there is no checkpoint, and the line is all of history.
    line: list[Link] = []  # Empty too if the mirror has left no trace.
    markers: dict[str, list[Marker]] = {}  # By commit of the line, with those of the commits that it merges.
    stated: Position | None = None  # The oldest checkpoint seen, even if the commit that it describes is gone.


def marked_commits(
    history: History, name: str, tip: str, beyond: str | None = None
) -> Iterator[tuple[str, list[Marker]]]:
    """Each commit that has markers of the named mirror, newest first."""
    found = history.search(f"{SOURCE}: {name} ", tip, beyond)
    return ((commit, markers) for commit, message in found if (markers := read_markers(message, name)))


def copybara_messages(repos: Repos, rules: Rules, position: Position, tip: str) -> dict[str, bytes]:
    """The messages of the commits to the mirror's paths that have Copybara's trailer and no marker, newest first."""
    found = repos.monorepo.search(f"{rules.mirror.trailer}\n{COPYBARA_TRAILER}", tip, within=[*position.paths.values()])
    return {commit: message for commit, message in found if SOURCE.encode() not in message}


def read_trail(repos: Repos, name: str, tip: str, squashed: SquashedMessages, cached: bytes) -> Trail:
    """Searches back from `tip`. `cached` may hold a checkpoint that no commit has."""
    monorepo = repos.monorepo
    on, start, messages = _find_checkpoint(repos, name, tip, {**squashed, tip: cached} if cached else squashed)
    if not (start or messages):
        return Trail()
    line = monorepo.mainline(tip, on)
    if start:
        messages = dict(monorepo.search(f"{SOURCE}: {name} ", tip, beyond=on))
    messages |= squashed
    checkpoints = [found for message in messages.values() for found in read_checkpoints(message, name)]
    described = dict(checkpoints)
    if latest := max((index for index, link in enumerate(line) if link.previous in described), default=0):
        start, line = described[line[latest].previous], line[latest:]
    markers = {}
    for link in line:
        text = b"\n".join(messages[commit] for commit in link.commits if commit in messages)
        if text and (found := read_markers(text, name)):
            markers[link.commit] = found
    return Trail(start, line, markers, checkpoints[-1][1] if checkpoints else None)


def _find_checkpoint(
    repos: Repos, name: str, tip: str, known: Mapping[str, bytes]
) -> tuple[str | None, Position | None, dict[str, bytes]]:
    """The newest checkpoint that describes a commit of the branch. If there is none: every message with a marker.

    A shallow clone is deepened only until one is found.
    """
    monorepo, objects = repos.monorepo, repos.objects
    while True:
        seen = {}
        for commit, message in chain(known.items(), monorepo.search(f"{SOURCE}: {name} \n{STATE}: {name} ", tip)):
            seen[commit] = message
            for on, position in read_checkpoints(message, name):
                is_known = not on or objects.has_commit(on)
                if is_known and (on in objects.header(commit).parents or monorepo.is_ancestor(on, tip)):
                    return on, position, {}
        if not monorepo.shallow_boundary:
            return None, None, seen
        monorepo.deepen()
