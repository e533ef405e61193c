"""`mirror resolve`: a person finishes a conflict, in a folder that holds only the conflicting files.

The folder is no state of the mirror's. `--continue` runs the same job again, with the person's files as the answers.
"""

import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bot.config import Config, Mirror
from bot.errors import NeedsPersonError, UsageError
from bot.git.conflict_folder import ConflictFolder, content_of
from bot.git.objects import SUBMODULE, Entry, is_binary, is_regular
from bot.git.repository import FULL_ID
from bot.replay.apply import Resolutions
from bot.replay.context import Context
from bot.replay.merge import Sides
from bot.replay.step import BlockedError, Problem
from bot.rules.patterns import shown
from bot.workflows.delivery import Delivery
from bot.workflows.pulls.gates import bring_open, closed_gate
from bot.workflows.replay import bring, require_same_head
from bot.workflows.results import Report, StopPath
from bot.workflows.session import Job, Options, Run, Session, once_more_if_damaged
from bot.workflows.sync import catch_up

FOLDER = ".mirror-resolve"
_MARKER = re.compile(rb"^(?:<{7} monorepo|>{7} upstream)\r?$", re.MULTILINE)


class Conflict(Struct, frozen=True):
    mirror: str
    upstream_commit: str | None = None
    folder: str | None = None  # None: there is no conflict.
    paths: list[StopPath] = []
    commands: list[str] = []  # To continue, and to abort.


class _File(Struct):
    place: bytes
    sides: Sides
    laid_out: bytes | None  # The id of the content that the person was given.


class _Job(Struct):
    revisions: list[str]
    open_pull: int | None
    squash: bool
    accept_rewrite: bool
    push: bool
    commit: str | None = None
    heads: dict[int, str] = {}  # Of the pull requests, as the person was shown them.
    files: list[_File] = []

    @property
    def words(self) -> list[str]:
        pull = ["--open-pull", str(self.open_pull)] if self.open_pull else []
        return [*self.revisions, *pull, *["--squash"] * self.squash, *["--accept-rewrite"] * self.accept_rewrite]

    def prepared(self, session: Session, mirror: Mirror) -> tuple[Job, Delivery | None]:
        if self.revisions:
            return partial(bring, revisions=self.revisions, squash=self.squash, heads=self.heads), None
        if not self.open_pull:
            return partial(catch_up, accept_rewrite=self.accept_rewrite), None
        api = session.sides.upstream_api(mirror)
        if not api or not mirror.open_pulls:
            raise UsageError("--open-pull needs `open_pulls` in the mirror, and a token.")
        status = api.pulls.status(self.open_pull)
        if reason := closed_gate(mirror.open_pulls, status):
            raise NeedsPersonError(f"#{self.open_pull} may not cross: {reason}.")
        require_same_head(self.heads, self.open_pull, status.pull.head)
        session.sides.hosted_destination.poll()
        from bot.workflows.pulls.delivery import PullRequestDelivery

        delivery = PullRequestDelivery(session.config, session.sides, mirror, asked_for=True, source=status.pull)
        return partial(bring_open, pull=status.pull), delivery


def folder_of(config: Config, mirror: Mirror) -> Path:
    return config.file.parent / FOLDER / mirror.name


@once_more_if_damaged
def resolve(
    config: Config,
    revisions: Sequence[str] = (),
    *,
    mirror: str | None = None,
    open_pull: int | None = None,
    squash: bool = False,
    accept_rewrite: bool = False,
    options: Options | None = None,
) -> Conflict:
    """Lays out the conflict at which `sync`, a `replay` of `revisions`, or the mirror of `open_pull` stops."""
    session, chosen = Session(config, options), config.one(mirror)
    folder = folder_of(config, chosen)
    # These are pasted from inside the folder too.
    commands = [session.command(chosen, ["resolve", flag], absolute=True) for flag in ("--continue", "--abort")]
    if _job_file(folder).exists():
        raise NeedsPersonError(
            "A conflict is laid out in {} already. Finish it, or drop it:\n  {}\n  {}".format(folder, *commands)
        )
    job = _Job(list(revisions), open_pull, squash, accept_rewrite, session.options.push)
    work, delivery = job.prepared(session, chosen)
    with session.context(chosen, session.sides.hosted_destination if delivery else None) as context:
        error = session.rehearse(context, delivery or session.delivery(chosen), work).error
        if not error:
            return Conflict(chosen.name)
        stop = session.stop(chosen, error, job.words)
        if not (isinstance(error, BlockedError) and error.is_resolvable):
            raise NeedsPersonError(stop.message) from error
        if not session.options.dry_run:
            _lay_out(context, folder, replace(job, commit=error.commit), error.problems)
        return Conflict(chosen.name, error.commit, str(folder), stop.paths, commands)


