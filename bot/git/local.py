"""A bare repository or a checkout on this machine, read and updated in place."""

import os
import re
import shlex
import subprocess
from collections.abc import Collection
from pathlib import Path

from bot.errors import ExternalError, MirrorError, NeedsPersonError, UsageError
from bot.git import network
from bot.git.checkout import Failure, fast_forward, try_fast_forward, unfinished_command, unfinished_elsewhere
from bot.git.network import Advise
from bot.git.paths import ancestors
from bot.git.process import Git, without_credentials
from bot.git.repository import ObjectSource, Repository

_REF_FIELDS = "%(refname)%00%(objectname)%00%(HEAD)%00%(worktreepath)%00%(upstream:remotename)%00%(upstream:remoteref)"


class LocalRepository(Repository):
    """A branch of a repository on this machine. If it is checked out, the checkout is fast-forwarded with it."""

    def __init__(
        self, path: Path, branch: str | None, *, may_be_inside: bool = False, push: Advise | None = None
    ) -> None:
        """With `push`, the branch is also pushed to its remote."""
        super().__init__(str(path), branch)
        self.path = path
        self.work_tree: Path | None = None
        self._may_be_inside = may_be_inside
        self._push = push
        self._opened = False
        self._copying: dict[str, subprocess.Popen[bytes]] = {}
        self._own_tip: str | None = None  # With --push, `tip` is the remote's where that is ahead.
        self._remote_tip: str | None = None
        self.checked_out_in: str | None = None
        self._remote, self._remote_ref = "origin", ""

    @property
    def git(self) -> Git:
        return Git.as_user(self.path).configured(network.SETTINGS)

    def poll(self) -> None:
        if not self._opened or not self.git_dir.is_dir():
            self.open()
        lines = self.git.text("for-each-ref", f"--format={_REF_FIELDS}", "refs/heads").splitlines()
        refs = {fields[0]: fields[1:] for fields in (line.split("\0") for line in lines)}
        if not self.branch:
            current = next((ref for ref, fields in refs.items() if fields[1] == "*"), None) or self._head()
            self.branch = current.removeprefix("refs/heads/")
        if self.ref in refs:
            self._own_tip, _, worktree, remote, self._remote_ref = refs[self.ref]
            self.checked_out_in = worktree if worktree and Path(worktree, ".git").exists() else None
            self._remote = remote or "origin"
        elif refs:
            raise self._no_branch([ref.removeprefix("refs/heads/") for ref in refs])
        elif self.work_tree and self._head() == self.ref:
            self.checked_out_in = str(self.work_tree)
        self._set_tip(self._own_tip)
        if self._push:
            self._join_remote()

    def fetch_blobs(self, ids: list[str]) -> None:
        promisors = self.git.attempt("config", "--get-regexp", r"^remote\..*\.promisor$").out.decode().split()
        remote = promisors[0].removeprefix("remote.").removesuffix(".promisor") if promisors else "origin"
        network.fetch_objects(self.git, f"the remote of {self.label}", remote, ids)

    def fetch_commits(self, ids: list[str]) -> None:
        if self.remote_url():
            network.fetch_commits(self.git, f"the remote of {self.label}", self._remote, ids)

    def find_ref(self, ref: str) -> str | None:
        if (own := self.rev_parse(ref)) or not self.remote_url():
            return own
        listing = network.read(self.git, f"the remote of {self.label}", "ls-remote", "--", self._remote, ref)
        return listing[:40].decode() or None

    def remote_url(self) -> str | None:
        """As the user wrote it, less any credential."""
        url = os.fsdecode(self.git.attempt("config", "--get", f"remote.{self._remote}.url").out).strip()
        return without_credentials(url) or None

    def has_filter(self, name: bytes) -> bool:
        """Whether the user's settings name a program for this value of the `filter` attribute."""
        keys = (b"filter.%s.%s" % (name, kind) for kind in (b"smudge", b"clean", b"process"))
        return any(self.git.attempt("config", key).out for key in keys)

    def deepen(self) -> None:
        command = shlex.join(["git", "-C", str(self.path), "fetch", "--unshallow"])
        raise NeedsPersonError(f"{self.label} is a shallow clone, and older history is needed. Get it:\n  {command}")

    @property
    def out_of_step(self) -> bool:
        return bool(self._push) and self._own_tip != self._remote_tip

    @property
    def pushes_to(self) -> str | None:
        return self._remote if self._push else None

    @property
    def is_ahead(self) -> bool:
        return self.out_of_step and self.tip == self._own_tip

    def stage(self, source: ObjectSource, new: str) -> None:
        """Copies all that `new` reaches: fast-import leaves out the trees that upstream has too."""
        objects = self.git_dir / "objects"
        command = ("pack-objects", "--quiet", "--revs", "--window=0", "--delta-base-offset", str(objects / "pack/pack"))
        process = source.processes.enter_context(source.git.writing_to(objects).start(*command, stdin=subprocess.PIPE))
        assert process.stdin
        # An empty line ends the list.
        process.stdin.write((f"{new}\n^{self.tip}\n\n" if self.tip else f"{new}\n\n").encode())
        process.stdin.flush()
        self._copying = {new: process}

    def publish(self, source: ObjectSource, new: str) -> bool:
        if new != self._own_tip and (error := self.unfinished_work()):
            raise error
        if new != self.tip:
            if new not in self._copying:
                self.stage(source, new)
            source.git.finish("pack-objects", self._copying.pop(new))
        if self._push and not self._push_to_remote(new, self._push):
            return False
        if not self._move_branch(new):
            return False
        self.tip = self._own_tip = new
        self.git.attempt("maintenance", "run", "--auto", "--quiet")  # Each run adds a pack.
        return True

    def open(self) -> None:
        if not self.path.is_dir():
            raise ExternalError(f"Cannot read {self.path}: there is no such folder.")
        asked = ("--git-common-dir", "--is-inside-work-tree", "--show-cdup")
        outcome = self.git.attempt("rev-parse", "--path-format=absolute", *asked)
        if outcome.code:
            raise UsageError(f"{self.path} is not a git repository that can be used.\n  {outcome.error}")
        git_dir, inside, up = [*os.fsdecode(outcome.out).split("\n"), ""][:3]
        self.git_dir = Path(git_dir)
        if inside == "true":
            if up and not self._may_be_inside:
                raise UsageError(f"{self.path} is a folder inside a repository, not a repository.")
            self.path = self.work_tree = (self.path / up).resolve()
            self.label = str(self.path)
        self.partial = any(self.git_dir.glob("objects/pack/*.promisor"))
        self._opened = True

    def _head(self) -> str:
        head = self.git.attempt("symbolic-ref", "--quiet", "HEAD").out
        if not head and self.work_tree and (command := unfinished_command(self.work_tree)):
            raise _in_the_middle(self.work_tree, command)
        if not head:
            raise UsageError(f"{self.label} is on no branch. Check one out, or set `branch` in mirror.toml.")
        return os.fsdecode(head).strip()

    def _join_remote(self) -> None:
        """Plans on the remote's tip where it is ahead, so that the push is a fast-forward."""
        self._remote_ref = self._remote_ref or self.ref
        if not self.remote_url():
            raise UsageError(f"--push needs a remote, and `{self.branch}` in {self.label} has none.")
        label = f"the remote `{self._remote}` of {self.label}"
        listing = network.read(self.git, label, "ls-remote", "--heads", "--", self._remote).decode(errors="replace")
        tips = {line[41:]: line[:40] for line in listing.splitlines()}
        remote_tip = self._remote_tip = tips.get(self._remote_ref)
        if not remote_tip or remote_tip == self._own_tip:
            return
        network.read(self.git, label, *network.FETCH, "--", self._remote, remote_tip)
        if not self._own_tip or self._is_ancestor(self._own_tip, remote_tip):
            self.tip = remote_tip
        elif not self._is_ancestor(remote_tip, self._own_tip):
            raise NeedsPersonError(f"`{self.branch}` and {label} have diverged. Pull first, and run this again.")
        elif self._was_rewound(remote_tip):
            raise NeedsPersonError(f"Someone rewound `{self.branch}` on {label}. A push from here would undo that.")

    def _was_rewound(self, remote_tip: str) -> bool:
        last_seen = self.git.attempt("merge-base", self.ref, f"{self.branch}@{{upstream}}").out.decode().strip()
        return bool(last_seen) and not self._is_ancestor(last_seen, remote_tip)

    def _is_ancestor(self, ancestor: str, commit: str) -> bool:
        return not self.git.attempt("merge-base", "--is-ancestor", ancestor, commit).code

    def _push_to_remote(self, new: str, advise: Advise) -> bool:
        checkout, old = self.checked_out_in, self._own_tip
        if checkout and old and (failure := try_fast_forward(Path(checkout), old, new)):
            raise self._not_updated(failure, new)
        planned_on = self._remote_tip
        refusal = network.push(self.git, self._remote, self._remote_ref, planned_on, new, advise)
        if refusal is None:
            self._remote_tip = new
            return True
        self.poll()
        if self._remote_tip == planned_on:
            raise ExternalError(f"`{self._remote}` refused the push to `{self.branch}`. Nothing changed.\n  {refusal}")
        return self._remote_tip == new

    def _move_branch(self, new: str) -> bool:
        old = self._own_tip
        if not self.checked_out_in:
            outcome = self.git.attempt("update-ref", "-m", "mirror", self.ref, new, old or "", detached=True)
            failure = Failure(outcome.error, is_refusal=False) if outcome.code else None
        elif self.rev_parse(self.ref) != old:
            return False
        else:
            failure = fast_forward(Path(self.checked_out_in), str(self.branch), old, new)
        if failure and self.rev_parse(self.ref) == old:
            raise self._not_updated(failure, new)
        return not failure

    def _not_updated(self, failure: Failure, new: str) -> MirrorError:
        if failure.is_refusal:
            return self._uncommitted_work(failure.error)
        state = "Nothing changed there."
        if failure.left:
            state = f"The branch has not moved, but the checkout could not be put back: {failure.left}."
        pushed = f" `{self._remote}` has the new commits." if self._remote_tip == new else ""
        return ExternalError(
            f"Cannot update `{self.branch}` in {self.checked_out_in or self.label}. {state}{pushed} "
            f"Remove the cause, and run this again.\n  {failure.error}"
        )

    def unfinished_work(self) -> NeedsPersonError | None:
        """Why the branch must not move: a git command in some checkout will go on from where the branch was."""
        if self.checked_out_in and (command := unfinished_command(Path(self.checked_out_in))):
            return _in_the_middle(Path(self.checked_out_in), command)
        return next((_in_the_middle(*found) for found in unfinished_elsewhere(self.git_dir, self.ref)), None)

    def rev_parse(self, ref: str) -> str | None:
        return self.git.attempt("rev-parse", "--quiet", "--verify", ref).out.decode().strip() or None

    def uncommitted_work_in(self, paths: Collection[bytes]) -> NeedsPersonError | None:
        """Why the checkout could not follow a change of these files. It writes nothing."""
        if not self.checked_out_in or not paths:
            return None
        checkout = Git.as_user(Path(self.checked_out_in)).using(GIT_OPTIONAL_LOCKS="0")
        listing = checkout.run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored")
        touched = {each for path in paths for each in ancestors(path)}
        work = (record[3:].rstrip(b"/") for record in listing.split(b"\0")[:-1] if not record.startswith(b" D"))
        dirty = next((path for path in work if path in touched or any(each in paths for each in ancestors(path))), None)
        return self._uncommitted_work(f"{os.fsdecode(dirty)} is not committed.") if dirty else None

    def _uncommitted_work(self, detail: str) -> NeedsPersonError:
        advice = "Commit or stash your work"
        listing = Git.as_user(Path(self.checked_out_in or self.path)).attempt("ls-files", "--eol", "--modified").out
        if converted := re.search(rb"(?m)^i/(?:crlf|mixed) .*attr/(?:text(?!=auto)|eol).*\t(.*)", listing):
            advice = (
                f"Git takes {os.fsdecode(converted[1])} for edited, since it has CRLF and .gitattributes converts it. "
                "Commit a line there that gives the mirrored folder `-text`, such as `lib/** -text`"
            )
        return NeedsPersonError(
            f"Cannot fast-forward the checkout {self.checked_out_in}, so it is unchanged. "
            f"{advice}, and run this again.\n  {detail}"
        )


def _in_the_middle(checkout: Path, command: str) -> NeedsPersonError:
    return NeedsPersonError(
        f"The checkout {checkout} is in the middle of `git {command}`. Nothing changed. "
        "Finish or abort that, and run this again."
    )


def checkout_holding(folder: Path) -> Path | None:
    """The top of the checkout that `folder` lies in."""
    return next((top for top in (folder, *folder.parents) if (top / ".git").exists()), None)


def current_branch(checkout: Path) -> str | None:
    """None on a detached HEAD."""
    return os.fsdecode(Git.as_user(checkout).attempt("branch", "--show-current").out).strip() or None


def head_of(checkout: Path) -> LocalRepository | None:
    """A checkout to read from, at whatever it has checked out, be that no branch."""
    repository = LocalRepository(checkout, None)
    repository.tip = repository.rev_parse("HEAD")
    if not repository.tip:
        return None
    repository.open()
    return repository
