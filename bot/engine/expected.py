"""The expected files: upstream's at a position, plus what was cherry-picked, minus what was skipped.

Wherever the monorepo's mirrored files differ from these, that is a local edit.
"""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from bot.config import Mirror
from bot.engine.operations import Edit
from bot.engine.overlay import Overlay
from bot.engine.skips import Skips
from bot.engine.view import view_at
from bot.git import Entry, Tree, is_under_any, shown
from bot.provenance import Position
from bot.repos import Repos
from bot.rules import Rules, table_of

Listing = dict[bytes, Edit]  # Edits that add files, by the monorepo's path unless upstream's is asked for.


def expected_files(repos: Repos, rules: Rules, position: Position, within: Sequence[bytes] = ()) -> dict[bytes, Entry]:
    """Lists them by upstream's path, before any rewrite. By default it looks `within` the `paths` entries.

    Where a commit built on a skipped one, the file is upstream's, and what a person made of it is a local edit.
    """
    files: dict[bytes, Entry | None] = {**repos.upstream.files(position.at, within or list(position.paths))}
    picked = [each for each in position.cherry_picked if repos.upstream.fetch_commits(each.commit)]
    if position.skipped or picked:
        skips = Skips(repos, view_at(repos, rules, position), position)
        given = skips.given_at(position.at).files
        files |= given | Overlay(repos, skips.changes_of(picked), position.at).files(given)
    return {path: entry for path, entry in files.items() if entry}


def expected_listing(repos: Repos, rules: Rules, position: Position, key: str = "path") -> Listing:
    """The edits that would add the expected files to an empty monorepo, by their `path` or their `upstream_path`."""
    files = expected_files(repos, rules, position)
    return {getattr(edit, key): edit for edit in view_at(repos, rules, position).additions(files)}


def listing_diff(before: Listing, after: Listing) -> tuple[list[Edit], dict[bytes, bytes]]:
    """The edits between two listings of the same kind. A key that gets another path is returned as a rename too."""
    edits: list[Edit] = []
    renames: dict[bytes, bytes] = {}
    for key in sorted(before.keys() | after.keys()):
        old, new = before.get(key), after.get(key)
        if old and new and old.path == new.path:
            edits += [replace(new, old=old.new)] if old.new != new.new else []
            continue
        edits += [replace(old, old=old.new, new=None)] if old else []
        edits += [new] if new else []
        if old and new:
            renames[old.path] = new.path
    # Another upstream file may take over a path.
    filled = {edit.path for edit in edits if not edit.old} - set(renames.values())
    return edits, {edit.path: edit.path for edit in edits if not edit.new and edit.path in filled} | renames


def expected_paths(repos: Repos, rules: Rules, position: Position) -> dict[bytes, bytes]:
    """The monorepo's path of each expected file, by upstream's path. It reads no content."""
    files, path_of = expected_files(repos, rules, position), view_at(repos, rules, position).layout.path_of
    return {upstream_path: path for upstream_path in files if (path := path_of(upstream_path))}


def local_edits(repos: Repos, rules: Rules, position: Position, mirrors: Iterable[Mirror]) -> list[Edit]:
    """Each leads from the expected file to the monorepo's. One that adds a file has an empty `upstream_path`."""
    layout = view_at(repos, rules, position).layout
    # After a force-push, whether the expected files can still be read depends on the cache.
    has_started = position.at or position.cherry_picked
    if not has_started or not repos.upstream.is_ancestor(position.at, repos.upstream_tip):
        return []
    # A file whose path matches `forbid` can never come, and its name must not be shown.
    forbidden = view_at(repos, rules, position).content.forbidden
    expected = {path: edit for path, edit in expected_listing(repos, rules, position).items() if not forbidden(path)}
    files = repos.monorepo.files(repos.monorepo_tip, layout.mirror_roots)
    # An added file counts if it lies among this mirror's: not at the monorepo's root, and not in another mirror.
    roots = list(filter(None, position.paths.values()))
    roots += [path for rule_path, path in position.moves.items() if path and is_under_any(rule_path, roots)]
    others = [root for other in mirrors if other.name != rules.name for root in table_of(other).values() if root]
    edits = [replace(x, old=x.new, new=files.get(path)) for path, x in expected.items() if files.get(path) != x.new]
    added = (x for x in files.keys() - expected.keys() if is_under_any(x, roots) and not is_under_any(x, others))
    added = (path for path in added if not forbidden(path))
    return sorted([*edits, *(Edit(b"", path, None, files[path]) for path in added)], key=lambda edit: shown(edit.path))


def has_mirrored_files(tree: Tree, position: Position) -> bool:
    """Whether the monorepo has anything where the `paths` entries lead."""
    return any(not root or tree.has(root) for root in position.paths.values())
