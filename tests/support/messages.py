"""The default message rules of a mirror of `up/stream`."""

from bot.config import Mirror
from bot.rules.messages import Messages

MESSAGES = Messages(Mirror("lib", "x", {".": "lib"}), "up/stream")
