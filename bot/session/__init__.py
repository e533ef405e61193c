"""One config at work: its repositories, their forge, and opening a mirror for a run."""

from bot.session.connections import Options, Session
from bot.session.opening import (
    commits_in_range, once_more_if_damaged, open_mirror, open_read_only, read_only_session, upstream_failure,
)  # fmt: skip
