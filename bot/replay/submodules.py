"""Keeping the mirror's entries in the monorepo's root `.gitmodules` in step with its submodules."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from bot.git.fsck import fsck_objection
from bot.git.gitmodules import GITMODULES, Module, Modules, edited, read_modules, section
from bot.git.objects import SUBMODULE, Entry, blob_id
from bot.git.tree import Tree
from bot.provenance.position import Position
from bot.replay.apply import Applier
from bot.replay.context import Context
from bot.replay.declared import redeclaration
from bot.replay.echo import Echoes
from bot.replay.given import given_files
from bot.replay.step import Problem, Step
from bot.replay.unmarked_echoes import Export, Readable
from bot.replay.view import Edit, View
from bot.replay.write import Files
from bot.rules.patterns import decode, encode, shown
from bot.rules.submodule_urls import UnfitError, carried_url, public_address

Exports = Callable[[], list[Export]]
_Change = tuple[Module | None, Module | None]


class Submodules:
    """Call it once a commit's edits are applied. `mark` is the tree's from before them."""

    def __init__(self, context: Context, tree: Tree, applier: Applier) -> None:
        self._context = context
        self._tree = tree
        self._applier = applier
        self._read: dict[Entry, Modules | None] = {}

    def follow_step(self, view: View, step: Step, edits: Sequence[Edit], mark: int, echoes: Echoes) -> list[Problem]:
        change = redeclaration(step.changes)
        if not change and not any(_is_submodule(old) or _is_submodule(new) for _, _, old, new in edits):
            return []
        old, new = change[1:] if change else [self._context.tree(step.commit.id).get(GITMODULES)] * 2
        exports = partial(echoes.exports, step)
        return self._follow(view, view.declared.modules(old), view.declared.modules(new), edits, mark, exports)

    def follow_decision(self, before: Position, after: Position, edits: Sequence[Edit]) -> list[Problem]:
        """For a change of rules, a move or a rewind."""
        return self._follow(self._context.view(after), self._at(before), self._at(after), edits, 0, list)

    def _at(self, position: Position) -> Modules | None:
        context = self._context
        if not position.base and not position.ahead:
            return {}
        if position.base and not context.objects.has_commit(position.base):
            return None
        if position.ahead:
            entry = given_files(context, position, [GITMODULES]).get(GITMODULES)
        else:
            entry = context.tree(position.base).get(GITMODULES)
        return context.view(position).declared.modules(entry)

    def _follow(
        self, view: View, old: Modules | None, new: Modules | None, edits: Sequence[Edit], mark: int, exports: Exports
    ) -> list[Problem]:
        tree, files = self._tree, self._tree.changed_since(mark)
        before, after = old or {}, new or {}
        gone = sorted(place for place, (was, now) in files.items() if _is_submodule(was) and not _is_submodule(now))
        sources = {view.layout.place(s): s for s in sorted({*before, *after}) if before.get(s) != after.get(s)}
        sources |= {place: source for source, place, _, entry in edits if _is_submodule(entry)}
        wanted = {place: source for place, source in sources.items() if place and _is_submodule(tree.get(place))}
        if not gone and not wanted:
            return []
        ours = self._modules_in(tree)
        if ours is None or tree.is_folder(GITMODULES) or (wanted and new is None):
            whose = "upstream's" if new is None else "the monorepo's"
            return [Problem(GITMODULES, GITMODULES, f"git cannot parse {whose} `.gitmodules`")]
        origins = _origins(gone, files, wanted, edits, before, after)
        changes: list[_Change] = [(ours.get(place), None) for place in gone if place not in origins.values()]
        bases: list[_Change] = []  # What would undo the monorepo's edits that clash with upstream's.
        problems, clashes = [], []
        for place in sorted({*wanted, *origins}):
            current, source = ours.get(origins.get(place, place)), wanted.get(place)
            if place in origins and place in ours:
                changes.append((ours[place], None))  # A leftover, with no submodule.
            try:
                result = current and current._replace(path=place)
                if source is not None:
                    earlier = next((s for s, p, was, _ in edits if was and p == origins.get(place)), source)
                    result, base = self._merged(place, before.get(earlier), result, after.get(source), exports)
                    if base and current:
                        bases.append((current, base._replace(path=current.path)))
                        clashes.append(place)
                if result and result != current:
                    self._check(view, result)
                    changes.append((current, result))
            except UnfitError as error:
                problems.append(Problem(source or place, place, f"it is a submodule, and {error}"))
        if problems or not any(one or other for one, other in changes):
            return problems
        if not clashes:
            tree.set(GITMODULES, self._edited(changes))
            return []
        cause = f"both sides changed the URL or branch of the submodule {shown(clashes[0])}"
        sides = self._edited(bases), tree.get(GITMODULES), self._edited(changes)
        return self._applier.ask(GITMODULES, GITMODULES, sides, cause)

    def _merged(
        self, place: bytes, old: Module | None, ours: Module | None, new: Module | None, exports: Exports
    ) -> tuple[Module, Module | None]:
        """Three-way, key by key. Where both sides changed one, it has upstream's value, and the base comes too."""
        result = base = ours or Module(place, place)
        for key in ("url", "branch"):
            was, now, have = (getattr(module, key, None) for module in (old, new, ours))
            if ours and was == now:
                continue
            now = self._carried(key, now)
            try:
                was = self._carried(key, was)
            except UnfitError:
                was = None
            if ours and (now in (was, have) or (key, now) in self._exported(place, exports)):
                continue
            result = _with(result, key, now)
            if ours and have != was:
                base = _with(base, key, was)
        return result, base if ours and base != ours else None

    def _exported(self, place: bytes, exports: Exports) -> Iterator[tuple[str, bytes | None]]:
        """The settings that only come back from the monorepo."""
        for export in exports():
            old, new = ((self._modules_in(tree) or {}).get(place) for tree in (export.before, export.after))
            for key in ("url", "branch"):
                if new and getattr(new, key) != getattr(old, key, None):
                    yield key, getattr(new, key)

    def _carried(self, key: str, value: bytes | None) -> bytes | None:
        if value is None:
            return None
        if key == "url":
            return encode(carried_url(decode(value), self._address))
        # A dot means the branch of the superproject, which was upstream.
        return encode(self._context.upstream.repository.branch or "") if value == b"." else value

    @cached_property
    def _address(self) -> str | None:
        return public_address(self._context.upstream.repository.label, self._context.repo)

    def _check(self, view: View, module: Module) -> None:
        if re.search(rb"[\x00-\x1f]", b"".join(filter(None, module))):
            raise UnfitError("its path, URL or branch has a control character")
        text, bench = section(module), self._context.bench
        if found := view.content.objection(text):
            raise UnfitError(f"its entry {found}")
        if found := fsck_objection(bench, GITMODULES, b"100644 " + bench.objects.write(text)):
            raise UnfitError(found)

    def _modules_in(self, tree: Readable) -> Modules | None:
        entry = tree.get(GITMODULES)
        if not entry:
            return {}
        if entry not in self._read:
            self._context.monorepo.need([entry])
            self._read[entry] = read_modules(self._context.bench, entry)
        return self._read[entry]

    def _edited(self, changes: list[_Change]) -> Entry | None:
        entry, bench = self._tree.get(GITMODULES), self._context.bench
        text = edited(bench, bench.objects.read(blob_id(entry)) if entry else b"", changes)
        return (entry or b"100644 ")[:7] + bench.objects.write(text) if text.strip() else None


def _is_submodule(entry: Entry | None) -> bool:
    return entry is not None and entry.startswith(SUBMODULE)


def _with(module: Module, key: str, value: bytes | None) -> Module:
    return module._replace(url=value) if key == "url" else module._replace(branch=value)


def _origins(
    gone: list[bytes], files: Files, wanted: dict[bytes, bytes], edits: Sequence[Edit], before: Modules, after: Modules
) -> dict[bytes, bytes]:
    """Where each submodule that moved was. Its entry goes along, with the monorepo's edits."""
    left = {place: source for source, place, old, _ in edits if old and place in gone}

    def identity(place: bytes, source: bytes | None, modules: Modules, side: int) -> object:
        """Upstream's name for it. `mirror move` makes no edits, but keeps ids and their order."""
        return files[place][side] if source is None else (modules[source].name if source in modules else source,)

    unclaimed = {place: identity(place, left.get(place), before, 0) for place in gone}
    origins = {}
    for place in sorted(place for place, (old, new) in files.items() if _is_submodule(new) and not _is_submodule(old)):
        sought = identity(place, wanted.get(place), after, 1)
        if origin := next((each for each, known in unclaimed.items() if known == sought), None):
            origins[place] = origin
            del unclaimed[origin]
    return origins
