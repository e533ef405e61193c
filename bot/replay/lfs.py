"""LFS files among the drafts: their objects go first, and the monorepo must take them for what they are.

This looks at a whole run at once, so that objects move in batches. What it refuses stops the next try of the run.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from bot.git.attributes import GITATTRIBUTES, Question, attribute_files, in_lfs, lfs_line, question
from bot.git.lfs_pointer import Pointer, pointers_among
from bot.git.lfs_transfer import Transfer, upload_unpushed
from bot.git.local import LocalRepository
from bot.git.objects import MAX_READ_BYTES, Entry, TooLargeError, blob_id, is_regular
from bot.provenance.position import commit_or_none
from bot.replay.context import Context
from bot.replay.step import Landing, Problem, Refusals
from bot.replay.write import Draft
from bot.rules.content import ContentRules
from bot.rules.patterns import shown


class _File(NamedTuple):
    landing: Landing  # To refuse if the file cannot land.
    source: bytes
    place: bytes
    pointer: Pointer
    is_new: bool  # Not just moved.
    here: Question  # In the monorepo, after the commit.
    there: Question  # Where it came from: upstream, or for `mirror move` the monorepo before the commit.
    from_upstream: bool


class Lfs:
    """Lasts through the tries of one run."""

    def __init__(self, *, dry_run: bool) -> None:
        """A dry run makes the checks that need no object."""
        self._dry_run = dry_run
        self.refusals: Refusals = {}
        self._stored: set[Pointer] = set()

    def admits(self, context: Context, drafts: Sequence[Draft]) -> bool:
        """Whether the drafts may be published, their objects being in the monorepo's store. Else `refusals` grew."""
        files = _pointer_files(context, drafts) if self._has_blobs(context, drafts) else []
        refused = dict(_foreign_filters(context, drafts)) or (self._deliver(context, files) if files else {})
        self.refusals |= refused
        if not (refused or self._dry_run):
            upload_unpushed(context.monorepo.repository)
        return not refused

    def _has_blobs(self, context: Context, drafts: Sequence[Draft]) -> bool:
        """A real run has fetched them by now. A dry run does so only if there may be something to refuse."""
        if self._dry_run and context.upstream.repository.partial:
            if not _may_use_lfs(context, drafts):
                return False
            context.upstream.need(new for draft in drafts for *_, new in draft.edits)
        return True

    def _deliver(self, context: Context, files: list[_File]) -> Refusals:
        tip = context.tree(context.upstream_tip)
        at_tip = {file.source: question(tip, file.source) for file in files if file.from_upstream}
        theirs = [*(file.there for file in files if file.from_upstream), *at_tip.values()]
        ours = [*(file.here for file in files), *(file.there for file in files if not file.from_upstream)]
        tracked = in_lfs(context.bench, context.upstream, theirs) | in_lfs(context.bench, context.monorepo, ours)
        refused = {f.landing: Problem(f.source, f.place, cause) for f in files if (cause := _flaw(f, tracked))}
        if refused or self._dry_run:
            return refused
        # A pointer that no attribute puts in LFS may be a test's sample. Its object goes along only if there is one.
        new = [file for file in files if file.is_new and file.pointer.size]
        needed = [file for file in new if tracked & {file.here, at_tip.get(file.source)}]
        pointers = [each for each in dict.fromkeys(f.pointer for f in needed + new) if each not in self._stored]
        objection = partial(_forbidden, ContentRules(context.mirror))
        transfer = Transfer(context.bench, context.upstream.repository, context.monorepo, objection)
        failed = dict(transfer.failures(pointers))
        self._stored.update(pointer for pointer in pointers if pointer not in failed)
        return {
            file.landing: Problem(file.source, file.place, f"its LFS object {file.pointer.oid} {failed[file.pointer]}")
            for file in needed
            if file.pointer in failed
        }


def _flaw(file: _File, tracked: set[Question]) -> str | None:
    if file.there in tracked and file.here not in tracked:
        return (
            "it is in LFS, and the monorepo would take its pointer for the file. "
            f"Commit this line, or a wider one, to the monorepo's .gitattributes:\n    {shown(lfs_line(file.place))}"
        )
    if file.pointer.has_extension and file.from_upstream and file.here in tracked:
        return "its LFS pointer names an extension, which is a program that upstream must not choose"
    return None


def _forbidden(content: ContentRules, file: Path) -> str | None:
    if not content.forbids_any:
        return None
    if file.stat().st_size > MAX_READ_BYTES:
        return f"cannot be searched: {TooLargeError()}"
    return content.objection(file.read_bytes())


