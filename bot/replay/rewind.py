"""Going on after upstream was rewritten: the dropped commits are undone, as one three-way step."""

from contextlib import suppress

from msgspec.structs import replace

from bot.errors import ExternalError, NeedsPersonError
from bot.git.objects import Entry
from bot.provenance.position import ROOT, Ahead, Marker, Position, commit_or_none
from bot.provenance.trailers import SOURCE, read_markers
from bot.replay.adoption import Pending, closest
from bot.replay.ahead import changes_of
from bot.replay.context import Context
from bot.replay.echo import Echoes
from bot.replay.land import Lander
from bot.replay.merge import Clash
from bot.replay.plan import Plan, commits_in
from bot.replay.reshape import differences
from bot.replay.step import RewrittenError, Step
from bot.replay.view import Edit
from bot.rules.paths import translate

Listing = dict[bytes, Edit]  # By monorepo path.


class LostError(NeedsPersonError):
    """The dropped commits are gone, and the monorepo's history does not tell what they changed."""


def is_rewritten(context: Context, position: Position) -> bool:
    try:
        Plan(context, position)
    except RewrittenError:
        return True
    return False


def dropped_decisions(context: Context, position: Position) -> tuple[str, ...]:
    """The commits that were skipped or replayed ahead on upstream's branch, and that it no longer has."""
    decided = [*(ahead.commit for ahead in position.ahead if ahead.is_due), *position.skipped]
    if not decided:
        return ()
    upstream = context.upstream
    known = [commit for commit in decided if context.objects.has_commit(commit)]
    outside = upstream.graph(*known, beyond=context.upstream_tip) if known else {}
    # A shallow upstream lacks old commits that it has not dropped.
    return tuple(commit for commit in decided if commit in outside or not (commit in known or upstream.cut))


def rewind(lander: Lander, dropped: tuple[str, ...]) -> None:
    """`dropped` are the position's `dropped_decisions`."""
    context, position = lander.context, lander.position
    aheads = [ahead for ahead in position.ahead if ahead.commit in dropped]
    kept, carriers = _last_kept(context, position, {ahead.commit for ahead in aheads})
    given = None
    if all(map(context.objects.has_commit, filter(None, [position.base, *(ahead.commit for ahead in aheads)]))):
        kept = kept or (position.base and context.upstream.merge_base(position.base, context.upstream_tip))
        with suppress(ExternalError):  # The cache may have the commit, and upstream no longer its files.
            given = _with_ahead(context, position, _exactly_given(context, position, lander.echoes, kept), aheads)
    if given is None:
        if carriers is None:
            raise LostError
        given = _reconstructed(context, position, kept, carriers)
    _go_to(lander, given, _target(lander, given, kept), dropped)


def _target(lander: Lander, given: Listing, kept: str | None) -> str | None:
    context, position = lander.context, lander.position
    fragile = _fragile(lander, given, _listing(context, position, kept))
    if (kept or not position.base) and not fragile:
        return kept
    # Upstream has most likely made the same changes anew, so those files go straight to what it has now.
    steps = Pending(context, replace(position, base=kept, ahead=(), skipped={})).steps
    nearest = closest(steps, {place: edit[3] for place, edit in given.items()})
    target = nearest.commit if nearest else kept
    if nearest and nearest.differences:
        due = (step for step, edits in reversed(steps) if step.reaches == target or any(e[1] in fragile for e in edits))
        target = next(due).reaches
    return target


def _exactly_given(context: Context, position: Position, echoes: Echoes, kept: str | None) -> Listing:
    """What the monorepo was given, from the dropped commits. What they only echoed is its own."""
    view, given = context.view(position), _listing(context, position, position.base)
    if not position.base:
        return given
    context.upstream.need(old for _, old, _ in context.upstream.diff(position.base, kept, view.layout.sources))
    dropped = context.upstream.graph(position.base, beyond=kept)
    for commit in reversed(commits_in(context, view, dropped, position.base)):
        step = Step(commit, commit.changes, None, commit.id)
        if not echoes.markers(step):
            continue
        own = {place: expected for _, place, expected, _ in echoes.edits(view, step)}
        for source, place, old, new in view.edits(commit.changes):
            _merge_into(context, given, source, place, own.get(place, new), old)
    return given


def _with_ahead(context: Context, position: Position, given: Listing, aheads: list[Ahead]) -> Listing | None:
    view = context.view(position)
    changes = [change for batch in changes_of(context, view, aheads).values() for change in batch]
    context.upstream.need(entry for _, *entries in changes for entry in entries)
    return given if all(_merge_into(context, given, *edit) for edit in view.edits(changes)) else None


