"""Git commands that talk to a remote, retried when the fault may pass."""

import re

from bot.errors import ExternalError
from bot.git.process import Git, Outcome

ATTEMPTS = 3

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
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
}

_LASTING = re.compile(
    r"authentication failed|permission denied|could not read (username|password)|not found|error: 40[0-4]"
    r"|does not appear to be|host key verification|couldn't find remote ref|not our ref|not allowed|no space left",
    re.IGNORECASE,
)


def attempt(git: Git, *arguments: str, stdin: bytes | None = None) -> Outcome:
    """The outcome of the last try."""
    outcome = git.attempt(*arguments, stdin=stdin)
    if not _may_pass(outcome):
        return outcome
    import tenacity  # Not on the path that works, where it would slow down every run.

    earlier = [outcome]
    retrying = tenacity.Retrying(
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_exponential_jitter(multiplier=0.3, jitter=0.2),
        retry=tenacity.retry_if_result(_may_pass),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    return retrying(lambda: earlier.pop() if earlier else git.attempt(*arguments, stdin=stdin))


def read(git: Git, label: str, *arguments: str, stdin: bytes | None = None) -> bytes:
    outcome = attempt(git, *arguments, stdin=stdin)
    if outcome.code:
        raise ExternalError(f"Cannot read {label}. Check the address and your git credentials.\n  {outcome.error}")
    return outcome.out


def fetch_objects(git: Git, label: str, remote: str, ids: list[str]) -> None:
    """Fetches blobs into a partial clone, in one round trip."""
    read(
        git.configured({"fetch.negotiationAlgorithm": "noop"}),
        label,
        *("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--filter=blob:none", "--stdin", "--", remote),
        stdin="".join(f"{id}\n" for id in ids).encode(),
    )


def push(git: Git, remote: str, ref: str, expected: str | None, new: str) -> str | None:
    """Moves `ref` only if it is still at `expected`. Returns the reason if that failed."""
    lease = f"--force-with-lease={ref}:{expected or ''}"
    outcome = attempt(git, "push", "--porcelain", "--no-verify", lease, "--", remote, f"{new}:{ref}")
    if not outcome.code:
        return None
    verdicts = re.findall(r"(?m)^!\t\S+\t(.*)", outcome.out.decode(errors="replace"))
    return "\n  ".join([*verdicts, outcome.error])


def _may_pass(outcome: Outcome) -> bool:
    refused = b"rejected]" in outcome.out
    return bool(outcome.code) and not refused and not _LASTING.search(outcome.error)
