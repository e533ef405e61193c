"""Telling a person why a run stopped, and the commands that go on from there."""

from collections.abc import Callable, Sequence

from bot.errors import MirrorError, NeedsPersonError
from bot.replay.dropped import LostError
from bot.replay.step import BlockedError, RewrittenError
from bot.rules.patterns import shown
from bot.workflows.results import Stop, StopPath

MOST_PATHS_SHOWN = 20

Words = Sequence[str]
Ways = Sequence[tuple[str, Words]]  # What each command is for, and its words after `mirror`.


class GuidedError(NeedsPersonError):
    def __init__(self, message: str, ways: Ways, commit: str | None = None) -> None:
        super().__init__(message)
        self.ways = ways
        self.commit = commit


def stop_for(error: MirrorError, command: Callable[[Words], str], resolve_with: Words = ()) -> Stop:
    message, commit, paths = str(error), None, []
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
        commit = error.commit
        paths = [StopPath(shown(each.place), shown(each.source), each.cause) for each in error.problems]
        message = f"Cannot apply {error}. Nothing of it landed.\n{_listed(paths)}"
        ways = ways_past(commit, resolve_with, is_resolvable=error.is_resolvable)
    commands = [command(words) for _, words in ways]
    advice = "".join(f"\n{purpose}:\n  {line}" for (purpose, _), line in zip(ways, commands, strict=True))
    is_resolvable = isinstance(error, BlockedError) and error.is_resolvable
    return Stop(error.exit_code, message + advice, commit, paths, commands, is_resolvable, error.wait)


def _listed(paths: list[StopPath]) -> str:
    lines = [
        f"  {each.path} (upstream: {each.upstream_path}): {each.cause}" if each.path else f"  {each.cause}"
        for each in paths[:MOST_PATHS_SHOWN]
    ]
    more = len(paths) - len(lines)
    return "\n".join([*lines, f"  and {more} more"] if more else lines)


def naming(mirror: str, words: Words) -> Words:
    return [*words, mirror] if words[0] == "sync" else [*words, "--mirror", mirror]


def ways_past(commit: str | None, job: Words, *, is_resolvable: bool) -> Ways:
    """`job` is what `resolve` has to be told: revisions for a replay, and for a sync only flags."""
    is_replay = bool(job) and not job[0].startswith("--")
    ways: list[tuple[str, Words]] = [("To finish it by hand", ["resolve", *job])]
    if not is_resolvable:
        again = ["replay", *job] if is_replay else ["sync", *{"--accept-rewrite"}.intersection(job)]
        ways = [("Remove the cause, and then", again)]
    if commit and not is_replay and "--open-pull" not in job:
        ways.append(("To pass over this commit", ["skip", commit, "--reason", "not wanted here"]))
    return ways
