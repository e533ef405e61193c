"""The text of markers and checkpoints."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, unquote_to_bytes

from bot.errors import NeedsPersonError
from bot.git import Change, Changes, Entry
from bot.provenance.position import ROOT, CherryPicked, Kind, Marker, Position, Rework, commit_or_none

SOURCE, STATE = "Mirror-Source", "Mirror-State"
COPYBARA_TRAILER = "GitOrigin-RevId"
MOST_REWORKS = 100  # A checkpoint keeps the newest.

_START = r"(?<![\w-])"
_END = rb"((?: (?!rules=)[a-z]++=[\w.~/%:-]*+)*+) rules=([0-9a-f]{8})(?!\w)"
# Each starts with its literal, for speed, and then looks back to see that no word goes before it.
_SOURCE_LINE = re.compile(rb"Mirror-Source(?<![\w-].{13}): ([\w.-]++) [\w./-]++ ([a-z]++)" + _END)
_STATE_LINE = re.compile(rb"Mirror-State(?<![\w-].{12}): ([\w.-]++)" + _END)
_COMMIT = re.compile(r"[0-9a-f]{40}|root")
_KINDS = {kind.value: kind for kind in Kind}
_CHECKABLE = (Kind.SYNC, Kind.REPLAY, Kind.RULES)  # The commit's files show whether such a marker is only quoted.
_ENTRY = re.compile(r"([0-7]{6})-([0-9a-f]{40})")
_NUMBER = re.compile(r"\d{1,10}")


def checksum_of(changes: Changes) -> str:
    """A checksum of what a commit makes of each path. It shows later whether a person has amended the commit."""
    files = ((path, changes[path].new) for path in sorted(changes))
    parts = [b"%s %s %s " % (path, new.mode, new.oid) if new else path + b"  " for path, new in files]
    return f"{zlib.crc32(b''.join(parts)):08x}"


def stated_checksum(message: bytes) -> str | None:
    """The checksum in the message's first marker."""
    found = _SOURCE_LINE.search(message)
    return _Fields(found[3]).one("sum") if found else None


def source_line(name: str, repo: str | None, marker: Marker, checksum: str | None = None) -> bytes:
    line = f"{SOURCE}: {name} {repo or '-'} {marker.kind} rev={marker.rev}"
    for key in ("after", "to", "merge", "base", "pull", "note"):
        if value := getattr(marker, key):
            line += f" {key}={value}"
    for key, commits in (("reached", marker.reached), ("dropped", marker.dropped)):
        for commit in commits:
            line += f" {key}={commit}"
    if marker.is_due:
        line += " due=1"
    if marker.reason:
        line += f" reason={_quoted(marker.reason)}"
    if marker.deleted or not marker.is_pick:
        line += _table("path", marker.paths or {}) + _table("move", marker.moves or {})
        line += _paths("deleted", marker.deleted) + _paths("refuted", marker.refuted)
    if checksum:
        line += f" sum={checksum}"
    return f"{line} rules={marker.rules}\n".encode()


def state_line(name: str, on: str | None, position: Position) -> bytes:
    line = f"{STATE}: {name} on={on or ROOT} at={position.at or ROOT}"
    line += _table("path", position.paths) + _table("move", position.moves) + _table("maybe", position.possible_moves)
    line += _paths("deleted", position.deleted)
    line += "".join(f" ahead={each.commit}:{each.base or ''}:{each.pull or ''}" for each in position.cherry_picked)
    line += "".join(f" due={each.commit}" for each in position.cherry_picked if each.is_due)
    line += "".join(f" skip={commit}:{_quoted(reason)}" for commit, reason in position.skipped.items())
    line += "".join(f" undone={commit}:{own}:{_quoted(path)}" for commit, (own, path) in position.undone.items())
    line += "".join(f" rework={_rework_text(each)}" for each in position.reworks[-MOST_REWORKS:])
    return f"{line} rules={position.rules}\n".encode()


def read_markers(message: bytes, name: str | None) -> list[Marker]:
    """The markers of the named mirror, or of any, wherever in the message they stand."""
    markers = {}
    for found in _SOURCE_LINE.finditer(message):
        if name and found[1].decode() != name:
            continue
        fields, kind = _Fields(found[3]), _KINDS.get(found[2].decode())
        if not kind or fields.is_newer:
            if name:
                raise _newer_format(name)
        elif (rev := fields.commit("rev")) and (kind in _CHECKABLE or not _is_quoted(message, found.start())):
            markers[found[0]] = Marker(
                kind,
                rev,
                found[4].decode(),
                after=fields.commit("after"),
                to=fields.commit("to"),
                merge=fields.commit("merge"),
                base=fields.commit("base"),
                pull=_number(fields.one("pull")),
                note=fields.one("note"),
                reached=fields.commits("reached"),
                dropped=fields.commits("dropped"),
                is_due=bool(fields.one("due")),
                reason=_text(fields.one("reason") or "") or None,
                paths=fields.table("path") or None,
                moves=fields.moves() or None,
                deleted=fields.paths("deleted"),
                refuted=fields.paths("refuted"),
            )
    return list(markers.values())


