"""Listing the decisions that no recomputation can prove right, for a person to review."""

from collections.abc import Iterator, Mapping

from bot.audit.verify.findings import Proof
from bot.git import shown
from bot.history import CommitRecord
from bot.provenance import Kind, Marker, Position

_Decision = tuple[str | None, bytes | None, str]  # The upstream commit, the path, and what was decided.


def list_decisions(proof: Proof, record: CommitRecord) -> None:
    """Those of one commit. A merge does not repeat the decisions of its branch."""
    markers = [x for x in record.confirmed if all(x not in each.confirmed for each in record.merged)]
    decisions = [decision for marker in markers for decision in _of_marker(proof, record, marker)]
    is_own_start = not any(x.has_jumped for x in record.merged) and all(x.kind != Kind.ADOPT for x in markers)
    if record.has_jumped and not record.before.at and is_own_start:
        decisions.append(_start(record.after.at))
    for origin, path, detail in decisions:
        proof.add("review", record.commit, origin, path, detail)


def list_stated_decisions(proof: Proof, commit: str | None, computed: Position, stated: Position) -> None:
    """Those that a checkpoint has, and no marker before it. A squash merge may have dropped the markers."""
    decisions = [_skip(each, reason) for each, reason in stated.skipped.items() if each not in computed.skipped]
    decisions += [_deletion(path) for path in stated.deleted if path not in computed.deleted]
    if stated.mapping != computed.mapping:
        decisions.append(_rules(computed, stated))
    if stated.at and not computed.at:
        decisions.append(_start(stated.at))
    for origin, path, detail in decisions:
        proof.add("review", commit, origin, path, f"only a checkpoint says that {detail}")


def _of_marker(proof: Proof, record: CommitRecord, marker: Marker) -> Iterator[_Decision]:
    before = record.before
    match marker.kind:
        case Kind.SKIP:
            yield _skip(marker.rev, marker.reason)
        case Kind.ADOPT:
            yield marker.rev, None, "a person declared that the monorepo matches this commit"
        case Kind.FOUND if not before.at:
            yield _start(marker.rev)
        case Kind.MOVED:
            for old, new in (marker.moves or {}).items():
                yield None, old, f"a person confirmed that it moved to {_folder(new)}"
        case Kind.DELETED:
            yield from map(_deletion, marker.deleted)
        case Kind.REWIND if before.at in proof.on_branch and all(x in proof.on_branch for x in marker.dropped):
            yield marker.rev, None, "it rewinds the mirror, though upstream's branch has the commits that it undoes"
        case Kind.SYNC | Kind.REPLAY if marker.target not in proof.on_branch and (marker.to or not marker.merge):
            if marker.target in proof.final.picked_commits and proof.is_published(marker.target):
                yield marker.target, None, "it was replayed from a pull request, a tag or another branch of upstream"
    if marker.paths:
        yield _rules(before, before.with_mapping_of(marker))


def _skip(commit: str, reason: str | None) -> _Decision:
    return commit, None, f"this commit was skipped: {reason or 'no reason is given'}"


def _deletion(upstream_path: bytes) -> _Decision:
    return None, None, f"upstream's {shown(upstream_path)} is to stay deleted"


def _start(commit: str | None) -> _Decision:
    return commit, None, "the mirror starts at this commit, from files that the monorepo already had"


def _rules(old: Position, new: Position) -> _Decision:
    parts = [*_differences("upstream's ", old.paths, new.paths), *_differences("", old.moves, new.moves)]
    if old.rules != new.rules:
        parts.append("`exclude`, `rename` or `replace` is different")
    return None, None, f"the rules changed: {'; '.join(parts) or 'they are stated again'}"


def _differences(whose: str, old: Mapping[bytes, bytes | None], new: Mapping[bytes, bytes | None]) -> Iterator[str]:
    for key in sorted(old.keys() | new.keys()):
        if key not in new:
            yield f"{whose}{_folder(key)} no longer goes to {_folder(old[key])}"
        elif key not in old or old[key] != new[key]:
            yield f"{whose}{_folder(key)} goes to {_folder(new[key])}"


def _folder(path: bytes | None) -> str:
    return "several places" if path is None else shown(path) or "."
