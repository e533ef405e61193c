"""What upstream's markers tell of a mirror that brings the monorepo's changes there."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from bot.errors import NeedsPersonError
from bot.provenance import ROOT, SOURCE, Marker, Rework, mirrors_named, read_markers
from bot.repos import Repos


class Peer(Struct, frozen=True):
    """Such a mirror, and one of its markers."""

    name: str
    marker: Marker


class OtherDirection:
    """Finds the peer, and how far it had come. In a first import, nothing can have gone out yet."""

    def __init__(self, repos: Repos, *, is_first_import: bool) -> None:
        self._repos, self._is_first_import = repos, is_first_import
        self._ages: dict[str, int] = {}
        self._older: Iterator[str] | None = None

    @cached_property
    def peer(self) -> Peer | None:
        """The mirror in the other direction, if upstream has a marker of one."""
        return self._peer_at(self._repos.upstream_tip)

    def is_ours(self, commit: str) -> bool:
        """Whether the commit is on the monorepo's branch."""
        return self.age(commit) is not None

    def passed(self, own: Iterable[str], commit: str | None) -> set[str]:
        """Those of the monorepo's commits that the other direction had passed at an upstream commit."""
        if not (peer := self._peer_at(commit)) or not (known := set(filter(self.is_ours, own))):
            return set()
        return known - self._repos.monorepo.graph(*known, beyond=peer.marker.target).keys()

    def unpassed(self, reworks: Sequence[Rework], commit: str | None) -> Sequence[Rework]:
        """Those that the other direction had yet to pass at an upstream commit. Later ones copy none of the rest."""
        passed = self.passed([each.commit for each in reworks], commit)
        return [each for each in reworks if each.commit not in passed]

    def age(self, commit: str) -> int | None:
        """How far back in the monorepo `commit` lies, if it is there at all."""
        repos = self._repos
        while commit not in self._ages and commit != ROOT and repos.monorepo_tip:
            if repos.objects.has_commit(commit):
                self._older = self._older or repos.monorepo.newest_first(repos.monorepo_tip)
                for older in self._older:
                    self._ages[older] = len(self._ages)
                    if older == commit:
                        return self._ages[commit]
            if not repos.monorepo.shallow_boundary:
                break
            repos.monorepo.deepen()
            self._ages, self._older = {}, None
        return self._ages.get(commit)

    @cached_property
    def _may_be_two_way(self) -> bool:
        if self._is_first_import or not self._repos.monorepo_tip:
            return False
        return self._repos.upstream.ever_mentions(f"{SOURCE}: ", self._repos.upstream_tip)

    def _peer_at(self, commit: str | None) -> Peer | None:
        """The newest marker up to an upstream commit that names a commit of the monorepo."""
        found = self._repos.upstream.search(f"{SOURCE}: ", commit) if commit and self._may_be_two_way else ()
        for _, message in found:
            markers = [(name, each) for name in mirrors_named(message) for each in _readable_markers(message, name)]
            if ours := [Peer(name, each) for name, each in markers if each.after and self.is_ours(each.target)]:
                return min(ours, key=lambda peer: self.age(peer.marker.target) or 0)
        return None


def _readable_markers(message: bytes, name: str) -> list[Marker]:
    """Upstream's own mirrors may be of a newer release, which must not stop this one."""
    with suppress(NeedsPersonError):
        return read_markers(message, name)
    return []
