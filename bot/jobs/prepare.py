"""What has to be settled before any upstream commit is picked: an ambiguity, a force-push, changed rules."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import accumulate

from bot.engine import BlockedError, Edit, Pick, Rewind, are_superseded, cherry_pick, view_at
from bot.engine.expected import Listing, expected_listing, listing_diff
from bot.engine.plan import Plan, RewrittenError, check_paths_match, plan_rule_change
from bot.errors import GuidedError, NeedsPersonError
from bot.git import shown
from bot.history import (
    Reading,
    added_differences,
    dropped_commits,
    is_rewritten,
    kept_and_received,
    require_skips_settled,
    rewind_edits,
)
from bot.jobs.series import Operations, Series
from bot.provenance import Position

AllowedPicks = Callable[[Plan], Iterable[Pick]]  # Gives those of a plan's picks that this run may bring.


def prepare(
    series: Series, until: str | None = None, allowed_picks: AllowedPicks | None = None, *, end_skips: bool = False
) -> Operations:
    """Makes sure that the position is certain and on the upstream branch. `follow_rules` comes next.

    A force-push is accepted only if `allowed_picks` is given. The rewind then never goes past those picks.
    `end_skips` is a person's word that no dropped skip is to go on under a new id.
    """
    repos, rules = series.repos, series.rules
    check_paths_match(repos, rules, series.position)
    require_certainty(series.reading)
    dropped = dropped_commits(repos, series.position)
    if allowed_picks and (dropped or is_rewritten(repos, rules, series.position)):
        yield _plan_rewind(series, dropped, until, allowed_picks, end_skips)
    elif dropped:
        raise RewrittenError(*(_dropped_line(series.position, commit) for commit in dropped))
    if not series.position.follows(rules) and are_superseded(repos, rules):
        raise NeedsPersonError(
            f"{rules.file.location} has rules that the monorepo has since replaced. "
            "Pull the newer file or, to go back to these rules, commit them first."
        )


def follow_rules(series: Series, until: str | None) -> Operations:
    """Changes to today's rules, if the files follow others."""
    if not series.position.follows(series.rules):
        yield from series.record_present_pick()
        if change := plan_rule_change(series.repos, series.rules, series.position, series.tree, until, series.echoes):
            yield change


def require_certainty(reading: Reading) -> None:
    if not (ambiguity := reading.ambiguity):
        return
    ways = []
    if nearest := ambiguity.nearest:
        purpose = f"The nearest is {nearest.commit[:12]} (files that differ: {nearest.differences}). If that is right"
        ways.append((purpose, ["adopt", nearest.commit]))
    if reading.position.at:
        ways.append(("If these are the monorepo's own edits", ["adopt", reading.position.at]))
    raise GuidedError(
        f"Cannot tell which upstream commit the monorepo matches. Its own commit {ambiguity.commit[:12]} has "
        f"upstream's {shown(ambiguity.path)} with no provenance, and is no exact copy of an upstream commit.",
        ways,
    )


def _dropped_line(position: Position, commit: str) -> str:
    if commit in position.skipped:
        return f"{commit[:12]}, which was skipped. If it is back under a new id, skip the new id first."
    return f"{commit[:12]}, which was {'undone here' if commit in position.undone else 'replayed ahead'}."


def _plan_rewind(
    series: Series, dropped: tuple[str, ...], until: str | None, allowed: AllowedPicks, end_skips: bool
) -> Rewind:
    """The one commit that undoes what upstream dropped. `dropped` are the position's `dropped_commits`."""
    repos, rules, position = series.repos, series.rules, series.position
    kept, received = kept_and_received(repos, rules, position, dropped)
    # With no commit in common, this may be another repository, whose files only today's `paths` can find.
    rules_change = not kept.at and not kept.follows(rules)
    kept = kept.under(rules) if rules_change else kept
    if not end_skips:
        require_skips_settled(repos, rules, position, kept, dropped)
    endangered = _endangered_edits(series, listing_diff(received, expected_listing(repos, rules, kept))[0])
    picks: list[Pick] = []
    if endangered or (position.at and not kept.at):
        with suppress(BlockedError):  # The sync reports it.
            picks += allowed(Plan(repos, rules, kept, until))
    target = _best_match(series, received, kept, endangered, picks) if picks else kept
    edits = rewind_edits(repos, rules, series.tree, received, target)
    reached = tuple(each.commit for each in kept.cherry_picked if each not in target.cherry_picked)
    lost = position.at if position.at and is_rewritten(repos, rules, position) else None
    return Rewind(target.at, lost, dropped, reached, target if rules_change else None, edits=edits)


def _endangered_edits(series: Series, undoing: list[Edit]) -> set[bytes]:
    """The paths where the undo would conflict with a local edit, or would silently absorb one, such as a revert."""
    repos, tree = series.repos, series.tree
    changes = [edit.change for edit in undoing if tree.get(edit.path) != edit.old]
    repos.monorepo.prefetch(tree.get(change.path) for change in changes)
    undone = cherry_pick(repos, changes, tree, repos.monorepo)
    reverts = [change.reverted() for change in changes if change.path not in undone.conflicts]
    redone = cherry_pick(repos, reverts, undone.files, repos.monorepo)
    return {*undone.conflicts, *redone.conflicts, *(path for path, x in redone.files.items() if x != tree.get(path))}


def _best_match(series: Series, received: Listing, kept: Position, paths: set[bytes], picks: list[Pick]) -> Position:
    """Finds upstream's new commit that is most like the old files. Most likely it made the same changes anew."""
    view = view_at(series.repos, series.rules, kept)
    view.prefetch(change for pick in picks for change in pick.changes)
    edits = [series.echoes.edits(view, pick) for pick in picks]
    files = {path: edit.new for path, edit in received.items()}
    first = {edit.path: edit.old for each in reversed(edits) for edit in each}
    initial = sum(files.get(path) != entry for path, entry in first.items())
    differences = list(accumulate(map(partial(added_differences, files), edits), initial=initial))[1:]
    last = differences.index(min(differences))
    if differences[last]:  # With no exact match, the endangered `paths` go straight to upstream's newest version.
        last = max([last, *(index for index, each in enumerate(edits) if any(edit.path in paths for edit in each))])
    return kept.advanced(picks[last].end, (commit for pick in picks[: last + 1] for commit in pick.reached))
