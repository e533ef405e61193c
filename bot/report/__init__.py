"""What a run tells: its results, the advice at a stop, and both as Markdown."""

from bot.report.results import (
    FileChange, Held, Landed, MirroredPull, MirrorResult, Remarks, Report, Stop, StopPath, file_change,
)  # fmt: skip
from bot.report.stops import command_line, stop_for, with_mirror_name
