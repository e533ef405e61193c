"""Which forge a run talks to. A new one is added here."""

from bot.forge.github.forge import GitHub
from bot.forge.protocol import Forge


def open_forge() -> Forge:
    return GitHub()
