"""What the checks of `verify` have found so far."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from bot.audit.records import Finding, FindingKind
from bot.provenance.position import ROOT, Position
from bot.rules.patterns import shown

SETTLED = "a person settled a conflict"


class Findings:
    def __init__(self, unknown_rules: Collection[str]) -> None:
        """`unknown_rules` gains the fingerprints that stand for no known rules, as they are met."""
        self.all: list[Finding] = []
        self._unknown_rules = unknown_rules

    def add(self, kind: FindingKind, commit: str | None, origin: str | None, path: bytes | None, detail: str) -> None:
        self.all.append(
            Finding(kind, commit, None if origin == ROOT else origin, shown(path) if path else None, detail)
        )

    def unaccounted(self, commit: str | None, origin: str, place: bytes) -> None:
        if all((each.kind, each.upstream_commit) != ("unaccounted", origin) for each in self.all):
            detail = "the provenance goes past this upstream commit, which never arrived"
            self.add("unaccounted", commit, origin, place, detail)

    @contextmanager
    def under_rules_of(self, commit: str | None, origin: str | None, *positions: Position) -> Iterator[None]:
        """Today's rules stand in for unknown ones. Where they find nothing, that is a proof anyway."""
        count = len(self.all)
        yield
        if self.all[count:] and (unknown := {each.rules for each in positions}.intersection(self._unknown_rules)):
            del self.all[count:]
            detail = f"its rules ({min(unknown)}) are not known. Give the earlier file with --previous-config"
            self.add("unverifiable", commit, origin, None, detail)
