"""What every stage of one mirror's run works with."""

import copy
from collections.abc import Callable

from bot.config import Mirror
from bot.git.history import History
from bot.git.repository import Repository
from bot.git.tree import Tree
from bot.git.workbench import Workbench
from bot.provenance.position import Position
from bot.replay.merge import Merger
from bot.replay.pull_facts import PullFacts
from bot.replay.view import View
from bot.rules.authors import Authors
from bot.rules.content import ContentRules, fingerprint
from bot.rules.paths import Layout, table_of


class Context:
    def __init__(
        self,
        mirror: Mirror,
        repo: str | None,
        authors: Authors,
        bench: Workbench,
        upstream: Repository,
        monorepo: Repository,
        config_path: bytes | None,
        find_rules: Callable[["Context", str], Mirror],
        pulls: PullFacts,
    ) -> None:
        assert upstream.tip
        self.mirror = mirror
        self.repo = repo
        self.authors = authors
        self.pulls = pulls
        self.bench = bench
        self.objects = bench.objects
        self.upstream = History(bench, upstream)
        self.upstream_tip = upstream.tip
        self.monorepo = History(bench, monorepo)
        self.monorepo_tip = monorepo.tip
        for tip in filter(None, (upstream.tip, monorepo.tip)):
            self.objects.header(tip)  # A clone that has lost its tip must not pass for a rewritten one.
        self.merger = Merger(bench, self.upstream)
        self.config_path = config_path
        self.fresh = Position(fingerprint(mirror), table_of(mirror))  # Today's rules, before any commit.
        self.find_rules = find_rules
        self._rules = {self.fresh.rules: mirror}
        self._last_view: tuple[tuple[object, ...], View] | None = None

    def view(self, position: Position) -> View:
        """The view under the rules and moves of `position`, which may be older than today's."""
        key = (position.rules, position.paths, position.moves)
        if not self._last_view or self._last_view[0] != key:
            if position.rules not in self._rules:
                self._rules[position.rules] = self.find_rules(self, position.rules)
            rules = self._rules[position.rules]
            layout = Layout(rules, position.paths, position.moves, self.config_path)
            self._last_view = key, View(layout, ContentRules(rules), self.upstream, self.bench)
        return self._last_view[1]

    def as_of(self, upstream_tip: str) -> "Context":
        """The same run, as if upstream's branch ended at that commit."""
        earlier = copy.copy(self)
        earlier.upstream_tip = upstream_tip
        return earlier

    def on(self, monorepo_tip: str) -> "Context":
        """The same run, as if the monorepo's branch ended at that commit."""
        other = copy.copy(self)
        other.monorepo_tip = monorepo_tip
        return other

    def rules_changed(self, position: Position) -> bool:
        return (position.rules, position.paths) != (self.fresh.rules, self.fresh.paths)

    def tree(self, commit: str | None) -> Tree:
        return Tree(self.objects, commit)
