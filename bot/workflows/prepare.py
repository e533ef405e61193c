"""What has to be settled before any upstream commit lands."""

from collections.abc import Sequence

from bot.errors import NeedsPersonError
from bot.provenance.position import Position
from bot.replay.adoption import Pending, closest
from bot.replay.reshape import check_paths_match, reshape
from bot.replay.rewind import dropped_decisions, is_rewritten, rewind
from bot.rules.patterns import shown
from bot.workflows.earlier_rules import is_outdated
from bot.workflows.session import Run
from bot.workflows.stops import GuidedError


def prepare(run: Run, until: str | None = None, *, accept_rewrite: bool = False) -> None:
    """Afterwards the position is certain, on the upstream branch, and under today's rules as far as they apply."""
    context, lander = run.context, run.lander
    check_paths_match(context, lander.position)
    require_certainty(run)
    dropped = dropped_decisions(context, lander.position)
    if accept_rewrite and (dropped or is_rewritten(context, lander.position)):
        rewind(lander, dropped)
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
        f"{commit[:12]}, which was skipped. If it is back under another id, skip that one first."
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
    pending = Pending(context, position)
    tree = run.lander.tree
    nearest = closest(pending.steps, {edit[1]: tree.get(edit[1]) for _, edits in pending.steps for edit in edits})
    ways = []
    if nearest:
        purpose = f"The nearest is {nearest.commit[:12]} (files that differ: {nearest.differences}). If that is right"
        ways.append((purpose, ["adopt", nearest.commit]))
    if position.base:
        ways.append(("If these are the monorepo's own edits", ["adopt", position.base]))
    raise GuidedError(
        f"Cannot tell which upstream commit the monorepo matches: it has {shown(doubt.place)} as of "
        f"{doubt.commit[:12]}, with no provenance, and no upstream commit has the same files.",
        ways,
    )