def resolve_continue(config: Config, *, mirror: str | None = None, options: Options | None = None) -> Report:
    """Lands the conflicting commit with the files as they now are in the folder."""
    chosen = _being_resolved(config, mirror)
    folder = folder_of(config, chosen)
    job = msgspec.json.decode(_job_file(folder).read_bytes(), type=_Job)
    options = options or Options()
    session = Session(config, replace(options, push=options.push or job.push))

    work, delivery = job.prepared(session, chosen)

    def finish(run: Run) -> None:
        try:
            work(run)
        except BlockedError as error:
            if run.lander.resolved or error.commit != job.commit or not error.is_resolvable:
                raise
            raise NeedsPersonError(
                f"The monorepo has changed {shown(error.problems[0].place)} since the conflict was laid out. "
                f"Copy your work out of {folder}, and start again:\n"
                + "\n".join(
                    f"  {session.command(chosen, words)}" for words in (["resolve", "--abort"], ["resolve", *job.words])
                )
            ) from error
        finally:
            used.append(run.lander.resolved)

    used: list[bool] = []
    result = session.run(chosen, finish, job.words, partial(_answers, folder, job), delivery)
    if not session.options.dry_run and (used[-1] or not result.stop):
        _remove(folder)
    return Report([result], session.options.dry_run)


def resolve_abort(config: Config, *, mirror: str | None = None, options: Options | None = None) -> Conflict:
    chosen = _being_resolved(config, mirror)
    if not (options and options.dry_run):
        _remove(folder_of(config, chosen))
    return Conflict(chosen.name)


def _being_resolved(config: Config, name: str | None) -> Mirror:
    mirrors = [each for each in config.select([name] if name else []) if _job_file(folder_of(config, each)).exists()]
    if not mirrors:
        raise UsageError("No conflict is laid out. Run `mirror resolve` first.")
    return mirrors[0] if len(mirrors) == 1 else config.one(None)


def _job_file(folder: Path) -> Path:
    return folder / ".git/mirror-job.json"


def _lay_out(context: Context, folder: Path, job: _Job, problems: Sequence[Problem]) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # With no job file, it is what a killed run left half made.
    conflicts = ConflictFolder(folder)
    conflicts.create()
    (folder.parent / ".gitignore").write_text("*\n")
    files = {problem.place: problem.sides for problem in problems if problem.sides}
    context.monorepo.need(ours for _, ours, _ in files.values())
    context.upstream.need(entry for base, _, theirs in files.values() for entry in (base, theirs))
    for place, sides in files.items():
        _, ours, theirs = sides
        texts = [content_of(context.objects, entry) if entry else b"" for entry in sides]
        mergeable = ours and theirs and is_regular(ours) and is_regular(theirs) and not any(map(is_binary, texts))
        content = context.bench.with_conflict_markers(*texts) if mergeable else texts[1 if ours else 2]
        conflicts.add(context.objects, place, sides, content)
        if _mode(sides) == b"100755":
            conflicts.file(place).chmod(0o755)
        job.files.append(_File(place, sides, context.objects.write(content)))
    _job_file(folder).write_bytes(msgspec.json.encode(job))


def _answers(folder: Path, job: _Job, context: Context) -> Resolutions:
    conflicts = ConflictFolder(folder)
    unmerged = conflicts.unmerged()
    answers: dict[tuple[bytes, Sides], Entry | None] = {}
    for each in job.files:
        file = conflicts.file(each.place)
        if not file.exists():
            answers[each.place, each.sides] = None
            continue
        content = file.read_bytes()
        id = context.objects.write(content)
        if _MARKER.search(content):
            raise NeedsPersonError(f"{file} still has conflict markers.")
        if id == each.laid_out and each.place in unmerged:
            keep = shlex.join(
                ["git", "-C", str(folder), "--literal-pathspecs", "add", "--force", "--", shown(each.place)]
            )
            raise NeedsPersonError(
                f"{file} is as it was laid out. Edit it, delete it, or keep it as it is with:\n  {keep}"
            )
        # Links and submodules are laid out as files, so the content tells which side's kind was chosen.
        mode = next((side[:6] for side in each.sides[1:] if side and side[7:] == id), None) or _mode(each.sides)
        if mode == SUBMODULE:
            id = content.strip()
            if not FULL_ID.fullmatch(shown(id)):
                raise NeedsPersonError(f"{file} stands for a submodule, and must hold one full commit id.")
        elif mode.startswith(b"100"):
            mode = b"100755" if file.stat().st_mode & 0o100 else b"100644"
        answers[each.place, each.sides] = b"%s %s" % (mode, id)
    return answers


def _mode(sides: Sides) -> bytes:
    base, ours, theirs = (entry and entry[:6] for entry in sides)
    return (theirs if ours == base else ours) or theirs or ours or b"100644"


def _remove(folder: Path) -> None:
    shutil.rmtree(folder)
    with suppress(OSError):
        if [path.name for path in folder.parent.iterdir()] == [".gitignore"]:
            shutil.rmtree(folder.parent)
