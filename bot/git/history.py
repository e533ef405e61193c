"""Reading one repository's history from within the scratch repository."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.git.cache import CacheEntry
from bot.git.entries import MODES, SUBMODULE, Change, Entry
from bot.git.graph import Graph, Link, mainline
from bot.git.limits import MAX_FILES_PER_COMMIT, OversizeError
from bot.git.objects import EMPTY_TREE
from bot.git.process import Git
from bot.git.repository import FULL_ID, Repository
from bot.git.scratch import Scratch

_COMMIT_FORMAT = "--format=%H%n%an%n%ae%n%ad%n%B"
_RAW = ("-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
_BARE_AUTHOR = re.compile(rb"\nauthor ([^\n]*) (\d+ [+-]\d+)\n")


class Commit(Struct, frozen=True, gc=False):
    """A commit, with the changes that were asked for."""

    id: str
    changes: list[Change] = []
    author: bytes = b""  # Name <email>
    date: bytes = b""  # The author's, in seconds and zone.
    message: bytes = b""

    @property
    def label(self) -> str:
        """How a message names it."""
        return f"{self.id[:12]} ({self.subject[:100]})"

    @property
    def subject(self) -> str:
        return self.message.lstrip().partition(b"\n")[0].rstrip().decode(errors="replace")


class History:
    """The commits and files of upstream or of the monorepo. It fetches what a shallow or partial clone lacks."""

    def __init__(self, scratch: Scratch, repository: Repository) -> None:
        self.repository = repository
        self.scratch = scratch
        self.processes = scratch.processes
        # One for each side: they may share commits, and have different shallow boundaries.
        self._shallow_file = scratch.folder / f"shallow-{id(self)}"
        self.git = scratch.git.using(GIT_SHALLOW_FILE=str(self._shallow_file))
        self._present: set[Entry] = set()
        self._mentions: dict[tuple[str, str], bool] = {}
        self._read_shallow_boundary()

    def deepen(self) -> None:
        self.repository.deepen()
        self._read_shallow_boundary()

    def unshallow(self) -> None:
        while self.shallow_boundary:
            self.deepen()

    def fetch_commits(self, *commits: str) -> bool:
        """Fetches commits that the branch may not reach. False if one is gone for good."""
        has_commit = self.scratch.objects.has_commit
        if missing := [commit for commit in commits if not has_commit(commit)]:
            self.repository.fetch_commits(missing)
        return all(map(has_commit, missing))

    def as_user(self) -> Git:
        """The scratch repository with the user's credentials, to push from."""
        return Git.as_user().using(GIT_DIR=str(self.scratch.folder), GIT_SHALLOW_FILE=str(self._shallow_file))

    def graph(self, *tips: str, beyond: str | None = None) -> Graph:
        """All that `tips` reach and `beyond` does not, deepening the clone if that is needed."""
        revisions = "\n".join([*tips, *([f"^{beyond}"] if beyond else []), ""]).encode()
        while True:
            lines = self.git.text("rev-list", "--parents", "--stdin", stdin=revisions).splitlines()
            graph = {line[:40]: line[41:].split() for line in lines}
            if self.shallow_boundary.isdisjoint(graph):
                return graph
            self.deepen()

    def mainline(self, tip: str, base: str | None = None) -> list[Link]:
        return mainline(self.graph(tip, beyond=base), tip, base) or []

    def newest_first(self, tip: str) -> Iterator[str]:
        for batch in self.git.records("log", "-z", "--format=%H", tip):
            yield from map(bytes.decode, batch)

    def is_ancestor(self, ancestor: str | None, commit: str) -> bool:
        """None stands for the time before the first commit. A commit counts as its own ancestor."""
        if ancestor is None or ancestor == commit:
            return True
        return not self.git.attempt("merge-base", "--is-ancestor", ancestor, commit).code

    def merge_base(self, *commits: str) -> str | None:
        """The newest commit that all of them reach."""
        return self.git.attempt("merge-base", "--octopus", *commits).out.decode().strip() or None

    def search(
        self, text: str, tip: str, beyond: str | None = None, within: Sequence[bytes] = ()
    ) -> Iterator[tuple[str, bytes]]:
        """Id and message of each commit that mentions any line of `text`, newest first, as soon as it is found."""
        options = ("-z", "--format=%H%B", "--fixed-strings", *(f"--grep={line}" for line in text.split("\n")))
        revisions = f"{beyond}..{tip}" if beyond else tip
        for batch in self.git.using(GIT_FLUSH="1").records("log", *options, revisions, *_limited(within)):
            for record in batch:
                yield record[:40].decode(), record[40:]

    def ever_mentions(self, text: str, tip: str) -> bool:
        """Whether `search` finds anything. The cache remembers up to which commit it found nothing."""
        if (text, tip) not in self._mentions:
            cached = CacheEntry(str, f"search {text}", [self.repository.label])
            searched = cached.read() or ""
            beyond = searched if FULL_ID.fullmatch(searched) and self.scratch.objects.has_commit(searched) else None
            self._mentions[text, tip] = beyond != tip and any(self.search(text, tip, beyond))
            if not (self._mentions[text, tip] or self.shallow_boundary or beyond == tip):
                cached.write(tip)
        return self._mentions[text, tip]

    def touching(self, tip: str, path: bytes, most: int) -> list[str]:
        """The newest commits that changed `path`."""
        return self.git.text("rev-list", "--full-history", f"--max-count={most}", tip, *_limited([path])).split()

    def diffs(
        self, pairs: Iterable[tuple[str, str | None]], within: Sequence[bytes] = (), *, empty_too: bool = False
    ) -> Iterator[Commit]:
        """Each commit with its changes from the commit that it is paired with (None: its own parent, if any).

        One git process serves them all. Commits with no change `within` those paths are left out.
        """
        options = ("--stdin", "--root", "--date=raw", _COMMIT_FORMAT, "--diff-merges=first-parent", *_RAW)
        with tempfile.TemporaryFile(dir=self.scratch.folder) as request:
            request.write("".join([f"{id} {base}\n" if base else f"{id}\n" for id, base in pairs]).encode())
            count = request.tell() // 41 + 1
            request.seek(0)
            always = ["--always"] if empty_too else []
            records = self.git.records("diff-tree", *options, *always, *_limited(within), stdin=request, diffs=count)
            for commit in _parse(records):
                if commit.author == b" <>":  # Git shows nothing of an author that has no brackets.
                    raw = _BARE_AUTHOR.search(self.scratch.objects.read(commit.id.encode()).partition(b"\n\n")[0])
                    commit = replace(commit, author=raw[1], date=raw[2]) if raw else commit
                yield commit

    def commits(self, ids: Iterable[str], within: Sequence[bytes] = (), *, empty_too: bool = False) -> Iterator[Commit]:
        """Each commit with its changes from its first parent."""
        return self.diffs(((id, None) for id in ids), within, empty_too=empty_too)

    def commit(self, id: str, within: Sequence[bytes] = ()) -> Commit:
        (commit,) = self.commits([id], within, empty_too=True)
        return commit

    def diff(self, old: str | None, new: str | None, within: Sequence[bytes] = ()) -> list[Change]:
        fields, trees = list[bytes](), (old or EMPTY_TREE, new or EMPTY_TREE)
        for batch in self.git.records("diff-tree", *_RAW, *trees, *_limited(within), diffs=1):
            fields += batch
            if len(fields) > 2 * MAX_FILES_PER_COMMIT:
                raise OversizeError(new)
        return [_change(meta, path) for meta, path in zip(fields[::2], fields[1::2], strict=True)]

    def files(self, commit: str | None, within: Sequence[bytes] = ()) -> dict[bytes, Entry]:
        return {change.path: change.new for change in self.diff(None, commit, within) if change.new}

    def mentioning(self, text: bytes, commit: str, within: Sequence[bytes] = ()) -> list[bytes]:
        """The text files that hold `text` as whole words."""
        if self.repository.partial:
            self.prefetch(self.files(commit, within).values())
        outcome = self.git.attempt("grep", "-z", "-l", "-I", "-w", "-F", "-e", text, commit, *_limited(within))
        if outcome.code > 1:
            raise self.git.failure("grep", outcome.error)
        return [name[len(commit) + 1 :] for name in outcome.out.split(b"\0")[:-1]]

    def prefetch(self, entries: Iterable[Entry | None]) -> None:
        """Makes these blobs readable to any git process. Those that have to be fetched come all at once."""
        objects = self.scratch.objects
        if objects.spool:
            entries = list(entries)
            for entry in filter(None, entries):
                objects.unspool(entry.oid)
        if not self.repository.partial:
            return
        unsure = {entry for entry in entries if entry and entry.mode != SUBMODULE} - self._present
        if missing := [id.decode() for id in {entry.oid for entry in unsure} if not objects.has_blob(id)]:
            self.repository.fetch_blobs(missing)
        self._present |= unsure

    def prefetch_changes(self, changes: Iterable[Change]) -> None:
        self.prefetch(entry for change in changes for entry in (change.old, change.new))

    def _read_shallow_boundary(self) -> None:
        self.shallow_boundary = frozenset(self.repository.shallow())
        if self.shallow_boundary:
            self._shallow_file.write_text("".join(f"{id}\n" for id in self.shallow_boundary))
        else:
            self._shallow_file.unlink(missing_ok=True)


