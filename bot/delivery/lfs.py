"""LFS files in new commits: their objects are uploaded first, and the monorepo has to track them as LFS files.

It looks at a whole run at once, so that objects move in batches. What it refuses blocks the next try of the run.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain, product
from pathlib import Path

from msgspec import Struct

from bot.engine import Edit, NewCommit, Problem, view_at
from bot.git import Entry, LocalRepository, Pointer, Transfer, pointers_among, shown, upload_unpushed
from bot.git.attributes import GITATTRIBUTES, AttributeQuery, attribute_files, attribute_query, in_lfs, lfs_line
from bot.git.objects import MAX_READ_BYTES, TOO_LARGE
from bot.provenance import Kind, Position, commit_or_none
from bot.repos import Repos
from bot.rules import ContentRules, Rules

_Key = tuple[bytes, Entry | None]  # The path and file to refuse.


class _LfsFile(Struct, frozen=True):
    """A pointer in a new commit."""

    key: _Key
    upstream_path: bytes | None  # None: the monorepo had it, and it only moves.
    pointer: Pointer
    is_new: bool
    here: AttributeQuery  # In the monorepo, after the commit.
    there: AttributeQuery  # Where it came from: upstream, or the monorepo before the commit.

    def problem(self, cause: str) -> Problem:
        return Problem(self.upstream_path or self.there.path, self.here.path, cause)


class Lfs:
    """The LFS checks and uploads of one run, through all its tries. A dry run makes only the checks."""

    def __init__(self, *, dry_run: bool) -> None:
        self._dry_run = dry_run
        self._stored: set[Pointer] = set()
        self.refusals: dict[_Key, Problem] = {}

    def check_and_upload(self, repos: Repos, rules: Rules, commits: Sequence[NewCommit]) -> bool:
        """Uploads the commits' objects, and says whether they may be published. If not, `refusals` has the reasons."""
        files = _lfs_files(repos, rules, commits) if self._fetch_pointers(repos, commits) else []
        refused = dict(_foreign_filters(repos, commits)) or (self._upload(repos, rules, files) if files else {})
        self.refusals |= refused
        if not (refused or self._dry_run):
            upload_unpushed(repos.monorepo.repository)
        return not refused

    def _fetch_pointers(self, repos: Repos, commits: Sequence[NewCommit]) -> bool:
        """Whether to look for pointers. A dry run lacks the blobs, and fetches them only if LFS may be in use."""
        if self._dry_run and repos.upstream.repository.partial:
            if not _may_use_lfs(repos, commits):
                return False
            repos.upstream.prefetch(edit.new for commit in commits for edit in commit.edits)
        return True

    def _upload(self, repos: Repos, rules: Rules, files: list[_LfsFile]) -> dict[_Key, Problem]:
        tip = repos.tree(repos.upstream_tip)
        at_tip = {file.upstream_path: attribute_query(tip, file.upstream_path) for file in files if file.upstream_path}
        theirs = [*(file.there for file in files if file.upstream_path), *at_tip.values()]
        ours = [*(file.here for file in files), *(file.there for file in files if not file.upstream_path)]
        tracked = in_lfs(repos.upstream, theirs) | in_lfs(repos.monorepo, ours)
        refused = {file.key: file.problem(cause) for file in files if (cause := _refusal(file, tracked))}
        if refused or self._dry_run:
            return refused
        # A pointer that no attribute puts in LFS may be a test's sample. Its object is uploaded only if there is one.
        new = [file for file in files if file.is_new and file.pointer.size]
        needed = [file for file in new if tracked & {file.here, at_tip.get(file.upstream_path or b"")}]
        pointers = [each for each in dict.fromkeys(file.pointer for file in needed + new) if each not in self._stored]
        check = partial(_forbidden, ContentRules(rules.mirror))
        failed = dict(Transfer(repos.scratch, repos.upstream.repository, repos.monorepo, check).run(pointers))
        self._stored.update(pointer for pointer in pointers if pointer not in failed)
        lost = (file for file in needed if file.pointer in failed)
        return {file.key: file.problem(f"its LFS object {file.pointer.oid} {failed[file.pointer]}") for file in lost}


def _refusal(file: _LfsFile, tracked: set[AttributeQuery]) -> str | None:
    if file.there in tracked and file.here not in tracked:
        line = shown(lfs_line(file.here.path))
        advice = f"Commit this line, or a wider one, to the monorepo's .gitattributes:\n    {line}"
        return f"it is in LFS, and the monorepo would take its pointer for the file. {advice}"
    if file.pointer.has_extension and file.upstream_path and file.here in tracked:
        return "its LFS pointer names an extension, which is a program that upstream must not choose"
    return None


def _forbidden(content: ContentRules, file: Path) -> str | None:
    if not content.forbids_any:
        return None
    if file.stat().st_size > MAX_READ_BYTES:
        return f"cannot be searched: {TOO_LARGE}"
    return content.forbidden(file.read_bytes())


