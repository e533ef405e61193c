"""The names of the branches behind the bot's pull requests."""

from bot.git import Repository


def bot_branch(destination: Repository, mirror: str, number: int | str | None = None) -> str:
    """The branch of the mirror's own pull request, or of the one that mirrors upstream's pull request `number`."""
    name = f"{destination.branch}/{mirror}"
    return f"mirror/{name}" if number is None else f"mirror-pr/{name}/{number}"


def is_bots_branch(branch: str) -> bool:
    return branch.startswith(("mirror/", "mirror-pr/"))
