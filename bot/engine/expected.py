"""The expected files: upstream's at a position, plus what was cherry-picked, minus what was skipped.

Wherever the monorepo's mirrored files differ from these, that is a local edit.
"""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from bot.config import Mirror
from bot.engine.cherry_pick import Merged, cherry_pick
from bot.engine.operations import Edit
from bot.engine.view import View, view_at
from bot.git import Change, Commit, Entry, GitError, Tree, is_under_any, net_changes, shown
from bot.provenance import ROOT, Position, Span, commit_or_none
from bot.repos import Repos
from bot.rules import Rules, table_of

Listing = dict[bytes, Edit]  # Edits that add files, by the monorepo's path unless upstream's is asked for.


def expected_files(repos: Repos, rules: Rules, position: Position, within: Sequence[bytes] = ()) -> dict[bytes, Entry]:
    """Lists them by upstream's path, before any rewrite. By default it looks `within` the `paths` entries."""
    upstream, base = repos.upstream, position.at
    files: dict[bytes, Entry | None] = {**upstream.files(base, within or list(position.paths))}
    picked = [each for each in position.cherry_picked if upstream.fetch_commits(each.commit)]
    if picked:
        files |= Overlay(repos, base, changes_of(repos, view_at(repos, rules, position), picked)).files
    if position.skipped:
        inside = {commit for each in picked for commit in commits_inside(repos, each)}
        passed = [c for c in known_skips(repos, position) if c in inside or (base and upstream.is_ancestor(c, base))]
        undoing = reverts_of(repos, view_at(repos, rules, position), passed).values()
        files |= cherry_pick(repos, [change for changes in undoing for change in changes], files, upstream).files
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
    expected = expected_listing(repos, rules, position)
    files = repos.monorepo.files(repos.monorepo_tip, layout.mirror_roots)
    # An added file counts if it lies among this mirror's: not at the monorepo's root, and not in another mirror.
    roots = list(filter(None, position.paths.values()))
    roots += [path for rule_path, path in position.moves.items() if path and is_under_any(rule_path, roots)]
    others = [root for other in mirrors if other.name != rules.name for root in table_of(other).values() if root]
    edits = [replace(x, old=x.new, new=files.get(path)) for path, x in expected.items() if files.get(path) != x.new]
    added = (x for x in files.keys() - expected.keys() if is_under_any(x, roots) and not is_under_any(x, others))
    return sorted([*edits, *(Edit(b"", path, None, files[path]) for path in added)], key=lambda edit: shown(edit.path))


def has_mirrored_files(tree: Tree, position: Position) -> bool:
    """Whether the monorepo has anything where the `paths` entries lead."""
    return any(not root or tree.has(root) for root in position.paths.values())


def known_skips(repos: Repos, position: Position) -> list[str]:
    """The skipped commits that can still be read."""
    return [commit for commit in position.skipped if repos.objects.has_commit(commit)]


def read_spans(repos: Repos, spans: Iterable[Span], within: Sequence[bytes] = ()) -> dict[Span, Commit]:
    """The last commit of each span, with all of the span's changes. Those that upstream no longer has are left out."""
    upstream, has = repos.upstream, repos.objects.has_commit
    known = [x for x in dict.fromkeys(spans) if has(x.commit) and (x.base in (None, ROOT) or has(x.base or ""))]
    # diff-tree --stdin remembers a parent that was overridden, so commits with their own parents go first.
    known.sort(key=lambda span: bool(commit_or_none(span.base)))
    pairs = [(span.commit, commit_or_none(span.base)) for span in known]
    commits = dict(zip(known, upstream.diffs(pairs, within, empty_too=True), strict=True)) if known else {}
    from_root = (span for span in known if span.base == ROOT)
    return commits | {x: replace(commits[x], changes=upstream.diff(None, x.commit, within)) for x in from_root}


def changes_of(repos: Repos, view: View, spans: Sequence[Span]) -> dict[str, list[Change]]:
    """The changes of each span to mirrored files, by its commit, in the given order."""
    commits = read_spans(repos, spans, view.layout.upstream_roots)
    if lost := next((span for span in spans if span.base and span not in commits), None):
        raise GitError(f"Cannot read upstream's commits {lost.base}..{lost.commit}.")
    return {span.commit: view.relevant(commits[span].changes) if span in commits else [] for span in spans}


def reverts_of(repos: Repos, view: View, commits: Iterable[str]) -> dict[str, list[Change]]:
    """The changes that undo each commit, newest first."""
    newest_first = sorted(commits, key=lambda commit: -repos.objects.header(commit).commit_time)
    changes = changes_of(repos, view, [Span(commit) for commit in newest_first])
    return {commit: [change.reverted() for change in batch] for commit, batch in changes.items()}


def commits_inside(repos: Repos, picked: Span) -> Collection[str]:
    """The commit, with the rest of its range or all that it merges."""
    parents = repos.objects.header(picked.commit).parents
    if not picked.base and len(parents) < 2:
        return [picked.commit]
    return repos.upstream.graph(picked.commit, beyond=commit_or_none(picked.base or parents[0]))


class Overlay:
    """The expected files at the paths that cherry-picked commits changed, kept up to date as upstream goes on."""

    def __init__(self, repos: Repos, base: str | None, picked: dict[str, list[Change]]) -> None:
        self._repos, self._base_tree = repos, repos.tree(base)
        self.waiting = dict(picked)  # Those that the position has not reached.
        self._by_path: dict[bytes, list[tuple[str, Change]]] = {}
        for commit, changes in picked.items():
            for change in changes:
                self._by_path.setdefault(change.path, []).append((commit, change))
        self._upstream = {path: self._base_tree.get(path) for path in self._by_path}
        self._stale: set[bytes] = set()
        merged = self._merged(self._upstream)
        # A change that does not apply here was brought by hand. It counts as a local edit, so upstream's still comes.
        self.files = merged.files | {path: self._upstream[path] for path in merged.conflicts}

    def advance(self, changes: list[Change], reached: Collection[str]) -> list[Change] | None:
        """What the expected files gain from upstream's next `changes`.

        None if a waiting change does not apply on top of them. The caller must then repeat them, followed by the next
        commit's. It must not net them out, or a file that was changed and changed back would keep its middle version.
        """
        for commit in reached:
            self._stale.update(change.path for change in self.waiting.pop(commit, ()))
        overlapping = {change.path: change.new for change in changes if change.path in self._upstream}
        self._upstream |= overlapping
        self._stale.update(overlapping)
        merged = self._merged(self._stale)
        if merged.conflicts:
            return None
        now = {path: merged.files.get(path, self._upstream[path]) for path in self._stale}
        gained = [Change(path, self.files[path], new) for path, new in now.items() if new != self.files[path]]
        self.files |= now
        self._stale.clear()
        return net_changes(change for change in changes if change.path not in overlapping) + gained

    def add(self, changes: Sequence[Change]) -> Merged:
        """Cherry-picks one more commit onto the expected files, unless it conflicts with them."""
        onto = {each.path: self.files.get(each.path, self._base_tree.get(each.path)) for each in changes}
        merged = cherry_pick(self._repos, changes, onto, self._repos.upstream)
        if not merged.conflicts:
            self.files |= merged.files
        return merged

    def _merged(self, paths: Iterable[bytes]) -> Merged:
        changes = [change for path in paths for commit, change in self._by_path[path] if commit in self.waiting]
        return cherry_pick(self._repos, changes, self._upstream, self._repos.upstream)
