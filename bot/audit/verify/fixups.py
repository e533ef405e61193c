"""Applying an operation again with its fixups, which come only after all of its conflicts are settled."""

from bot.engine import ApplyOptions, Exports, Operation, apply
from bot.engine.outcomes import Blocked, Choice, Problem, Resolution, path_digest
from bot.git import GITMODULES, Tree
from bot.provenance import Position
from bot.repos import Repos
from bot.rules import Rules


def apply_with_fixups(
    repos: Repos, rules: Rules, position: Position, tree: Tree, operation: Operation, exports: Exports, commit: str
) -> list[Problem]:
    """Returns the operation's problems. If the monorepo's `commit` has a fixup all the same, its files settle them."""
    start, problems, resolutions = tree.savepoint(), dict[bytes, Problem](), dict[str, Resolution]()
    while True:
        options = ApplyOptions(exports, resolutions, recompute_only=True, with_fixups=True)
        outcome = apply(repos, rules, position, tree, operation, options)
        if not isinstance(outcome, Blocked):
            break
        new = {x.path: x for x in outcome.problems if x.path not in problems and not x.in_resolution}
        problems |= new
        if not new or (actual := repos.tree(commit)).get(GITMODULES) == tree.get(GITMODULES):
            break
        choices = {path: Choice(x.versions, actual.get(path)) for path, x in problems.items() if x.versions}
        left_out = {path_digest(problem.left_out) for problem in problems.values() if problem.left_out}
        resolutions = {outcome.key: Resolution(choices, left_out=left_out)}
        tree.go_back(start)
    return list(problems.values())
