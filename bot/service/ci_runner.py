"""Running on a CI runner, whose checkout is shallow and thrown away, and whose cache others can read."""

from functools import cache
from urllib.parse import urlsplit

from msgspec.structs import replace

from bot.config import Config, Mirror
from bot.forge import open_forge, parse_address
from bot.git import RemoteRepository, Repository, checkout_holding, current_branch
from bot.git.cache import entries_folder, keep_only, packs_digest
from bot.session import Session


def on_runner(
    config: Config, repository: str, *, base_branch: str | None = None, upstream_token_env: str | None = None
) -> Config:
    """With no `url`, the destination becomes `repository` (owner/repo) on the forge, in place of the checkout.

    Its branch is the configured one, else the checkout's, else `base_branch`, else its default.
    `upstream_token_env` serves the upstreams on that same host that name no token of their own.
    """
    destination, forge = config.destination, open_forge()
    if not destination.url:
        top = checkout_holding(config.file.parent)
        branch = destination.branch or (top and current_branch(top)) or base_branch
        destination = replace(destination, url=forge.repo_url(repository), branch=branch)

    def with_token(mirror: Mirror) -> Mirror:
        url = parse_address(mirror.upstream, config.file.parent, forge).url or ""
        at_home = urlsplit(url)[:2] == urlsplit(forge.repo_url(repository))[:2]
        return replace(mirror, token_env=mirror.token_env or upstream_token_env) if at_home else mirror

    return replace(config, destination=destination, mirrors=tuple(map(with_token, config.mirrors)))


def share_cache(config: Config, repository: str, *, self_hosted: bool = False) -> str:
    """Keeps only what `config` reads from `repository` (owner/repo) itself, or from public ones.

    Returns a key that changes when something was fetched, so that an idle run need not upload the cache again.
    """
    session = Session(config)

    @cache
    def may_share(side: Repository) -> bool:
        if not isinstance(side, RemoteRepository) or side.label.startswith("file:") or not side.git_dir.exists():
            return False
        if session.forge.is_same(side.label, repository):
            return True
        # In a private network, a server may ask no credential of anyone.
        return (not self_hosted or session.forge.is_at_home(side.label)) and side.is_public()

    everyone = (session.destination, *map(session.upstream, config.mirrors))
    kept = [path for side in everyone if may_share(side) for path in (side.git_dir, entries_folder([side.label]))]
    if may_share(session.destination):
        # `repo` may name another repository than the one that is fetched, and the cache has its pull requests.
        kept += [
            entries_folder(session.sources(mirror))
            for mirror in config.mirrors
            if may_share(session.upstream(mirror)) and mirror.repo in (None, session.address(mirror.upstream).repo)
        ]
    keep_only(kept)
    return packs_digest()
