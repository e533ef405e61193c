"""The options that commands share, and how a result or an error ends the process."""

from __future__ import annotations

import functools
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import bot
from bot.cli import output
from bot.cli.progress import progress_bar
from bot.errors import ExternalError, MirrorError

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def config_file() -> Path | None:
    file: Path | None = click.get_current_context().find_root().params["config"]
    return file


def load_config() -> bot.Config:
    return bot.load(config_file())


def mirror_names(context: click.Context, _: click.Parameter, start: str) -> list[str]:
    """Shell completion."""
    try:
        config = bot.load(context.find_root().params["config"])
    except MirrorError:
        return []
    return [mirror.name for mirror in config.mirrors if mirror.name.startswith(start)]


names_argument = click.argument("names", nargs=-1, shell_complete=mirror_names, metavar="[NAME]...")
mirror_option = click.option(
    "--mirror", metavar="NAME", shell_complete=mirror_names, help="Which mirror, if the file has several."
)
push_option = click.option("--push", is_flag=True, help="Also push, if the destination is a path.")
_json_option: Decorator = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
_SHARED: dict[str, Decorator] = {
    "dry_run": click.option("--dry-run", is_flag=True, help="Show what would be done, and change nothing."),
    "push": push_option,
    "previous_config": click.option(
        "--previous-config",
        type=click.Path(dir_okay=False, path_type=Path),
        help="The earlier mirror.toml, if the rules changed and git does not have it.",
    ),
}


@contextmanager
def exit_on_error(*, as_json: bool) -> Iterator[None]:
    try:
        yield
    except (MirrorError, OSError) as cause:
        error = cause if isinstance(cause, MirrorError) else ExternalError(str(cause))
        output.problem(str(error))
        if as_json:
            output.as_json({"error": {"exit_code": error.exit_code, "message": str(error)}})
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        output.problem("Interrupted. Run the same command to go on.")
        sys.exit(128 + signal.SIGINT)


def reports(render: Callable[[Any], None], *shared: str) -> Decorator:
    """Gives a command `--json`, the `shared` options as `options`, a progress bar and its exit code."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def run(*, as_json: bool, **arguments: Any) -> None:
            chosen = {name: arguments.pop(name) for name in shared}
            with exit_on_error(as_json=as_json), progress_bar() as progress:
                result = command(options=bot.Options(progress=progress, **chosen), **arguments)
            (output.as_json if as_json else render)(result)
            output.stops(result)
            sys.exit(getattr(result, "exit_code", 0))

        decorated = _json_option(run)
        for name in reversed(shared):
            decorated = _SHARED[name](decorated)
        return decorated

    return decorate


def writes(render: Callable[[Any], None]) -> Decorator:
    return reports(render, *_SHARED)
