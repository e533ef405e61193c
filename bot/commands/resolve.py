"""`mirror resolve`: a person finishes a conflict in a folder.

The folder is no state of the mirror's. `--continue` runs the same job again, with the person's files as the answers.
"""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from bot.config import Config, Mirror
from bot.config.load import resolve_folder_around
from bot.errors import NeedsPersonError, UsageError
from bot.report import Report, StopPath, command_line
from bot.resolving.jobs import IntoFolder, UnfinishedError, WithWork, job_of
from bot.resolving.saved import Request, conflict_folder, is_laid_out, read_request, remove, set_aside
from bot.run import run
from bot.session import Options, Session

__all__ = ["Conflict", "conflict_folder", "resolve", "resolve_abort", "resolve_continue"]

MOST_NAMED = 5


class Conflict(Struct, frozen=True):
    """The result of `mirror resolve`."""

    mirror: str
    upstream_commit: str | None = None
    folder: str | None = None  # None: there is no conflict.
    paths: list[StopPath] = []
    commands: list[str] = []  # To continue, and to abort.
    local_commits: dict[str, str] = {}  # By path: the monorepo's own commit in conflict, as short id and subject.
    notes: list[str] = []
    is_worktree: bool = False


def resolve(
    config: Config,
    revisions: Sequence[str] = (),
    *,
    mirror: str | None = None,
    open_pull: int | None = None,
    squash: bool = False,
    accept_rewrite: bool = False,
    end_skips: bool = False,
    worktree: bool = False,
    options: Options | None = None,
) -> Conflict:
    """Lays out the conflict at which `sync`, a `replay` of `revisions`, or the mirror of `open_pull` stops.

    With `worktree`, the folder is a checkout of the whole monorepo.
    """
    session, chosen = Session(config, options), config.one(mirror)
    folder, commands = conflict_folder(config, chosen), _commands(session, chosen, ["--continue"], ["--abort"])
    if is_laid_out(folder):
        message = f"A conflict is laid out in {folder} already. Finish it, or drop it:"
        raise NeedsPersonError("\n  ".join([message, *commands]))
    request = Request(list(revisions), open_pull, squash, accept_rewrite, session.options.push)
    request = replace(request, end_skips=end_skips, is_worktree=worktree)
    delivery = IntoFolder(config, folder, request, *job_of(session, chosen, request))
    stop = run(session, chosen, delivery.job, request.words, delivery=delivery).stop
    if not (stop and (writer := delivery.writer)):
        return Conflict(chosen.name)
    found = stop.upstream_commit, str(folder), stop.paths
    return Conflict(chosen.name, *found, commands, writer.local_commits, writer.notes, worktree)


def resolve_continue(config: Config, *, mirror: str | None = None, options: Options | None = None) -> Report:
    """Applies the conflicting commit with the files as they now are in the folder."""
    chosen, options = _being_resolved(config, mirror), options or Options()
    folder = conflict_folder(config, chosen)
    request = read_request(folder)
    session = Session(config, replace(options, push=options.push or request.push))
    original_job, delivery = job_of(session, chosen, request)
    job = WithWork(session, folder, request, original_job)
    try:
        result = run(session, chosen, job, request.words, job.resolutions, delivery)
    except UnfinishedError as error:
        advice, commands = "Then run:", [["--continue"]]
        if error.is_outdated:
            advice = f"Nothing landed. Copy your work out of {folder}, and start again:"
            commands = [["--abort"], [*request.words, *["--worktree"] * request.is_worktree]]
        message = "\n  ".join([f"{error}\n{advice}", *_commands(session, chosen, *commands)])
        raise NeedsPersonError(message) from error
    if job.has_landed and not options.dry_run:
        result = replace(result, notes=[*result.notes, *_clear(folder, job.work.unlanded)])
    return Report([result], options.dry_run)


def resolve_abort(config: Config, *, mirror: str | None = None, options: Options | None = None) -> Conflict:
    chosen = _being_resolved(config, mirror)
    if not (options and options.dry_run):
        remove(conflict_folder(config, chosen))
    return Conflict(chosen.name)


def _commands(session: Session, mirror: Mirror, *arguments: list[str]) -> list[str]:
    """These are pasted from inside the folder too."""
    return [command_line(session, mirror, ["resolve", *words], absolute=True) for words in arguments]


def _being_resolved(config: Config, name: str | None) -> Mirror:
    mirrors = [x for x in config.select([name] if name else []) if is_laid_out(conflict_folder(config, x))]
    if not mirrors:
        raise UsageError("No conflict is laid out. Run `mirror resolve` first.")
    here = resolve_folder_around(Path.cwd())
    mirrors = [each for each in mirrors if here and each.name == here.name] or mirrors
    return mirrors[0] if len(mirrors) == 1 else config.one(None)


def _clear(folder: Path, unlanded: list[str]) -> list[str]:
    """Removes the folder, unless it holds something that did not land. Returns notes for the result."""
    if not unlanded:
        remove(folder)
        return []
    named = ", ".join(unlanded[:MOST_NAMED]) + (", and more" if unlanded[MOST_NAMED:] else "")
    return [f"The folder is kept as {set_aside(folder)}, since it holds what did not land: {named}."]
