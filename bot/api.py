"""All that `bot` exports."""

from bot.audit.records import Audit, AuditEvent, Finding, SummaryLine, Trace, Verdict
from bot.config import Config, load
from bot.errors import ExternalError, MirrorError, NeedsPersonError, UsageError
from bot.workflows.audit import Format, audit_log, render_audit, summary_markdown, trace
from bot.workflows.decide import adopt, skip
from bot.workflows.init import Initialized, init
from bot.workflows.move import Moved, move
from bot.workflows.replay import replay_commits
from bot.workflows.resolve import Conflict, resolve, resolve_abort, resolve_continue
from bot.workflows.results import FileChange, Held, Landed, MirroredPull, MirrorResult, Report, Stop
from bot.workflows.session import Options
from bot.workflows.status import MirrorStatus, Status, status
from bot.workflows.sync import sync
from bot.workflows.verify import verify
from bot.workflows.watch import Event, watch

__all__ = [
    "Audit",
    "AuditEvent",
    "Config",
    "Conflict",
    "Event",
    "ExternalError",
    "FileChange",
    "Finding",
    "Format",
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
    "SummaryLine",
    "Trace",
    "UsageError",
    "Verdict",
    "adopt",
    "audit_log",
    "init",
    "load",
    "move",
    "render_audit",
    "replay_commits",
    "resolve",
    "resolve_abort",
    "resolve_continue",
    "skip",
    "status",
    "summary_markdown",
    "sync",
    "trace",
    "verify",
    "watch",
]
