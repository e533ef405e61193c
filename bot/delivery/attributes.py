"""Mirrored files to which git gives other attributes in the monorepo than upstream."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from bot.delivery.ending import Ending
from bot.git import GITATTRIBUTES, Entry, Tree, ancestors, join, shown
from bot.git.attributes import attributes_of
from bot.provenance import Kind

# These change a file's bytes in a checkout, so they matter even where only the monorepo sets them.
_CONVERTING = {b"eol", b"filter", b"ident", b"working-tree-encoding"}


def attribute_differences(ending: Ending, since: str | None, until: str | None) -> dict[str, list[bytes]]:
    """The files that each difference concerns. `since` and `until` are the upstream commits that the run spans.

    It looks at new files, and at all mirrored files if an attribute file has changed.
    """
    repos, layout, revision = ending.repos, ending.layout, until or ending.revision
    if not revision:
        return {}
    if since and _have_changed(ending, since, revision):
        paths = {each: layout.path_of(each) for each in repos.upstream.files(revision, layout.upstream_roots)}
    elif _may_have_attributes(ending, revision):
        paths = {each: path for path in ending.added if (each := ending.upstream_path(path))}
    else:
        return {}
    present = {each: path for each, path in paths.items() if path and ending.tree.get(path)}
    if not (upstream_files := _files_above(ending.upstream_at(revision), present)):
        return {}
    theirs = attributes_of(repos.upstream, upstream_files, present)
    ours = attributes_of(repos.monorepo, _files_above(ending.tree, present.values()), present.values())
    differences = defaultdict(list)
    for upstream_path, path in sorted(present.items()):
        if difference := _difference(theirs.get(upstream_path, {}), ours.get(path, {})):
            differences[difference].append(path)
    return differences


def _have_changed(ending: Ending, since: str, until: str) -> bool:
    """Whether the run changes the rules, or passes a change to an attribute file, be it one that stays behind."""
    if any(commit.marker.kind == Kind.RULES for commit in ending.commits):
        return True
    changes, roots = ending.changes, ending.layout.table
    if since != until and ending.repos.objects.has_commit(since):
        if _files_above(ending.upstream_at(since), roots) != _files_above(ending.upstream_at(until), roots):
            return True
        if ending.rules.mirror.exclude:
            changes = [*changes, *ending.repos.upstream.diff(since, until, list(roots))]
    return any(change.path.endswith(GITATTRIBUTES) for change in changes)


def _may_have_attributes(ending: Ending, revision: str) -> bool:
    """It saves reading upstream's folders where the monorepo's show that they hold no attribute file."""
    layout = ending.layout
    return bool(ending.added) and bool(
        ending.rules.mirror.exclude
        or not layout.is_one_to_one
        or _files_above(ending.upstream_at(revision), layout.table)
        or any(map(layout.upstream_path_of, _files_above(ending.tree, ending.added)))
    )


def _files_above(tree: Tree, paths: Iterable[bytes]) -> dict[bytes, Entry]:
    """The attribute files that can apply to these paths."""
    parents = {path.rpartition(b"/")[0] for path in paths}
    files = {join(folder, GITATTRIBUTES) for parent in parents for folder in ancestors(parent)}
    return {file: entry for file in files if (entry := tree.get(file)) and entry.is_regular}


def _difference(theirs: Mapping[bytes, bytes], ours: Mapping[bytes, bytes]) -> str | None:
    names = sorted(name for name in theirs.keys() | _CONVERTING if theirs.get(name) != ours.get(name))
    if not names:
        return None
    return f"`{_written(theirs, names)}` upstream, and `{_written(ours, names)}` here"


def _written(attributes: Mapping[bytes, bytes], names: list[bytes]) -> str:
    """As a line of `.gitattributes` would have them."""
    signs = {b"set": b"", b"unset": b"-", b"unspecified": b"!"}
    values = ((name, attributes.get(name, b"unspecified")) for name in names)
    return shown(b" ".join(signs[x] + name if x in signs else b"%s=%s" % (name, x) for name, x in values))[:200]
