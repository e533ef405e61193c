"""The questions that a person has to answer before an operation is applied. Each is asked when it first matters."""

from msgspec.structs import replace

from bot.engine import Blocked, BlockedError, Decision, Edit, Operation, Pick, Problem, Recall, View, view_at
from bot.errors import Ways
from bot.git import Commit, Tree, decode, shown
from bot.history import Echoes, RenamedRoots, had_before, needs_decision
from bot.provenance import Position
from bot.repos import Repos
from bot.rules import Rules, place_of
from bot.text import as_argument

MOST_NAMES = 3


class Questions:
    """Finds what is unclear about an operation, and the commands that answer it."""

    def __init__(self, repos: Repos, rules: Rules, echoes: Echoes) -> None:
        self._repos, self._rules, self._echoes = repos, rules, echoes
        self._roots = RenamedRoots(repos)

    def about(self, position: Position, tree: Tree, operation: Operation) -> Blocked | None:
        if isinstance(operation, Recall):
            return None
        pick = operation if isinstance(operation, Pick) and not (operation.is_named or operation.is_present) else None
        return (
            (self._renamed_root(position, tree, pick) if pick else None)
            or (self._possible_move(position, tree, operation) if position.possible_moves else None)
            or (self._undone_change(position, tree, pick) if pick and position.reworks else None)
        )

    def _possible_move(self, position: Position, tree: Tree, operation: Pick | Decision) -> Blocked | None:
        view = view_at(self._repos, self._rules, position)
        for edit in self._echoes.edits(view, operation) if isinstance(operation, Pick) else operation.edits:
            # A change of rules also brings files that have no place under the present ones.
            key = position.possible_move_of(view.layout.rule_path(edit.upstream_path) or edit.path)
            if key is None or tree.get(edit.path):
                continue
            old, new = place_of(position.moves, key), position.possible_moves[key]
            cause = f"the monorepo deleted {shown(old)}, and added {shown(new)}, which looks alike. Was that a move?"
            problems, confirm = [Problem(edit.upstream_path, edit.path, cause)], ["confirm", as_argument(decode(old))]
            answers = [
                ("Yes, upstream's changes are to follow it", [*confirm, "--moved-to", as_argument(decode(new))]),
                ("No, it was deleted, and is to stay so", [*confirm, "--deleted"]),
            ]
            if isinstance(operation, Pick):
                return Blocked.at(operation.commit, problems, answers)
            return Blocked(f"`{operation.message(self._rules).partition(chr(10))[0]}`", None, problems, answers)
        return None

    def _undone_change(self, position: Position, tree: Tree, pick: Pick) -> Blocked | None:
        """Asks about the one commit of a merge that has the change, where there is one."""
        repos, echoes, view = self._repos, self._echoes, view_at(self._repos, self._rules, position)
        paths = {each.change.path for each in position.reworks}
        if paths.isdisjoint(change.path for change in pick.changes):
            return None
        whole = {edit.upstream_path: edit for edit in echoes.edits(view, pick) if edit.upstream_path in paths}
        for part in (*(Pick(member, member.changes, pick.start, member.id) for member in pick.members), pick):
            for edit in (each for each in echoes.edits(view, part) if each.upstream_path in whole):
                had = had_before(repos, echoes.other, position.reworks, pick, edit, tree.get(edit.path))
                if had and needs_decision(repos, view, edit, had) and _brings(repos, whole[edit.upstream_path], edit):
                    return _undone(view, echoes, part.commit, had.rework.commit, edit.upstream_path)
        return None

    def _renamed_root(self, position: Position, tree: Tree, pick: Pick) -> Blocked | None:
        """Keeps a rename of what `paths` names from emptying its place."""
        if all(change.new for change in pick.changes):
            return None
        view = view_at(self._repos, self._rules, position)
        for root, place in position.paths.items():
            names, path = self._roots.new_names(view, pick, root) if root else [], view.layout.folder_of(root) or b""
            # While an earlier rename is on its way, the config has another name for the same place.
            key = (
                root
                if root in self._rules.paths
                else next((x for x, y in self._rules.paths.items() if y == place), None)
            )
            if names and key and (not path or tree.has(path)) and not self._is_passing(pick, root, key):
                return self._ask_to_follow(pick, Problem(root, path or b".", ""), key, names)
        return None

    def _is_passing(self, pick: Pick, root: bytes, key: bytes) -> bool:
        """Whether upstream brings most of the files back later."""
        gone, tip = [each.path for each in pick.changes if not each.new], self._repos.tree(self._repos.upstream_tip)
        return root == key and 2 * sum(bool(tip.get(path)) for path in gone) > len(gone)

    def _ask_to_follow(self, pick: Pick, problem: Problem, key: bytes, names: list[bytes]) -> Blocked:
        where = " and ".join(shown(name) or "." for name in names[:MOST_NAMES])
        cause = (
            f"its files moved to {where}, which `paths` does not name, so they would go. "
            "If that is right, `mirror replay` this commit"
        )
        move = ["move", "--upstream", *(as_argument(decode(each)) for each in (key, names[0]))]
        answers = [(f"To follow them to {shown(names[0]) or '.'}", move)]
        if self._echoes.is_two_way():  # The move may be meant for that side alone.
            answers.append(("To pass over this commit", ["skip", pick.commit.id, "--reason", "the files stay here"]))
        return Blocked.at(pick.commit, [replace(problem, cause=cause)], answers)


def require_nothing_undone(repos: Repos, rules: Rules, position: Position, echoes: Echoes) -> None:
    """Stops at a commit that was recognised by its content, and that the monorepo has undone since."""
    for commit, (own, upstream_path) in position.undone.items():
        if repos.upstream.is_ancestor(commit, repos.upstream_tip):
            view = view_at(repos, rules, position)
            raise BlockedError(_undone(view, echoes, repos.upstream.commit(commit), own, upstream_path))


def _undone(view: View, echoes: Echoes, commit: Commit, own: str, upstream_path: bytes) -> Blocked:
    cause = f"the monorepo had this change, which has since been undone by its commit {own[:12]}"
    if echoes.is_two_way():
        cause += ". If it is a copy that has lost its markers, sync the other direction first"
    answers: Ways = [
        ("To bring it back", ["replay", commit.id]),
        ("To leave it out", ["skip", commit.id, "--reason", "undone here on purpose"]),
    ]
    return Blocked.at(commit, [Problem(upstream_path, view.layout.path_of(upstream_path) or b"", cause)], answers)


def _brings(repos: Repos, whole: Edit, part: Edit) -> bool:
    return whole == part or repos.merger.contains(whole.new, part.change, repos.upstream)
