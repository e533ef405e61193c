"""All that `bot` exports."""

from bot.audit.records import Audit, AuditEvent, Finding, SummaryLine, Trace, Verdict
from bot.audit.render.text import summary_markdown
from bot.commands.adopt import adopt
from bot.commands.audit import Format, audit_log, render_audit
from bot.commands.comment import Answer, Comment, obey
from bot.commands.confirm import confirm_deletion, confirm_move
from bot.commands.init import Initialized, init, init_action
from bot.commands.move import Moved, follow_rename, move
from bot.commands.replay import replay_commits
from bot.commands.resolve import Conflict, resolve, resolve_abort, resolve_continue
from bot.commands.skip import skip
from bot.commands.status import MirrorStatus, Status, status
from bot.commands.sync import sync
from bot.commands.trace import trace
from bot.commands.verify import verify
from bot.commands.watch import watch
from bot.config import Config, config_schema, load
from bot.errors import ExternalError, MirrorError, NeedsPersonError, UsageError
from bot.report.markdown import fenced, report_markdown, verdict_markdown
from bot.report.results import FileChange, Held, Landed, MirroredPull, MirrorResult, Report, Stop
from bot.service.ci_runner import on_runner, share_cache
from bot.service.ci_workflow import Workflow
from bot.service.watcher import Event
from bot.session import Options

__all__ = [
    "Answer", "Audit", "AuditEvent", "Comment", "Config", "Conflict", "Event", "ExternalError", "FileChange", "Finding",
    "Format", "Held", "Initialized", "Landed", "MirrorError", "MirrorResult", "MirrorStatus", "MirroredPull", "Moved",
    "NeedsPersonError", "Options", "Report", "Status", "Stop", "SummaryLine", "Trace", "UsageError", "Verdict",
    "Workflow", "adopt", "audit_log", "config_schema", "confirm_deletion", "confirm_move", "fenced", "follow_rename",
    "init", "init_action", "load", "move", "obey", "on_runner", "render_audit", "replay_commits", "report_markdown",
    "resolve", "resolve_abort", "resolve_continue", "share_cache", "skip", "status", "summary_markdown", "sync",
    "trace", "verdict_markdown", "verify", "watch",
]  # fmt: skip
