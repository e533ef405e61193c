"""The arguments of `audit`, `trace` and `verify`, and their calls into the API."""

from __future__ import annotations

import sys
from typing import Any

import click

import bot
from bot.cli import audit_output
from bot.cli.common import load_config, mirror_names, mirror_option, names_argument, reports

# Spelled out, so that --help loads no engine.
EVENTS = ("imported", "renamed", "moved", "deleted", "left", "disabled", "enabled", "skipped")
FORMATS = ("summary", "table", "jsonl", "csv", "markdown", "html")

_DAY = click.DateTime(["%Y-%m-%d"])
range_option = click.option(
    "--range", "revisions", metavar="[A..]B", help="Only the monorepo's commits that B has, and A does not."
)


def _print_audit(result: bot.Audit) -> None:
    chosen = click.get_current_context().params["format"]
    audit_output.audit(result, chosen or ("summary" if sys.stdout.isatty() else "table"))


@click.command()
@names_argument
@click.option("--mirror", "more_names", metavar="NAME", multiple=True, shell_complete=mirror_names, help="As NAME.")
@click.option("--path", "paths", metavar="PATH", multiple=True, help="Only this file or folder, of either side.")
@click.option("--event", "events", type=click.Choice(EVENTS), multiple=True, help="Only this kind of event.")
@click.option("--pull", "pulls", type=int, metavar="N", multiple=True, help="Only this upstream pull request.")
@click.option("--since", type=_DAY, metavar="YYYY-MM-DD", help="Only from this day on.")
@click.option("--until", type=_DAY, metavar="YYYY-MM-DD", help="Only up to and including this day.")
@range_option
@click.option("--format", type=click.Choice(FORMATS), help="Default: summary at a terminal, else table.")
@reports(_print_audit, "previous_config")
def audit(names: tuple[str, ...], more_names: tuple[str, ...], format: str | None, **filters: Any) -> bot.Audit:
    """Show what happened to the mirrored tests."""
    if format and click.get_current_context().params["as_json"]:
        raise click.UsageError("Give either --format or --json.")
    return bot.audit_log(load_config(), names + more_names, **filters)


@click.command()
@click.argument("query", metavar="ID-PATH-OR-PR")
@mirror_option
@reports(audit_output.trace, "previous_config")
def trace(**arguments: Any) -> bot.Trace:
    """Follow a commit, a path or a pull request to where it is now, or say why it never arrived."""
    return bot.trace(load_config(), **arguments)


@click.command()
@names_argument
@click.option("--strict", is_flag=True, help="Also fail on local edits, resolved conflicts and unexplained changes.")
@range_option
@reports(audit_output.verdict, "previous_config")
def verify(**arguments: Any) -> bot.Verdict:
    """Recompute every mirrored commit from upstream, and compare."""
    return bot.verify(load_config(), **arguments)
