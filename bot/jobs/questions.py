"""The questions that a person has to answer before an operation is applied. Each is asked when it first matters."""

from bot.engine import Blocked, Edit, Operation, Pick, Problem, Recall, View, view_at
from bot.git import Tree, decode, longest_match, shown
from bot.history import Echoes
from bot.provenance import Position
from bot.repos import Repos
from bot.rules import Rules, place_of
from bot.text import as_argument


class Questions:
    """Finds what is unclear about an operation, and the commands that answer it."""

    def __init__(self, repos: Repos, rules: Rules, echoes: Echoes) -> None:
        self._repos, self._rules, self._echoes = repos, rules, echoes

    def about(self, position: Position, tree: Tree, operation: Operation) -> Blocked | None:
        if isinstance(operation, Recall) or not position.possible_moves:
            return None
        view = view_at(self._repos, self._rules, position)
        edits = self._echoes.edits(view, operation) if isinstance(operation, Pick) else operation.edits
        for edit in edits:
            if question := self._possible_move(view, position, tree, operation, edit):
                return question
        return None

    def _possible_move(
        self, view: View, position: Position, tree: Tree, operation: Operation, edit: Edit
    ) -> Blocked | None:
        key = longest_match(position.possible_moves, view.layout.rule_path(edit.upstream_path) or edit.path)
        if key is None or tree.get(edit.path):
            return None
        old, new = place_of(position.moves, key), position.possible_moves[key]
        cause = f"the monorepo deleted {shown(old)}, and added {shown(new)}, which looks alike. Was that a move?"
        problems, confirm = [Problem(edit.upstream_path, edit.path, cause)], ["confirm", as_argument(decode(old))]
        answers = [
            ("Yes, upstream's changes are to follow it", [*confirm, "--moved-to", as_argument(decode(new))]),
            ("No, it was deleted, and is to stay so", [*confirm, "--deleted"]),
        ]
        if isinstance(operation, Pick):
            return Blocked.at(operation.commit, problems, answers)
        assert not isinstance(operation, Recall)
        return Blocked(f"`{operation.message(self._rules).partition(chr(10))[0]}`", None, problems, answers)
