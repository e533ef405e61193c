"""Folding events into a few lines."""

import posixpath
from collections.abc import Iterable, Sequence
from typing import get_args

from bot.audit.records import AuditEvent, EventKind, SummaryLine

MOST_LINES_OF_A_KIND = 6


def summarize(events: Iterable[AuditEvent]) -> list[SummaryLine]:
    """By kind. Tests of one folder share a line, and folders are joined until there are few enough lines."""
    by_kind: dict[str, list[AuditEvent]] = {}
    for event in events:
        by_kind.setdefault(event.event, []).append(event)
    return [line for kind in get_args(EventKind) if kind in by_kind for line in _folded(by_kind[kind])]


def _folded(events: list[AuditEvent]) -> list[SummaryLine]:
    groups: dict[tuple[str, str], list[AuditEvent]] = {}
    for event in events:
        groups.setdefault(_folders_of(event), []).append(event)
    depth = max(folder.count("/") + 1 for key in groups for folder in key)
    while len(groups) > MOST_LINES_OF_A_KIND and depth > 1:
        depth -= 1
        wider: dict[tuple[str, str], list[AuditEvent]] = {}
        for (old, new), group in groups.items():
            wider.setdefault((truncated(old, depth), truncated(new, depth)), []).extend(group)
        groups = wider
    return sorted(map(_line, groups.values()), key=lambda line: (-line.tests, line.path))


def _folders_of(event: AuditEvent) -> tuple[str, str]:
    """Where from, and where to. A folder that moved with its subfolders is one move."""
    old, new = (event.from_path or "").rpartition("/")[0], (event.path or "").rpartition("/")[0]
    while old != new and "/" in old and "/" in new and posixpath.basename(old) == posixpath.basename(new):
        old, new = posixpath.dirname(old), posixpath.dirname(new)
    return old, new


def truncated(folder: str, depth: int) -> str:
    return "/".join(folder.split("/")[:depth])


def _line(events: list[AuditEvent]) -> SummaryLine:
    first = events[0]
    paths = {event.path or "(unknown)" for event in events}
    details = {event.detail for event in events}
    detail = first.detail if len(details) == 1 and first.event != "imported" else None
    # One test can be turned off many times, but each import of a path is another test.
    count = len(paths) if first.event in ("disabled", "enabled", "skipped") else len(events)
    if count == 1:
        return SummaryLine(first.event, 1, paths.pop(), first.from_path, detail)
    origins, folder = [event.from_path for event in events if event.from_path], _common(list(paths))
    origin = _common(origins) if origins else folder
    return SummaryLine(first.event, count, folder, None if origin == folder else origin, detail)


def _common(paths: Sequence[str]) -> str:
    return (posixpath.commonprefix([min(paths), max(paths)]).rpartition("/")[0] or ".") + "/"
