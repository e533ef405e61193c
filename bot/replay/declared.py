"""What upstream's `.gitmodules` declares. It counts even where the file itself is not mirrored."""

from collections.abc import Iterable

from bot.git.gitmodules import GITMODULES, Modules, read_modules
from bot.git.history import History
from bot.git.objects import SUBMODULE, Change, Entry, blob_id, is_regular
from bot.git.workbench import Workbench
from bot.rules.content import ContentRules
from bot.rules.paths import Layout


class Declared:
    def __init__(self, layout: Layout, content: ContentRules, upstream: History, bench: Workbench) -> None:
        self._layout = layout
        self._content = content
        self._upstream = upstream
        self._bench = bench
        self._read: dict[Entry, Modules | None] = {}

    def modules(self, entry: Entry | None) -> Modules | None:
        """The mirrored submodules in one version of the file, after content rewrites. None if it does not parse."""
        if not entry or entry.startswith(SUBMODULE):
            return {}
        if entry not in self._read:
            modules = read_modules(self._bench, self._rewritten(entry))
            self._read[entry] = modules and {
                path: module for path, module in modules.items() if self._layout.place(path) is not None
            }
        return self._read[entry]

    def mirrored(self, changes: Iterable[Change]) -> list[Change]:
        """The changes that concern the monorepo: to mirrored files, or to what is declared of mirrored submodules."""
        place = self._layout.place
        return [
            change
            for change in changes
            if place(change[0]) is not None
            or (change[0] == GITMODULES and self.modules(change[1]) != self.modules(change[2]))
        ]

    def _rewritten(self, entry: Entry) -> Entry:
        self._upstream.need([entry])
        rewrites = self._content.rewrites(GITMODULES)
        if not rewrites or not is_regular(entry):
            return entry
        text = self._bench.objects.read(blob_id(entry))
        for rewrite in rewrites:
            text = rewrite(text)
        return entry[:7] + self._bench.objects.write(text)


def redeclaration(changes: Iterable[Change]) -> Change | None:
    """The change to upstream's `.gitmodules`, which is work for the monorepo even with no edit of a file."""
    for change in changes:
        if change[0] == GITMODULES:
            return change
    return None
