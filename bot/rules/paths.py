"""Where an upstream path belongs in the monorepo."""

import posixpath
import re
from collections.abc import Mapping
from functools import cache

from msgspec import Struct

from bot.config import FILE_NAME, Mirror
from bot.forge import CI_FOLDERS
from bot.git import GITATTRIBUTES, GITMODULES, below, encode, is_under, join, longest_match, shown, translate
from bot.rules.patterns import glob_matcher, replacer

MAX_PATH_BYTES = 4096
MAX_PATH_DEPTH = 200

PathTable = Mapping[bytes, bytes]  # The `paths` of `mirror.toml`: from upstream's path to the monorepo's.
Moves = Mapping[bytes, bytes | None]  # From where the rules put a path to where the monorepo took it. None: ambiguous.

# What `git fsck` takes for `.git`, on NTFS too, after dropping the code points that HFS+ ignores.
_UNSAFE = re.compile(rb"/\.{0,2}/|[/\\](?:\.git|git~1)[. ]*[/\\:]")
_IGNORED_BY_HFS = re.compile(rb"\xe2\x80[\x8c-\x8f\xaa-\xae]|\xe2\x81[\xaa-\xaf]|\xef\xbb\xbf")
_MODULES_NAME = rb"(?:\A|[/\\])(?:\.gitmodules|gitmod~[1-4]|gi7eba~[1-9])[. ]*"
_MODULES_FOLDER = re.compile(_MODULES_NAME + rb"/")
_CHECKED_FILES = {
    GITMODULES: re.compile(_MODULES_NAME + rb"(?::[^/]*)?\Z"),
    GITATTRIBUTES: re.compile(rb"(?:\A|[/\\])(?:\.gitattributes|gitatt~[1-4]|gi7d29~[1-9])[. ]*(?::[^/]*)?\Z"),
}
_LFSCONFIG = b".lfsconfig"
_STEERING = (*CI_FOLDERS, _LFSCONFIG, FILE_NAME.encode())  # What controls the monorepo's CI, LFS or this bot.


def table_of(mirror: Mirror) -> dict[bytes, bytes]:
    return {git_path(upstream_path): git_path(path) for upstream_path, path in mirror.paths.items()}


def mirror_roots(table: PathTable, moves: Moves) -> list[bytes]:
    """The monorepo's files and folders under which all mirrored files lie."""
    return [*table.values(), *(path for path in moves.values() if path is not None)]


def git_path(path: str) -> bytes:
    """A clean path of `mirror.toml`, as git has it. The root is empty."""
    return b"" if path == "." else encode(path)


def _folded(path: bytes) -> bytes:
    return (path if path.isascii() else _IGNORED_BY_HFS.sub(b"", path)).lower()


def _may_name_gits_own(folded: bytes) -> bool:
    return b".git" in folded or b"~" in folded


class Placement(Struct, frozen=True, gc=False):
    """What the rules say about one upstream file."""

    path: bytes  # In the monorepo.
    refusal: str | None = None  # Why nothing may be written there.
    checked_as: bytes | None = None  # `git fsck` reads a file there as a .gitmodules or a .gitattributes.


