"""Paths as people give them to commands."""

from bot.config import Config, Mirror, clean_path
from bot.errors import UsageError
from bot.git import is_under, is_under_any, shown
from bot.rules import git_path, table_of


def typed_path(text: str) -> bytes:
    try:
        return git_path(clean_path(text))
    except ValueError as error:
        raise UsageError(str(error)) from error


def owner_of(config: Config, name: str | None, old: bytes) -> Mirror:
    """The named mirror, or else the one whose files lie at that path of the monorepo."""
    roots = {mirror.name: table_of(mirror).values() for mirror in config.mirrors}
    inside = [name for name, paths in roots.items() if any(is_under(path, old) for path in paths)]
    if len(inside) > 1:
        raise UsageError(f"{shown(old)} holds the mirrors {', '.join(inside)}. Take them one at a time.")
    owners = inside or [name for name, paths in roots.items() if is_under_any(old, paths)]
    return config.one(name or (owners[0] if len(owners) == 1 else None))
