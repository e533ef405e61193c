"""Working out again what `sync --accept-rewrite` had to undo."""

from msgspec.structs import replace

from bot.engine import Rewind
from bot.errors import GuidedError
from bot.history import kept_and_received, rewind_edits
from bot.provenance import Chain, Marker, Position
from bot.repos import Repos
from bot.rules import Rules


class _Recorded(Rewind, frozen=True, kw_only=True):
    """A rewind that leads to the position that its marker states."""

    recorded: Marker

    def marker(self, position: Position) -> Marker:
        return self.recorded


def rewind_of(repos: Repos, rules: Rules, parent: str | None, position: Position, marker: Marker) -> Rewind | None:
    """The operation behind the marker, in a commit on top of `parent`. None if nothing tells what was dropped."""
    if not parent:
        return None
    try:
        _, received = kept_and_received(replace(repos, monorepo_tip=parent), rules, position, marker.dropped)
    except GuidedError:
        return None
    target = Chain(position).advance(marker).position
    edits = rewind_edits(repos, rules, repos.tree(parent), received, target)
    return _Recorded(target.at, edits=edits, recorded=marker)
