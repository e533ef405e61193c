"""What the checks of one mirror share, and what they have found."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from bot.audit.records import Finding, FindingKind
from bot.engine import unknown_rules
from bot.git import Change, shown
from bot.history import CommitRecord, WholeHistory
from bot.provenance import Position, commit_or_none, mirrors_named
from bot.repos import Repos
from bot.rules import ContentRules, Rules

RESOLVED = "a person settled a conflict"

# A commit and a path that it changes. Mirrors share `.gitmodules`, so there it also has the key of one setting.
Part = tuple[str, bytes, bytes | None]


class Unproven(Struct, frozen=True):
    """A commit that cannot be recomputed, since upstream does not have `origin` or what that starts from."""

    record: CommitRecord
    origin: str
    changes: list[Change]  # Those within the mirror.
    failure: Finding | None = None  # It stands until nothing is left of the changes.


class Proof:
    """The inputs and findings of `verify` for one mirror. `final` is the position at the monorepo's tip."""

    def __init__(self, repos: Repos, rules: Rules, final: Position) -> None:
        self.repos, self.rules, self.final, self.history = repos, rules, final, WholeHistory(repos, rules)
        self.on_branch = repos.upstream.graph(repos.upstream_tip)  # Newest first.
        self.unpublished: set[str] = set()  # Picked commits that no branch, tag or pull request of upstream has.
        self.findings: list[Finding] = []
        self.checked: set[str] = set()  # The monorepo commits that were recomputed.
        self.last_editor: dict[bytes, str] = {}  # By path: the last commit that changed it other than for upstream.
        self.decided: set[tuple[str, bytes]] = set()  # A commit, and an upstream path that a person decided on in it.
        self._content = ContentRules(rules.mirror)
        self.unproven: list[Unproven] = []
        # These two are only about commits that have markers of other mirrors too.
        self.explained: set[Part] = set()
        self.left_to_others: dict[Finding, set[Part]] = {}  # A finding ends if those mirrors explain all its parts.

    def add(self, kind: FindingKind, commit: str | None, origin: str | None, path: bytes | None, detail: str) -> None:
        if path and (found := self._content.forbidden(path)):
            path, detail = None, f"{detail} (the path {found})"
        self.findings.append(Finding(kind, commit, commit_or_none(origin), shown(path) if path else None, detail))

    def is_published(self, commit: str) -> bool:
        return commit not in self.unpublished

    def other_mirrors(self, commit: str) -> set[str]:
        """The other mirrors that have a marker in the commit."""
        return mirrors_named(self.history.messages.get(commit, b"")) - {self.rules.name}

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
