"""Telling a person why a run stopped, and which commands go on from there."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from bot.config import Mirror, nearest_config
from bot.errors import GuidedError, MirrorError, Ways, Words
from bot.git import ConflictKind, shown
from bot.report.results import Stop, StopPath
from bot.session import Session
from bot.text import as_argument

MOST_PATHS_SHOWN = 20

_OTHER_RULES = "To bring it, change the rules in the config."
_OTHER_TEXT = "Its message and author cannot be edited by hand. Only the mirror's rules can rewrite them."


def stop_for(session: Session, mirror: Mirror, error: MirrorError, resolve_with: Words = ()) -> Stop:
    """Words an error as a stop. `resolve_with` are the arguments that take `mirror resolve` to the same conflict."""
    from bot.engine import BlockedError  # An idle run does not pay for this import.

    message, commit, paths, is_resolvable = str(error), None, [], False
    ways: Ways = []
    if isinstance(error, GuidedError):
        ways, commit = error.ways, error.commit
    elif isinstance(error, BlockedError):
        commit, is_resolvable = error.blocked.commit, error.blocked.is_resolvable
        paths = [StopPath(shown(each.path), shown(each.upstream_path), each.cause) for each in error.blocked.problems]
        message = f"Cannot apply {error}. Nothing of it landed.\n{_listed(paths)}"
        skippable = commit if error.blocked.may_skip else None
        ways = error.blocked.answers or _ways_past(skippable, resolve_with, paths, is_resolvable=is_resolvable)
        if not (is_resolvable or error.blocked.answers):
            message += f"\n{_OTHER_RULES if any(each.path for each in paths) else _OTHER_TEXT}"
        # Callers keep a resolvable stop until a tip moves, and a refusal may pass before that.
        is_resolvable = is_resolvable and not any(each.is_refusal for each in error.blocked.problems)
    commands = [command_line(session, mirror, words) for _, words in ways]
    advice = "".join(f"\n{purpose}:\n  {line}" for (purpose, _), line in zip(ways, commands, strict=True))
    return Stop(error.exit_code, message + advice, commit, paths, commands, is_resolvable, error.wait, ways)


def _ways_past(commit: str | None, resolve_with: Words, paths: Sequence[StopPath], *, is_resolvable: bool) -> Ways:
    """The advice at a blocked operation. For a replay `resolve_with` starts with revisions; for a sync it has none."""
    is_replay = bool(resolve_with) and not resolve_with[0].startswith("--")
    ways: list[tuple[str, Words]] = [("To finish it by hand", ["resolve", *resolve_with])] if is_resolvable else []
    if deleted := [each.path for each in paths if each.cause == ConflictKind.WE_DELETED.value][:MOST_PATHS_SHOWN]:
        ways.append(
            ("If what the monorepo deleted is to stay deleted", ["confirm", *map(as_argument, deleted), "--deleted"])
        )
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


def _named(each: StopPath) -> str:
    if each.path and each.upstream_path:
        return f"{each.path} (upstream: {each.upstream_path}): "
    return each.path and f"{each.path}: "


def _listed(paths: list[StopPath]) -> str:
    lines = [f"  {_named(each)}{each.cause}" for each in paths[:MOST_PATHS_SHOWN]]
    more = len(paths) - len(lines)
    return "\n".join([*lines, f"  and {more} more"] if more else lines)
