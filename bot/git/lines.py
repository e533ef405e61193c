"""What a change does to a file, in a form that does not depend on the rest of the file."""

from collections import Counter

from bot.git.entries import SUBMODULE, Entry
from bot.git.objects import Objects

Lines = Counter[bytes]


def line_changes(objects: Objects, old: Entry | None, new: Entry | None) -> tuple[Lines, Lines]:
    """The lines that go, and those that come. The blobs must be present.

    A file's mode, its absence, a new order of its lines and a content that is no text each count as a line.
    """
    if old == new:
        return Counter(), Counter()
    was, now = _lines(objects, old), _lines(objects, new)
    return (was - now, now - was) if was != now else (Counter([b"\norder"]), Counter([b"\norder"]))


def _lines(objects: Objects, entry: Entry | None) -> Lines:
    if not entry:
        return Counter([b"\nabsent"])
    is_readable = entry.mode != SUBMODULE and (entry.oid in objects.spool or not objects.is_too_large(entry.oid))
    text = objects.read_text(entry.oid) if is_readable else None
    return Counter([b"\n" + entry.mode, *(entry.oid if text is None else text).split(b"\n")])
