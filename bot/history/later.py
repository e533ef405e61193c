"""What a walk can know about a commit from outside that commit: dates, and what later runs recorded."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from bot.engine import Pick, changes_of, reapply, view_at
from bot.git import Link, author_times
from bot.provenance import ROOT, CherryPicked, Marker, Position
from bot.repos import Repos
from bot.rules import Rules


class AuthorDates:
    """The author dates of marked commits, and of the upstream commits that their markers name."""

    def __init__(self, repos: Repos, markers: Mapping[str, list[Marker]]) -> None:
        named = {c for found in markers.values() for m in found for c in (m.rev, m.to, m.merge, m.base, m.after) if c}
        self._seconds = author_times(repos.scratch, (named | markers.keys()) - {ROOT})

    def __contains__(self, commit: str) -> bool:
        """Whether the commit can be read."""
        return commit in self._seconds

    def date_fits(self, commit: str, marker: Marker) -> bool:
        """False if a pick lacks upstream's author date. The bot keeps that date, and a squash merge does not."""
        theirs = self._seconds.get(marker.rev) if marker.is_pick else None
        return theirs is None or theirs == self._seconds.get(commit)


class LaterRecords(Struct, frozen=True):
    """What later checkpoints and markers say about earlier commits, for a walk over the whole history."""

    repos: Repos
    rules: Rules
    checkpoints: Mapping[str | None, Position]  # By the commit that they describe.
    dates: AuthorDates

    def stated_before(self, link: Link, position: Position) -> Position | None:
        """The checkpoint for the commit's parent. What it lists as cherry-picked counts only if the files have it."""
        if not (stated := self.checkpoints.get(link.previous)):
            return None
        seen = set(position.picked_commits)
        picked = tuple(each for each in stated.cherry_picked if each.commit in seen or self._has(link, stated, each))
        return replace(stated, cherry_picked=picked)

    def with_reached(self, link: Link, position: Position, marker: Marker) -> Position:
        """Adds each pull request that only `reached` names, since a squash merge dropped its own marker."""
        upstream, base = self.repos.upstream, position.at
        for head in marker.reached:
            is_new = marker.pull and base and head not in position.picked_commits and upstream.fetch_commits(head, base)
            fork = upstream.merge_base(base, head) if is_new and base else None
            if fork and self._has(link, position, picked := CherryPicked(head, fork, marker.pull)):
                position = position.with_cherry_picked(picked)
        return position

    def _has(self, link: Link, position: Position, picked: CherryPicked) -> bool:
        """Whether the commit's parent has that change."""
        repos, tree = self.repos, self.repos.tree(link.previous)
        if not repos.upstream.fetch_commits(*{picked.commit, picked.base or picked.commit} - {ROOT}):
            return False
        changes = changes_of(repos, view_at(repos, self.rules, position), [picked])[picked.commit]
        reapply(repos, self.rules, position, tree, Pick.bare(picked.commit, changes))
        return not tree.changed_since(0)
