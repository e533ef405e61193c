"""Each command's arguments, and its call into the API."""

from __future__ import annotations

import signal
import threading
from pathlib import Path
from typing import Any

import click

import bot
from bot.cli import output
from bot.cli.common import (
    config_file,
    exit_on_error,
    load_config,
    mirror_option,
    names_argument,
    push_option,
    reports,
    writes,
)

accept_rewrite = click.option("--accept-rewrite", is_flag=True, help="Undo the commits that upstream dropped.")
end_skips = click.option("--end-skips", is_flag=True, help="With --accept-rewrite: no dropped skip is to go on.")
squash = click.option("--squash", is_flag=True, help="One commit for each range or pull request.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "-c",
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to use. Default: the nearest mirror.toml, from here upward.",
)
@click.version_option(package_name="mirror")
def cli(config: Path | None) -> None:
    """Replay upstream commits into a monorepo, with path rewrites and provenance.

    Exit codes: 0 done, 1 needs a person, 2 wrong usage or configuration, 3 a remote or the machine failed.
    """


@cli.command()
@click.argument("upstream", required=False)
@click.option("--map", "maps", metavar="FROM=TO", multiple=True, help="An upstream path, and its place.")
@click.option("--name", help="The mirror's name in provenance. Default: the upstream's.")
@click.option("--branch", help="The upstream branch. Default: its HEAD.")
@click.option("--since", metavar="REV", help="Start with one commit of this revision's files, not with all history.")
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Upstream files to leave out, as in .gitignore.")
@click.option("--repo", metavar="OWNER/REPO", help="The upstream on GitHub, if its address does not say.")
@click.option("--destination", metavar="URL", help="The monorepo. Default: the repository that holds the file.")
@click.option("--action", is_flag=True, help="Also write a GitHub workflow. Without UPSTREAM, write only that.")
@click.option("--uses", metavar="OWNER/REPO@REF", help="Where the Action lives. Default: where pip got this from.")
@reports(output.initialized, "dry_run")
def init(
    upstream: str | None, maps: tuple[str, ...], action: bool, uses: str | None, options: bot.Options, **rest: Any
) -> bot.Initialized | bot.Workflow:
    """Check UPSTREAM, and write or extend mirror.toml."""
    if uses and not action:
        raise click.UsageError("--uses goes with --action.")
    if action and not (upstream or maps or any(rest.values())):
        return bot.init_action(load_config(), uses=uses, options=options)
    if not (upstream and maps):
        raise click.UsageError("Give UPSTREAM, and at least one --map FROM=TO.")
    paths = {upstream_path: path for upstream_path, _, path in (entry.partition("=") for entry in maps)}
    if len(paths) < len(maps) or not all("=" in entry for entry in maps):
        raise click.BadParameter("each must read FROM=TO, with a FROM of its own", param_hint="--map")
    return bot.init(upstream, paths, file=config_file(), action=action, uses=uses, options=options, **rest)


@cli.command()
@names_argument
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Stop after N commits. A merge lands whole.")
@click.option("--until", metavar="REV", help="Stop after this upstream commit.")
@accept_rewrite
@end_skips
@writes(output.report)
def sync(**arguments: Any) -> bot.Report:
    """Replay all that is pending."""
    return bot.sync(load_config(), **arguments)


@cli.command()
@click.argument("revisions", nargs=-1, required=True, metavar="REV...")
@squash
@mirror_option
@writes(output.report)
def replay(**arguments: Any) -> bot.Report:
    """Replay just these: commits, ranges A..B, '#N' or a pull request's URL. Safe to repeat, in any order."""
    return bot.replay_commits(load_config(), **arguments)


@cli.command()
@names_argument
@reports(output.status, "previous_config")
def status(**arguments: Any) -> bot.Status:
    """Show the position, pending commits, local edits and conflicts."""
    return bot.status(load_config(), **arguments)


@cli.command()
@click.argument("revisions", nargs=-1, metavar="[REV]...")
@click.option("--continue", "finish", is_flag=True, help="Land the commit, with the files as you left them.")
@click.option("--abort", is_flag=True, help="Drop the files that were laid out.")
@click.option("--worktree", is_flag=True, help="Check out the whole monorepo, to build and run tests in.")
@click.option("--open-pull", type=int, metavar="N", help="The conflict in the mirror of this open pull request.")
@squash
@accept_rewrite
@end_skips
@mirror_option
@writes(output.resolution)
def resolve(finish: bool, abort: bool, mirror: str | None, options: bot.Options, **job: Any) -> object:
    """Lay out the conflict that stops sync, or a replay of REV, to finish it by hand."""
    if finish + abort + any(job.values()) > 1:
        raise click.UsageError("--continue and --abort each stand alone.")
    if finish or abort:
        return (bot.resolve_continue if finish else bot.resolve_abort)(load_config(), mirror=mirror, options=options)
    return bot.resolve(load_config(), mirror=mirror, options=options, **job)


@cli.command()
@names_argument
@click.option(
    "--interval",
    type=click.FloatRange(min=0, min_open=True),
    default=60,
    metavar="SECONDS",
    show_default=True,
    help="Time between polls.",
)
@push_option
@click.option("--json", "as_json", is_flag=True, help="Log each event as one line of JSON.")
def watch(names: tuple[str, ...], interval: float, push: bool, as_json: bool) -> None:
    """Sync whenever an upstream moves, until SIGTERM or Ctrl-C."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # Not set here: the interrupted thread may be holding the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    with exit_on_error(as_json=as_json):
        log = output.as_json if as_json else output.event
        bot.watch(config_file(), names, interval=interval, on_event=log, stop=stop, options=bot.Options(push=push))


@cli.command()
def schema() -> None:
    """Print the JSON Schema of mirror.toml, for editors."""
    click.echo(bot.config_schema())


@cli.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the completion script for a shell.

    For example, in ~/.bashrc: eval "$(mirror completion bash)"
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script
    click.echo(script(cli, {}, "mirror", "_MIRROR_COMPLETE").source())
