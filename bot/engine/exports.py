"""What `apply` asks about the monorepo's own changes that a mirror in the other direction has sent upstream."""

from collections.abc import Sequence

from msgspec import Struct

from bot.engine.operations import Edit, Pick
from bot.engine.view import View
from bot.git import Changes, Readable, Tree
from bot.provenance import Position


class Export(Struct, frozen=True):
    """A change of the monorepo's that upstream has taken."""

    commit: str
    before: Readable
    after: Readable
    base: str | None = None  # Where it starts from, if it is a range of commits.


class Exports:
    """Turns a pick into edits. This class knows of no exports; `history.Echoes` overrides it, and finds them."""

    def edits(self, view: View, pick: Pick) -> list[Edit]:
        """The pick's edits, less what only comes back from the monorepo."""
        return view.edits(pick.changes)

    def without_reworked(self, view: View, position: Position, tree: Tree, pick: Pick, edits: list[Edit]) -> list[Edit]:
        """`edits`, less what the monorepo once had by a commit of its own, and has gone on from."""
        return edits

    def is_two_way(self) -> bool:
        """Whether there is a sign of a mirror in the other direction."""
        return False

    def named_by(self, pick: Pick) -> list[Export]:
        """The exports that the markers in the pick's messages name."""
        return []

    def ambiguities(self, view: View, pick: Pick, edits: Sequence[Edit], changes: Changes) -> dict[bytes, str]:
        """The paths of `changes` that may be a side effect of the other direction, and why."""
        return {}
