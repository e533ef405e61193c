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
from bot.delivery.protocol import Delivery
from bot.delivery.pull_request import PullRequestDelivery
from bot.engine import BlockedError, Problem, Resolutions
from bot.errors import NeedsPersonError, UsageError
from bot.git import EXECUTABLE, FILE, FULL_ID, SUBMODULE, SYMLINK, Entry, Versions, is_binary, shown
from bot.git.conflict_folder import ConflictFolder, content_of
from bot.jobs import Job, Operations, Replay, Series, Sync
from bot.jobs.pull_head import pick_open_pull
from bot.pulls.gates import closed_gate
from bot.pulls.lookup import require_same_head
from bot.report import Report, StopPath, command_line, stop_for
from bot.repos import Repos
from bot.run import delivery_for, find_base, rehearse, run
from bot.session import Options, Session, once_more_if_damaged, open_mirror

_CONFLICT_MARKER = re.compile(rb"^(?:<{7} monorepo|>{7} upstream)\r?$", re.MULTILINE)


class Conflict(Struct, frozen=True):
    """The result of `mirror resolve`."""

    mirror: str
    upstream_commit: str | None = None
    folder: str | None = None  # None: there is no conflict.
    paths: list[StopPath] = []
    commands: list[str] = []  # To continue, and to abort.


class _File(Struct, rename={"path": "place", "stages": "sides"}):
    """A file that was laid out, as it is saved in the folder. That may outlast an upgrade, so its keys stay."""

    path: bytes
    stages: list[bytes | None]  # Base, ours and theirs, each as mode and id.
    laid_out: bytes | None  # The id of the content that the person was given.

    @property
    def versions(self) -> Versions:
        return Versions(*(Entry(*stage.split()) if stage else None for stage in self.stages))


class _Request(Struct):
    """The command that came to the conflict, as it is saved in the folder."""

    revisions: list[str]
    open_pull: int | None
    squash: bool
    accept_rewrite: bool
    push: bool
    commit: str | None = None
    heads: dict[int, str] = {}  # Of the pull requests, as the person was shown them.
    files: list[_File] = []
    end_skips: bool = False

    @property
    def words(self) -> list[str]:
        pull = ["--open-pull", str(self.open_pull)] if self.open_pull else []
        rewrite = ["--accept-rewrite"] * self.accept_rewrite + ["--end-skips"] * self.end_skips
        return [*self.revisions, *pull, *["--squash"] * self.squash, *rewrite]

    def job(self, session: Session, mirror: Mirror) -> tuple[Job, Delivery]:
        if self.revisions:
            return Replay(session, self.revisions, self.squash, self.heads), delivery_for(session)
        if not self.open_pull:
            return Sync(session, accept_rewrite=self.accept_rewrite, end_skips=self.end_skips), delivery_for(session)
        api = session.upstream_api(mirror)
        if not api or not mirror.open_pulls:
            raise UsageError("--open-pull needs `open_pulls` in the mirror, and a token.")
        status = api.pulls.status(self.open_pull)
        if reason := closed_gate(mirror.open_pulls, status):
            raise NeedsPersonError(f"#{self.open_pull} may not cross: {reason}.")
        require_same_head(self.heads, self.open_pull, status.pull.head)
        session.hosted_destination.poll()
        delivery = PullRequestDelivery(session, asked_for=True, mirrored_pull=status.pull)
        return partial(pick_open_pull, session, status.pull), delivery


def conflict_folder(config: Config, mirror: Mirror) -> Path:
    return config.file.parent / ".mirror-resolve" / mirror.name


@once_more_if_damaged
def resolve(
    config: Config,
    revisions: Sequence[str] = (),
    *,
    mirror: str | None = None,
    open_pull: int | None = None,
    squash: bool = False,
    accept_rewrite: bool = False,
    end_skips: bool = False,
    options: Options | None = None,
) -> Conflict:
    """Lays out the conflict at which `sync`, a `replay` of `revisions`, or the mirror of `open_pull` stops."""
    session, chosen = Session(config, options), config.one(mirror)
    folder = conflict_folder(config, chosen)
    # These are pasted from inside the folder too.
    commands = [command_line(session, chosen, ["resolve", flag], absolute=True) for flag in ("--continue", "--abort")]
    if _request_file(folder).exists():
        message = f"A conflict is laid out in {folder} already. Finish it, or drop it:"
        raise NeedsPersonError("\n  ".join([message, *commands]))
    request = _Request(list(revisions), open_pull, squash, accept_rewrite, session.options.push, end_skips=end_skips)
    job, delivery = request.job(session, chosen)
    with open_mirror(session, chosen, delivery.destination) as (repos, rules):
        error = rehearse(find_base(session, repos, rules, delivery), job).error
        if not error:
            return Conflict(chosen.name)
        stop = stop_for(session, chosen, error, request.words)
        if not (isinstance(error, BlockedError) and stop.is_resolvable):
            raise NeedsPersonError(stop.message) from error
        if not session.options.dry_run:
            _lay_out(repos, folder, replace(request, commit=stop.upstream_commit), error.blocked.problems)
        return Conflict(chosen.name, stop.upstream_commit, str(folder), stop.paths, commands)


