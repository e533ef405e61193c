"""The files that now differ from upstream's, and since which commit a test that upstream has is absent."""

import shlex
from collections.abc import Mapping, Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from bot.audit.verify.findings import Proof
from bot.engine import Edit, former_names, pair_renames, read_spans, view_at
from bot.git import GITMODULES, deleted_and_added, shown
from bot.history import CommitRecord
from bot.rules import glob_matcher


class _Loss(Struct, frozen=True):
    commit: str | None
    path: bytes  # As it was then.
    is_decided: bool = False


def check_local_edits(proof: Proof, edits: Sequence[Edit]) -> None:
    is_test, tip = glob_matcher(proof.rules.mirror.tests), proof.repos.tree(proof.repos.upstream_tip)
    mismatches = {(each.commit, each.path) for each in proof.findings if each.kind == "mismatch"}
    unexplained = {(each.commit, each.path) for each in proof.findings if each.kind == "unexplained"}
    absent = {edit.upstream_path: edit for edit in edits if not edit.new}
    losses = _trace_losses(proof, absent) if absent else {}
    for edit in edits:
        loss = losses.get(edit.upstream_path, _Loss(proof.last_editor.get(edit.path), edit.path))
        if (loss.commit, shown(loss.path)) in mismatches or edit.path == GITMODULES:
            continue
        is_decided = loss.is_decided or edit.upstream_path in proof.final.deleted
        is_decided = is_decided or (not (edit.new or loss.commit) and _was_decided_on(proof, edit.upstream_path))
        if not edit.new and not is_decided and is_test(edit.upstream_path) and tip.get(edit.upstream_path):
            command = shlex.join(["mirror", "confirm", shown(edit.path), "--deleted"])
            detail = f"upstream has it as {shown(edit.upstream_path)}. Restore it, or run `{command}`"
            proof.add("lost", loss.commit, None, edit.path, detail)
        elif (loss.commit, shown(loss.path)) not in unexplained:
            proof.add("local-edit", loss.commit, None, edit.path, edit.change.action)


def _was_decided_on(proof: Proof, upstream_path: bytes) -> bool:
    """Whether that was so under an earlier name. The rename of an absent file leaves no commit in the monorepo."""
    decided = {path for _, path in proof.decided}
    return any(name in decided for _, name in former_names(proof.repos.upstream, proof.final.at, upstream_path))


def _trace_losses(proof: Proof, absent: Mapping[bytes, Edit]) -> dict[bytes, _Loss]:
    """Follows each absent file back, through renames and moves, to a decision or a deletion.

    With neither, it is lost since the commit that should have brought it.
    """
    repos, records = proof.repos, proof.history.records
    spans = read_spans(repos, (x.span for record in records for x in record.confirmed if x.is_pick))
    losses: dict[bytes, _Loss] = {}
    names = dict(absent)  # Each with both of its paths as of the commit in hand.

    def path_before(record: CommitRecord, upstream_path: bytes) -> bytes | None:
        return view_at(repos, proof.rules, record.before).layout.path_of(upstream_path)

    for record in takewhile(lambda _: names, reversed(records)):
        has_moves = (record.before.paths, record.before.moves) != (record.after.paths, record.after.moves)
        for key, name in list(names.items()):
            earlier = (has_moves and path_before(record, name.upstream_path)) or name.path
            names[key] = replace(name, path=earlier)
            is_decided = (record.commit, name.upstream_path) in proof.decided
            edited = next((x for x in (name.path, earlier) if proof.last_editor.get(x) == record.commit), None)
            if is_decided or edited:
                losses[key] = _Loss(record.commit, edited or name.path, is_decided)
                del names[key]
        for commit in filter(None, (spans.get(x.span) for x in reversed(record.confirmed) if x.is_pick)):
            deleted, added = deleted_and_added(commit.changes)
            arrived = {key: name for key, name in names.items() if name.upstream_path in added}
            (renames,) = pair_renames(repos.upstream, [(deleted if arrived else {}, added)])
            old_names = {new.path: old for old, new in renames.items() if new}
            for key, name in arrived.items():
                losses[key] = _Loss(record.commit, name.path)
                if (old := old_names.get(name.upstream_path)) and (path := path_before(record, old)):
                    names[key] = replace(name, upstream_path=old, path=path)
    return losses
