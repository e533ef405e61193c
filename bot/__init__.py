"""The API of `mirror`. The command line does nothing that is not here.

>>> report = bot.sync(bot.load("mirror.toml"), options=bot.Options(dry_run=True))
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.api import *  # noqa: F403

# A sync is the command that runs most often, so what it needs is loaded without the rest.
_FOR_A_SYNC = {"load": "config", "Options": "session", "Report": "report", "sync": "commands.sync"}


def __getattr__(name: str) -> object:
    """The engine is loaded on first use, so that `mirror --help` and shell completion are quick."""
    if name in ("action", "api", "cli") or (name.startswith("_") and name != "__all__"):
        raise AttributeError(name)
    return getattr(import_module(f"bot.{_FOR_A_SYNC.get(name, 'api')}"), name)
