"""A repository: its git history, people, rules and pull requests."""

from dataclasses import dataclass

from tests.support.fake_github.protocol import ApiError
from tests.support.fake_github.store import Store
from tests.support.fake_github.threads import FakeIssue, FakePull


@dataclass(frozen=True)
class Protection:
    approvals: int = 0
    checks: tuple = ()
    signatures: bool = False
    linear: bool = False
    ruleset: bool = False
    """A ruleset in place of classic branch protection."""
    bypass: tuple = ()
    """Logins that may push all the same."""


class FakeRepo:
    def __init__(self, hub, full_name, branch, private, parent=None):
        self.lfs_objects, self.lfs_batches, self.lfs_size_limit = {}, [], 2**31
        self.hub, self.full_name, self.default_branch = hub, full_name, branch
        self.private, self.parent = private, parent
        self.id = hub.register(self)
        self.store = Store(hub.root / f"{self.id}.git", branch, hub.tick)
        self.path, self.git = self.store.path, self.store.git
        self.archived = False
        self.auto_merge_allowed = True
        self.actions_may_open_pulls = True
        self.merge_methods = ["merge", "squash", "rebase"]
        self.roles = {self.owner: "admin"}
        self.protections = {}
        self.threads = {}
        self.checks = {}
        self.origins = {}
        """The merged PRs that brought in each commit."""
        self._seen_refs = None
        hub.repos[full_name.lower()] = self

    @property
    def owner(self):
        return self.full_name.partition("/")[0]

    @property
    def html_url(self):
        return f"{self.hub.url}/{self.full_name}"

    @property
    def url(self):
        """For git, once the hub is served. In process, use `path`."""
        return f"{self.html_url}.git"

    @property
    def pulls(self):
        return [thread for thread in self.threads.values() if isinstance(thread, FakePull)]

    def tip(self, branch=None):
        return self.store.refs().get(f"refs/heads/{branch or self.default_branch}")

    def commit(self, files, message="Change files", *, author="maintainer", branch=None, start=None):
        """Write `files` (None deletes one) on top of `start`, the branch, or the default branch. Returns the id."""
        ref, refs = f"refs/heads/{branch or self.default_branch}", self.store.refs()
        parent = start or refs.get(ref) or refs.get(f"refs/heads/{self.default_branch}")
        [commit] = self.store.write(parent, [(ref, files, message.rstrip("\n") + "\n", author)])
        self.hub.refresh()
        return commit

    def open_pull(self, files=None, title="Change files", body="", *, author="maintainer", fork=False, **options):
        """Open a PR with one commit of `files`, or with none given, from the existing branch `head`.

        `fork` is True for the author's fork, or a fork. The options are `head`, `base` and `draft`.
        """
        source = self.fork(author) if fork is True else fork or self
        head = options.pop("head", f"topic-{len(self.threads) + 1}")
        base = options.pop("base", self.default_branch)
        if files is not None:
            start = self.tip(base)
            if source is not self:
                source.git("fetch", "--quiet", "--no-auto-gc", str(self.path), start)
            source.commit(files, title, author=author, branch=head, start=start)
        head_tip, base_tip = source.tip(head), self.tip(base)
        if source is self:
            self._check_branches(head, head_tip, base, base_tip)
        pull = FakePull(self, source, head, base, title, body, author, **options)
        pull.follow(head_tip, base_tip)
        return pull

    def add_pulls(self, count, *, merged, commits_each=1):
        """Many PRs at once, for budgets: merged as by a rebase, or open and stacked on each other."""
        base, changes, pulls = self.tip(), [], []
        for _ in range(count):
            number = len(self.threads) + 1
            pulls.append(FakePull(self, self, f"topic-{number}", self.default_branch, f"PR {number}", "", "maintainer"))
            changes += [
                (f"refs/heads/{self.default_branch}", {"counter": f"{number}.{step}"}, f"PR {number}\n", "maintainer")
                for step in range(commits_each)
            ]
        commits = self.store.write(base, changes)
        refs = {} if merged else {f"refs/heads/{self.default_branch}": base}
        for index, pull in enumerate(pulls):
            pull.commits = commits[index * commits_each : (index + 1) * commits_each]
            pull.head, pull.base = pull.commits[-1], base
            refs[f"refs/pull/{pull.number}/head"] = pull.head
            if merged:
                pull.record_merge(pull.head, pull.commits)
            else:
                refs[f"refs/heads/{pull.head_branch}"] = pull.head
        self.git("update-ref", "--stdin", stdin="".join(f"update {ref} {id}\n" for ref, id in refs.items()).encode())
        return pulls

    def open_issue(self, title="A question", body="", *, author="maintainer"):
        return FakeIssue(self, title, body, author)

    def fork(self, owner):
        """The owner's fork, made on first use."""
        name = f"{owner}/{self.full_name.partition('/')[2]}"
        if name.lower() not in self.hub.repos:
            fork = FakeRepo(self.hub, name, self.default_branch, self.private, parent=self)
            fork.git("fetch", "--quiet", "--no-auto-gc", str(self.path), "refs/heads/*:refs/heads/*")
        return self.hub.repos[name.lower()]

    def grant(self, login, role="write"):
        """The roles are none, read, write and admin."""
        self.roles[login] = role

    def protect(self, branch=None, **rules):
        """Takes the fields of `Protection`."""
        self.protections[branch or self.default_branch] = Protection(**rules)

    def rename(self, full_name):
        """The old name goes on as a redirect."""
        self.full_name = full_name
        self.hub.repos[full_name.lower()] = self

    def delete(self):
        self.hub.repos = {name: repo for name, repo in self.hub.repos.items() if repo is not self}
        for pull in self.parent.pulls if self.parent else ():
            if pull.head_repo is self:
                pull.head_repo = None

    def role(self, login):
        role = self.roles.get(login, "none")
        return "read" if role == "none" and not self.private else role

    def can_write(self, login):
        return self.role(login) in ("write", "admin")

    def protection(self, branch):
        return self.protections.get(branch, Protection())

    def refresh(self):
        """Let open PRs notice what git has done to their branches."""
        pulls = [pull for pull in self.pulls if pull.state == "open" and pull.head_repo]
        if not pulls:
            return
        refs = {repo: repo.store.refs() for repo in {self, *(pull.head_repo for pull in pulls)}}
        if refs != self._seen_refs:
            self._seen_refs = refs
            for pull in pulls:
                head = refs[pull.head_repo].get(f"refs/heads/{pull.head_branch}")
                pull.follow(head, refs[self].get(f"refs/heads/{pull.base_branch}"))

    def _check_branches(self, head, head_tip, base, base_tip):
        for pull in self.pulls:
            if (pull.state, pull.head_repo, pull.head_branch, pull.base_branch) == ("open", self, head, base):
                raise ApiError(422, f"A pull request already exists for {self.owner}:{head}.")
        if not head_tip or not base_tip or self.store.is_ancestor(head_tip, base_tip):
            raise ApiError(422, f"No commits between {base} and {head}")
        if not self.store.are_related(head_tip, base_tip):
            raise ApiError(422, f"The {head} branch has no history in common with {base}")