class Layout:
    """Maps upstream's paths to the monorepo's: by `paths`, `exclude` and `rename`, and then by the monorepo's moves."""

    def __init__(self, mirror: Mirror, table: PathTable, moves: Moves, config_path: bytes | None = None) -> None:
        self.table = table
        self.moves = moves
        self.is_one_to_one = len(table) == 1 and not mirror.rename and not moves
        self.upstream_roots = [*table, GITMODULES]  # What to read of upstream.
        self.mirror_roots = mirror_roots(table, moves)
        self.placement = cache(self._placement)
        self._is_excluded = glob_matcher(mirror.exclude)
        self._renames = [replacer(rule) for rule in mirror.rename]
        self._steering = (*_STEERING, *([config_path.lower()] if config_path else []))

    def rule_path(self, upstream_path: bytes) -> bytes | None:
        """Where the rules put a file, if the monorepo has not moved it. None: it is not mirrored."""
        key = longest_match(self.table, upstream_path)
        if key is None or self._is_excluded(upstream_path):
            return None
        rest = below(upstream_path, key)
        if rest:
            for rename in self._renames:
                rest = rename(rest)
        # A single file that is mapped to the root keeps its name.
        return join(self.table[key], rest) or posixpath.basename(upstream_path)

    def path_of(self, upstream_path: bytes) -> bytes | None:
        """Where a file is now. After an ambiguous move: where the rules put it."""
        placement = self.placement(upstream_path)
        return placement.path if placement else None

    def refusal_of(self, upstream_path: bytes) -> str | None:
        placement = self.placement(upstream_path)
        return placement.refusal if placement else None

    def folder_of(self, upstream_folder: bytes) -> bytes | None:
        """Where a folder is now, `rename` aside."""
        if longest_match(self.table, upstream_folder) is None:
            return None
        return translate(self.moves, translate(self.table, upstream_folder))

    def upstream_path_of(self, path: bytes) -> bytes | None:
        """The one upstream path that leads to `path`, if the rules can be read backward."""
        moves = self.moves.items()
        unmoved = [join(old, below(path, to)) for old, to in moves if to is not None and is_under(path, to)]
        candidates = {
            join(upstream_root, below(rule_path, root))
            for rule_path in unmoved or [path]
            for upstream_root, root in self.table.items()
            if is_under(rule_path, root)
        }
        found = [candidate for candidate in candidates if self.path_of(candidate) == path]
        return found[0] if len(found) == 1 else None

    def has_ambiguous_move(self, upstream_path: bytes) -> bool:
        return bool(self.moves) and translate(self.moves, self.rule_path(upstream_path) or b"") is None

    def was_moved_alone(self, upstream_path: bytes) -> bool:
        """Whether the monorepo moved this one file, as opposed to a folder above it."""
        return bool(self.moves) and self.rule_path(upstream_path) in self.moves

    def retarget(self, link: bytes, text: bytes) -> bytes:
        """The text of a relative link, changed only if the rules would make it point elsewhere."""
        target = posixpath.normpath(posixpath.join(b"/upstream", posixpath.dirname(link), text))
        if text.startswith(b"/") or not is_under(target, b"/upstream"):
            return text
        upstream_path = below(target, b"/upstream")
        rule_path = self.table[upstream_path] if upstream_path in self.table else self.rule_path(upstream_path)
        if rule_path is None:
            return text
        folder = posixpath.join(b"/monorepo", posixpath.dirname(self.rule_path(link) or b""))
        wanted = join(b"/monorepo", rule_path)
        return text if posixpath.normpath(posixpath.join(folder, text)) == wanted else posixpath.relpath(wanted, folder)

    def _placement(self, upstream_path: bytes) -> Placement | None:
        """None: the file is not mirrored."""
        path = self.rule_path(upstream_path)
        if path is None:
            return None
        path = (self.moves and translate(self.moves, path)) or path
        if path == GITMODULES or (path == _LFSCONFIG and not self._leads_into(upstream_path, path)):
            return None  # The monorepo has its own submodules, and its own LFS store.
        folded = _folded(path)
        if (refusal := self._refusal(upstream_path, path, folded)) or not _may_name_gits_own(folded):
            return Placement(path, refusal)
        return Placement(path, None, next((name for name, form in _CHECKED_FILES.items() if form.search(folded)), None))

    def _refusal(self, upstream_path: bytes, path: bytes, folded: bytes) -> str | None:
        if len(path) > MAX_PATH_BYTES or path.count(b"/") >= MAX_PATH_DEPTH:
            return f"the path is past the limit of {MAX_PATH_BYTES} bytes or {MAX_PATH_DEPTH} levels"
        if _UNSAFE.search(b"/%s/" % folded) or (_may_name_gits_own(folded) and _MODULES_FOLDER.search(folded)):
            return "git does not allow this path"
        for steering in self._steering if folded.startswith(self._steering) else ():
            if is_under(folded, steering) and not self._leads_into(upstream_path, steering):
                return f"`{shown(steering)}` steers the monorepo, and no `paths` entry names that place"
        return None

    def _leads_into(self, upstream_path: bytes, folder: bytes) -> bool:
        """Whether the file's `paths` entry itself names `folder`, or something in it."""
        return is_under(self.table[longest_match(self.table, upstream_path) or b""].lower(), folder)
