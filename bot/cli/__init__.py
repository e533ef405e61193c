"""The `mirror` command: it parses and prints, and holds no logic."""

import atexit
import gc

from bot.cli.audit_commands import audit, trace, verify
from bot.cli.commands import cli

for command in (audit, trace, verify):
    cli.add_command(command)


def main() -> None:
    # A run makes many objects and few cycles, and none is worth collecting on the way out.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    cli(prog_name="mirror")
