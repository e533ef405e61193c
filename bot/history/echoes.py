"""Echoes: upstream commits that were exported from the monorepo, and must not be applied to it again."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from bot.engine import Edit, Export, Exports, Pick, Shape, View, cherry_pick, rename_targets, view_at
from bot.forge import PullRequest
from bot.git import Change, Changes, deleted_and_added, shown
from bot.history.unmarked_echoes import UnmarkedEchoes
from bot.provenance import ROOT, Kind, Marker, Position, commit_or_none, is_bots_branch
from bot.provenance.trailers import COPYBARA_TRAILER, SOURCE, read_markers, read_origins
from bot.repos import Repos
from bot.rules import NO_RULES, Layout, Rules


class Echoes(Exports):
    """Finds the monorepo's own changes inside a pick: by the other direction's markers, or else by content."""

    def __init__(self, repos: Repos, rules: Rules, *, is_first_import: bool = False) -> None:
        """In a first import the mirror's paths are empty, so nothing can come back without a marker."""
        self._repos, self._rules, self._is_first_import = repos, rules, is_first_import
        self._hints = {word.encode() for word in (SOURCE, COPYBARA_TRAILER, rules.mirror.trailer)}
        self._ages: dict[str, int] = {}
        self._older: Iterator[str] | None = None
        self._unmarked: UnmarkedEchoes | None = None

    def edits(self, view: View, pick: Pick) -> list[Edit]:
        """Subtracts only what the monorepo's commits really changed, so that a forged marker hides nothing."""
        edits = view.edits(pick.changes)
        if not edits:
            return edits
        exports = [part for export in self.named_by(pick) for part in self._own_parts(view, pick, export)]
        if (not exports or pick.shape is not Shape.COMMIT) and (two_way := self.two_way(view, pick)):
            exports = sorted(exports + two_way.exports_in(pick), key=lambda export: -(self._age(export.commit) or 0))
        if not exports:
            return edits
        rest = (self._subtract(edit, view.layout.rule_path(edit.upstream_path) or edit.path, exports) for edit in edits)
        return [edit for edit in rest if edit.old != edit.new]

    def named_by(self, pick: Pick) -> list[Export]:
        return [each for marker in self.markers(pick) if marker.is_pick and (each := self._export(marker))]

    def ambiguities(self, view: View, pick: Pick, edits: Sequence[Edit], changes: Changes) -> dict[bytes, str]:
        if pick.out_of_order or not changes:
            return {}
        markers, two_way = self.markers(pick), self.two_way(view, pick)
        if not (markers or two_way):
            return {}
        found = _side_effects(self._repos, two_way, pick, edits, changes) if two_way else {}
        cause = _whole_commit_ambiguity(self._repos, two_way, pick, markers, self.is_ours)
        return found | dict.fromkeys(changes, cause) if cause else found

    def markers(self, pick: Pick) -> list[Marker]:
        """The markers in the pick's messages that name commits of the monorepo, oldest first."""
        message = pick.commit.message
        if pick.members:
            message = b"\n".join([message, *(member.message for member in pick.members)])
        if (pull := self._repos.pulls.known.get(pick.pull or 0)) and SOURCE.encode() not in message:
            message += self._squashed_messages(pick, pull)
        for hint in self._hints:  # Much faster than parsing, and nearly every message has none.
            if hint in message and pick.shape is not Shape.SNAPSHOT:
                break
        else:
            return []
        origins = read_origins(message, self._rules.mirror.trailer)
        markers = read_markers(message, None) or [Marker(Kind.SYNC, commit, "") for commit in origins]
        ours = [marker for marker in markers if self.is_ours(marker.as_cherry_picked().commit)]
        return sorted(ours, key=lambda marker: -(self._age(marker.rev) or 0))

    def two_way(self, view: View, pick: Pick) -> UnmarkedEchoes | None:
        """What is known around `pick` of a mirror in the other direction. None: there is no sign of one."""
        if not self._may_be_two_way:
            return None
        if not self._unmarked or self._unmarked.view.mapping != view.mapping or not self._unmarked.covers(pick):
            self._unmarked = UnmarkedEchoes(self._repos, self._rules, view, pick.start, self.is_ours)
        return self._unmarked if self._unmarked.peers else None

    def is_two_way(self, position: Position) -> bool:
        repos, view = self._repos, view_at(self._repos, self._rules, position)
        return bool(self._may_be_two_way and UnmarkedEchoes(repos, self._rules, view, position.at, self.is_ours).peers)

    def is_ours(self, commit: str) -> bool:
        """Whether the commit is on the monorepo's branch."""
        return self._age(commit) is not None

    @cached_property
    def _may_be_two_way(self) -> bool:
        if self._is_first_import or not self._repos.monorepo_tip:
            return False
        return self._repos.upstream.ever_mentions(f"{SOURCE}: ", self._repos.upstream_tip)

    def _squashed_messages(self, pick: Pick, pull: PullRequest) -> bytes:
        """The marked messages of the other direction's pull request, if upstream merged that as `pick`."""
        upstream = self._repos.upstream
        if pull.merge_commit != pick.commit.id or not is_bots_branch(pull.head_branch):
            return b""
        found = upstream.search(f"{SOURCE}: ", pull.head, pick.commit.id) if upstream.fetch_commits(pull.head) else ()
        return b"".join(b"\n" + message for _, message in found)

    def _export(self, marker: Marker) -> Export | None:
        repos = self._repos
        if not marker.base:
            parents = repos.objects.header(marker.rev).parents
            if parents and marker.rev in repos.monorepo.shallow_boundary:
                repos.monorepo.unshallow()
            return Export(marker.rev, repos.tree(parents[0] if parents else None), repos.tree(marker.rev))
        if marker.base != ROOT and not self.is_ours(marker.base):
            return None
        base = commit_or_none(marker.base)
        return Export(marker.target, repos.tree(base), repos.tree(marker.target), base)

    def _subtract(self, edit: Edit, rule_path: bytes, exports: list[Export]) -> Edit:
        """The edit, starting from a file that has the exports' changes already."""
        repos, old = self._repos, edit.old
        for export in exports:
            # Use the path that the file had when it was exported, since that commit may have moved it.
            is_here = export.before.get(edit.path) or (export.after.get(edit.path) and not export.before.get(rule_path))
            path = edit.path if is_here else rule_path
            change = Change(path, export.before.get(path), export.after.get(path))
            if change.old == change.new:
                continue
            if old not in (change.old, change.new) or change.new != edit.new:
                repos.monorepo.prefetch_changes([change])
            old = cherry_pick(repos, [change], {path: old}, repos.upstream, force=change.new == edit.new).files[path]
        return replace(edit, old=old)

    def _own_parts(self, view: View, pick: Pick, export: Export) -> list[Export]:
        """Splits an exported range or squash, to leave out the changes in it that first came from upstream."""
        two_way, monorepo = self.two_way(view, pick), self._repos.monorepo
        imported, own_marker = two_way.imported if two_way else {}, f"{SOURCE}: {self._rules.name} ".encode()
        pairs: list[tuple[str, str | None]] = [(export.commit, None)]
        if export.base:
            pairs = [(link.commit, link.previous) for link in monorepo.mainline(export.commit, export.base)]
        elif export.commit not in imported:
            return [export]
        commits = list(monorepo.diffs(pairs, view.layout.mirror_roots))
        from_upstream = {
            each.id: {x.path: x.new for x in each.changes} if own_marker in each.message else imported.get(each.id, {})
            for each in commits
        }
        mixed = {path for files in from_upstream.values() for path in files}
        parts = []
        for commit in commits:
            if changes := [change for change in commit.changes if change.path in mixed]:
                before = {x.path: from_upstream[commit.id].get(x.path, x.old) for x in changes}
                parts.append(Export(commit.id, before, {x.path: x.new for x in changes}))
        unmixed = {change.path for commit in commits for change in commit.changes} - mixed
        before, after = ({path: tree.get(path) for path in unmixed} for tree in (export.before, export.after))
        return [*parts, Export(export.commit, before, after)]

    def _age(self, commit: str) -> int | None:
        """How far back in the monorepo `commit` lies, if it is there at all."""
        repos = self._repos
        while commit not in self._ages and commit != ROOT and repos.monorepo_tip:
            if repos.objects.has_commit(commit):
                self._older = self._older or repos.monorepo.newest_first(repos.monorepo_tip)
                for older in self._older:
                    self._ages[older] = len(self._ages)
                    if older == commit:
                        return self._ages[commit]
            if not repos.monorepo.shallow_boundary:
                break
            repos.monorepo.deepen()
            self._ages, self._older = {}, None
        return self._ages.get(commit)


