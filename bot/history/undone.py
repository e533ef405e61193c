"""Adding to a position what the monorepo's own commits have taken away."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.engine import Edit, Pick, View, view_at
from bot.engine.plan import with_pull_numbers
from bot.history.echoes import Echoes
from bot.history.reworks import OwnCommit, by_upstream_path, had_before, needs_decision, reworks_in
from bot.provenance import Position
from bot.repos import Repos
from bot.rules import Rules


class Recognised(Struct, frozen=True):
    """A pick that only content shows to be in the monorepo."""

    pick: Pick
    edits: list[Edit]
    own_before: int  # The number of the monorepo's own commits before the one that has it.


def with_own_past(
    repos: Repos, rules: Rules, echoes: Echoes, position: Position, own: list[OwnCommit], picks: Sequence[Recognised]
) -> Position:
    """The position with the reworks among `own`, and with those of `picks` that are undone and not decided on."""
    reworks, undone = [*reworks_in(repos, rules, own, position.reworks, echoes.is_two_way)], dict(position.undone)
    changes = [by_upstream_path(repos, rules, commit) for commit in own] if picks else []
    view, tip = view_at(repos, rules, position), repos.tree(repos.monorepo_tip)
    for found in (each for each in picks if each.pick.end not in position.skipped):
        later = [change for commit in changes[found.own_before :] for change in commit]
        for edit in found.edits:
            had = had_before(
                repos,
                echoes.other,
                later,
                found.pick,
                edit,
                tip.get(view.layout.path_of(edit.upstream_path) or edit.path),
            )
            if had and needs_decision(repos, view, edit, had) and not _is_echo(repos, echoes, view, found.pick, edit):
                undone[found.pick.end] = had.rework.commit, edit.upstream_path
                reworks += [] if had.rework in reworks else [had.rework]  # The commit may come back under a new id.
    return replace(position, reworks=tuple(reworks), undone=undone)


def _is_echo(repos: Repos, echoes: Echoes, view: View, pick: Pick, edit: Edit) -> bool:
    """The forge may have the markers that a squash merge dropped."""
    (numbered,) = with_pull_numbers(repos, [pick])
    return all(each.upstream_path != edit.upstream_path for each in echoes.edits(view, numbered))
