"""What a run tells: its results, the advice at a stop, and both as Markdown."""

from bot.report.results import FileChange, Held, MirroredPull, MirrorResult, Report, Stop, StopPath, file_change, landed
from bot.report.stops import GuidedError, command_line, stop_for, ways_past, with_mirror_name
