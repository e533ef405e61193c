"""What must not be committed, even though it merges cleanly."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from bot.engine.operations import Edit, Operation, Pick
from bot.engine.outcomes import Blocked, CommitText, Problem, Refusals
from bot.engine.tree_merge import TreeMerge
from bot.engine.view import View
from bot.git import GITATTRIBUTES, MAX_MESSAGE_BYTES, SUBMODULE, TOO_LARGE, Entry, TooLargeError, is_under, shown
from bot.git.fsck import LONGEST_ATTRIBUTES_LINE, fsck_refusal
from bot.git.gitmodules import GITMODULES, read_modules
from bot.repos import Repos
from bot.rules import Layout, Placement, Rules


def check_new_files(merge: TreeMerge, operation: Operation) -> None:
    """Adds to the merge's problems. A person sees all of them at once, and never a file at a secret path."""
    if merge.collisions and isinstance(operation, Pick) and (rivals := _rivals(merge, operation)):
        posed = {problem.path: problem for problem in reversed(merge.problems)}
        named = {problem.path for problem in rivals}
        rivals = [replace(posed.get(x.path, x), upstream_path=x.upstream_path, cause=x.cause) for x in rivals]
        merge.problems = rivals + [problem for problem in merge.problems if problem.path not in named]
    if unfit := _unfit_files(merge.repos, merge.view, merge.edits):
        troubled = {problem.path for problem in merge.problems}
        merge.problems += [problem for problem in unfit if problem.path not in troubled]
    if merge.view.content.forbids_any:
        _hide_secret_paths(merge)


def check_refusals(merge: TreeMerge, refusals: Refusals) -> list[Problem]:
    found = (refusals.get((each.path, each.new)) for each in merge.changes.values())
    return [replace(problem, is_refusal=True) for problem in found if problem]


def check_persons_files(merge: TreeMerge, rules: Rules, files: Mapping[bytes, Entry | None]) -> list[Problem]:
    """Holds what a person wrote to the same checks as upstream's files."""
    # Each path stands for itself, and steering files may be written only where `paths` names them.
    table = {b"": b"", **{root: root for root in merge.view.layout.table.values()}}
    layout = Layout(replace(rules.mirror, exclude=[], rename=[]), table, {}, rules.file.path)
    changes = merge.changes
    causes = {path: _persons_refusal(merge, layout, path) for path in files if path in changes}
    causes |= dict.fromkeys(_without_entry(merge, files), "it is a submodule, and `.gitmodules` has no entry for it")
    forbidden = merge.view.content.forbidden
    return [Problem(b"", b"" if forbidden(p) else p, cause, in_resolution=True) for p, cause in causes.items() if cause]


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
        if cause := _refusal(repos, view, edit.upstream_path, edit.new):
            problems.append(Problem(edit.upstream_path, edit.path, cause))
    return problems


def _hide_secret_paths(merge: TreeMerge) -> None:
    """Turns all that concerns a path that matches `forbid` into problems that do not name it."""
    forbidden = merge.view.content.forbidden
    secrets = {edit.path: found for edit in merge.edits if edit.new and (found := forbidden(edit.path))}
    merge.leave_out(secrets)
    secrets |= {problem.path: found for problem in merge.problems if (found := forbidden(problem.path))}
    merge.problems = [
        replace(
            problem,
            upstream_path=b"" if forbidden(problem.upstream_path) else problem.upstream_path,
            cause="another file is in its way" if any(shown(x) in problem.cause for x in secrets) else problem.cause,
        )
        for problem in merge.problems
        if problem.path not in secrets
    ] + [Problem(b"", b"", f"one of its paths {found}", left_out=path) for path, found in secrets.items()]


def _persons_refusal(merge: TreeMerge, layout: Layout, path: bytes) -> str | None:
    repos, view, change = merge.repos, merge.view, merge.changes[path]
    placement = Placement(path, checked_as=GITMODULES) if path == GITMODULES else layout.placement(path)
    if change.new and not change.old and (found := view.content.forbidden(path)):
        return f"one of your paths {found}"
    if not placement or placement.refusal:
        return placement.refusal if placement else "it steers the monorepo, and no `paths` entry names that place"
    try:
        if change.new and placement.checked_as and (refusal := _fsck_refusal(repos, placement, change.new)):
            return refusal
        if change.new and view.content.forbids_any and change.new.mode != SUBMODULE:
            return _newly_forbidden(repos, view, change.old, change.new)
    except TooLargeError:
        return TOO_LARGE
    return None


def _newly_forbidden(repos: Repos, view: View, old: Entry | None, new: Entry) -> str | None:
    """Forbidden lines that the monorepo's file has already do not count, or nobody could edit that file."""
    forbidden, content = view.content.forbidden, repos.objects.read(new.oid)
    if (found := forbidden(content)) and old and old.is_regular:
        repos.monorepo.prefetch([old])
        known = set(filter(forbidden, repos.objects.read(old.oid).split(b"\n")))
        found = forbidden(b"\n".join(b"" if line in known else line for line in content.split(b"\n")))
    return found and f"its content {found}"


def _without_entry(merge: TreeMerge, files: Mapping[bytes, Entry | None]) -> Iterator[bytes]:
    """The commit's submodules that a person's files leave without an entry. `git submodule` would fail on them."""
    changed = (x for x in merge.changes.values() if x.path in files or GITMODULES in files)
    if kept := [change.path for change in changed if change.new and change.new.mode == SUBMODULE]:
        file = merge.tree.get(GITMODULES)
        merge.repos.monorepo.prefetch([file])
        modules = (read_modules(merge.repos.scratch, file) if file else None) or {}
        yield from (path for path in kept if path not in modules)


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
