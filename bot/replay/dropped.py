"""What a rewrite of upstream dropped, and what the monorepo was given of it."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from bot.errors import ExternalError, NeedsPersonError
from bot.provenance.position import ROOT, Marker, Position, commit_or_none
from bot.provenance.trail import marked_commits
from bot.provenance.trailers import change_sum, fits_sum
from bot.replay.context import Context
from bot.replay.echo import Echoes
from bot.replay.given import given_files
from bot.replay.merge import Clash
from bot.replay.plan import Plan, commits_in
from bot.replay.renames import find_renames
from bot.replay.step import RewrittenError, Step
from bot.replay.view import Edit
from bot.rules.paths import is_under, translate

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
    upstream = context.upstream
    known = [commit for commit in decided if context.objects.has_commit(commit)]
    outside = upstream.graph(*known, beyond=context.upstream_tip) if known else {}
    # A shallow upstream lacks old commits that it has not dropped.
    return tuple(commit for commit in decided if commit in outside or not (commit in known or upstream.cut))


def listing_at(context: Context, position: Position) -> Listing:
    files = given_files(context, position, list(position.paths))
    return {edit[1]: edit for edit in context.view(position).listing(files)}


def kept_and_given(context: Context, position: Position, dropped: tuple[str, ...]) -> tuple[Position, Listing]:
    """What upstream still has of `position`, and the files that the monorepo was given at `position`.

    Those come from the commits that brought them where these tell, since no cache has a say in that.
    """
    # What came from outside the branch is a local edit.
    position = replace(position, ahead=tuple(ahead for ahead in position.ahead if ahead.is_due))
    last, carriers = _last_kept(context, position, dropped)
    kept = replace(position.without(dropped), base=last)
    is_readable = all(map(context.objects.has_commit, filter(None, [position.base, *dropped])))
    # After a move, the older of those commits name places that are gone.
    if carriers is not None and not (is_readable and position.moves):
        with suppress(LostError):
            return kept, _from_monorepo(context, kept, carriers)
    if is_readable:
        if position.base and not last:
            kept = replace(kept, base=context.upstream.merge_base(position.base, context.upstream_tip))
        with suppress(ExternalError):  # The cache may have the commit, and upstream no longer its files.
            return kept, _from_upstream(context, position, kept)
    if carriers is None:
        raise LostError
    return kept, _from_monorepo(context, kept, carriers)


def _from_upstream(context: Context, position: Position, kept: Position) -> Listing:
    """What the dropped commits only echoed is the monorepo's own."""
    view, given, echoes = context.view(position), listing_at(context, position), Echoes(context)
    wanted = listing_at(context, kept)
    context.upstream.need(edit[3] for place, edit in given.items() if wanted.get(place) != edit)
    if not position.base:
        return given
    dropped = context.upstream.graph(position.base, beyond=kept.base)
    for commit in reversed(commits_in(context, view, dropped, position.base)):
        step = Step(commit, commit.changes, None, commit.id)
        if echoes.markers(step):
            own = {place: expected for _, place, expected, _ in echoes.edits(view, step)}
            for source, place, old, new in view.edits(commit.changes):
                _merge_into(context, given, (source, place, own.get(place, new), old))
    return given


def _from_monorepo(context: Context, kept: Position, carriers: list[str]) -> Listing:
    """Its own edits between the carriers stay out."""
    given, homes = listing_at(context, kept), context.view(kept).layout.homes
    commits = list(context.monorepo.commits([(carrier, None) for carrier in carriers], empty_too=True))
    context.monorepo.need(entry for commit in commits for _, *entries in commit.changes for entry in entries)

    def place_of(path: bytes) -> bytes:
        moved = translate(kept.moves, path)
        return moved if moved and path not in given else path

    for commit in commits:
        files = {path: (old, new) for path, old, new in commit.changes}
        if not fits_sum(commit.message, change_sum(files)):
            raise LostError
        files = {path: pair for path, pair in files.items() if any(is_under(path, home) for home in homes)}
        deleted = {path: old for path, (old, new) in files.items() if old and not new and place_of(path) in given}
        edited = {path: old for path, old in deleted.items() if given[place_of(path)][3] != old}
        added = {path: new for path, (old, new) in files.items() if new and not old}
        # The monorepo's edits went along with a rename.
        for path, target in find_renames(context.bench, context.monorepo, edited, added).items():
            if target:
                given[place_of(target)] = (target, place_of(target), None, given.pop(place_of(path))[3])
                files[target] = files.pop(path)[0], added[target]
        if not all(
            _merge_into(context, given, (place_of(path), place_of(path), *pair)) for path, pair in files.items()
        ):
            raise LostError
    return given


def _last_kept(context: Context, position: Position, dropped: tuple[str, ...]) -> tuple[str | None, list[str] | None]:
    """The last commit that was accounted for and is still upstream's, and the monorepo commits that brought the rest.

    The latter are None if one of them holds more than that, as a squash, a resolution or a change of rules does.
    """
    upstream = context.upstream
    on_branch = {ROOT, *upstream.graph(context.upstream_tip)}
    still_ahead = {ahead.commit for ahead in position.ahead}
    unseen = still_ahead.intersection(dropped)
    carriers: list[str] = []
    reached: list[str] = []  # Replayed ahead, and then passed in order.
    commit, plain, same_rules, is_settled = position.base or ROOT, True, True, False
    for carrier, markers in _history(context):
        is_kept = commit in on_branch
        links = {each.target: each.after for each in markers if each.after and each.after != each.target}
        replays = [each for each in markers if each.kind == "replay"]
        passed = [m.rev for m in replays if m.rev not in still_ahead and not is_settled and (m.is_due or not is_kept)]
        reached += on_branch.intersection(passed)
        same_rules = same_rules and all(marker.kind != "rules" for marker in markers)
        if (commit in links and not is_kept) or set(passed) - on_branch or any(m.rev in unseen for m in replays):
            carriers.insert(0, carrier)
            plain = (
                plain
                and same_rules
                and len(markers) == 1
                and markers[0].kind != "adopt"
                and markers[0].note != "resolved"
            )
            unseen -= {marker.rev for marker in markers}
        # What upstream had dropped before an earlier rewind was dealt with then.
        is_settled = is_settled or (is_kept and any(marker.kind in ("rewind", "adopt") for marker in markers))
        while commit in links and commit not in on_branch:
            commit = links.pop(commit)
    if commit not in on_branch:
        return None, None
    last = commit_or_none(commit)
    later = upstream.graph(*reached, beyond=last) if reached and commit != (position.base or ROOT) else ()
    last = next((each for each in later if upstream.reaches(each, last)), last)
    return last, carriers if plain and not unseen else None


def _history(context: Context) -> Iterator[tuple[str, list[Marker]]]:
    assert context.monorepo_tip
    context.monorepo.complete()
    return marked_commits(context.monorepo, context.mirror.name, context.monorepo_tip)


def _merge_into(context: Context, given: Listing, edit: Edit) -> bool:
    source, place, old, new = edit
    source, _, _, before = given.get(place, (source, place, None, None))
    after = context.merger.merge(old, before, new, context.upstream)
    if isinstance(after, Clash):
        return False
    given.pop(place, None)
    if after:
        given[place] = (source, place, None, after)
    return True
