"""All that `bot` exports."""

from bot.audit.records import Audit, AuditEvent, Finding, SummaryLine, Trace, Verdict
from bot.config import Config, load
from bot.errors import ExternalError, MirrorError, NeedsPersonError, UsageError
from bot.workflows.action_workflow import Workflow, init_action
from bot.workflows.audit import Format, audit_log, render_audit, summary_markdown, trace
from bot.workflows.comments import Answer, Comment, obey
from bot.workflows.decide import adopt, skip
from bot.workflows.init import Initialized, init
from bot.workflows.move import Moved, move
from bot.workflows.replay import replay_commits
from bot.workflows.report_markdown import fenced, report_markdown, verdict_markdown
from bot.workflows.resolve import Conflict, resolve, resolve_abort, resolve_continue
from bot.workflows.results import FileChange, Held, Landed, MirroredPull, MirrorResult, Report, Stop
from bot.workflows.runner import on_runner
from bot.workflows.schema import config_schema
from bot.workflows.session import Options
from bot.workflows.shared_cache import share_cache
from bot.workflows.status import MirrorStatus, Status, status
from bot.workflows.sync import sync
from bot.workflows.verify import verify
from bot.workflows.watch import Event, watch

__all__ = [
    "Answer",
    "Audit",
    "AuditEvent",
    "Comment",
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
    "Workflow",
    "adopt",
    "audit_log",
    "config_schema",
    "fenced",
    "init",
    "init_action",
    "load",
    "move",
    "obey",
    "on_runner",
    "render_audit",
    "replay_commits",
    "report_markdown",
    "resolve",
    "resolve_abort",
    "resolve_continue",
    "share_cache",
    "skip",
    "status",
    "summary_markdown",
    "sync",
    "trace",
    "verdict_markdown",
    "verify",
    "watch",
]
