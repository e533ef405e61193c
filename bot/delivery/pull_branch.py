"""The branch behind one of the bot's pull requests."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.engine import NewCommit, cherry_pick, view_at
from bot.errors import NeedsPersonError
from bot.forge import PullRequest
from bot.git import Change, FastImport, deletions_first, net_changes, translate
from bot.history import SquashedMessages, marked_commits, read_history
from bot.provenance import SOURCE, Marker, read_markers, source_line
from bot.repos import Repos
from bot.rules import Rules


class BotBranch(Struct, frozen=True):
    """Compares a head of the bot's branch with `base`, the tip of the branch that it is to be merged into."""

    repos: Repos
    rules: Rules
    base: str

    def markers(self, head: str, base: str | None = None) -> list[Marker]:
        """The mirror's markers that `head` has and the base has not, newest first."""
        found = marked_commits(self.repos.monorepo, self.rules.name, head, base or self.base)
        return [marker for _, markers in found for marker in markers]

    def lost_in_squash(self, pull: PullRequest | None) -> SquashedMessages:
        """The messages of a merged pull request, if its squash lacks their markers. Nothing else shows a skip."""
        monorepo, name, squash = self.repos.monorepo, self.rules.name, pull.merge_commit if pull else None
        if not pull or not squash or not monorepo.fetch_commits(pull.head, squash):
            return {}
        if not monorepo.is_ancestor(squash, self.base) or monorepo.is_ancestor(pull.head, squash):
            return {}
        messages = b"\n".join(text for _, text in monorepo.search(f"{SOURCE}: {name} ", pull.head, beyond=squash))
        kept = self.markers(squash, monorepo.merge_base(pull.head, squash))
        return {squash: messages} if any(marker not in kept for marker in read_markers(messages, name)) else {}

    def is_outdated(self, head: str, roots: list[bytes]) -> bool:
        """Whether the base branch has changed the mirror's files or markers since `head` forked from it."""
        monorepo, base = self.repos.monorepo, self.base
        fork = monorepo.merge_base(base, head)
        return not fork or (fork != base and bool(monorepo.diff(fork, base, roots) or self.markers(base, fork)))

    def has_same_work(self, head: str, commits: Sequence[NewCommit]) -> bool:
        """Whether `head` has these commits already, apart from their time and their parent."""
        monorepo, name = self.repos.monorepo, self.rules.name
        lines = b"".join(source_line(name, self.rules.repo, commit.marker) for commit in reversed(commits))
        if self.markers(head) != read_markers(lines, name):
            return False
        changes = net_changes(change for commit in commits for change in commit.changes.values())
        return set(monorepo.diff(monorepo.merge_base(self.base, head), head)) == set(changes)

    def rebase_refusal(self, head: str, url: str) -> str | None:
        """Why the branch must not be rebased: a merge commit can hold changes of its own."""
        if any(len(parents) > 1 for parents in self.repos.monorepo.graph(head, beyond=self.base).values()):
            return f"{url} has a merge commit, which a rebase would drop. Merge or squash it by hand."
        return None

    def require_nothing_stranded(self, head: str, pull: PullRequest, name: str) -> None:
        """Stops if someone pushed to the branch after its pull request ended. Only plain sync commits can be remade."""
        monorepo = self.repos.monorepo
        if head == pull.head or not monorepo.fetch_commits(pull.head):
            return
        later = monorepo.graph(head, beyond=self.base).keys() - monorepo.graph(pull.head, beyond=self.base).keys()
        for commit in monorepo.commits(later, empty_too=True):
            markers = read_markers(commit.message, self.rules.name)
            if (commit.changes or markers) and (len(markers) != 1 or markers[0].is_resolved):
                raise NeedsPersonError(
                    f"The branch `{name}` has the commit {commit.id[:12]}, which came after {pull.url} was "
                    f"{pull.state}. Take it to another branch, and delete this one."
                )

    def merge_base_into(self, head: str, squashed: SquashedMessages) -> str | None:
        """A merge commit of `head` and the base, which follows the base's moves. None if they conflict."""
        monorepo, tree = self.repos.monorepo, self.repos.tree(self.base)
        if not (fork := monorepo.merge_base(self.base, head)):
            return None
        moves = self._moves_since(fork, squashed)
        changes = [replace(x, path=translate(moves, x.path)) for x in deletions_first(monorepo.diff(fork, head))]
        monorepo.prefetch_changes(changes)
        merged = cherry_pick(self.repos, changes, tree, monorepo)
        for change in deletions_first(merged.changes):
            if change.new and not change.old and tree.in_the_way(change.path):
                return None
            tree.set(change.path, change.new)
        return None if merged.conflicts else self.commit(f"Merge {monorepo.repository.branch}", [head], merged.changes)

    def commit(self, subject: str, heads: Sequence[str] = (), changes: Sequence[Change] = ()) -> str:
        """A commit with no marker. Its parents are `heads` and the base, and it has the base's files with `changes`."""
        committer, objects = self.repos.monorepo.repository.committer(), self.repos.objects
        output = FastImport(self.repos.scratch, self.base, committer)
        output.commit(committer, b"", changes)
        tree, parents = objects.header(output.finish()[0]).tree, "".join(f"parent {x}\n" for x in (*heads, self.base))
        text = b"tree %s\n%sauthor %s\ncommitter %s\n" % (tree, parents.encode(), committer, committer)
        return objects.write(b"%s\n%s\n" % (text, subject.encode()), b"commit").decode()

    def _moves_since(self, fork: str, squashed: SquashedMessages) -> dict[bytes, bytes]:
        """Where the base branch now has what was at each mirror root at the fork."""
        repos, rules = self.repos, self.rules
        readings = (read_history(replace(repos, monorepo_tip=tip), rules, squashed) for tip in (fork, self.base))
        before, after = (view_at(repos, rules, reading.position).layout for reading in readings)
        folders = {*before.table, *after.table}
        for layout in (before, after):
            backward = {path: root for root, path in layout.table.items()}
            folders.update(translate(backward, rule_path) for rule_path in layout.moves)
        pairs = ((before.folder_of(folder), after.folder_of(folder)) for folder in folders)
        return {old: new for old, new in pairs if old is not None and new is not None}
