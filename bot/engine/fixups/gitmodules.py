"""Keeping the mirror's entries in the monorepo's root `.gitmodules` in step with its submodules."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bot.engine.expected import expected_files
from bot.engine.exports import Export, Exports
from bot.engine.operations import ChangeRules, Edit, Operation, Pick, Rewind
from bot.engine.outcomes import Problem
from bot.engine.tree_merge import TreeMerge
from bot.engine.view import gitmodules_change, view_at
from bot.git import FILE, SUBMODULE, Change, Entry, Readable, Versions, decode, encode, fsck_refusal, shown
from bot.git.gitmodules import GITMODULES, Module, Modules, edited_modules, read_modules, section
from bot.provenance import Position
from bot.repos import Repos
from bot.rules import PathTable, Rules, UnfitError, carried_url, public_address

_Replacement = tuple[Module | None, Module | None]  # An entry as it is, and as it is to be.
_KEYS = ("url", "branch")


def fix_gitmodules(merge: TreeMerge, rules: Rules, position: Position, operation: Operation, exports: Exports) -> None:
    """Updates the file in the merge's tree, once the edits are merged. What it cannot do goes into `problems`."""
    repos = merge.repos
    if isinstance(operation, ChangeRules | Rewind):
        old, new = (_expected_submodules(repos, rules, each) for each in (position, operation.after(position)))
        merge.problems = _Fixup(repos, rules, merge).follow(old, new)
    elif isinstance(operation, Pick) and (gitmodules_change(operation.changes) or touches_submodules(merge.edits)):
        file = repos.tree(operation.commit.id).get(GITMODULES)
        change = gitmodules_change(operation.changes) or Change(GITMODULES, file, file)
        old, new = map(merge.view.submodules, (change.old, change.new))
        merge.problems = _Fixup(repos, rules, merge, partial(exports.named_by, operation)).follow(old, new)


def touches_submodules(changes: Iterable[Edit | Change]) -> bool:
    return any((x.old and x.old.mode == SUBMODULE) or (x.new and x.new.mode == SUBMODULE) for x in changes)


def _expected_submodules(repos: Repos, rules: Rules, position: Position) -> Modules | None:
    """Upstream's submodules at a position. None if they cannot be read."""
    if not position.at and not position.cherry_picked:
        return {}
    if position.at and not repos.objects.has_commit(position.at):
        return None
    tree = repos.tree(position.at)
    is_plain = not (position.cherry_picked or position.skipped)
    files = tree if is_plain else expected_files(repos, rules, position, [GITMODULES])
    return view_at(repos, rules, position).submodules(files.get(GITMODULES))


