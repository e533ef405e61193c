"""How tests flowed between folders, reduced to what one picture can show."""

import posixpath
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from bot.audit.records import AuditEvent
from bot.audit.summary import truncated

MOST_FLOWS = 18

_UPSTREAM = "upstream: "
_ENDS = {"deleted": "(deleted)", "left": "(left the rules)"}


class Flow(Struct, frozen=True):
    event: str
    source: str
    target: str
    tests: int


def flows(events: Sequence[AuditEvent]) -> list[Flow]:
    """The largest flows, at the deepest level of folders at which they still cover 80% of the tests."""
    exact = Counter(key for event in events if (key := _flow_of(event)))
    folders = {folder for key in exact for folder in key[1:]} - {*_ENDS.values()}
    theirs = {folder for folder in folders if folder.startswith(_UPSTREAM)}
    # The two sides lie at different depths, so each is counted from the folder that holds all of it.
    start = dict.fromkeys(theirs, _shared_depth(theirs))
    start |= dict.fromkeys(folders - theirs, _shared_depth(folders - theirs))
    best = exact
    for depth in range(max((folder.count("/") + 1 for folder in folders), default=0), 0, -1):
        best = Counter()
        for (kind, source, target), count in exact.items():
            source, target = (truncated(each, start.get(each, 0) + depth) for each in (source, target))
            best[kind, source, target] += count
        if sum(count for _, count in best.most_common(MOST_FLOWS)) * 5 >= best.total() * 4:
            break
    shown = best.most_common(MOST_FLOWS)
    rest: Counter[str] = Counter()
    for (kind, _, _), count in (best - Counter(dict(shown))).items():
        rest[kind] += count
    others = [Flow(kind, "(other folders)", _ENDS.get(kind, "(other folders)"), count) for kind, count in rest.items()]
    return [Flow(*key, count) for key, count in shown] + others


def _flow_of(event: AuditEvent) -> tuple[str, str, str] | None:
    if event.event == "imported":
        return event.event, _UPSTREAM + _folder(event.upstream_path), _folder(event.path)
    if event.event in _ENDS:
        return event.event, _folder(event.path), _ENDS[event.event]
    if event.from_path and _folder(event.from_path) != _folder(event.path):
        return event.event, _folder(event.from_path), _folder(event.path)
    return None


def _folder(path: str | None) -> str:
    return (path or "").rpartition("/")[0] or "."


def _shared_depth(folders: set[str]) -> int:
    return len(posixpath.commonprefix([folder.split("/") for folder in folders]))
