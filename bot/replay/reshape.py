"""A change of rules: one more three-way step, from the old rules' view of the position to the new rules'."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from bot.errors import UsageError
from bot.git.tree import Tree
from bot.provenance.position import ROOT, Ahead, Marker, Position
from bot.replay.ahead import changes_of
from bot.replay.context import Context
from bot.replay.declared import redeclaration
from bot.replay.given import given_files
from bot.replay.land import Lander
from bot.replay.moves import after_rule_change, pinned
from bot.replay.plan import Plan
from bot.replay.skips import Skips
from bot.replay.step import BlockedError, Problem
from bot.replay.view import Edit
from bot.rules.paths import is_under
from bot.rules.patterns import shown


def check_paths_match(context: Context, position: Position) -> None:
    """A new `paths` entry that never matched anything is a mistake, not nothing to do."""
    tree = context.tree(context.upstream_tip)
    for source in context.fresh.paths:
        is_new = source not in position.paths or not position.base
        if (
            is_new
            and source
            and not tree.has(source)
            and not context.upstream.touching(context.upstream_tip, source, 1)
        ):
            raise UsageError(
                f"`paths` names `{shown(source)}`, which {context.upstream.repository.label} never had on its branch "
                f"`{context.upstream.repository.branch}`. Upstream's path goes on the left."
            )


def reshape(lander: Lander, until: str | None) -> None:
    context = lander.context
    old = _past_idle_commits(context, lander.position, until)
    new = replace(old, rules=context.fresh.rules, paths=_paths_for_now(context, old))
    if (new.rules, new.paths) == (old.rules, old.paths):
        return
    new = replace(new, moves=after_rule_change(old.moves, old.paths, new.paths))
    old_view = context.view(old)
    before = listing(context, old)
    # A file whose own rule is the same stays wherever the monorepo has it.
    ruled = context.view(new).layout.ruled
    staying = {
        path: edit[1]
        for source, edit in before.items()
        if (path := ruled(source)) and path == old_view.layout.ruled(source)
    }
    new = replace(new, moves=pinned(new.moves, staying))
    settled = _settled_skips(context, new, before)
    new = new.without(settled)
    title = f"Apply the changed rules of {context.mirror.name}"
    after = listing(context, new)
    _check_one_source_each(title, after)
    edits, renames = rule_edits(context, lander.tree, new, before, after)
    marker = Marker("rules", new.base or ROOT, new.rules, paths=new.paths, moves=new.moves, dropped=settled)
    context.monorepo.need(ours for _, place, old, _ in edits if old and (ours := lander.tree.get(place)) != old)
    is_two_way = lander.echoes.has_peer(old_view, old.base)
    lander.decide(
        title, marker, edits, renames, rule_doubts(context, new, settled, edits, renames, is_two_way=is_two_way)
    )


def rule_doubts(
    context: Context,
    new: Position,
    settled: Sequence[str],
    edits: list[Edit],
    renames: Mapping[bytes, bytes | None],
    *,
    is_two_way: bool,
) -> dict[bytes, str]:
    """The places that a change of rules may touch only on a person's word."""
    gone = "it leaves the rules, and as both directions are mirrored it may be the original. Keep it, or delete it"
    doubts = {place: gone for _, place, _, entry in edits if is_two_way and not entry and place not in renames}
    view = context.view(new)
    for commit in settled:
        moved = {entry for _, entry, _ in context.upstream.commit(commit).changes}
        for source, _, entry in changes_of(context, view, [Ahead(commit)])[commit]:
            if entry not in moved and (place := view.layout.place(source)):
                doubts[place] = (
                    f"the skipped commit {commit[:12]} changed it, as it moved files to where the rules look"
                )
    return doubts


def listing(context: Context, position: Position) -> dict[bytes, Edit]:
    """What the monorepo has been given, by upstream path."""
    files = given_files(context, position, list(position.paths))
    return {edit[0]: edit for edit in context.view(position).listing(files)}


