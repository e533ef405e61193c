"""Relative links that do not lead, in the monorepo, to what they lead to upstream."""

import posixpath
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from bot.delivery.ending import Ending
from bot.engine import NewCommit
from bot.git import SYMLINK, Entry, History, Tree, join, translate
from bot.rules import Layout
from bot.rules.paths import MAX_PATH_BYTES

MOST_HOPS = 40  # As on Linux.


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
    repos, earlier = ending.repos, _earlier_targets(ending)
    for path, (upstream_path, original) in originals.items():
        text, upstream_text = _text(repos.monorepo, links[path]), _text(repos.upstream, original)
        upstream_tree = ending.upstream_at(ending.revision_of(writers[path]))
        target = _target(repos.monorepo, ending.tree, path, text)
        meant = _place_of(ending.layout, _target(repos.upstream, upstream_tree, upstream_path, upstream_text))
        if not text.startswith(b"/") and (target is None or (target != meant and target not in earlier)):
            exists = target is not None and (not target or ending.tree.has(target))
            yield StrayLink(path, writers[path], target if exists else None)


def _original(ending: Ending, path: bytes, commit: NewCommit) -> tuple[bytes, Entry] | None:
    """Upstream's link, before any retargeting. None: the link is the monorepo's own."""
    upstream_path = ending.upstream_path(path)
    entry = ending.upstream_at(ending.revision_of(commit)).get(upstream_path) if upstream_path else None
    return (upstream_path, entry) if upstream_path and entry and entry.mode == SYMLINK else None


def _earlier_targets(ending: Ending) -> set[bytes | None]:
    """Where the links led that the run removes. One that only moves, and still leads there, is nothing new."""
    monorepo, tree = ending.repos.monorepo, ending.repos.tree(ending.repos.monorepo_tip)
    replaced = {x.path: x.old for x in ending.changes if x.old and x.old.mode == SYMLINK}
    monorepo.prefetch(replaced.values())
    return {_target(monorepo, tree, path, _text(monorepo, link)) for path, link in replaced.items()}


def _text(side: History, link: Entry) -> bytes:
    """A link's text, as far as any system would read it."""
    side.prefetch([link])
    objects = side.scratch.objects
    return b"/" if objects.is_too_large(link.oid) else objects.read(link.oid)[:MAX_PATH_BYTES]


def _target(side: History, tree: Tree, path: bytes, text: bytes) -> bytes | None:
    """The path that a link names. None: it is outside the repository."""
    place, names, hops = posixpath.dirname(path), deque(text.split(b"/")), 0
    while names and not text.startswith(b"/") and hops < MOST_HOPS:
        if (name := names.popleft()) != b"..":
            place = place if name == b"." else join(place, name)
            continue
        if not place:
            return None
        if (entry := tree.get(place)) and entry.mode == SYMLINK:  # The way up starts from where that link leads.
            text, hops = _text(side, entry), hops + 1
            names.extendleft(reversed([*text.split(b"/"), name]))
        place = posixpath.dirname(place)
    return None if names else place


def _place_of(layout: Layout, upstream_path: bytes | None) -> bytes | None:
    """Where upstream's file or folder is in the monorepo, if it is mirrored."""
    if upstream_path is not None and upstream_path in layout.table:
        return translate(layout.moves, layout.table[upstream_path])
    return layout.path_of(upstream_path) if upstream_path else None
