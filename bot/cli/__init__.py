"""The `mirror` command: it parses and prints, and holds no logic."""

from bot.cli.commands import cli


def main() -> None:
    cli(prog_name="mirror")