def rule_edits(
    context: Context, tree: Tree, new: Position, before: dict[bytes, Edit], after: dict[bytes, Edit]
) -> tuple[list[Edit], dict[bytes, bytes | None]]:
    """A file that the rules of `new` bring may be in `tree` already, in an earlier version."""
    edits, renames = differences(before, after)
    vacated = {place for _, place, old, _ in edits if old}
    met = {
        source: ours
        for source, place, old, entry in edits
        if source not in before and place not in vacated and (ours := tree.get(place)) and ours != entry
    }
    if not met or not new.base:
        return edits, renames
    view, history = context.view(new), [(commit, None) for commit in context.upstream.graph(new.base)]
    changes = [change for commit in context.upstream.commits(history, list(met)) for change in commit.changes]
    versions = [(source, entry) for source, _, entry in changes if entry and source in met]
    context.upstream.need(entry for source, entry in versions if view.reads(source, entry))
    stale = {source: met[source] for source, entry in versions if view.entry(source, entry) == met[source]}
    return [(source, place, old or stale.get(source), entry) for source, place, old, entry in edits], renames


def differences(before: dict[bytes, Edit], after: dict[bytes, Edit]) -> tuple[list[Edit], dict[bytes, bytes | None]]:
    """The edits between two listings by upstream path, and the moves among them."""
    edits: list[Edit] = []
    renames: dict[bytes, bytes | None] = {}
    for source in sorted(before.keys() | after.keys()):
        old, new = before.get(source), after.get(source)
        if old and new and old[1] == new[1]:
            edits += [(source, new[1], old[3], new[3])] if old[3] != new[3] else []
            continue
        edits += [(source, old[1], old[3], None)] if old else []
        edits += [new] if new else []
        if old and new:
            renames[old[1]] = new[1]
    # Another upstream path may take over a place.
    filled = {place for _, place, old, _ in edits if not old} - set(renames.values())
    renames = {place: place for _, place, _, new in edits if not new and place in filled} | renames
    return edits, renames


def _settled_skips(context: Context, new: Position, before: dict[bytes, Edit]) -> tuple[str, ...]:
    """Skipped commits that moved files to where the new rules look. Left out, they would take those away."""
    view, places = context.view(new), {edit[1] for edit in before.values()}
    changes = changes_of(context, view, [Ahead(commit) for commit in Skips(context, new).commits])
    return tuple(
        commit
        for commit, batch in changes.items()
        if any(not old and source not in before and view.layout.place(source) in places for source, old, _ in batch)
    )


def _paths_for_now(context: Context, position: Position) -> dict[bytes, bytes]:
    """Today's table. While upstream has yet to move a folder to its new name, the entry for its old name stays too.

    Otherwise its files would be deleted now, edits and all, only to come back with that commit.
    """
    wanted, now, tip = context.fresh.paths, context.tree(position.base), context.tree(context.upstream_tip)
    awaited = [place for source, place in wanted.items() if source and not now.has(source) and tip.has(source)]
    return {
        source: place
        for source, place in position.paths.items()
        if position.base and any(is_under(place, other) or is_under(other, place) for other in awaited)
    } | wanted


def _past_idle_commits(context: Context, position: Position, until: str | None) -> Position:
    """Passes the commits that had nothing for the old rules. No marker records that earlier runs did so."""
    plan, view = Plan(context, position, until), context.view(position)
    if not position.base:
        return position
    reached: list[str] = []
    for step in plan.steps():
        if view.edits(step.changes) or redeclaration(step.changes):
            return position.advanced(step.previous, reached)
        reached += step.reached
    return position.advanced(plan.end, reached)


def _check_one_source_each(title: str, files: dict[bytes, Edit]) -> None:
    sources: dict[bytes, bytes] = {}
    for source, place, _, _ in files.values():
        if (rival := sources.setdefault(place, source)) != source:
            cause = f"the rules send upstream's {shown(rival)} there too"
            raise BlockedError(f"`{title}`", None, [Problem(source, place, cause)])
