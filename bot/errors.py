"""Errors, classed by who has to act. The class decides the exit code."""

from collections.abc import Sequence

Words = Sequence[str]  # A command line, without the `mirror` at its start.
Ways = Sequence[tuple[str, Words]]  # Commands that get past a stop, each after its purpose.


class MirrorError(Exception):
    """A failure whose message is complete without a traceback."""

    exit_code = 3
    wait: float | None = None  # Seconds until another try makes sense, if a remote said.


class NeedsPersonError(MirrorError):
    """Going on would take a guess: a conflict, rewritten history, a failed check."""

    exit_code = 1


class GuidedError(NeedsPersonError):
    """A stop that knows which commands get past it. `commit` is the upstream commit that it is about."""

    def __init__(self, message: str, ways: Ways, commit: str | None = None) -> None:
        super().__init__(message)
        self.ways, self.commit = ways, commit


class UsageError(MirrorError):
    """The command line or the configuration is wrong."""

    exit_code = 2


class ExternalError(MirrorError):
    """A remote, git or the machine failed."""