def _side_effects(
    repos: Repos, two_way: UnmarkedEchoes, pick: Pick, edits: Sequence[Edit], changes: Changes
) -> dict[bytes, str]:
    """The paths whose change may be a side effect of the other direction, and why."""
    found = _moved_out(repos, two_way.view.layout, pick, edits)
    for echo in two_way.echoes_in(pick):
        if echo.path in changes and not echo.is_confirmed:
            original = Change(echo.path, echo.originals[0].change.old, echo.originals[-1].change.new)
            repos.monorepo.prefetch_changes([original])
            if not repos.merger.contains(changes[echo.path].old, original, repos.monorepo):
                found[echo.path] = (
                    f"it repeats this side's {echo.originals[-1].commit[:12]}, which has since been undone. "
                    "If it is a copy that has lost its markers, sync the other direction first"
                )
    return found


def _whole_commit_ambiguity(
    repos: Repos, two_way: UnmarkedEchoes | None, pick: Pick, markers: list[Marker], is_ours: Callable[[str], bool]
) -> str | None:
    """Why the whole pick may be a side effect. `markers` are its markers that name commits of the monorepo."""
    if any(marker.kind == Kind.RULES for marker in markers):
        return "the other direction changed its rules here. Change `paths` of this mirror to match, or skip it"
    if markers and _may_be_rewritten(repos, pick, markers):
        return "it comes back changed by the other direction's `rename` or `replace`. Give this mirror the inverse"
    messages = b"\n".join(commit.message for commit in (pick.commit, *pick.members))
    for marker in (each for peer in (two_way.peers if two_way else ()) for each in read_markers(messages, peer)):
        if marker.kind == Kind.REWIND or (marker.is_pick and not is_ours(marker.rev)):
            return "it mirrors, or undoes, a commit that this side's branch does not have. Most likely, skip it"
    return None


