"""What the checks of one mirror share, and what they have found."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.audit.records import Finding, FindingKind
from bot.engine import unknown_rules
from bot.git import shown
from bot.history import WholeHistory
from bot.provenance import Position, commit_or_none
from bot.repos import Repos
from bot.rules import Rules

RESOLVED = "a person settled a conflict"


class Proof:
    """The inputs and findings of `verify` for one mirror. `final` is the position at the monorepo's tip."""

    def __init__(self, repos: Repos, rules: Rules, final: Position) -> None:
        self.repos, self.rules, self.final, self.history = repos, rules, final, WholeHistory(repos, rules)
        self.on_branch = repos.upstream.graph(repos.upstream_tip)  # Newest first.
        self.findings: list[Finding] = []
        self.checked: set[str] = set()  # The monorepo commits that were recomputed.
        self.last_editor: dict[bytes, str] = {}  # By path: the last commit that changed it other than for upstream.
        self.decided: set[tuple[str, bytes]] = set()  # A commit, and an upstream path that a person decided on in it.

    def add(self, kind: FindingKind, commit: str | None, origin: str | None, path: bytes | None, detail: str) -> None:
        self.findings.append(Finding(kind, commit, commit_or_none(origin), shown(path) if path else None, detail))

    def unaccounted(self, commit: str | None, origin: str, path: bytes) -> None:
        if all((each.kind, each.upstream_commit) != ("unaccounted", origin) for each in self.findings):
            detail = "the provenance goes past this upstream commit, which never arrived"
            self.add("unaccounted", commit, origin, path, detail)

    @contextmanager
    def under_rules_of(self, commit: str | None, origin: str | None, *positions: Position) -> Iterator[None]:
        """If today's rules had to stand in for those of `positions`, what is found inside becomes `unverifiable`."""
        count = len(self.findings)
        yield
        if self.findings[count:] and (unknown := {each.rules for each in positions} & unknown_rules(self.repos)):
            del self.findings[count:]
            detail = f"its rules ({min(unknown)}) are not known. Give the earlier file with --previous-config"
            self.add("unverifiable", commit, origin, None, detail)
