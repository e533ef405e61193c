"""The `mirror` command: it parses and prints, and holds no logic."""

from bot.cli.audit_commands import audit, trace, verify
from bot.cli.commands import cli

for command in (audit, trace, verify):
    cli.add_command(command)


def main() -> None:
    cli(prog_name="mirror")
