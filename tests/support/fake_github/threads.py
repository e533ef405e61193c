"""Issues and pull requests, and what people do to them."""

from dataclasses import dataclass

from tests.support.fake_github.protocol import ApiError


@dataclass
class Comment:
    thread: "FakeIssue"
    author: str
    body: str

    def __post_init__(self):
        self.id = self.thread.repo.hub.register(self)

    @property
    def url(self):
        return f"{self.thread.url}#issuecomment-{self.id}"


@dataclass
class Review:
    author: str | None
    state: str
    commit: str | None


class FakeIssue:
    kind = "issues"

    def __init__(self, repo, title, body, author):
        self.repo, self.title, self.body, self.author = repo, title, body, author
        self.id = repo.hub.register(self)
        self.number = len(repo.threads) + 1
        self.state = "open"
        self.labels = []
        self.comments = []
        self.touch()
        repo.threads[self.number] = self

    @property
    def url(self):
        return f"{self.repo.html_url}/{self.kind}/{self.number}"

    def touch(self):
        self.updated_at = self.repo.hub.tick()

    def edit(self, title=None, body=None):
        self.title = self.title if title is None else title
        self.body = self.body if body is None else body
        self.touch()

    def label(self, *names):
        self.labels += [name for name in names if name not in self.labels]
        self.touch()

    def comment(self, author, body):
        self.comments.append(Comment(self, author, body))
        self.touch()
        return self.comments[-1]

    def close(self):
        self.state = "closed"
        self.touch()

    def reopen(self):
        self.state = "open"
        self.touch()


class FakePull(FakeIssue):
    kind = "pull"

    def __init__(self, repo, head_repo, head_branch, base_branch, title, body, author, draft=False):
        super().__init__(repo, title, body, author)
        self.head_repo = head_repo
        """None once the fork is deleted."""
        self.head_branch, self.base_branch, self.draft = head_branch, base_branch, draft
        self.head = self.base = self.merge_commit = self.merged_at = self.auto_merge = None
        self.commits = []
        self.landed = []
        """The commits that merging put on the base branch."""
        self.reviews = []
        self.requested_reviewers = []

    def push(self, files, message="Address review", *, author=None, amend=False):
        """Add a commit to the PR's branch, or replace its last one. Returns the new head."""
        start = f"{self.head}^" if amend else None
        return self.head_repo.commit(files, message, author=author or self.author, branch=self.head_branch, start=start)

    def review(self, author, state="APPROVED"):
        """Review the current head. The other states are CHANGES_REQUESTED, COMMENTED and DISMISSED."""
        self.repo.refresh()
        self.reviews.append(Review(author, state, self.head))
        self.touch()
        self._merge_if_queued()

    def check(self, name="ci", state="SUCCESS"):
        """Report SUCCESS, PENDING or FAILURE on the current head. As on GitHub, this is no update of the PR."""
        self.repo.refresh()
        self.repo.checks.setdefault(self.head, {})[name] = state
        self._merge_if_queued()

    def merge(self, method="merge", message=None):
        """Merge as an administrator would, whatever the rules say. Returns the new tip of the base branch."""
        self.repo.refresh()
        assert self.state == "open", f"#{self.number} is {self.state}"
        store, base = self.repo.store, self.repo.tip(self.base_branch)
        if method == "rebase":
            tip = store.rebase(base, self.head)
        else:
            parents = {"merge": [base, self.head], "squash": [base]}[method]
            tip = store.merge(parents, base, self.head, message or self._message(method), self.author or "ghost")
        store.git("update-ref", f"refs/heads/{self.base_branch}", tip, base)
        self.record_merge(tip, store.commits(base, tip))
        return tip

    def record_merge(self, merge_commit, landed):
        self.state, self.merge_commit, self.landed, self.auto_merge = "merged", merge_commit, landed, None
        self.touch()
        self.merged_at = self.updated_at
        for commit in landed:
            self.repo.origins.setdefault(commit, []).append(self)

    def follow(self, head, base):
        """Catch up with the tips of the two branches; None is a deleted one."""
        store = self.repo.store
        if head is None or base is None:
            self.close()
        elif head != self.head:
            store.git(
                "fetch", "--quiet", "--no-auto-gc", str(self.head_repo.path), f"+{head}:refs/pull/{self.number}/head"
            )
            self.head, self.base, self.commits = head, base, store.commits(base, head)
            self.touch()
            if not self.commits:
                self.close()
        elif base != self.base and store.is_ancestor(head, base):
            self.record_merge(head, self.commits)

    def opinions(self):
        """Each person's latest review that is more than a comment."""
        latest = {review.author: review for review in self.reviews if review.state != "COMMENTED"}
        return [review for review in latest.values() if review.state != "DISMISSED"]

    def review_decision(self):
        required = self.repo.protection(self.base_branch).approvals
        states = [review.state for review in self.opinions() if self.repo.can_write(review.author)]
        if not required:
            return None
        if "CHANGES_REQUESTED" in states:
            return "CHANGES_REQUESTED"
        return "APPROVED" if len(states) >= required else "REVIEW_REQUIRED"

    def unmet_rule(self):
        if self.review_decision() not in (None, "APPROVED"):
            return "At least 1 approving review is required by reviewers with write access."
        for name in self.repo.protection(self.base_branch).checks:
            if self.repo.checks.get(self.head, {}).get(name) != "SUCCESS":
                return f'Required status check "{name}" is expected.'
        return None

    def require_mergeable(self, method):
        if self.state != "open" or self.draft:
            raise ApiError(405, "Pull Request is still a draft" if self.draft else "Pull Request is not mergeable")
        if method not in self.repo.merge_methods:
            raise ApiError(405, f"{method.title()} merges are not allowed on this repository.")

    def _merge_if_queued(self):
        if self.auto_merge and self.state == "open" and not self.unmet_rule():
            self.merge(self.auto_merge)

    def _message(self, method):
        if method == "merge":
            owner = (self.head_repo or self.repo).owner
            return f"Merge pull request #{self.number} from {owner}/{self.head_branch}\n\n{self.title}"
        messages = [self.repo.git("log", "-1", "--format=%B", commit).strip() for commit in self.commits]
        if len(messages) == 1:
            subject, _, rest = messages[0].partition("\n")
            return f"{subject} (#{self.number})\n{rest}"
        return "\n\n".join([f"{self.title} (#{self.number})", *(f"* {message}" for message in messages)])
