"""The branch behind one of the bot's pull requests: what to build on, so that nothing on it is lost."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bot.errors import NeedsPersonError
from bot.git.fast_import import FastImport
from bot.provenance.position import Marker
from bot.provenance.trail import Lent, marked_commits
from bot.provenance.trailers import SOURCE, read_markers, source_line
from bot.replay.context import Context
from bot.replay.locate import locate
from bot.replay.merge import Clash
from bot.replay.write import Draft
from bot.rules.paths import translate

if TYPE_CHECKING:
    from bot.github import PullRequest


def markers_between(context: Context, base: str, head: str) -> list[Marker]:
    found = marked_commits(context.monorepo, context.mirror.name, head, base)
    return [marker for _, markers in found for marker in markers]


def dropped_by_squash(context: Context, base: str, pull: "PullRequest | None") -> Lent:
    """The messages of a merged pull request, if its squash lacks them. They hold decisions that content cannot tell."""
    monorepo, name = context.monorepo, context.mirror.name
    if not pull or not pull.merge_commit or not monorepo.obtain(pull.head, pull.merge_commit):
        return {}
    if not monorepo.reaches(base, pull.merge_commit) or monorepo.reaches(pull.merge_commit, pull.head):
        return {}
    messages = [text for _, text in monorepo.search(f"{SOURCE}: {name} ", pull.head, beyond=pull.merge_commit)]
    fork = monorepo.merge_base(pull.head, pull.merge_commit)
    kept = markers_between(context, fork or base, pull.merge_commit)
    lost = any(marker not in kept for text in messages for marker in read_markers(text, name))
    return {pull.merge_commit: b"\n".join(messages)} if lost else {}


def is_outdated(context: Context, base: str, head: str, homes: list[bytes]) -> bool:
    """Whether the base branch has touched the mirror's files or provenance since the branch left it."""
    fork = context.monorepo.merge_base(base, head)
    if not fork:
        return True
    return fork != base and bool(context.monorepo.diff(fork, base, homes) or markers_between(context, fork, base))


def is_same_work(context: Context, base: str, tip: str, drafts: Sequence[Draft]) -> bool:
    """Whether the branch at `tip` has these commits already, but for their time and an unrelated base."""
    monorepo, name = context.monorepo, context.mirror.name
    lines = b"".join(source_line(name, context.repo, draft.marker) for draft in reversed(drafts))
    if markers_between(context, base, tip) != read_markers(lines, name):
        return False
    before = {path: old for draft in reversed(drafts) for path, (old, _) in draft.files.items()}
    after = {path: new for draft in drafts for path, (_, new) in draft.files.items()}
    changes = {(path, before[path], new) for path, new in after.items() if new != before[path]}
    return set(monorepo.diff(monorepo.merge_base(base, tip), tip)) == changes


def rebase_objection(context: Context, base: str, head: str, url: str) -> str | None:
    """A merge commit can hold changes of its own."""
    if any(len(parents) > 1 for parents in context.monorepo.graph(head, beyond=base).values()):
        return f"{url} has a merge commit, which a rebase would drop. Merge or squash it by hand."
    return None


def merge_base_in(context: Context, base: str, head: str, lent: Lent) -> str | None:
    """A merge of the base branch into the bot's, which follows the base's moves. None if they conflict."""
    monorepo, tree = context.monorepo, context.tree(base)
    fork = monorepo.merge_base(base, head)
    if not fork:
        return None
    moves = _moves_between(context, fork, base, lent)
    changes = monorepo.diff(fork, head)
    monorepo.need(entry for _, *entries in changes for entry in entries)
    for path, old, new in sorted(changes, key=lambda change: change[2] is not None):
        place = translate(moves, path)
        merged = context.merger.merge(old, tree.get(place), new, monorepo)
        if isinstance(merged, Clash) or (merged and not tree.get(place) and tree.obstacle(place)):
            return None
        tree.set(place, merged)
    return commit_on(context, [head, base], f"Merge {monorepo.repository.branch}", tree.changed_since(0), base)


def commit_on(
    context: Context,
    parents: list[str],
    subject: str,
    files: dict[bytes, tuple[bytes | None, bytes | None]],
    start: str,
) -> str:
    """A commit of the bot's own, with the files of `start` and these changes."""
    committer = context.monorepo.repository.committer()
    output = FastImport(context.bench, start, committer)
    output.commit(committer, b"", files)
    lines = [f"tree {context.objects.header(output.finish()[0]).tree}", *(f"parent {parent}" for parent in parents)]
    text = "\n".join(lines).encode() + b"\nauthor %s\ncommitter %s\n\n%s\n" % (committer, committer, subject.encode())
    return context.objects.write(text, b"commit").decode()


def require_nothing_stranded(context: Context, base: str, head: str, pull: "PullRequest", ref: str) -> None:
    """What was pushed after the pull request ended is in no pull request. Only a sync's commits can be made again."""
    monorepo = context.monorepo
    if head == pull.head or not monorepo.obtain(pull.head):
        return
    later = monorepo.graph(head, beyond=base).keys() - monorepo.graph(pull.head, beyond=base).keys()
    for commit in monorepo.commits([(id, None) for id in later], empty_too=True):
        markers = read_markers(commit.message, context.mirror.name)
        if (commit.changes or markers) and (len(markers) != 1 or markers[0].note == "resolved"):
            raise NeedsPersonError(
                f"The branch `{ref}` has the commit {commit.id[:12]}, which came after {pull.url} was {pull.state}. "
                "Take it to another branch, and delete this one."
            )


def _moves_between(context: Context, fork: str, base: str, lent: Lent) -> dict[bytes, bytes]:
    """Where the base branch now has what was at each of the mirror's places."""
    layouts = [context.view(locate(context.on(commit), lent).position).layout for commit in (fork, base)]
    before, after = layouts
    sources = {*before.table, *after.table}
    for layout in layouts:
        backward = {place: source for source, place in layout.table.items()}
        sources.update(translate(backward, ruled) for ruled in layout.moves)
    places = ((before.folder_place(source), after.folder_place(source)) for source in sources)
    return {old: new for old, new in places if old is not None and new is not None}