def _may_use_lfs(context: Context, drafts: Sequence[Draft]) -> bool:
    """Whether any version of any `.gitattributes` above the drafts' files, on either side, mentions LFS."""
    upstream, places = context.upstream, {place for draft in drafts for place in draft.files}
    if not places:
        return False
    edits = [edit for draft in drafts for edit in draft.edits]
    revisions = [revision for draft in drafts if (revision := commit_or_none(draft.marker.rev))]
    above_sources = [file for source in {edit[0] for edit in edits} for file in attribute_files(source)]
    above_places = [file for place in places for file in attribute_files(place)]
    theirs = [(place, old, new) for _, place, old, new in edits]
    if above_sources and revisions:
        later = upstream.commits(zip(revisions[1:], revisions, strict=False), above_sources)
        theirs += upstream.diff(None, revisions[0], above_sources)
        theirs += [change for commit in later for change in commit.changes]
    ours = context.monorepo.diff(None, context.monorepo_tip, above_places)
    for side, changes in ((upstream, theirs), (context.monorepo, ours)):
        entries = {new for path, _, new in changes if new and _is_attributes(path) and is_regular(new)}
        side.need(entries)
        if any(b"lfs" in context.objects.read(blob_id(entry)) for entry in entries):
            return True
    return False


def _pointer_files(context: Context, drafts: Sequence[Draft]) -> list[_File]:
    staying = {
        index: _under_changed_attributes(context, d) for index, d in enumerate(drafts) if d.marker.kind == "rules"
    }
    entries = [new for draft in drafts for _, new in draft.files.values()]
    pointers = pointers_among(context.objects, entries + [each[3] for files in staying.values() for each in files])
    if not pointers:
        return []
    tree, upstream_at, files = context.tree(context.monorepo_tip), cache(context.tree), []
    for index, draft in enumerate(drafts):
        sources = {place: source for source, place, _, new in draft.edits if new}
        earlier = {old: question(tree, place) for place, (old, _) in draft.files.items() if old in pointers}
        for place, (_, new) in draft.files.items():
            tree.set(place, new)
        landed = [((place, new), sources.get(place), place, new) for place, (_, new) in draft.files.items() if new]
        for landing, source, place, entry in [*landed, *staying.get(index, [])]:
            if entry in pointers and tree.get(place) == entry:
                here = question(tree, place)
                revision = commit_or_none(draft.marker.rev)
                there = question(upstream_at(revision), source) if source else earlier.get(entry, here)
                is_new = landing[0] == place and entry not in earlier
                files.append(
                    _File(landing, source or there[0], place, pointers[entry], is_new, here, there, bool(source))
                )
    return files


def _under_changed_attributes(context: Context, draft: Draft) -> list[tuple[Landing, bytes, bytes, Entry]]:
    """New rules may take a `.gitattributes` away from files that stay."""
    changed = [(place, new) for place, (old, new) in draft.files.items() if old and _is_attributes(place)]
    if not changed:
        return []
    marker = draft.marker
    view = context.view(replace(context.fresh, rules=marker.rules, paths=marker.paths, moves=marker.moves))
    files = context.upstream.files(commit_or_none(marker.rev), view.layout.sources)
    staying = [
        (landing, source, place, entry)
        for source, entry in files.items()
        if (place := view.layout.place(source)) and place not in draft.files
        for landing in changed
        if place.startswith(landing[0].removesuffix(GITATTRIBUTES))
    ]
    context.upstream.need(each[3] for each in staying)
    return staying


def _foreign_filters(context: Context, drafts: Sequence[Draft]) -> Iterator[tuple[Landing, Problem]]:
    """Updating a checkout runs whichever of the user's filters an attribute names."""
    repository = context.monorepo.repository
    if not (isinstance(repository, LocalRepository) and repository.is_checked_out):
        return
    for draft in drafts:
        for source, place, _, new in draft.edits:
            if new and _is_attributes(place) and is_regular(new) and place in draft.files:
                context.upstream.need([new])
                text = re.sub(rb"(?m)^\s*#.*", b"", context.objects.read(blob_id(new)))
                for name in sorted(set(re.findall(rb"filter=([^\s\0]+)", text)) - {b"lfs"}):
                    keys = (b"filter.%s.%s" % (name, kind) for kind in (b"smudge", b"clean", b"process"))
                    if any(repository.git.attempt("config", key).out for key in keys):
                        cause = f"it would make this checkout run your filter `{shown(name)}`"
                        yield (place, draft.files[place][1]), Problem(source, place, cause)


def _is_attributes(place: bytes) -> bool:
    return place.rpartition(b"/")[2].lower() == GITATTRIBUTES
