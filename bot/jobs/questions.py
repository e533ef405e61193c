"""The questions that a person has to answer before an operation is applied. Each is asked when it first matters."""

from bot.engine import Blocked, BlockedError, Decision, Edit, Operation, Pick, Problem, Recall, View, view_at
from bot.errors import Ways
from bot.git import Commit, Tree, decode, longest_match, shown
from bot.history import Echoes, new_name_of
from bot.provenance import Position
from bot.repos import Repos
from bot.rules import Rules, place_of
from bot.text import as_argument


class Questions:
    """Finds what is unclear about an operation, and the commands that answer it."""

    def __init__(self, repos: Repos, rules: Rules, echoes: Echoes) -> None:
        self._repos, self._rules, self._echoes = repos, rules, echoes
        tip = repos.tree(repos.upstream_tip)
        self._vanished_roots = [root for root in rules.paths if root and not tip.has(root)]

    def about(self, position: Position, tree: Tree, operation: Operation) -> Blocked | None:
        if isinstance(operation, Recall):
            return None
        pick = operation if isinstance(operation, Pick) and not (operation.is_named or operation.is_present) else None
        return (
            (self._renamed_root(position, tree, pick) if pick and self._vanished_roots else None)
            or (self._possible_move(position, tree, operation) if position.possible_moves else None)
            or (self._undone_change(position, tree, pick) if pick and position.reworks else None)
        )

    def _possible_move(self, position: Position, tree: Tree, operation: Pick | Decision) -> Blocked | None:
        view = view_at(self._repos, self._rules, position)
        for edit in self._echoes.edits(view, operation) if isinstance(operation, Pick) else operation.edits:
            key = longest_match(position.possible_moves, view.layout.rule_path(edit.upstream_path) or edit.path)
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
                had = echoes.had(position.reworks, pick, edit, tree.get(edit.path))
                if had and echoes.needs_decision(view, edit, had) and _brings(repos, whole[edit.upstream_path], edit):
                    return _undone(view, echoes, part.commit, had.rework.commit, edit.upstream_path)
        return None

    def _renamed_root(self, position: Position, tree: Tree, pick: Pick) -> Blocked | None:
        """Keeps a rename of what `paths` names from emptying its place."""
        for root in (each for each in self._vanished_roots if each in position.paths):
            view = view_at(self._repos, self._rules, position)
            path = view.layout.folder_of(root) or b""
            if (name := new_name_of(self._repos, view, pick, root)) is not None and (not path or tree.has(path)):
                cause = f"upstream renamed it to {shown(name) or '.'}, which is not mirrored, so its files would go"
                words = ["move", "--upstream", *(as_argument(decode(each)) for each in (root, name))]
                skip = ["skip", pick.commit.id, "--reason", "the files keep their place here"]
                answers = [("To follow the new name", words), ("To pass over this commit", skip)]
                return Blocked.at(pick.commit, [Problem(root, path or b".", cause)], answers)
        return None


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