def _fragile(lander: Lander, given: Listing, wanted: Listing) -> set[bytes]:
    """The files in which the undo would conflict with what the monorepo did, or erase it, as it would a revert."""
    context, fragile = lander.context, set()
    edits = [edit for edit in differences(given, wanted)[0] if lander.tree.get(edit[1]) != edit[2]]
    context.monorepo.need(lander.tree.get(place) for _, place, _, _ in edits)
    for _, place, old, new in edits:
        ours = lander.tree.get(place)
        undone = context.merger.merge(old, ours, new, context.monorepo)
        if isinstance(undone, Clash) or context.merger.merge(new, undone, old, context.monorepo) != ours:
            fragile.add(place)
    return fragile


def _go_to(lander: Lander, given: Listing, commit: str | None, dropped: tuple[str, ...]) -> None:
    context, position = lander.context, lander.position
    gone = [*([position.base] if position.base and is_rewritten(context, position) else []), *dropped]
    text = (
        f"Undo the commits that upstream dropped from {context.mirror.name}\n\n"
        f"Upstream was rewritten, and no longer has {', '.join(gone)}."
    )
    wanted = _listing(context, position, commit)
    edits, _ = differences(given, wanted)
    named = [((wanted.get(place) or given[place])[0], place, old, new) for _, place, old, new in edits]
    # Upstream may no longer serve what it dropped.
    context.monorepo.need(lander.tree.get(place) for _, place, _, _ in named)
    context.upstream.need(new for _, _, _, new in named)
    lander.decide(text, Marker("rewind", commit or ROOT, position.rules, dropped=dropped), named)


def _listing(context: Context, position: Position, commit: str | None) -> Listing:
    files = context.upstream.files(commit, list(position.paths))
    return {edit[1]: edit for edit in context.view(position).listing(files)}


def _last_kept(context: Context, position: Position, dropped: set[str]) -> tuple[str | None, list[str] | None]:
    """The last recorded position that upstream still has, and the monorepo commits that brought what it has not.

    The latter are None if one of them holds more than that, as a squash or a change of rules does.
    """
    assert context.monorepo_tip
    context.monorepo.complete()
    name, on_branch = context.mirror.name, {ROOT, *context.upstream.graph(context.upstream_tip)}
    staying = on_branch | {ahead.commit for ahead in position.ahead} - dropped
    carriers: list[str] = []
    commit, plain, same_rules, is_settled = position.base or ROOT, True, True, False
    for carrier, message in context.monorepo.search(f"{SOURCE}: {name} ", context.monorepo_tip):
        markers, is_kept = read_markers(message, name), commit in on_branch
        links = {each.target: each.after for each in markers if each.after and each.after != each.target}
        same_rules = same_rules and all(marker.kind != "rules" for marker in markers)
        came_ahead = any(
            each.rev in dropped or (each.rev not in staying and not is_settled and (each.is_due or not is_kept))
            for each in markers
            if each.kind == "replay"
        )
        if came_ahead or (commit in links and not is_kept):
            carriers.insert(0, carrier)
            plain = plain and same_rules and len(markers) == 1 and markers[0].kind != "adopt"
            dropped = dropped - {marker.rev for marker in markers}
        # What upstream had dropped before an earlier rewind was dealt with then.
        is_settled = is_settled or (is_kept and any(marker.kind in ("rewind", "adopt") for marker in markers))
        while commit in links and commit not in on_branch:
            commit = links.pop(commit)
    if commit not in on_branch:
        return None, None
    return commit_or_none(commit), carriers if plain and not dropped else None


def _reconstructed(context: Context, position: Position, kept: str | None, carriers: list[str]) -> Listing:
    """What the monorepo was given, from the commits that gave it. Its own edits in between stay out."""
    given = _listing(context, position, kept)
    homes = context.view(position).layout.homes
    commits = context.monorepo.commits([(carrier, None) for carrier in carriers], homes)
    changes = [change for commit in commits for change in commit.changes]
    context.monorepo.need(entry for _, *entries in changes for entry in entries)
    for path, old, new in changes:
        moved = translate(position.moves, path)
        place = moved if moved and path not in given else path
        if not _merge_into(context, given, place, place, old, new):
            raise LostError
    return given


def _merge_into(
    context: Context, given: Listing, source: bytes, place: bytes, old: Entry | None, new: Entry | None
) -> bool:
    source, _, _, before = given.get(place, (source, place, None, None))
    after = context.merger.merge(old, before, new, context.upstream)
    if isinstance(after, Clash):
        return False
    given.pop(place, None)
    if after:
        given[place] = (source, place, None, after)
    return True
