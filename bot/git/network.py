"""Git commands that talk to a remote, retried when the fault may be temporary."""

import re
import tempfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import chain
from pathlib import Path

from bot.errors import ExternalError, MirrorError
from bot.git.cache import lay_out_bare
from bot.git.process import Completed, Git, GitError, terminate_all

_MOST_AT_ONCE = 8
ATTEMPTS = 3
PATIENCE_SECONDS = 120.0  # With `--progress`, a transfer that is alive is never silent for so long.

# The user's settings say how to reach a remote, but not what is fetched or pushed.
SETTINGS = {
    "protocol.version": "2",  # lets a fetch name any object
    "fetch.recurseSubmodules": "false",
    "fetch.prune": "false",
    "fetch.pruneTags": "false",
    "fetch.fsckObjects": "false",
    "fetch.writeCommitGraph": "false",
    "fetch.unpackLimit": "1",
    "push.followTags": "false",
    "push.recurseSubmodules": "no",
    "push.negotiate": "false",
    "maintenance.auto": "false",
    "http.lowSpeedLimit": "1",  # ends git's HTTP helper too
    "http.lowSpeedTime": "120",
}

FETCH = ("fetch", "--progress", "--no-tags", "--no-write-fetch-head")
Advise = Callable[[str], str | None]  # What to do about a server's refusal of a push, given its text.

_DAMAGE = re.compile(
    r"bad object|corrupt|packfile|index file|unable to (read|parse|unpack)|necessary objects|shallow (line|file)"
    r"|unresolved delta|cannot lock ref|broken|lazy fetching|not a git repository:|bad config",
    re.IGNORECASE,
)
_LASTING = re.compile(
    r"authentication failed|permission denied|could not read (username|password)|not found|error: 40[0-4]"
    r"|does not appear to be|host key verification|couldn't find remote ref|not our ref"
    r"|unadvertised|not allowed|no space left",
    re.IGNORECASE,
)


def attempt(git: Git, *arguments: str, stdin: bytes | None = None) -> Completed:
    """Runs git, again after a temporary fault, and returns the outcome of the last try."""
    # From a shallow remote, a partial clone would fetch the missing parents, in a fetch that does the same, forever.
    run = partial(git.using(GIT_NO_LAZY_FETCH="1").attempt, *arguments, stdin=stdin, timeout=PATIENCE_SECONDS)
    if arguments[0] == "fetch":
        _require_no_lazy_fetch()
    if not _is_transient(first := run()):
        return first
    import tenacity  # Not on the path that works, where it would slow down every run.

    retrying = tenacity.Retrying(
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_exponential_jitter(multiplier=0.3, jitter=0.2),
        retry=tenacity.retry_if_result(_is_transient),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    outcomes = chain([first], iter(run, None))  # The try above counts as the first.
    return retrying(lambda: next(outcomes))


def in_parallel(tasks: Sequence[Callable[[], None]]) -> list[MirrorError | None]:
    """Each task's error, if it had one. An interrupt ends their git processes."""

    def attempt(task: Callable[[], None]) -> MirrorError | None:
        try:
            task()
        except MirrorError as error:
            return error
        return None

    if len(tasks) < 2:
        return [attempt(task) for task in tasks]
    from concurrent.futures import Future, ThreadPoolExecutor, wait

    futures: list[Future[MirrorError | None]] = []
    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        try:
            futures += [pool.submit(attempt, task) for task in tasks]
            # A signal that another thread takes does not wake this one, so it waits in short turns.
            while wait(futures, timeout=0.1).not_done:
                pass
        except KeyboardInterrupt:
            pool.shutdown(wait=False, cancel_futures=True)
            terminate_all()
            while wait([future for future in futures if not future.cancelled()], timeout=0.1).not_done:
                terminate_all()  # A task may have started another git meanwhile.
            raise
    return [future.result() for future in futures]


def read(git: Git, label: str, *arguments: str, stdin: bytes | None = None) -> bytes:
    outcome = attempt(git, *arguments, stdin=stdin)
    if outcome.code:
        raise _unreadable(label, outcome)
    return outcome.out


def fetch_objects(git: Git, label: str, remote: str, ids: list[str]) -> None:
    """Fetches blobs into a partial clone, in one round trip."""
    git, wanted = git.configured({"fetch.negotiationAlgorithm": "noop"}), "".join(f"{id}\n" for id in ids)
    read(git, label, *FETCH, "--filter=blob:none", "--stdin", "--", remote, stdin=wanted.encode())


def fetch_commits(git: Git, label: str, remote: str, ids: list[str], *options: str) -> None:
    """Fetches those of the commits that the remote still has, in one round trip if it has them all."""
    arguments = (*FETCH, *options, "--stdin", "--", remote)
    while ids:
        outcome = attempt(git, *arguments, stdin="".join(f"{id}\n" for id in ids).encode())
        if not outcome.code:
            return
        gone = re.findall(r"(?:not our ref|unadvertised object) (\w{40})", outcome.error)
        if set(gone).isdisjoint(ids):
            raise _unreadable(label, outcome)
        ids = [id for id in ids if id not in gone]


def push(git: Git, remote: str, ref: str, expected: str | None, new: str, advise: Advise) -> str | None:
    """Moves `ref` only if it is still at `expected`. Returns the reason if that failed."""
    lease = f"--force-with-lease={ref}:{expected or ''}"
    outcome = attempt(git, "push", "--progress", "--porcelain", "--no-verify", lease, "--", remote, f"{new}:{ref}")
    if not outcome.code:
        return None
    verdicts = re.findall(r"(?m)^!\t\S+\t(.*)", outcome.out.decode(errors="replace"))
    refusal = "\n  ".join([*verdicts, outcome.error])
    return f"{refusal}\n  {advice}" if (advice := advise(refusal)) else refusal


@cache
def _require_no_lazy_fetch() -> None:
    """Asks git itself: distributions add the switch to their older releases, and keep the version number."""
    with tempfile.TemporaryDirectory(prefix="mirror-") as folder:
        lay_out_bare(Path(folder), '[remote "nowhere"]\npromisor = true\nurl = .\n[protocol]\nallow = never\n')
        outcome = Git.sealed(Path(folder)).using(GIT_NO_LAZY_FETCH="1").attempt("cat-file", "-e", "1" * 40)
    if "not allowed" in outcome.error:
        raise ExternalError(
            "This git ignores GIT_NO_LAZY_FETCH, so a remote could make it start fetches without end. "
            "Install git 2.45 or newer, or the latest patch release of 2.39 to 2.44."
        )


def _unreadable(label: str, outcome: Completed) -> ExternalError:
    if _DAMAGE.search(outcome.error):
        return GitError(f"Cannot fetch {label}: a repository is damaged.\n  {outcome.error}")
    if "unadvertised object" in outcome.error:
        return ExternalError(
            f"{label} serves partial clones, but not the files that they lack. "
            "Its sshd needs `AcceptEnv GIT_PROTOCOL`, or its git `uploadpack.allowAnySHA1InWant`."
        )
    return ExternalError(f"Cannot read {label}. Check the address and your git credentials.\n  {outcome.error}")


def _is_transient(outcome: Completed) -> bool:
    refused = b"rejected]" in outcome.out
    return outcome.code > 0 and not refused and not _LASTING.search(outcome.error)
