"""Why a row has no figures."""


class RowFailedError(Exception):
    """A command failed, or left a wrong result."""


class RowSkippedError(Exception):
    """A program that the row needs is not installed."""
