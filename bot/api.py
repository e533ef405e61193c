"""All that `bot` exports."""

from bot.config import Config, load
from bot.errors import ExternalError, MirrorError, NeedsPersonError, UsageError
from bot.workflows.decide import adopt, skip
from bot.workflows.init import Initialized, init
from bot.workflows.move import Moved, move
from bot.workflows.replay import replay_commits
from bot.workflows.resolve import Conflict, resolve, resolve_abort, resolve_continue
from bot.workflows.results import FileChange, Held, Landed, MirroredPull, MirrorResult, Report, Stop
from bot.workflows.session import Options
from bot.workflows.status import MirrorStatus, Status, status
from bot.workflows.sync import sync
from bot.workflows.watch import Event, watch

__all__ = [
    "Config",
    "Conflict",
    "Event",
    "ExternalError",
    "FileChange",
    "Held",
    "Initialized",
    "Landed",
    "MirrorError",
    "MirrorResult",
    "MirrorStatus",
    "MirroredPull",
    "Moved",
    "NeedsPersonError",
    "Options",
    "Report",
    "Status",
    "Stop",
    "UsageError",
    "adopt",
    "init",
    "load",
    "move",
    "replay_commits",
    "resolve",
    "resolve_abort",
    "resolve_continue",
    "skip",
    "status",
    "sync",
    "watch",
]
