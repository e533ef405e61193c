"""Upstream's files as the rules show them: placed, rewritten, links retargeted."""

from collections.abc import Callable, Iterable, Mapping

from bot.git.fsck import LONGEST_ATTRIBUTES_LINE, fsck_objection
from bot.git.history import History
from bot.git.lfs_pointer import parse_pointer
from bot.git.objects import LINK, SUBMODULE, Change, Entry, TooLargeError, blob_id, is_regular
from bot.git.workbench import Workbench
from bot.replay.declared import Declared
from bot.rules.content import ContentRules
from bot.rules.paths import Layout

Edit = tuple[bytes, bytes, Entry | None, Entry | None]  # upstream path, monorepo path, old, new


class View:
    def __init__(self, layout: Layout, content: ContentRules, upstream: History, bench: Workbench) -> None:
        self.layout = layout
        self.content = content
        self._upstream = upstream
        self._bench = bench
        self._objects = bench.objects
        self.declared = Declared(layout, content, upstream, bench)
        self._rewritten: dict[tuple[object, Entry], Entry] = {}
        self._rewrites: dict[bytes, tuple[Callable[[bytes], bytes], ...]] = {}
        self._too_large: set[Entry] = set()

    def edits(self, changes: Iterable[Change]) -> list[Edit]:
        edits = []
        place_of, rewrites_any = self.layout.place, self.content.rewrites_any
        for source, old, new in changes:
            if (place := place_of(source)) is None:
                continue
            if rewrites_any or (old and old.startswith(LINK)) or (new and new.startswith(LINK)):
                old, new = old and self.entry(source, old), new and self.entry(source, new)
            if old != new:
                edits.append((source, place, old, new))
        return edits

    def listing(self, files: Mapping[bytes, Entry]) -> list[Edit]:
        """Each mirrored file, as if it were added."""
        self._upstream.need(entry for source, entry in files.items() if self.reads(source, entry))
        return self.edits((source, None, entry) for source, entry in files.items())

    def reads(self, source: bytes, entry: Entry | None) -> bool:
        """Whether showing this file takes its content."""
        if not entry or self.layout.place(source) is None:
            return False
        return entry.startswith(LINK) or (is_regular(entry) and bool(self._rewrites_of(source)))

    def entry(self, source: bytes, entry: Entry) -> Entry:
        if not self.reads(source, entry):
            return entry
        key = (source if entry.startswith(LINK) else self._rewrites_of(source), entry)
        if key not in self._rewritten:
            self._upstream.need([entry])
            self._rewritten[key] = self._rewrite(source, entry)
        return self._rewritten[key]

    def objection(self, source: bytes, place: bytes, entry: Entry) -> str | None:
        """Why this file must not land."""
        if entry in self._too_large and self.reads(source, entry):
            return str(TooLargeError())
        if place in self.layout.modules_files and not is_regular(entry):
            return "git does not allow a link or submodule of this name"
        try:
            return self._fsck_objection(place, entry) or self._forbidden(entry)
        except TooLargeError as error:
            return str(error)

    def _fsck_objection(self, place: bytes, entry: Entry) -> str | None:
        is_attributes = place in self.layout.attributes_files and is_regular(entry)
        if not is_attributes and place not in self.layout.modules_files:
            return None
        self._upstream.need([entry])
        if is_attributes and len(self._objects.read(blob_id(entry))) < LONGEST_ATTRIBUTES_LINE:
            return None
        return fsck_objection(self._bench, place.rpartition(b"/")[2], entry)

    def _forbidden(self, entry: Entry) -> str | None:
        if not self.content.forbids_any or entry.startswith(SUBMODULE):
            return None
        if blob_id(entry) not in self._objects.spool:
            self._upstream.need([entry])
        found = self.content.objection(self._objects.read(blob_id(entry)))
        return found and f"its content {found}"

    def _rewrites_of(self, source: bytes) -> tuple[Callable[[bytes], bytes], ...]:
        if source not in self._rewrites:
            self._rewrites[source] = self.content.rewrites(source)
        return self._rewrites[source]

    def _rewrite(self, source: bytes, entry: Entry) -> Entry:
        try:
            original = text = self._objects.read_text(blob_id(entry))
        except TooLargeError:
            self._too_large.add(entry)
            return entry
        if text is None or parse_pointer(text):
            return entry
        if entry.startswith(LINK):
            text = self.layout.retarget(source, text)
        else:
            for rewrite in self._rewrites_of(source):
                text = rewrite(text)
        return entry if text == original else entry[:7] + self._objects.spool.add(text)
