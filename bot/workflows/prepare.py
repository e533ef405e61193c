"""What has to be settled before any upstream commit lands."""

from collections.abc import Sequence

from bot.errors import NeedsPersonError
from bot.provenance.position import Position
from bot.replay.copies import Copies
from bot.replay.dropped import dropped_decisions, is_rewritten
from bot.replay.plan import Plan
from bot.replay.reshape import check_paths_match, reshape
from bot.replay.rewind import rewind
from bot.rules.patterns import shown
from bot.workflows.earlier_rules import is_outdated
from bot.workflows.pulls.holds import unheld
from bot.workflows.session import Run
from bot.workflows.stops import GuidedError


def prepare(run: Run, until: str | None = None, *, accept_rewrite: bool = False) -> None:
    """Afterwards the position is certain, on the upstream branch, and under today's rules as far as they apply."""
    context, lander = run.context, run.lander
    check_paths_match(context, lander.position)
    require_certainty(run)
    dropped = dropped_decisions(context, lander.position)
    if accept_rewrite and (dropped or is_rewritten(context, lander.position)):
        rewind(lander, dropped, lambda kept: unheld(run, context.pulls.numbered(Plan(context, kept, until).steps())))
    elif dropped:
        raise _rewritten(lander.position, dropped)
    if context.rules_changed(lander.position):
        if is_outdated(run.session.config, context):
            raise NeedsPersonError(
                f"{run.session.config.file} has rules that the monorepo has since replaced. "
                "Pull the newer file or, to go back to these rules, commit them first."
            )
        reshape(lander, until)


def _rewritten(position: Position, dropped: Sequence[str]) -> GuidedError:
    lines = ["Upstream was rewritten: its branch no longer has"]
    lines += [
        f"{commit[:12]}, which was skipped. If it is back under a new id, skip the new id first."
        if commit in position.skipped
        else f"{commit[:12]}, which was replayed ahead."
        for commit in dropped
    ]
    return GuidedError(
        "\n  ".join(lines), [("If that was meant, undo the dropped commits and go on", ["sync", "--accept-rewrite"])]
    )


def require_certainty(run: Run) -> None:
    doubt, context, position = run.located.doubt, run.context, run.located.position
    if not doubt:
        return
    nearest = None if context.upstream.cut else Copies(context, position).nearest(run.lander.tree, position.base)
    ways = []
    if nearest:
        purpose = f"The nearest is {nearest.commit[:12]} (files that differ: {nearest.differences}). If that is right"
        ways.append((purpose, ["adopt", nearest.commit]))
    if position.base:
        ways.append(("If these are the monorepo's own edits", ["adopt", position.base]))
    raise GuidedError(
        f"Cannot tell which upstream commit the monorepo matches. Its own commit {doubt.commit[:12]} has upstream's "
        f"{shown(doubt.place)} with no provenance, and is no exact copy of an upstream commit.",
        ways,
    )
