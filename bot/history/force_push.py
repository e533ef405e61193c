"""What a force-push dropped from upstream, and what the monorepo had received of it."""

from contextlib import suppress

from msgspec.structs import replace

from bot.engine import Edit, Listing, Pick, cherry_pick, expected_listing, rename_targets, view_at
from bot.engine.expected import listing_diff
from bot.engine.plan import Plan, RewrittenError, commits_in
from bot.errors import ExternalError, GuidedError
from bot.git import Change, Tree, deleted_and_added, is_under_any, translate
from bot.history.echoes import Echoes
from bot.history.trail import marked_commits
from bot.provenance import ROOT, Kind, Position, checksum_of, commit_or_none, stated_checksum
from bot.repos import Repos
from bot.rules import Rules, mirror_roots


class LostError(GuidedError):
    def __init__(self) -> None:
        message = "The commits that upstream dropped are gone, and the monorepo does not tell what they changed."
        ways = [("Make the mirrored files match upstream's by hand, and then say so", ["adopt", "HEAD"])]
        super().__init__(message, ways)


def is_rewritten(repos: Repos, rules: Rules, position: Position) -> bool:
    try:
        Plan(repos, rules, position)
    except RewrittenError:
        return True
    return False


def dropped_commits(repos: Repos, position: Position) -> tuple[str, ...]:
    """The commits that were skipped, undone or cherry-picked from upstream's branch, and that it no longer has."""
    decided = [*(each.commit for each in position.cherry_picked if each.is_due), *position.skipped, *position.undone]
    known = list(filter(repos.objects.has_commit, decided))
    outside = repos.upstream.graph(*known, beyond=repos.upstream_tip) if known else {}
    # A shallow upstream lacks old commits that it has not dropped.
    return tuple(each for each in decided if each in outside or not (each in known or repos.upstream.shallow_boundary))


def kept_and_received(
    repos: Repos, rules: Rules, position: Position, dropped: tuple[str, ...]
) -> tuple[Position, Listing]:
    """The part of `position` that upstream still has, and the files that the monorepo had received at `position`.

    Where it can, it reads those files from the monorepo's own commits, so that the cache has no say in the result.
    """
    # What was cherry-picked from outside the branch is a local edit.
    position = replace(position, cherry_picked=tuple(each for each in position.cherry_picked if each.is_due))
    position = replace(position, skipped=position.skipped | {each: "" for each in position.undone if each in dropped})
    last, commits = _last_kept(repos, rules, position, dropped)
    kept = replace(position.without(dropped), at=last)
    is_readable = all(map(repos.objects.has_commit, filter(None, [position.at, *dropped])))
    # After a move, the older of the monorepo's commits name paths that are gone.
    if commits is not None and not (is_readable and position.moves):
        with suppress(LostError):
            return kept, _from_monorepo(repos, rules, kept, commits)
    if is_readable:
        if position.at and not last:
            kept = replace(kept, at=repos.upstream.merge_base(position.at, repos.upstream_tip))
        with suppress(ExternalError):  # The cache may have the commit, while upstream no longer serves its files.
            return kept, _from_upstream(repos, rules, position, kept)
    if commits is None:
        raise LostError
    return kept, _from_monorepo(repos, rules, kept, commits)


def rewind_edits(repos: Repos, rules: Rules, tree: Tree, received: Listing, target: Position) -> list[Edit]:
    """The edits from the received files to those of `target`, with their blobs fetched."""
    edits, _ = listing_diff(received, expected_listing(repos, rules, target))
    # Upstream may no longer serve what it dropped, so the old versions come from the monorepo.
    repos.monorepo.prefetch(tree.get(edit.path) for edit in edits)
    repos.upstream.prefetch(edit.new for edit in edits)
    return edits


def _from_upstream(repos: Repos, rules: Rules, position: Position, kept: Position) -> Listing:
    """The expected files, less what the dropped commits only echoed, since that is the monorepo's own work."""
    view, echoes = view_at(repos, rules, position), Echoes(repos, rules)
    received, wanted = expected_listing(repos, rules, position), expected_listing(repos, rules, kept)
    repos.upstream.prefetch(edit.new for path, edit in received.items() if wanted.get(path) != edit)
    if not position.at:
        return received
    dropped = repos.upstream.graph(position.at, beyond=kept.at)
    for commit in reversed(commits_in(repos, view, dropped, position.at)):
        pick = Pick(commit, commit.changes, None, commit.id)
        if echoes.markers(pick):
            echoed = {edit.path: edit.old for edit in echoes.edits(view, pick)}
            for edit in view.edits(commit.changes):
                _merge_into(repos, received, replace(edit, old=echoed.get(edit.path, edit.new), new=edit.old))
    return received


