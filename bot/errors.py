"""Errors, classed by who has to act. The class decides the exit code."""


class MirrorError(Exception):
    """A failure whose message is complete without a traceback."""

    exit_code = 3
    wait: float | None = None  # Seconds until another try makes sense, if a remote said.


class NeedsPersonError(MirrorError):
    """Going on would take a guess: a conflict, rewritten history, a failed check."""

    exit_code = 1


class UsageError(MirrorError):
    """The command line or the configuration is wrong."""

    exit_code = 2


class ExternalError(MirrorError):
    """A remote, git or the machine failed."""

    exit_code = 3
