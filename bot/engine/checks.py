"""What must not be committed, even though it merges cleanly."""

import posixpath
from collections.abc import Sequence

from bot.engine.operations import Edit, Operation, Pick
from bot.engine.outcomes import Blocked, CommitText, Problem, Refusals
from bot.engine.tree_merge import TreeMerge
from bot.engine.view import View
from bot.git import GITATTRIBUTES, MAX_MESSAGE_BYTES, SUBMODULE, TOO_LARGE, Entry, TooLargeError, is_under, shown
from bot.git.fsck import LONGEST_ATTRIBUTES_LINE, fsck_refusal
from bot.repos import Repos
from bot.rules import Placement


def check_new_files(merge: TreeMerge, operation: Operation, refusals: Refusals) -> list[Problem]:
    """Returns the merge's own problems, or else those of the first check that finds any."""
    if merge.collisions and isinstance(operation, Pick) and (rivals := _rivals(merge, operation)):
        return rivals
    problems = merge.problems or _unfit_files(merge.repos, merge.view, merge.edits)
    if refusals and not problems:
        return [found for each in merge.changes.values() if (found := refusals.get((each.path, each.new)))]
    return problems


def check_message_size(pick: Pick) -> Blocked | None:
    if len(pick.commit.message) > MAX_MESSAGE_BYTES or any(len(x.message) > MAX_MESSAGE_BYTES for x in pick.members):
        cause = f"its message is longer than the limit of {MAX_MESSAGE_BYTES // 2**20} MiB"
        return Blocked.at(pick.commit, [Problem(b"", b"", cause)])
    return None


def check_text(view: View, pick: Pick, text: CommitText) -> Blocked | None:
    """Blocks if the message or author matches `forbid`. The stop leaves out the subject, which may hold that text."""
    for what, value in (("message", text.message), ("author", text.author or b"")):
        if found := view.content.forbidden(value):
            return Blocked(pick.commit.id[:12], pick.commit.id, [Problem(b"", b"", f"its {what} {found}")])
    return None


def _unfit_files(repos: Repos, view: View, edits: Sequence[Edit]) -> list[Problem]:
    problems, may_refuse_any = [], view.content.forbids_any or view.too_large
    for edit in edits:
        placement = view.layout.placement(edit.upstream_path)
        if not (edit.new and (may_refuse_any or (placement and placement.checked_as))):
            continue  # For speed: no check below could refuse it.
        if found := view.content.forbidden(edit.path):
            problems.append(Problem(b"", b"", f"one of its paths {found}"))  # The path itself is the secret.
        elif cause := _refusal(repos, view, edit.upstream_path, edit.new):
            problems.append(Problem(edit.upstream_path, edit.path, cause))
    return problems


def _rivals(merge: TreeMerge, pick: Pick) -> list[Problem]:
    """Names both upstream files where the rules send two to one path."""
    layout = merge.view.layout
    if layout.is_one_to_one:
        return []
    paths = {each: layout.path_of(each) for each in merge.repos.upstream.files(pick.end, layout.upstream_roots)}
    return [
        Problem(new, layout.path_of(new) or taken, f"the rules send upstream's {shown(rival)} to {shown(path)}")
        for new, taken in merge.collisions[:20]
        for rival, path in paths.items()
        if rival != new and path and is_under(path, taken)
    ]


def _refusal(repos: Repos, view: View, upstream_path: bytes, entry: Entry) -> str | None:
    placement = view.layout.placement(upstream_path)
    if entry in view.too_large and view.reads(upstream_path, entry):
        return TOO_LARGE
    try:
        if placement and placement.checked_as and (refusal := _fsck_refusal(repos, placement, entry)):
            return refusal
        if not view.content.forbids_any or entry.mode == SUBMODULE:
            return None
        if entry.oid not in repos.objects.spool:
            repos.upstream.prefetch([entry])
        found = view.content.forbidden(repos.objects.read(entry.oid))
        return found and f"its content {found}"
    except TooLargeError:
        return TOO_LARGE


def _fsck_refusal(repos: Repos, placement: Placement, entry: Entry) -> str | None:
    is_attributes = placement.checked_as == GITATTRIBUTES
    if not entry.is_regular:
        return None if is_attributes else "git does not allow a link or submodule of this name"
    repos.upstream.prefetch([entry])
    if is_attributes and len(repos.objects.read(entry.oid)) < LONGEST_ATTRIBUTES_LINE:
        return None
    return fsck_refusal(repos.scratch, posixpath.basename(placement.path), entry)