class _Fixup(Struct, frozen=True):
    """One edit of `.gitmodules`."""

    repos: Repos
    rules: Rules
    merge: TreeMerge
    exports: Callable[[], list[Export]] = list  # Called only if both sides changed an entry.

    def follow(self, old: Modules | None, new: Modules | None) -> list[Problem]:
        """Follows upstream's submodules from `old` to `new`."""
        tree, changes, edits = self.merge.tree, self.merge.changes, self.merge.edits
        before, after, path_of = old or {}, new or {}, self.merge.view.layout.path_of
        gone = sorted(x.path for x in changes.values() if _is_submodule(x.old) and not _is_submodule(x.new))
        changed = {path_of(each): each for each in sorted({*before, *after}) if before.get(each) != after.get(each)}
        changed |= {edit.path: edit.upstream_path for edit in edits if _is_submodule(edit.new)}
        wanted = {path: changed[path] for path in changed if path and _is_submodule(tree.get(path))}
        if not gone and not wanted:
            return []
        ours = self._modules_in(tree)
        if ours is None or tree.is_folder(GITMODULES) or (wanted and new is None):
            whose = "upstream's" if new is None else "the monorepo's"
            return [Problem(GITMODULES, GITMODULES, f"git cannot parse {whose} `.gitmodules`")]
        old_paths = _old_paths(self.merge, gone, wanted, before, after)
        replacements: list[_Replacement] = [(ours.get(path), None) for path in gone if path not in old_paths.values()]
        conflicts: dict[bytes, _Replacement] = {}  # By path: the monorepo's entry, and the base of its merge.
        problems = []
        for path in sorted({*wanted, *old_paths}):
            current, upstream_path = ours.get(old_paths.get(path, path)), wanted.get(path)
            if path in old_paths and path in ours:
                replacements.append((ours[path], None))  # A leftover entry, with no submodule.
            try:
                result = current and replace(current, path=path)
                if upstream_path is not None:
                    renamed = (edit.upstream_path for edit in edits if edit.old and edit.path == old_paths.get(path))
                    earlier = next(renamed, upstream_path)
                    result, base = self._merged(path, before.get(earlier), result, after.get(upstream_path))
                    if base and current:
                        conflicts[path] = current, replace(base, path=current.path)
                if result and result != current:
                    self._check(result)
                    replacements.append((current, result))
            except UnfitError as error:
                problems.append(Problem(upstream_path or path, path, f"it is a submodule, and {error}"))
        if problems or not any(map(any, replacements)):
            return problems
        if not conflicts:
            tree.set(GITMODULES, self._edited(replacements))
            return []
        cause = f"both sides changed the URL or branch of the submodule {shown(min(conflicts))}"
        versions = Versions(self._edited(list(conflicts.values())), tree.get(GITMODULES), self._edited(replacements))
        self.merge.merge_file(Edit(GITMODULES, GITMODULES, versions.base, versions.theirs), versions, cause)
        return self.merge.problems

    def _merged(
        self, path: bytes, old: Module | None, ours: Module | None, new: Module | None
    ) -> tuple[Module, Module | None]:
        """Merges one entry, key by key. Where both sides changed a key, upstream wins, and the base is returned too."""
        result = base = ours or Module(path, path)
        for key in _KEYS:
            was, now, have = (getattr(module, key, None) for module in (old, new, ours))
            if ours and was == now:
                continue
            now = self._carried(key, now)
            try:
                was = self._carried(key, was)
            except UnfitError:
                was = None
            if ours and (now in (was, have) or now in self._exported(path, key)):
                continue
            result = replace(result, **{key: now})
            if ours and have != was:
                base = replace(base, **{key: was})
        return result, base if ours and base != ours else None

    def _exported(self, path: bytes, key: str) -> Iterator[bytes | None]:
        """The values of a key that only come back from the monorepo."""
        for export in self.exports():
            old, new = ((self._modules_in(tree) or {}).get(path) for tree in (export.before, export.after))
            if new and getattr(new, key) != getattr(old, key, None):
                yield getattr(new, key)

    def _carried(self, key: str, value: bytes | None) -> bytes | None:
        """Upstream's value, as it has to read in the monorepo."""
        upstream, repo = self.repos.upstream.repository, self.rules.repo
        if value is not None and key == "url":
            base = public_address(upstream.label, repo and self.repos.forge.repo_url(repo))
            return encode(carried_url(decode(value), base))
        # A dot means the branch of the superproject, which was upstream.
        return encode(upstream.branch or "") if value == b"." else value

    def _check(self, module: Module) -> None:
        if re.search(rb"[\x00-\x1f]", b"".join(filter(None, msgspec.structs.astuple(module)))):
            raise UnfitError("its path, URL or branch has a control character")
        if found := self.merge.view.content.forbidden(section(module)):
            raise UnfitError(f"its entry {found}")
        entry = Entry(FILE, self.repos.objects.write(section(module)))
        if found := fsck_refusal(self.repos.scratch, GITMODULES, entry):
            raise UnfitError(found)

    def _modules_in(self, tree: Readable) -> Modules | None:
        parsed: dict[Entry | None, Modules | None] = self.repos.cache.setdefault(_Fixup, {None: {}})
        if (entry := tree.get(GITMODULES)) and entry not in parsed:
            self.repos.monorepo.prefetch([entry])
            parsed[entry] = read_modules(self.repos.scratch, entry)
        return parsed[entry]

    def _edited(self, replacements: list[_Replacement]) -> Entry | None:
        entry, objects = self.merge.tree.get(GITMODULES), self.repos.objects
        text = edited_modules(self.repos.scratch, objects.read(entry.oid) if entry else b"", replacements)
        return Entry(entry.mode if entry else FILE, objects.write(text)) if text.strip() else None


def _is_submodule(entry: Entry | None) -> bool:
    return entry is not None and entry.mode == SUBMODULE


def _old_paths(merge: TreeMerge, gone: list[bytes], wanted: PathTable, before: Modules, after: Modules) -> PathTable:
    """The old path of each submodule that moved, by its new path. Its entry goes along, with the monorepo's edits."""
    changes = merge.changes
    left = {edit.path: edit.upstream_path for edit in merge.edits if edit.old and edit.path in gone}

    def identity(upstream_path: bytes | None, modules: Modules, entry: Entry | None) -> object:
        """Upstream's name for a submodule. `mirror move` has no upstream paths, so there it is the commit id."""
        if upstream_path is None:
            return entry
        return modules[upstream_path].name if upstream_path in modules else upstream_path

    unclaimed = {path: identity(left.get(path), before, changes[path].old) for path in gone}
    old_paths = {}
    for path in sorted(x.path for x in changes.values() if _is_submodule(x.new) and not _is_submodule(x.old)):
        sought = identity(wanted.get(path), after, changes[path].new)
        if old_path := next((each for each, known in unclaimed.items() if known == sought), None):
            old_paths[path] = old_path
            del unclaimed[old_path]
    return old_paths
