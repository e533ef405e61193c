"""`mirror init`: checks an upstream, and writes or extends `mirror.toml`."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from bot.config import FILE_NAME, Config, clean_path, load, nearest_config, parse_config
from bot.engine.plan import check_paths_match
from bot.errors import NeedsPersonError, UsageError
from bot.forge import parse_address
from bot.jobs import Operations, Series, Sync
from bot.provenance import Kind, Position
from bot.report import Stop, stop_for
from bot.run import run
from bot.service.ci_workflow import Workflow, plan_workflow, save_workflow
from bot.session import Options, Session, open_mirror
from bot.session.pattern_check import check_patterns


class Initialized(Struct, frozen=True):
    """The result of `mirror init`."""

    mirror: str
    file: str
    text: str  # All of the file.
    commits: int  # What the first sync would bring.
    position: str | None  # Set if the monorepo has upstream's files already.
    stop: Stop | None  # Where the first sync would stop.
    dry_run: bool
    workflow: Workflow | None = None


def init(
    upstream: str,
    paths: Mapping[str, str],
    *,
    file: Path | str | None = None,
    name: str | None = None,
    branch: str | None = None,
    repo: str | None = None,
    since: str | None = None,
    exclude: Sequence[str] = (),
    destination: str | None = None,
    action: bool = False,
    uses: str | None = None,
    options: Options | None = None,
) -> Initialized:
    """Relative paths in `upstream` and `destination` start from the working directory.

    With `action`, a GitHub workflow is written too, as by `init_action`.
    """
    from bot.config import edit  # tomlkit is slow to import.

    file = Path(os.path.abspath(file or nearest_config() or FILE_NAME))
    existing = load(file) if file.exists() else None
    upstream = _as_written(upstream, file)
    destination = destination and _as_written(destination, file)
    name = name or _name_for(str(parse_address(upstream, file.parent)))
    if existing and any(mirror.name == name for mirror in existing.mirrors):
        raise UsageError(f"{file} has a mirror named `{name}` already. Choose another with --name.")
    if existing and existing.mirrors and destination and destination != existing.destination.url:
        raise UsageError(f"{file} has another destination. Give a new file with -c.")
    try:
        cleaned = {clean_path(upstream_path): clean_path(path) for upstream_path, path in paths.items()}
    except ValueError as error:
        raise UsageError(f"--map: {error}") from error
    others = existing.mirrors if existing else ()
    twins = (each.name for each in others if (each.upstream, each.branch, each.paths) == (upstream, branch, cleaned))
    if twin := next(twins, None):
        raise UsageError(f"{file} mirrors this already, as `{twin}`.")
    keys = {"name": name, "upstream": upstream, "branch": branch, "repo": repo, "since": since, "exclude": [*exclude]}
    where = {"url": destination} if destination and not (existing and existing.mirrors) else {}
    if where and parse_address(where["url"], file.parent).repo:
        where["deliver"] = "pull-request"
    content = edit.edited_config(
        file.read_bytes() if existing else b"",
        lambda document: edit.add_mirror(document, {k: v for k, v in keys.items() if v}, cleaned, where),
    )
    config = parse_config(content.decode("utf-8-sig"), file)
    options = options or Options()
    workflow = plan_workflow(config, uses, dry_run=options.dry_run) if action else None
    commits, position, stop = _first_sync(Session(config, Options(dry_run=True, progress=options.progress)), name)
    if not options.dry_run:
        edit.save_config(file, content)
    if workflow:
        save_workflow(workflow)
    text = content.decode("utf-8-sig")
    return Initialized(name, str(file), text, commits, position, stop, options.dry_run, workflow)


def init_action(config: Config, *, uses: str | None = None, options: Options | None = None) -> Workflow:
    """`uses` is OWNER/REPO@REF. The default is the commit on GitHub that this package was installed from."""
    workflow = plan_workflow(config, uses, dry_run=bool(options and options.dry_run))
    save_workflow(workflow)
    return workflow


def _first_sync(session: Session, name: str) -> tuple[int, str | None, Stop | None]:
    """How many commits it would bring, from which position, and where it would stop."""
    mirror, positions = session.config.one(name), []

    def job(series: Series) -> Operations:
        positions.append(series.position.at)
        return Sync(session)(series)

    try:
        result = run(session, mirror, job)
    except NeedsPersonError as error:  # The monorepo cannot be read yet, as a shallow clone. Upstream can be checked.
        with open_mirror(session, mirror) as (repos, rules):
            check_paths_match(repos, rules, Position.initial(rules))
            check_patterns(repos, rules)
        return 0, None, stop_for(session, mirror, error)
    return sum(each.kind != Kind.FOUND for each in result.commits), positions[-1], result.stop


def _as_written(text: str, file: Path) -> str:
    """An address typed in the working directory, as `file` has to spell it."""
    path = parse_address(text, Path.cwd()).path
    if not path or Path(text).is_absolute():
        return text
    relative = Path(os.path.relpath(path, file.parent.resolve())).as_posix()
    return relative if relative.startswith(".") else f"./{relative}"


def _name_for(address: str) -> str:
    last = re.split(r"[/:]", address.removesuffix(".git").rstrip("/"))[-1]
    return re.sub(r"(?a)[^\w.-]+", "-", last).strip(".-") or "upstream"
