"""Recognising upstream's commits in the monorepo by content, where no marker says that they are there."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import takewhile

from bot.engine import BlockedError, Edit, Exports, Pick, View, gitmodules_change, reapply, view_at
from bot.engine.plan import Plan, RewrittenError
from bot.git import Change, Entry, Tree
from bot.history.echoes import Echoes
from bot.provenance import Position
from bot.repos import Repos
from bot.rules import Rules

Unexplained = Mapping[bytes, Entry | None]  # A commit's files, wherever they are not as expected.


class PendingEdits(Exports):
    """The pending picks from one position, with their edits. As an `Exports`, it gives `apply` those edits ready."""

    def __init__(self, repos: Repos, rules: Rules, position: Position) -> None:
        self._repos, self._rules, self._position = repos, rules, position
        view, echoes = view_at(repos, rules, position), Echoes(repos, rules)
        self._echoes = echoes
        self._tip = repos.tree(repos.monorepo_tip)
        self.picks: list[Pick] = []
        with suppress(RewrittenError, BlockedError):  # The sync reports it. The picks before it still count.
            self.picks += Plan(repos, rules, position).picks()
        view.prefetch(change for pick in self.picks for change in pick.changes)
        self.edits_by_end = {pick.end: echoes.edits(view, pick) for pick in self.picks}
        self._limit = _first_unclear(position, view, self.picks)  # The picks from this index on are never recognised.
        self._first = 0  # The picks before this index were recognised.
        self._by_path: dict[bytes, list[tuple[int, Edit]]] = {}
        for index, pick in enumerate(self.picks):
            for edit in self.edits_by_end[pick.end]:
                self._by_path.setdefault(edit.path, []).append((index, edit))

    def edits(self, view: View, pick: Pick) -> list[Edit]:
        return self.edits_by_end[pick.end]

    def new_paths(self) -> list[bytes]:
        """Where the picks would create files."""
        return [path for path, ((_, first), *_) in self._by_path.items() if not first.old]

    def reached(self) -> Position:
        """The position past the first picks that have nothing to bring. No commit records that they were passed."""
        position = self._position
        for pick in takewhile(lambda pick: not self.has_news(pick), self.picks):
            position = position.advanced(pick.end, pick.reached)
        return position

    def has_news(self, pick: Pick) -> bool:
        return bool(
            self.edits_by_end[pick.end] or (gitmodules_change(pick.changes) and not self._echoes.named_by(pick))
        )

    def echoed_files(self) -> set[bytes]:
        """The upstream paths of the files that the picks add, and that only come back from the monorepo."""
        own = {(end, edit.upstream_path) for end, edits in self.edits_by_end.items() for edit in edits}
        return {x.path for pick in self.picks for x in pick.changes if not x.old and (pick.end, x.path) not in own}

    def upstream_paths(self) -> set[bytes]:
        return {edit.upstream_path for edits in self.edits_by_end.values() for edit in edits}

    def renames(self, old: bytes, new: bytes | None) -> bool:
        """Whether upstream itself is about to delete `old` and create `new`."""
        return any(not x.new for x in self._edits_at(old)) and any(not x.old for x in self._edits_at(new or b""))

    def recognise(self, commit: str, expected: Tree, unexplained: Unexplained) -> list[Pick]:
        """Applies to `expected` the first picks that explain the most of a commit, and returns them."""
        if self._by_path.keys().isdisjoint(unexplained):
            return []
        start, first = expected.savepoint(), self._first
        end = self._best_prefix(expected, unexplained)
        expected.go_back(start)
        # If the other direction had passed the commit before a pick was made, neither is a copy of the other.
        while end > first and self._echoes.other.passed([commit], self.picks[end - 1].start):
            end -= 1
        while end > first and not self.edits_by_end[self.picks[end - 1].end]:
            end -= 1
        for pick in self.picks[first:end]:
            reapply(self._repos, self._rules, self._position, expected, pick, self)
        # A commit that holds more may be an earlier head of a pull request. The forge knows that better than content.
        if (
            self._rules.mirror.open_pulls
            and self._position.at
            and any(expected.get(p) != x for p, x in unexplained.items())
        ):
            expected.go_back(start)
            return []
        self._first = end
        return self.picks[first:end]

    def ambiguous_path(self, changes: Iterable[Change], added: Iterable[bytes], recognised: bool) -> bytes | None:
        """A file that has jumped to a later upstream version, or one of `added` that upstream has yet to add.

        A sync could apply a change to it twice, or apply one that was left out on purpose.
        If picks were `recognised` from this commit, the very next version counts as a jump too.
        """
        added = set(added)
        for change in changes:
            path, entry, edits = change.path, change.new, self._edits_at(change.path)
            if change.old and not recognised and any(edit.change == change for edit in edits):
                continue  # It is one step of upstream's, and no jump.
            if not edits or edits[0].old in (entry, self._tip.get(path)):
                continue
            is_later = (entry and any(edit.new == entry for edit in edits)) or (path in added and not edits[0].old)
            if is_later and (recognised or entry != edits[0].new):
                return path
        return None

    def _edits_at(self, path: bytes) -> list[Edit]:
        return [edit for index, edit in self._by_path.get(path, ()) if index >= self._first]

    def _last_candidate(self, tree: Tree, path: bytes, entry: Entry | None) -> int:
        """The index of the last pick whose change to `path` may be in `entry`. It spares a merge with every pick."""
        candidates = [(index, edit) for index, edit in self._by_path.get(path, ()) if index >= self._first]
        edits = [edit for _, edit in candidates]
        if not edits or not tree.get(path) or (tree.get(path) == edits[0].old and any(x.new == entry for x in edits)):
            return max((index for index, _ in candidates), default=-1)
        self._repos.upstream.prefetch_changes(edit.change for edit in edits)
        self._repos.monorepo.prefetch([entry])
        last, net = -1, Change(path, None, None)  # `net` joins the edits that follow one another without a gap.
        for index, edit in candidates:
            net = Change(path, net.old if net.old and edit.old == net.new else edit.old, edit.new)
            last = index if self._repos.merger.may_contain(entry, net) else last
        return last

    def _best_prefix(self, tree: Tree, unexplained: Unexplained) -> int:
        """The end of the run of picks, from the first, that explains the most files."""
        repos = self._repos
        original: dict[bytes, Entry | None] = {}
        exact: set[bytes] = set()  # The picks so far give the commit's file,
        inexact: set[bytes] = set()  # or another version of a file that the commit changes,
        strays: set[bytes] = set()  # or they change a file that the commit does not.
        best, best_score = self._first, (0, 0)
        last = max(self._last_candidate(tree, path, entry) for path, entry in unexplained.items())
        for index in range(self._first, min(last + 1, self._limit)):
            savepoint = tree.savepoint()
            if reapply(repos, self._rules, self._position, tree, self.picks[index], self):
                break
            for path, change in tree.changed_since(savepoint).items():
                for group in (exact, inexact, strays):
                    group.discard(path)
                if change.new == original.setdefault(path, change.old):
                    continue
                if path in unexplained:
                    (exact if change.new == unexplained[path] else inexact).add(path)
                elif any(x.new == self._edits_at(path)[0].old for at, x in self._by_path.get(path, ()) if at > index):
                    strays.add(path)
                else:
                    return best  # No later pick reverts it.
            score = (len(exact) + len(inexact), len(exact))
            # The commit may hold more than upstream's change, such as a fix made in review.
            partly = ((unexplained[path], Change(path, original[path], tree.get(path))) for path in inexact)
            if score > best_score and not strays and all(repos.merger.contains(*x, repos.monorepo) for x in partly):
                best, best_score = index + 1, score
                if len(exact) == len(unexplained):
                    break
        return best


def _first_unclear(position: Position, view: View, picks: list[Pick]) -> int:
    """The index of the first pick that changes a file which may have moved. Only a person can say if that is here."""
    for index, pick in enumerate(picks if position.possible_moves else ()):
        if any(position.possible_move_of(view.layout.rule_path(each.path)) is not None for each in pick.changes):
            return index
    return len(picks)
