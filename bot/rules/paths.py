"""Where an upstream path belongs in the monorepo."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import TypeVar

from bot.config import FILE_NAME, Mirror
from bot.git.gitmodules import GITMODULES
from bot.rules.patterns import encode, glob_matcher, replacer, shown

MAX_PATH_BYTES = 4096
MAX_PATH_DEPTH = 200

Table = Mapping[bytes, bytes]
Moves = Mapping[bytes, bytes | None]  # Where the monorepo took a ruled path. None: to no one clear place.
_Place = TypeVar("_Place", bound=bytes | None)

# What `git fsck` takes for `.git`, on NTFS too, after dropping the code points that HFS+ ignores.
_UNSAFE = re.compile(rb"/\.{0,2}/|[/\\](?:\.git|git~1)[. ]*[/\\:]")
_IGNORED_BY_HFS = re.compile(rb"\xe2\x80[\x8c-\x8f\xaa-\xae]|\xe2\x81[\xaa-\xaf]|\xef\xbb\xbf")
_MODULES_NAME = rb"(?:\A|[/\\])(?:\.gitmodules|gitmod~[1-4]|gi7eba~[1-9])[. ]*"
_MODULES_FOLDER = re.compile(_MODULES_NAME + rb"/")
_MODULES_FILE = re.compile(_MODULES_NAME + rb"(?::[^/]*)?\Z")
_ATTRIBUTES_FILE = re.compile(rb"(?:\A|[/\\])(?:\.gitattributes|gitatt~[1-4]|gi7d29~[1-9])[. ]*(?::[^/]*)?\Z")
_LFSCONFIG = b".lfsconfig"
_STEERING = (b".github", _LFSCONFIG, FILE_NAME.encode())


def table_of(mirror: Mirror) -> dict[bytes, bytes]:
    return {stored(source): stored(place) for source, place in mirror.paths.items()}


def stored(path: str) -> bytes:
    """A clean path of `mirror.toml`, as git has it. The root is empty."""
    return b"" if path == "." else encode(path)


def ancestors(path: bytes) -> Iterator[bytes]:
    """`path`, then each folder above it, the root last."""
    yield path
    while path:
        path = path.rpartition(b"/")[0]
        yield path


def is_under(path: bytes, folder: bytes) -> bool:
    return not folder or path == folder or path.startswith(folder + b"/")


def _folded(path: bytes) -> bytes:
    return (path if path.isascii() else _IGNORED_BY_HFS.sub(b"", path)).lower()


def _may_name_gits_own(folded: bytes) -> bool:
    return b".git" in folded or b"~" in folded


def join(folder: bytes, rest: bytes) -> bytes:
    return folder + b"/" + rest if folder and rest else folder or rest


def below(path: bytes, folder: bytes) -> bytes:
    return path[len(folder) + 1 :] if folder else path


def longest_match(table: Mapping[bytes, object], path: bytes) -> bytes | None:
    while path not in table:
        if not path:
            return None
        path = path.rpartition(b"/")[0]
    return path


def translate(table: Mapping[bytes, _Place], path: bytes) -> _Place | bytes:
    """`path` with its longest matching prefix replaced."""
    key = longest_match(table, path)
    if key is None:
        return path
    target = table[key]
    return target if target is None else join(target, below(path, key))


class Layout:
    """The `paths` table, excludes and renames, and on top of them the moves that the monorepo made."""

    def __init__(self, mirror: Mirror, table: Table, moves: Moves, config_path: bytes | None = None) -> None:
        self.table = table
        self.moves = moves
        self.one_to_one = len(table) == 1 and not mirror.rename and not moves
        self.refusals: dict[bytes, str] = {}  # By upstream path, once `place` was asked about it.
        self.modules_files: set[bytes] = set()  # Likewise: the places that `git fsck` reads as a `.gitmodules`,
        self.attributes_files: set[bytes] = set()  # and as a `.gitattributes`.
        self._excluded = glob_matcher(mirror.exclude)
        self._renames = [replacer(rule) for rule in mirror.rename]
        self._steering = (*_STEERING, *([config_path.lower()] if config_path else []))
        self._places: dict[bytes, bytes | None] = {}

    @property
    def sources(self) -> list[bytes]:
        """What to read of upstream. Its `.gitmodules` speaks of submodules anywhere."""
        return [*self.table, GITMODULES]

    @property
    def homes(self) -> list[bytes]:
        """The monorepo's files and folders under which all mirrored files lie."""
        return [*self.table.values(), *(place for place in self.moves.values() if place is not None)]

    def ruled(self, source: bytes) -> bytes | None:
        """Where the rules alone put an upstream file."""
        key = longest_match(self.table, source)
        if key is None or self._excluded(source):
            return None
        rest = below(source, key)
        if rest:
            for rename in self._renames:
                rest = rename(rest)
        # A single file that is mapped to the root keeps its name.
        return join(self.table[key], rest) or posixpath.basename(source)

    def place(self, source: bytes) -> bytes | None:
        """Where an upstream file is now. After an unclear move: where the rules put it."""
        try:
            return self._places[source]
        except KeyError:
            place = self.ruled(source)
        if place is not None:
            place = (self.moves and translate(self.moves, place)) or place
            if place == GITMODULES or (place == _LFSCONFIG and not self._names(source, place)):
                place = None  # The monorepo has its own submodules, and its own LFS store.
            elif refusal := self._refusal(source, place):
                self.refusals[source] = refusal
            elif _may_name_gits_own(folded := _folded(place)):
                if _MODULES_FILE.search(folded):
                    self.modules_files.add(place)
                elif _ATTRIBUTES_FILE.search(folded):
                    self.attributes_files.add(place)
        self._places[source] = place
        return place

    def folder_place(self, source: bytes) -> bytes | None:
        """Where an upstream folder is now, renames aside."""
        if longest_match(self.table, source) is None:
            return None
        return translate(self.moves, translate(self.table, source))

    def is_unclear(self, source: bytes) -> bool:
        return bool(self.moves) and translate(self.moves, self.ruled(source) or b"") is None

    def was_moved_alone(self, source: bytes) -> bool:
        return bool(self.moves) and self.ruled(source) in self.moves

    def retarget(self, link: bytes, text: bytes) -> bytes:
        """The text of a relative link, changed only if the rules would make it point elsewhere."""
        target = posixpath.normpath(posixpath.join(b"/upstream", posixpath.dirname(link), text))
        if text.startswith(b"/") or not is_under(target, b"/upstream"):
            return text
        source = below(target, b"/upstream")
        ruled = self.table[source] if source in self.table else self.ruled(source)
        if ruled is None:
            return text
        folder = posixpath.join(b"/monorepo", posixpath.dirname(self.ruled(link) or b""))
        wanted = join(b"/monorepo", ruled)
        return text if posixpath.normpath(posixpath.join(folder, text)) == wanted else posixpath.relpath(wanted, folder)

    def _refusal(self, source: bytes, place: bytes) -> str | None:
        if len(place) > MAX_PATH_BYTES or place.count(b"/") >= MAX_PATH_DEPTH:
            return f"the path is past the limit of {MAX_PATH_BYTES} bytes or {MAX_PATH_DEPTH} levels"
        folded = _folded(place)
        if _UNSAFE.search(b"/%s/" % folded) or (_may_name_gits_own(folded) and _MODULES_FOLDER.search(folded)):
            return "git does not allow this path"
        for steering in self._steering if folded.startswith(self._steering) else ():
            if is_under(folded, steering) and not self._names(source, steering):
                return f"`{shown(steering)}` steers the monorepo, and no `paths` entry names that place"
        return None

    def _names(self, source: bytes, place: bytes) -> bool:
        """Whether the `paths` entry for `source` itself leads into `place`."""
        return is_under(self.table[longest_match(self.table, source) or b""].lower(), place)
