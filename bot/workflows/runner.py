"""A config as a CI runner has to read it: its checkout is shallow, and is thrown away after the job."""

from urllib.parse import urlsplit

from msgspec.structs import replace

from bot.config import Config, Mirror
from bot.git.address import github_server, parse_address
from bot.git.local import checkout_holding, current_branch


def on_runner(
    config: Config, repository: str, *, base_branch: str | None = None, upstream_token_env: str | None = None
) -> Config:
    """With no `url`, the destination becomes `repository` (owner/repo) on GitHub, in place of the checkout.

    Its branch is the configured one, else the checkout's, else `base_branch`, else its default.
    `upstream_token_env` serves the upstreams on that same host that name no token of their own.
    """
    destination = config.destination
    if not destination.url:
        top = checkout_holding(config.file.parent)
        branch = destination.branch or (top and current_branch(top)) or base_branch
        destination = replace(destination, url=f"{github_server()}/{repository}", branch=branch)

    def with_token(mirror: Mirror) -> Mirror:
        url = parse_address(mirror.upstream, config.file.parent).url or ""
        at_home = urlsplit(url)[:2] == urlsplit(github_server())[:2]
        return replace(mirror, token_env=mirror.token_env or upstream_token_env) if at_home else mirror

    return replace(config, destination=destination, mirrors=tuple(map(with_token, config.mirrors)))
