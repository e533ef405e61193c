"""The arguments of the commands that record a person's decision, and their calls into the API."""

from __future__ import annotations

from typing import Any

import click

import bot
from bot.cli import output
from bot.cli.common import load_config, mirror_option, writes


@click.command()
@click.argument("revision", metavar="REV")
@click.option("--reason", required=True, help="Why. It goes into the monorepo's history.")
@mirror_option
@writes(output.report)
def skip(**arguments: Any) -> bot.Report:
    """Pass over a pending commit. `replay` can still bring it."""
    return bot.skip(load_config(), **arguments)


@click.command()
@click.argument("revision", metavar="REV")
@mirror_option
@writes(output.report)
def adopt(**arguments: Any) -> bot.Report:
    """Declare that the monorepo matches upstream's REV."""
    return bot.adopt(load_config(), **arguments)


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--upstream", is_flag=True, help="Upstream renamed the folder OLD to NEW. The files stay where they are.")
@mirror_option
@writes(output.moved)
def move(upstream: bool, **arguments: Any) -> bot.Moved:
    """Move mirrored files and update the rules, in one commit. Paths start at the monorepo's root."""
    return (bot.follow_rename if upstream else bot.move)(load_config(), **arguments)


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--moved-to", metavar="NEW", help="It moved there, and upstream's changes are to follow it.")
@click.option("--deleted", is_flag=True, help="It is to stay deleted, whatever upstream does to it.")
@mirror_option
@writes(output.report)
def confirm(paths: tuple[str, ...], moved_to: str | None, deleted: bool, **arguments: Any) -> bot.Report:
    """Say what became of mirrored files that are gone from PATH. Paths start at the monorepo's root."""
    if deleted == (moved_to is not None):
        raise click.UsageError("Give either --moved-to or --deleted.")
    if moved_to is None:
        return bot.confirm_deletion(load_config(), paths, **arguments)
    if paths[1:]:
        raise click.UsageError("--moved-to goes with one PATH, which may be a folder.")
    return bot.confirm_move(load_config(), paths[0], moved_to, **arguments)