def _may_be_rewritten(repos: Repos, pick: Pick, markers: list[Marker]) -> bool:
    """Whether the other direction wrote all of the pick, unamended, under rules that can change files."""
    header = repos.objects.header
    dates = {header(commit.id).author_time for commit in pick.originals}
    return len(markers) == len(pick.originals) and all(
        each.rules not in ("", NO_RULES) and not each.is_resolved and header(each.rev).author_time in dates
        for each in markers
    )


def _moved_out(repos: Repos, layout: Layout, pick: Pick, edits: Sequence[Edit]) -> dict[bytes, str]:
    """Deletions that are moves out of the mirrored paths. The other direction would follow them, and delete both."""
    paths = {edit.upstream_path: edit.path for edit in edits if not edit.new}
    if not paths:
        return {}
    upstream = repos.upstream
    is_one = pick.shape is Shape.COMMIT
    changes = upstream.commit(pick.commit.id).changes if is_one else upstream.diff(pick.start, pick.end)
    cause = "it moved to {}, which is not mirrored. To keep it, point `paths` there"
    # Upstream's diff may show one of these paths as edited, if a skipped commit put a new file there.
    deleted = {each.path: each.old for each in changes if each.old and each.path in paths}
    _, added_outside = deleted_and_added([each for each in changes if not layout.placement(each.path)])
    moves = rename_targets(upstream, deleted, added_outside).items()
    return {paths[old]: cause.format(shown(new) if new else "a place") for old, new in moves}
