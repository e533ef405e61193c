"""The `mirror` command: it parses and prints, and holds no logic."""

import atexit
import gc
import signal

from bot.cli.audit_commands import audit, trace, verify
from bot.cli.commands import cli
from bot.cli.decision_commands import adopt, confirm, move, skip

for command in (adopt, audit, confirm, move, skip, trace, verify):
    cli.add_command(command)


def main() -> None:
    # A run makes many objects and few cycles, and none is worth collecting on the way out.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that git and temporary folders are cleaned up.
    cli(prog_name="mirror")