def _from_monorepo(repos: Repos, rules: Rules, kept: Position, ids: list[str]) -> Listing:
    """The expected files at `kept`, with these monorepo commits on top. Local edits between them stay out."""
    received, roots = expected_listing(repos, rules, kept), mirror_roots(kept.paths, kept.moves)
    commits = list(repos.monorepo.commits(ids, empty_too=True))
    repos.monorepo.prefetch_changes(change for commit in commits for change in commit.changes)

    def now_at(path: bytes) -> bytes:
        moved = translate(kept.moves, path)
        return moved if moved and path not in received else path

    for commit in commits:
        if stated_checksum(commit.message) not in (None, checksum_of({x.path: x for x in commit.changes})):
            raise LostError
        changes = {change.path: change for change in commit.changes if is_under_any(change.path, roots)}
        deleted, added = deleted_and_added(changes.values())
        edited = {p: old for p, old in deleted.items() if now_at(p) in received and received[now_at(p)].new != old}
        # Where upstream renamed a file, the monorepo's edits went along. They are no part of what was received.
        for path, target in rename_targets(repos.monorepo, edited, added).items():
            if target:
                received[now_at(target)] = Edit(target, now_at(target), None, received.pop(now_at(path)).new)
                changes[target] = Change(target, changes.pop(path).old, added[target])
        if not all(_merge_into(repos, received, Edit(now_at(p), now_at(p), x.old, x.new)) for p, x in changes.items()):
            raise LostError
    return received


def _last_kept(
    repos: Repos, rules: Rules, position: Position, dropped: tuple[str, ...]
) -> tuple[str | None, list[str] | None]:
    """The newest mirrored commit that upstream still has, and the monorepo commits that brought the dropped ones.

    The latter is None if one of those commits holds more, as a squash, a resolution or a change of rules does.
    """
    assert repos.monorepo_tip
    upstream, picked = repos.upstream, set(position.picked_commits)
    on_branch = {ROOT, *upstream.graph(repos.upstream_tip)}
    sought = picked.intersection(dropped)  # Dropped cherry-picks whose monorepo commit has yet to be found.
    found: list[str] = []
    reached: list[str] = []  # Cherry-picked, then reached by a sync, and still on the branch.
    at, are_plain, has_same_rules, is_before_reset = position.at or ROOT, True, True, False
    repos.monorepo.unshallow()
    # Go back through the markers, and take `at` back along their `after` fields until it is on the branch.
    for commit, markers in marked_commits(repos.monorepo, rules.name, repos.monorepo_tip):
        is_kept = at in on_branch
        previous = {each.target: each.after for each in markers if each.after and each.after != each.target}
        replays = [each for each in markers if each.kind == Kind.REPLAY]
        passed = [m.rev for m in replays if m.rev not in picked and not is_before_reset and (m.is_due or not is_kept)]
        reached += on_branch.intersection(passed)
        has_same_rules = has_same_rules and not any(marker.paths for marker in markers)
        if (at in previous and not is_kept) or set(passed) - on_branch or any(m.rev in sought for m in replays):
            found.insert(0, commit)
            is_plain = len(markers) == 1 and markers[0].kind != Kind.ADOPT and not markers[0].is_resolved
            are_plain = are_plain and has_same_rules and is_plain
            sought -= {marker.rev for marker in markers}
        # What upstream had dropped before an earlier rewind or adoption was dealt with then.
        is_before_reset = is_before_reset or (is_kept and any(marker.resets_position for marker in markers))
        while at in previous and at not in on_branch:
            at = previous.pop(at)
    if at not in on_branch:
        return None, None
    last = commit_or_none(at)
    # A reached cherry-pick has no marker in order, and yet it may be the newest commit that is kept.
    later = upstream.graph(*reached, beyond=last) if reached and at != (position.at or ROOT) else ()
    last = next((each for each in later if upstream.is_ancestor(last, each)), last)
    return last, found if are_plain and not sought else None


def _merge_into(repos: Repos, listing: Listing, edit: Edit) -> bool:
    """Merges the edit into the listing. If it conflicts, nothing changes and the result is False."""
    present = listing.pop(edit.path, Edit(edit.upstream_path, edit.path, None, None))
    merged = cherry_pick(repos, [edit.change], {edit.path: present.new}, repos.upstream)
    if entry := merged.files[edit.path]:
        listing[edit.path] = replace(present, new=entry)
    return not merged.conflicts
