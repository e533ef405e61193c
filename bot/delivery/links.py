"""Relative links that do not lead, in the monorepo, to what they lead to upstream."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from bot.delivery.ending import Ending
from bot.engine import NewCommit
from bot.git import SYMLINK, Change, Entry, translate
from bot.rules import Layout


class StrayLink(NamedTuple):
    path: bytes
    commit: NewCommit  # The one that gave it its text.
    target: bytes | None  # The monorepo's file or folder that it leads to. None: there is none.


def stray_links(ending: Ending) -> Iterator[StrayLink]:
    links = {x.path: x.new for x in ending.changes if x.new and x.new.mode == SYMLINK}
    if not links:
        return
    writers = {path: commit for commit in ending.commits for path in commit.changes if path in links}
    originals = {path: found for path in links if (found := _original(ending, path, writers[path]))}
    ending.repos.upstream.prefetch(entry for _, entry in originals.values())
    earlier = _earlier_targets(ending, [x for x in ending.changes if x.old and x.old.mode == SYMLINK])
    for path, (upstream_path, original) in originals.items():
        if links[path] != original:
            ending.repos.monorepo.prefetch([links[path]])
        text, upstream_text = _text(ending, links[path]), _text(ending, original)
        target, meant = _target(path, text), _place_of(ending.layout, _target(upstream_path, upstream_text))
        if not text.startswith(b"/") and (target is None or (target != meant and target not in earlier)):
            exists = target is not None and (not target or ending.tree.has(target))
            yield StrayLink(path, writers[path], target if exists else None)


def _original(ending: Ending, path: bytes, commit: NewCommit) -> tuple[bytes, Entry] | None:
    """Upstream's link, before any retargeting. None: the link is the monorepo's own."""
    upstream_path = ending.upstream_path(path)
    entry = ending.upstream_at(ending.revision_of(commit)).get(upstream_path) if upstream_path else None
    return (upstream_path, entry) if upstream_path and entry and entry.mode == SYMLINK else None


def _earlier_targets(ending: Ending, replaced: list[Change]) -> set[bytes | None]:
    """Where the links led that the run removes. One that only moves, and still leads there, is nothing new."""
    ending.repos.monorepo.prefetch(change.old for change in replaced)
    return {_target(change.path, _text(ending, change.old)) for change in replaced if change.old}


def _text(ending: Ending, link: Entry) -> bytes:
    objects = ending.repos.objects
    return b"/" if link.oid not in objects.spool and objects.is_too_large(link.oid) else objects.read(link.oid)


def _target(path: bytes, text: bytes) -> bytes | None:
    """The path that a link names. None: it is outside the repository."""
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), text))
    return None if (target + b"/").startswith((b"/", b"../")) else b"" if target == b"." else target


def _place_of(layout: Layout, upstream_path: bytes | None) -> bytes | None:
    """Where upstream's file or folder is in the monorepo, if it is mirrored."""
    if upstream_path is not None and upstream_path in layout.table:
        return translate(layout.moves, layout.table[upstream_path])
    return layout.path_of(upstream_path) if upstream_path else None
