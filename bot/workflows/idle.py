"""Knowing, from the tips alone, that a sync would end as the last one did."""

from msgspec import Struct
from msgspec.structs import replace

from bot.config import Mirror
from bot.git.cache import Note, digest
from bot.workflows.delivery import branch_of
from bot.workflows.pulls.holds import Dependencies
from bot.workflows.results import MirrorResult
from bot.workflows.session import Session


class _Ending(Struct):
    inputs: str
    result: MirrorResult


def known_ending(session: Session, mirror: Mirror) -> MirrorResult | None:
    inputs, endings = _inputs(session, mirror), (note.read() for note in _notes(session, mirror))
    ending = next((each for each in endings if each and each.inputs == inputs), None)
    if not ending or session.sides.destination.out_of_step:
        return None
    if held := ending.result.held:
        known = Dependencies(session.sides, mirror)
        known.look_up(held.waits_for)
        if known.still_open(held.waits_for) != held.waits_for:
            return None
    return ending.result


def note_ending(session: Session, mirror: Mirror, result: MirrorResult) -> None:
    """Of all stops, only a conflict depends on nothing but the tips and the rules."""
    if session.sides.has_tips and (not result.stop or result.stop.is_resolvable):
        ending = _Ending(_inputs(session, mirror), replace(result, commits=[], tests=[], notes=[]))
        quiet, telling = _notes(session, mirror)
        (telling if result.stop or result.held else quiet).write(ending)


def _notes(session: Session, mirror: Mirror) -> tuple[Note[_Ending], Note[_Ending]]:
    """An ending that says nothing of upstream is kept apart, to last where a private upstream's notes do not."""
    key, sides = f"{session.config.file} {mirror.name}", session.sides
    return Note(_Ending, key, [sides.destination.label]), Note(_Ending, key, sides.sources(mirror))


def _inputs(session: Session, mirror: Mirror) -> str:
    sides, wanted = session.sides, session.config.destination
    tips = [sides.polled(mirror).tip, sides.destination.tip]
    if wanted.deliver == "pull-request":
        tips.append(sides.hosted_destination.heads().get(f"refs/heads/{branch_of(sides.destination, mirror)}"))
    return digest(tips, mirror, wanted, session.command(mirror, ["sync"]))
