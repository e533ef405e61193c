"""Knowing, from the tips alone, that a sync would end as the last one did."""

from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bot.config import Mirror
from bot.git.cache import digest, recall, remember
from bot.workflows.delivery import branch_of
from bot.workflows.pulls.holds import Dependencies
from bot.workflows.results import MirrorResult
from bot.workflows.session import Session


class _Ending(Struct):
    inputs: str
    result: MirrorResult


def known_ending(session: Session, mirror: Mirror) -> MirrorResult | None:
    inputs, ending = _inputs(session, mirror), None
    with suppress(msgspec.DecodeError):
        ending = msgspec.json.decode(recall("idle", _key(session, mirror)) or b"", type=_Ending)
    if not ending or ending.inputs != inputs or session.sides.destination.out_of_step:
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
        remember("idle", _key(session, mirror), msgspec.json.encode(ending))


def _key(session: Session, mirror: Mirror) -> str:
    return f"{session.config.file} {mirror.name}"


def _inputs(session: Session, mirror: Mirror) -> str:
    sides, wanted = session.sides, session.config.destination
    tips = [sides.polled(mirror).tip, sides.destination.tip]
    if wanted.deliver == "pull-request":
        tips.append(sides.hosted_destination.heads().get(f"refs/heads/{branch_of(sides.destination, mirror)}"))
    return digest(tips, mirror, wanted, session.command(mirror, ["sync"]))
