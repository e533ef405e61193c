"""Telling a person why a run stopped, and which commands go on from there."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from bot.config import Mirror, nearest_config
from bot.engine import BlockedError
from bot.engine.plan import RewrittenError
from bot.errors import MirrorError, NeedsPersonError
from bot.git import shown
from bot.history import LostError
from bot.report.results import Stop, StopPath
from bot.session import Session, Words

MOST_PATHS_SHOWN = 20

Ways = Sequence[tuple[str, Words]]  # What each command is for, and its words.


class GuidedError(NeedsPersonError):
    """A stop that brings its own advice."""

    def __init__(self, message: str, ways: Ways, commit: str | None = None) -> None:
        super().__init__(message)
        self.ways, self.commit = ways, commit


def stop_for(session: Session, mirror: Mirror, error: MirrorError, resolve_with: Words = ()) -> Stop:
    """`resolve_with` is what `mirror resolve` has to be told to come to the same conflict."""
    message, commit, paths, is_resolvable = str(error), None, [], False
    ways: Ways = []
    if isinstance(error, GuidedError):
        ways, commit = error.ways, error.commit
    elif isinstance(error, RewrittenError):
        message = "Upstream was rewritten: its branch no longer has the commit that was mirrored last."
        ways = [("If that was meant, undo the dropped commits and go on", ["sync", "--accept-rewrite"])]
    elif isinstance(error, LostError):
        message = "The commits that upstream dropped are gone, and the monorepo does not tell what they changed."
        ways = [("Make the mirrored files match upstream's by hand, and then say so", ["adopt", "HEAD"])]
    elif isinstance(error, BlockedError):
        commit, is_resolvable = error.blocked.commit, error.blocked.is_resolvable
        paths = [StopPath(shown(each.path), shown(each.upstream_path), each.cause) for each in error.blocked.problems]
        message = f"Cannot apply {error}. Nothing of it landed.\n{_listed(paths)}"
        ways = ways_past(commit, resolve_with, is_resolvable=is_resolvable)
    commands = [command_line(session, mirror, words) for _, words in ways]
    advice = "".join(f"\n{purpose}:\n  {line}" for (purpose, _), line in zip(ways, commands, strict=True))
    return Stop(error.exit_code, message + advice, commit, paths, commands, is_resolvable, error.wait)


def ways_past(commit: str | None, resolve_with: Words, *, is_resolvable: bool) -> Ways:
    """For a blocked operation. `resolve_with` starts with revisions for a replay, and is only flags for a sync."""
    is_replay = bool(resolve_with) and not resolve_with[0].startswith("--")
    ways: list[tuple[str, Words]] = [("To finish it by hand", ["resolve", *resolve_with])]
    if not is_resolvable:
        again = ["replay", *resolve_with] if is_replay else ["sync", *{"--accept-rewrite"}.intersection(resolve_with)]
        ways = [("Remove the cause, and then", again)]
    if commit and not is_replay and "--open-pull" not in resolve_with:
        ways.append(("To pass over this commit", ["skip", commit, "--reason", "not wanted here"]))
    return ways


def command_line(session: Session, mirror: Mirror, words: Words, *, absolute: bool = False) -> str:
    """A command that goes on with the same config, mirror and options when it is pasted into a shell."""
    file, options = session.config.file, session.options
    # A relative path also holds in another checkout, as for someone who reads a runner's log.
    as_typed = file.relative_to(Path.cwd()) if not absolute and file.is_relative_to(Path.cwd()) else file
    config = [] if nearest_config() == file else ["-c", str(as_typed)]
    earlier = ["--previous-config", str(options.previous_config)] if options.previous_config else []
    words = with_mirror_name(words, mirror.name) if len(session.config.mirrors) > 1 else words
    return shlex.join(["mirror", *config, *words, *["--push"] * options.push, *earlier])


def with_mirror_name(words: Words, name: str) -> Words:
    return [*words, name] if words[0] == "sync" else [*words, "--mirror", name]


def _listed(paths: list[StopPath]) -> str:
    lines = [
        f"  {each.path} (upstream: {each.upstream_path}): {each.cause}" if each.path else f"  {each.cause}"
        for each in paths[:MOST_PATHS_SHOWN]
    ]
    more = len(paths) - len(lines)
    return "\n".join([*lines, f"  and {more} more"] if more else lines)
