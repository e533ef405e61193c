"""Changes that may be a side effect of the mirror in the other direction. A person has to let them through."""

from collections.abc import Callable, Iterator, Mapping

from bot.git.objects import Entry
from bot.provenance.position import Marker
from bot.provenance.trailers import read_markers
from bot.replay.apply import Applier
from bot.replay.context import Context
from bot.replay.echo import Echoes
from bot.replay.renames import find_renames
from bot.replay.step import Problem, Step
from bot.replay.view import Edit, View
from bot.rules.content import NO_RULES
from bot.rules.patterns import shown

Changed = Mapping[bytes, tuple[Entry | None, Entry | None]]  # Old and new, by monorepo path.


def question(
    echoes: Echoes, applier: Applier, view: View, step: Step, edits: list[Edit], changed: Callable[[], Changed]
) -> list[Problem]:
    """Call it once `edits` are applied. `changed` tells what they did."""
    if not (echoes.markers(step) or echoes.both_ways(view, step)) or not (files := changed()):
        return []
    return applier.question(edits, files, dict(_causes(echoes, view, step, edits, files)))


def _causes(echoes: Echoes, view: View, step: Step, edits: list[Edit], files: Changed) -> Iterator[tuple[bytes, str]]:
    """The later one for a path is the one that is told."""
    context, markers, cause = echoes.context, echoes.markers(step), None
    if both_ways := echoes.both_ways(view, step):
        yield from _departures(context, view, step, edits)
        for place, originals, is_confirmed in both_ways.copies_in(step):
            if place in files and not is_confirmed:
                context.monorepo.need([originals[0].old, originals[-1].new])
                if not context.merger.contains(originals[0].old, files[place][0], originals[-1].new, context.monorepo):
                    yield (
                        place,
                        (
                            f"it repeats this side's {originals[-1].commit[:12]}, which has since been undone. "
                            "If it is a copy that has lost its markers, sync the other direction first"
                        ),
                    )
        messages = b"\n".join(commit.message for commit in (step.commit, *step.members))
        for marker in (each for peer in both_ways.peers for each in read_markers(messages, peer)):
            if marker.kind == "rewind" or (marker.carries_change and not echoes.is_ours(marker.rev)):
                cause = "it mirrors, or undoes, a commit that this side's branch does not have. Most likely, skip it"
    if any(marker.kind == "rules" for marker in markers):
        cause = "the other direction changed its rules here. Change `paths` of this mirror to match, or skip it"
    elif markers and _may_be_rewritten(context, step, markers):
        cause = "it comes back changed by the other direction's `rename` or `replace`. Give this mirror the inverse"
    if cause:
        yield from ((place, cause) for place in files)


def _may_be_rewritten(context: Context, step: Step, markers: list[Marker]) -> bool:
    """Whether the step is just as the other direction wrote it, under rules that shape files."""
    header = context.objects.header
    dates = {header(commit.id).author_time for commit in step.originals}
    return len(markers) == len(step.originals) and all(
        each.rules not in ("", NO_RULES) and each.note != "resolved" and header(each.rev).author_time in dates
        for each in markers
    )


def _departures(context: Context, view: View, step: Step, edits: list[Edit]) -> Iterator[tuple[bytes, str]]:
    """The other direction follows a move, so to upstream those files are not gone."""
    places = {source: place for source, place, _, new in edits if not new}
    if not places:
        return
    commit = context.upstream.commit(step.commit.id) if step.shape == "commit" else None
    changes = commit.changes if commit else context.upstream.diff(step.previous, step.reaches)
    deleted = {path: old for path, old, _ in changes if old and path in places}
    added = {path: new for path, old, new in changes if new and not old and view.layout.place(path) is None}
    for source, target in find_renames(context.bench, context.upstream, deleted, added).items():
        where = shown(target) if target else "a place"
        yield places[source], f"it moved to {where}, which is not mirrored. To keep it, point `paths` there"
