"""Accounting for what one monorepo commit did to the mirrored files."""

from collections.abc import Callable, Collection, Iterable

from msgspec.structs import replace

from bot.engine import Move, Pick, changes_of, cherry_pick, expected_files, reapply, rename_targets, view_at
from bot.git import Change, Entry, Link, translate
from bot.history.move_evidence import certain_moves
from bot.history.unmarked import PendingEdits
from bot.provenance import ROOT, Kind, Marker, Position
from bot.repos import Repos
from bot.rules import Moves, Rules, moves_after_commit, place_of


class Explanation:
    """One commit, and how much of it is explained. `expected` starts as its parent, and gains each change found."""

    def __init__(self, repos: Repos, rules: Rules, link: Link, changes: list[Change], is_as_written: bool) -> None:
        self._repos, self._rules, self._link, self.is_as_written = repos, rules, link, is_as_written
        self._changes, self._touched = changes, {change.path for change in changes}
        self._actual = repos.tree(link.commit)
        self.expected = repos.tree(link.previous)
        self._moved: dict[bytes, Entry | None] = {}  # By new path.

    def unexplained(self) -> dict[bytes, Entry | None]:
        """The commit's files, wherever they are not as in `expected`."""
        paths = self._touched | self.expected.changed_since(0).keys()
        return {path: entry for path in sorted(paths) if (entry := self._actual.get(path)) != self.expected.get(path)}

    def own_changes(self) -> list[Change]:
        """What is unexplained, from the parent's version of each file, wherever that was."""
        parent = self._repos.tree(self._link.previous)
        return [
            Change(path, self._moved.get(path) or parent.get(path), new) for path, new in self.unexplained().items()
        ]

    def added(self) -> list[bytes]:
        return [path for path in self._touched if not self.expected.get(path)]

    def has_change(self, position: Position, markers: list[Marker]) -> bool:
        """Whether the commit has any of the change that `markers` claim. If so, `expected` gains that change."""
        repos, rules, expected = self._repos, self._rules, self.expected
        claims = [marker.as_cherry_picked() for marker in markers if marker.is_pick]
        named = {commit for claim in claims for commit in (claim.commit, claim.base) if commit and commit != ROOT}
        repos.upstream.fetch_commits(*(marker.target for marker in markers if marker.kind == Kind.REPLAY))
        if not all(map(repos.objects.has_commit, named)):
            self._touched.clear()  # Upstream has dropped them, so their change cannot be told from a local edit.
            return True
        if (
            self.is_as_written and not markers[0].is_resolved and (self._changes or markers[0].merge)
        ):  # A merge's last part may be empty.
            expected.update(self._changes)
            return True
        view, start = view_at(repos, rules, position), expected.savepoint()
        picks = [Pick.bare(commit, changes) for commit, changes in changes_of(repos, view, claims).items()]
        view.prefetch(change for pick in picks for change in pick.changes)
        conflicts = {problem.path for pick in picks for problem in reapply(repos, rules, position, expected, pick)}
        changes = expected.changed_since(start)
        if (
            any(marker.note in ("resolved", "present") for marker in markers)
            or not (changes or conflicts)
            or not conflicts.isdisjoint(self._touched)
            or any(map(self._has_arrived, changes.values()))
        ):
            return True
        expected.go_back(start)
        return False

    def has_rules(self, before: Position, after: Position) -> bool:
        """Whether the commit makes the moves that its change of rules implies. If so, `expected` gains them."""
        repos, link = self._repos, self._link
        if self.is_as_written:
            self.expected.update(self._changes)
            return True
        if not self._touched:
            return len({repos.objects.header(each).tree for each in (link.commit, link.previous) if each}) == 1
        if (before.paths, before.moves) == (after.paths, after.moves):
            return True
        old, new = (view_at(repos, self._rules, each).layout for each in (replace(before, rules=after.rules), after))
        moved = {
            target: Change(path, entry, None)
            for upstream_path in self._mirrored_files(after)
            if (path := old.path_of(upstream_path)) and (target := new.path_of(upstream_path)) and path != target
            if (entry := self.expected.get(path))
        }
        if moved and all(self._actual.get(change.path) == change.old for change in moved.values()):
            return False
        self._move(after, [*moved.values(), *(Change(target, None, change.old) for target, change in moved.items())])
        return True

    def follow_moves(self, position: Position, pending: Callable[[], PendingEdits]) -> Position:
        """If the commit moved mirrored files, moves them in `expected` too. Returns the position with those moves."""
        repos, expected = self._repos, self.expected
        gone = {path: old for path, new in self.unexplained().items() if not new and (old := expected.get(path))}
        if not gone:
            return position
        layout = view_at(repos, self._rules, position).layout
        files = {*self._mirrored_files(position), *pending().echoed_files()}
        rule_paths = sorted(filter(None, map(layout.rule_path, files)))
        if_confirmed = {**position.moves, **position.possible_moves}
        places = {place_of(table, each) for table in (position.moves, if_confirmed) for each in rule_paths}
        if places.isdisjoint(gone):
            return position
        changes = repos.monorepo.diff(self._link.previous, self._link.commit)
        added = {each.path: each.new for each in changes if each.new and not expected.get(each.path)}
        deleted = {x.path: x.old for x in changes if x.old and not x.new and expected.get(x.path)} | gone
        parent = repos.tree(self._link.previous)
        repos.upstream.prefetch(old for path, old in gone.items() if not parent.get(path))  # It has only just come.
        found = rename_targets(repos.monorepo, deleted, added)
        renames = {old: new for old, new in found.items() if not pending().renames(old, new)}
        if places.isdisjoint(renames) and not position.possible_moves:
            return position
        pairs = {old: new for old, new in found.items() if new}
        certain = certain_moves(repos.monorepo, pairs, deleted, added, self._actual, [*position.paths.values()])
        followed = {old: new for old, new in renames.items() if old in certain or not new}
        moves = self._moves_after(position, position.moves, rule_paths, followed, gone)
        all_moves = self._moves_after(position, if_confirmed, rule_paths, renames, gone)
        possible = {x: to for x, to in all_moves.items() if to and to != translate(moves, x) and self._actual.has(to)}
        arrivals = [Change(target, None, deleted[path]) for path, target in followed.items() if target]
        self._move(position, [*(Change(path, deleted[path], None) for path in followed), *arrivals])
        self._touched |= added.keys()
        return replace(position, moves=moves, possible_moves=possible)

    def _moves_after(
        self, position: Position, moves: Moves, rule_paths: list[bytes], renames: Moves, gone: Collection[bytes]
    ) -> dict[bytes, bytes | None]:
        places = {each: place_of(moves, each) for each in rule_paths}
        before = {each: path for each, path in places.items() if self.expected.get(path)}
        after = {each: renames.get(path, path) for each, path in before.items() if path in renames or path not in gone}
        table = moves_after_commit(position.paths, moves, before, after)
        # A deleted file must not follow its folder onto another file of the same name.
        absent = ((each, path, place_of(table, each)) for each, path in places.items() if each not in after)
        return table | {each: path for each, path, now in absent if now != path and self._actual.get(now)}

    def _move(self, position: Position, changes: list[Change]) -> None:
        parent = self._repos.tree(self._link.previous)
        sources = {change.old: parent.get(change.path) for change in changes if change.old}
        self._moved |= {change.path: sources.get(change.new) for change in changes if change.new}
        reapply(self._repos, self._rules, position, self.expected, Move(position, direct_changes=changes))

    def _has_arrived(self, change: Change) -> bool:
        """Whether the commit has the change, or something that conflicts with it."""
        actual, monorepo = self._actual.get(change.path), self._repos.monorepo
        if actual in (change.old, change.new):
            return actual != change.old
        monorepo.prefetch([change.old])
        return not cherry_pick(self._repos, [change], self._actual, monorepo).changes

    def _mirrored_files(self, position: Position) -> Iterable[bytes]:
        if not position.at or self._repos.objects.has_commit(position.at):
            return expected_files(self._repos, self._rules, position)
        # Upstream was rewritten. Its files of today are the nearest thing to the ones that were mirrored.
        return self._repos.upstream.files(self._repos.upstream_tip, list(position.paths))