def mirrors_named(message: bytes) -> set[str]:
    return {found[1].decode() for found in _SOURCE_LINE.finditer(message)}


def read_checkpoints(message: bytes, name: str) -> Iterator[tuple[str | None, Position]]:
    """Each checkpoint: the monorepo commit that it describes, and the position there."""
    for found in _STATE_LINE.finditer(message):
        if found[1].decode() != name:
            continue
        fields = _Fields(found[2])
        if fields.is_newer:
            raise _newer_format(name)
        on, at, paths = fields.commit("on"), fields.commit("at"), fields.table("path")
        if on and at and paths:
            due = set(fields.commits("due"))
            picked = tuple(
                CherryPicked(commit, base if _COMMIT.fullmatch(base) else None, _number(pull), commit in due)
                for commit, base, pull in fields.lists("ahead", 3)
                if _COMMIT.fullmatch(commit)
            )
            skipped = {commit: _text(reason) for commit, reason in fields.lists("skip", 2)}
            position = Position(
                found[3].decode(),
                paths,
                commit_or_none(at),
                fields.moves(),
                picked,
                skipped,
                fields.table("maybe"),
                fields.paths("deleted"),
                {commit: (own, unquote_to_bytes(path)) for commit, own, path in fields.lists("undone", 3)},
                tuple(_rework(*items) for items in fields.lists("rework", 4)),
            )
            yield commit_or_none(on), position


def read_origins(message: bytes, trailer: str) -> list[str]:
    """The commits that Copybara-style trailers name."""
    line = f"{_START}(?:{COPYBARA_TRAILER}|{trailer})(?:: |=)([0-9a-f]{{40}})(?!\\w)"
    return [commit.decode() for commit in re.findall(line.encode(), message)]


class _Fields:
    """The `key=value` words of one line."""

    def __init__(self, text: bytes) -> None:
        self._values: dict[str, list[str]] = {}
        for field in text.decode().split():
            key, _, value = field.partition("=")
            self._values.setdefault(key, []).append(value)
        self.is_newer = self.one("format") not in (None, "1")

    def one(self, key: str) -> str | None:
        return self._values[key][0] if key in self._values else None

    def commit(self, key: str) -> str | None:
        value = self.one(key)
        return value if value and _COMMIT.fullmatch(value) else None

    def commits(self, key: str) -> tuple[str, ...]:
        return tuple(filter(_COMMIT.fullmatch, self._values.get(key, ())))

    def lists(self, key: str, length: int) -> list[list[str]]:
        return [items for value in self._values.get(key, ()) if len(items := value.split(":")) == length]

    def paths(self, key: str) -> tuple[bytes, ...]:
        return tuple(unquote_to_bytes(path) for (path,) in self.lists(key, 1))

    def table(self, key: str) -> dict[bytes, bytes]:
        return {unquote_to_bytes(old): unquote_to_bytes(new) for old, new in self.lists(key, 2)}

    def moves(self) -> dict[bytes, bytes | None]:
        return {**dict.fromkeys(self.paths("move")), **self.table("move")}


def _is_quoted(message: bytes, start: int) -> bool:
    """Whether the line starts with `>`. A squash merge may indent a marker, but it does not do that."""
    return message[message.rfind(b"\n", 0, start) + 1 : start].lstrip().startswith(b">")


def _table(key: str, table: Mapping[bytes, bytes | None]) -> str:
    return "".join(
        f" {key}={_quoted(old)}" + ("" if new is None else f":{_quoted(new)}") for old, new in sorted(table.items())
    )


def _paths(key: str, paths: Iterable[bytes]) -> str:
    return _table(key, dict.fromkeys(paths))


def _rework_text(rework: Rework) -> str:
    versions = (f"{x.mode.decode()}-{x.oid.decode()}" if x else "" for x in (rework.change.old, rework.change.new))
    return ":".join([rework.commit, _quoted(rework.change.path), *versions])


def _rework(commit: str, path: str, *versions: str) -> Rework:
    old, new = (Entry(x[1].encode(), x[2].encode()) if x else None for x in map(_ENTRY.fullmatch, versions))
    return Rework(commit, Change(unquote_to_bytes(path), old, new))


def _quoted(item: str | bytes) -> str:
    return quote(item.encode(errors="replace") if isinstance(item, str) else item)


def _text(item: str) -> str:
    return unquote_to_bytes(item).decode(errors="replace")


def _number(item: str | None) -> int | None:
    return int(item) if item and _NUMBER.fullmatch(item) else None


def _newer_format(name: str) -> NeedsPersonError:
    return NeedsPersonError(f"The provenance of `{name}` was written by a newer release of mirror. Upgrade it.")