def _may_use_lfs(repos: Repos, commits: Sequence[NewCommit]) -> bool:
    """Whether any version of any `.gitattributes` above the changed files, on either side, mentions LFS."""
    upstream, paths = repos.upstream, {path for commit in commits for path in commit.changes}
    if not paths:
        return False
    edits = [edit for commit in commits for edit in commit.edits]
    revisions = [revision for commit in commits if (revision := commit_or_none(commit.marker.rev))]
    above = [file for each in {edit.upstream_path for edit in edits} for file in attribute_files(each)]
    theirs = [edit.change for edit in edits]
    if above and revisions:
        later = upstream.diffs(zip(revisions[1:], revisions, strict=False), above)
        theirs += chain(upstream.diff(None, revisions[0], above), *(commit.changes for commit in later))
    ours = repos.monorepo.diff(None, repos.monorepo_tip, [file for path in paths for file in attribute_files(path)])
    for side, changes in ((upstream, theirs), (repos.monorepo, ours)):
        entries = {each.new for each in changes if each.new and _is_attributes(each.path) and each.new.is_regular}
        side.prefetch(entries)
        if any(b"lfs" in repos.objects.read(entry.oid) for entry in entries):
            return True
    return False


def _lfs_files(repos: Repos, rules: Rules, commits: Sequence[NewCommit]) -> list[_LfsFile]:
    staying = [_under_changed_attributes(repos, rules, commit) for commit in commits]
    entries = [change.new for commit in commits for change in commit.changes.values()]
    pointers = pointers_among(repos.objects, entries + [edit.new for found in staying for _, edit in found])
    if not pointers:
        return []
    tree, upstream_at, files = repos.tree(repos.monorepo_tip), cache(repos.tree), []
    for index, commit in enumerate(commits):
        changes, revision = commit.changes.values(), commit_or_none(commit.marker.rev)
        upstream_paths = {edit.path: edit.upstream_path for edit in commit.edits if edit.new}
        earlier = {change.old: attribute_query(tree, change.path) for change in changes if change.old in pointers}
        tree.update(changes)
        written = [((x.path, x.new), Edit(upstream_paths.get(x.path, b""), x.path, None, x.new)) for x in changes]
        for key, edit in [*written, *staying[index]]:
            if edit.new and edit.new in pointers and tree.get(edit.path) == edit.new:
                here, upstream_path = attribute_query(tree, edit.path), edit.upstream_path or None
                there = earlier.get(edit.new, here)
                there = attribute_query(upstream_at(revision), upstream_path) if upstream_path else there
                is_new = edit.path in commit.changes and edit.new not in earlier
                files.append(_LfsFile(key, upstream_path, pointers[edit.new], is_new, here, there))
    return files


def _under_changed_attributes(repos: Repos, rules: Rules, commit: NewCommit) -> list[tuple[_Key, Edit]]:
    """New rules may take a `.gitattributes` away from files that stay. Each such file, with that change."""
    is_rule_change = commit.marker.kind == Kind.RULES
    if not is_rule_change or not (changed := [x for x in commit.changes.values() if x.old and _is_attributes(x.path)]):
        return []
    layout = view_at(repos, rules, Position.initial(rules).with_mapping_of(commit.marker)).layout
    files = repos.upstream.files(commit_or_none(commit.marker.rev), layout.upstream_roots)
    others = [Edit(each, path, None, entry) for each, entry in files.items() if (path := layout.path_of(each))]
    staying = [
        ((change.path, change.new), edit)
        for edit, change in product(others, changed)
        if edit.path not in commit.changes and edit.path.startswith(change.path.removesuffix(GITATTRIBUTES))
    ]
    repos.upstream.prefetch(edit.new for _, edit in staying)
    return staying


def _foreign_filters(repos: Repos, commits: Sequence[NewCommit]) -> Iterator[tuple[_Key, Problem]]:
    """Refuses upstream's attributes that name a filter of the user's, since updating the checkout would run it."""
    repository = repos.monorepo.repository
    if not (isinstance(repository, LocalRepository) and repository.checked_out_in):
        return
    for commit in commits:
        for edit in commit.edits:
            if edit.new and _is_attributes(edit.path) and edit.new.is_regular and edit.path in commit.changes:
                repos.upstream.prefetch([edit.new])
                text = re.sub(rb"(?m)^\s*#.*", b"", repos.objects.read(edit.new.oid))
                for name in sorted(set(re.findall(rb"filter=([^\s\0]+)", text)) - {b"lfs"}):
                    if repository.has_filter(name):
                        cause = f"it would make this checkout run your filter `{shown(name)}`"
                        yield (edit.path, commit.changes[edit.path].new), Problem(edit.upstream_path, edit.path, cause)


def _is_attributes(path: bytes) -> bool:
    return path.rpartition(b"/")[2].lower() == GITATTRIBUTES
