"""A runner's cache can be read by all who can read its repository. What is not known to be fit for them is dropped."""

from functools import cache

from bot.config import Config
from bot.git.cache import keep_only, notes_folder, packs_digest
from bot.git.remote import RemoteRepository
from bot.git.repository import Repository
from bot.names import Host, parse_repo
from bot.workflows.sides import Sides


def share_cache(config: Config, repository: str, *, self_hosted: bool = False) -> str:
    """Keeps only what `config` reads from `repository` (owner/repo) itself, or from public ones.

    Returns a key that changes when something was fetched, so that an idle run need not upload the cache again.
    """
    sides, home = Sides(config, push=False), Host.home()

    @cache
    def is_fit(side: Repository) -> bool:
        if not isinstance(side, RemoteRepository) or side.label.startswith("file:") or not side.git_dir.exists():
            return False
        named = parse_repo(side.label, home)
        if named and named.is_same(parse_repo(repository, home)):
            return True
        # In a private network, a server may ask no credential of anyone.
        return (not self_hosted or (named is not None and named.host == home)) and side.is_public()

    everyone = (sides.destination, *map(sides.upstream, config.mirrors))
    kept = [path for side in everyone if is_fit(side) for path in (side.git_dir, notes_folder([side.label]))]
    if is_fit(sides.destination):
        # `repo` may name another repository than the one that is fetched, and its pull requests are in the notes.
        kept += [
            notes_folder(sides.sources(mirror))
            for mirror in config.mirrors
            if is_fit(sides.upstream(mirror)) and mirror.repo in (None, sides.address(mirror.upstream).repo)
        ]
    keep_only(kept)
    return packs_digest()