def _limited(within: Sequence[bytes]) -> list[str | bytes]:
    """A pathspec. It only saves work, so it may be wider than asked for, to fit on a command line."""
    paths = set(within)
    while len(paths) > 200:
        paths = {path.rpartition(b"/")[0] for path in paths}
    return ["--"] if b"" in paths else ["--", *sorted(paths)]


def _change(meta: bytes, path: bytes) -> Change:
    """From `:<old mode> <new mode> <old id> <new id> <status>`, read from the end."""
    old_mode, new_mode = MODES.get(meta[-97:-91]), MODES.get(meta[-90:-84])
    old = Entry(old_mode, meta[-83:-43]) if old_mode else None
    return Change(path, old, Entry(new_mode, meta[-42:-2]) if new_mode else None)


def _parse(batches: Iterator[list[bytes]]) -> Iterator[Commit]:
    commit: Commit | None = None
    changes: list[Change] = []
    meta = None
    for batch in batches:
        if commit and len(changes) > MAX_FILES_PER_COMMIT:
            raise OversizeError(commit.id)
        for record in batch:
            if meta:
                changes.append(_change(meta, record))
                meta = None
            elif record.startswith((b":", b"\n:")):
                meta = record
            else:
                if commit:
                    yield commit
                id, name, email, date, message = record.split(b"\n", 4)
                changes = []
                commit = Commit(id.decode(), changes, b"%s <%s>" % (name, email), date, message)
    if commit:
        yield commit