def resolve_continue(config: Config, *, mirror: str | None = None, options: Options | None = None) -> Report:
    """Applies the conflicting commit with the files as they now are in the folder."""
    chosen, options = _being_resolved(config, mirror), options or Options()
    folder = conflict_folder(config, chosen)
    request = msgspec.json.decode(_request_file(folder).read_bytes(), type=_Request)
    session = Session(config, replace(options, push=options.push or request.push))
    original_job, delivery = request.job(session, chosen)
    tries: list[Series] = []

    def job(series: Series) -> Operations:
        tries.append(series)
        try:
            yield from original_job(series)
        except BlockedError as error:
            if series.is_resolved or error.blocked.commit != request.commit or not error.blocked.is_resolvable:
                raise
            again = (command_line(session, chosen, ["resolve", *words]) for words in (["--abort"], request.words))
            path, advice = shown(error.blocked.problems[0].path), f"Copy your work out of {folder}, and start again:"
            message = f"The monorepo has changed {path} since the conflict was laid out. {advice}"
            raise NeedsPersonError("\n  ".join([message, *again])) from error

    result = run(session, chosen, job, request.words, partial(_answers, folder, request), delivery)
    if not options.dry_run and (tries[-1].is_resolved or not result.stop):
        _remove(folder)
    return Report([result], options.dry_run)


def resolve_abort(config: Config, *, mirror: str | None = None, options: Options | None = None) -> Conflict:
    chosen = _being_resolved(config, mirror)
    if not (options and options.dry_run):
        _remove(conflict_folder(config, chosen))
    return Conflict(chosen.name)


def _being_resolved(config: Config, name: str | None) -> Mirror:
    mirrors = [x for x in config.select([name] if name else []) if _request_file(conflict_folder(config, x)).exists()]
    if not mirrors:
        raise UsageError("No conflict is laid out. Run `mirror resolve` first.")
    return mirrors[0] if len(mirrors) == 1 else config.one(None)


def _request_file(folder: Path) -> Path:
    return folder / ".git/mirror-job.json"


def _lay_out(repos: Repos, folder: Path, request: _Request, problems: Sequence[Problem]) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # With no request file, it is what a killed run left half made.
    conflicts = ConflictFolder(folder)
    conflicts.create()
    (folder.parent / ".gitignore").write_text("*\n")
    files = {problem.path: problem.versions for problem in problems if problem.versions}
    repos.monorepo.prefetch(versions.ours for versions in files.values())
    repos.upstream.prefetch(entry for versions in files.values() for entry in (versions.base, versions.theirs))
    for path, versions in files.items():
        base, ours, theirs = texts = [content_of(repos.objects, entry) if entry else b"" for entry in versions]
        content = ours if versions.ours else theirs
        are_files = all(entry and entry.is_regular for entry in (versions.ours, versions.theirs))
        if are_files and not any(map(is_binary, texts)):
            content = repos.scratch.with_conflict_markers(base, ours, theirs)
        conflicts.add(repos.objects, path, versions, content)
        if _mode(versions) == EXECUTABLE:
            conflicts.file(path).chmod(0o755)
        request.files.append(_File(path, [bytes(x) if x else None for x in versions], repos.objects.write(content)))
    _request_file(folder).write_bytes(msgspec.json.encode(request))


def _answers(folder: Path, request: _Request, repos: Repos) -> Resolutions:
    conflicts = ConflictFolder(folder)
    unmerged = conflicts.unmerged()
    answers: dict[tuple[bytes, Versions], Entry | None] = {}
    for each in request.files:
        file, versions = conflicts.file(each.path), each.versions
        if not file.exists():
            answers[each.path, versions] = None
            continue
        content = file.read_bytes()
        oid = repos.objects.write(content)
        if _CONFLICT_MARKER.search(content):
            raise NeedsPersonError(f"{file} still has conflict markers.")
        if oid == each.laid_out and each.path in unmerged:
            add = ["git", "-C", str(folder), "--literal-pathspecs", "add", "--force", "--", shown(each.path)]
            advice = f"Edit it, delete it, or keep it as it is with:\n  {shlex.join(add)}"
            raise NeedsPersonError(f"{file} is as it was laid out. {advice}")
        # Links and submodules are laid out as files, so the content tells which side's kind was chosen.
        mode = next((x.mode for x in (versions.ours, versions.theirs) if x and x.oid == oid), None) or _mode(versions)
        if mode == SUBMODULE:
            oid = content.strip()
            if not FULL_ID.fullmatch(shown(oid)):
                raise NeedsPersonError(f"{file} stands for a submodule, and must hold one full commit id.")
        elif mode != SYMLINK:
            mode = EXECUTABLE if file.stat().st_mode & 0o100 else FILE
        answers[each.path, versions] = Entry(mode, oid)
    return answers


def _mode(versions: Versions) -> bytes:
    base, ours, theirs = (entry.mode if entry else None for entry in versions)
    return (theirs if ours == base else ours) or theirs or ours or FILE


def _remove(folder: Path) -> None:
    shutil.rmtree(folder)
    with suppress(OSError):
        if [path.name for path in folder.parent.iterdir()] == [".gitignore"]:
            shutil.rmtree(folder.parent)
