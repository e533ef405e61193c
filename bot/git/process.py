"""Starting git, with a controlled environment."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from bot.errors import ExternalError
from bot.git.limits import MAX_RECORD_BYTES, OversizeError, confine, hit_a_cap

OLDEST_GIT = (2, 39)

# The only variables of git's that may reach it: they say who the user is and how to reach a remote.
# The rest (GIT_DIR inside a hook, GIT_NAMESPACE, GIT_DIFF_OPTS...) would change what a command does.
_USER_VARIABLES = re.compile(
    r"GIT_(CONFIG_\w+|SSH\w*|SSL_\w+|ASKPASS|TERMINAL_PROMPT|PROXY_\w+|HTTP_\w+|ALLOW_PROTOCOL|EXEC_PATH"
    r"|COMMITTER_\w+|CEILING_DIRECTORIES|DISCOVERY_ACROSS_FILESYSTEM|PYTHON_\w+|TRACE2_EVENT)"
)
_SEALED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_CONFIG_COUNT": "0",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_FLUSH": "0",  # Else git writes to a pipe once for each commit.
    # Else glibc returns zlib's buffers to the system after each object, and takes them back for the next.
    "MALLOC_TOP_PAD_": str(4 * 2**20),
}
_CHATTER = re.compile(r"hint:|(remote: )?([A-Z][a-z ]+: +\d+[%,]|[A-Z][a-z ]+: \d+$|Total \d+ |Delta compression)")

_running: set[subprocess.Popen[bytes]] = set()


class GitError(ExternalError):
    """A git command failed where it was expected to work."""


class Completed(NamedTuple):
    code: int
    out: bytes
    error: str


class Git:
    """Runs git in one environment."""

    def __init__(self, environment: Mapping[str, str], folder: Path | None = None) -> None:
        self._environment = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_LITERAL_PATHSPECS": "1", **environment}
        self._folder = folder

    @classmethod
    def sealed(cls, git_dir: Path, work_tree: Path | None = None) -> "Git":
        """Sees none of the user's settings. All that decides a result runs like this."""
        git = cls({**_SEALED, "GIT_DIR": str(git_dir)}, work_tree or git_dir)
        return git.using(GIT_WORK_TREE=str(work_tree)) if work_tree else git

    @classmethod
    def as_user(cls, folder: Path | None = None) -> "Git":
        """Has the user's credentials and identity, but runs none of their hooks."""
        return cls({}, folder).configured({"core.hooksPath": os.devnull, "protocol.ext.allow": "never"})

    def using(self, **variables: str) -> "Git":
        return Git({**self._environment, **variables}, self._folder)

    def inside(self, git_dir: Path) -> "Git":
        """The same settings and credentials, in another bare repository."""
        return Git({**self._environment, "GIT_DIR": str(git_dir)}, git_dir)

    def configured(self, settings: Mapping[str, str] | Sequence[tuple[str, str]]) -> "Git":
        """Adds settings through the environment, which keeps them off the command line and the disk."""
        first = int(self._environment.get("GIT_CONFIG_COUNT") or os.environ.get("GIT_CONFIG_COUNT") or 0)
        variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
        for index, (key, value) in enumerate(settings.items() if isinstance(settings, Mapping) else settings, first):
            variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return self.using(**variables)

    def writing_to(self, objects: Path) -> "Git":
        """Reads this repository, but writes new objects into another's store."""
        own = quoted(os.fsencode(self._environment["GIT_DIR"] + "/objects"))
        return self.using(GIT_OBJECT_DIRECTORY=str(objects), GIT_ALTERNATE_OBJECT_DIRECTORIES=os.fsdecode(own))

    def attempt(
        self, *arguments: str | bytes, stdin: bytes | None = None, timeout: float | None = None, detached: bool = False
    ) -> Completed:
        """Gives up after `timeout` seconds with no output. A `detached` git goes on even if we are killed."""
        with self.start(*arguments, stdin=None if stdin is None else subprocess.PIPE, detached=detached) as process:
            heard = 0
            while True:
                try:
                    out, error = process.communicate(stdin, timeout=timeout)
                    return Completed(process.returncode, out, readable(error))
                except subprocess.TimeoutExpired as so_far:
                    earlier, heard = heard, len(so_far.stdout or b"") + len(so_far.stderr or b"")
                    if heard == earlier:
                        return Completed(1, b"", f"There was no answer for {timeout:g} seconds.")
                    stdin = None

    def run(self, *arguments: str | bytes, stdin: bytes | None = None) -> bytes:
        outcome = self.attempt(*arguments, stdin=stdin)
        if outcome.code:
            raise self.failure(arguments[0], outcome.error)
        return outcome.out

    def text(self, *arguments: str | bytes, stdin: bytes | None = None) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin)).removesuffix("\n")

    def records(self, *arguments: str | bytes, stdin: IO[bytes] | None = None, diffs: int = 0) -> Iterator[list[bytes]]:
        """NUL-terminated records, in batches, while git is still writing. `diffs`: how many trees it compares."""
        with self.start(*arguments, stdin=stdin) as process:
            assert process.stdout
            if diffs:
                confine(process, diffs)
                widen(process.stdout)
            unfinished = bytearray()
            while chunk := os.read(process.stdout.fileno(), 2**18):
                unfinished += chunk
                if b"\0" in chunk:
                    batch = bytes(unfinished).split(b"\0")
                    unfinished = bytearray(batch.pop())
                    yield batch
                elif len(unfinished) > MAX_RECORD_BYTES:
                    raise OversizeError(None)
            error = readable(process.communicate()[1])
            if process.returncode:
                is_oversize = diffs and hit_a_cap(process.returncode, error)
                raise OversizeError(None) if is_oversize else self.failure(arguments[0], error)

    @contextmanager
    def start(
        self, *arguments: str | bytes, stdin: int | IO[bytes] | None = None, detached: bool = False
    ) -> Iterator[subprocess.Popen[bytes]]:
        """A running git, which is ended on the way out."""
        strays = [
            word
            for name in os.environ
            if name.startswith("GIT_") and name not in self._environment and not _USER_VARIABLES.fullmatch(name)
            for word in ("-u", name)
        ]
        # GitPython can add variables, but not remove any.
        command = [*(["env", *strays] if strays else []), "git", *map(os.fsdecode, arguments)]
        handle = _gitpython()(self._folder).execute(
            command, istream=stdin, as_process=True, env=self._environment, start_new_session=detached
        )
        process = cast("subprocess.Popen[bytes]", handle.proc)
        if not detached:
            _running.add(process)
        try:
            yield process
        finally:
            _running.discard(process)
            if detached:
                process.wait()
            elif process.poll() is None:
                process.terminate()
            del handle  # GitPython closes the pipes and reaps the process.

    def finish(self, command: str | bytes, process: subprocess.Popen[bytes]) -> None:
        """Waits for a started git, and raises if it failed."""
        error = process.communicate()[1]
        if process.returncode:
            raise self.failure(command, readable(error))

    def failure(self, command: str | bytes, error: str) -> GitError:
        if _gitpython()().version_info[:2] < OLDEST_GIT:
            return GitError("This git is too old. Install git {}.{} or newer.".format(*OLDEST_GIT))
        return GitError(f"git {os.fsdecode(command)} failed: {error}")


def widen(pipe: IO[bytes] | None) -> None:
    """Lets the two ends of a stream run further apart, so that neither waits for the other. Only Linux can."""
    if sys.platform == "linux" and pipe:
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2**20)


def terminate_all() -> None:
    """Ends the git processes of all threads."""
    for process in _running.copy():
        process.terminate()


def quoted(path: bytes) -> bytes:
    """A path in git's C-style quotes."""
    return b'"%s"' % path.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")


def readable(stderr: bytes) -> str:
    """What git said, without its hints, its progress and the credentials of any URL."""
    lines = (line.strip() for line in stderr.decode(errors="replace").splitlines())
    text = "\n  ".join(line for line in lines if line and not _CHATTER.match(line))
    return without_credentials(text)


def without_credentials(text: str) -> str:
    return re.sub(r"(https?://)[^/\s]*@", r"\1", text)


def _gitpython() -> Any:
    """Imported on use: it is the slowest part of start-up, and fails when git is missing."""
    try:
        import git
    except ImportError as error:
        raise ExternalError("Cannot run git. Install git {}.{} or newer.".format(*OLDEST_GIT)) from error
    return git.Git
