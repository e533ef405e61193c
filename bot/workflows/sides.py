"""The destination and the upstreams of one config: each as a git repository and, given a token, on GitHub."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from bot.config import Config, Mirror
from bot.errors import MirrorError, UsageError
from bot.git.address import Address, parse_address
from bot.git.cache import Sources
from bot.git.local import LocalRepository
from bot.git.process import terminate_all
from bot.git.remote import RemoteRepository
from bot.git.repository import Repository

if TYPE_CHECKING:
    from bot import github

_TOKEN_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN", "MIRROR_APP_ID", "MIRROR_APP_PRIVATE_KEY")
_MOST_AT_ONCE = 8


class Sides:
    def __init__(self, config: Config, *, push: bool) -> None:
        self._config = config
        self._push = push
        self._upstreams: dict[tuple[str, str | None, str | None], Repository] = {}
        self._polled: dict[Repository, MirrorError | None] = {}

    def address(self, text: str) -> Address:
        return parse_address(text, self._config.file.parent)

    def repo_of(self, mirror: Mirror) -> str | None:
        """The upstream's owner/repo."""
        own_host = mirror.token_env and (api := self.upstream_api(mirror)) and api.address.full_name
        return mirror.repo or self.address(mirror.upstream).repo or own_host or None

    @cached_property
    def destination(self) -> Repository:
        return self.hosted_destination if self._config.destination.deliver == "pull-request" else self._as_configured

    @cached_property
    def hosted_destination(self) -> RemoteRepository:
        """Where pull requests' branches go: the destination's URL, or the remote of its checkout."""
        own = self._as_configured
        if isinstance(own, RemoteRepository):
            return own
        assert isinstance(own, LocalRepository)
        own.poll()
        return self._remote(own.remote_url() or own.path.as_uri(), own.branch, None, start_shallow=True)

    def upstream(self, mirror: Mirror) -> Repository:
        key = mirror.upstream, mirror.branch, mirror.token_env
        if key not in self._upstreams:
            address = self.address(mirror.upstream)
            self._upstreams[key] = (
                LocalRepository(address.path, mirror.branch)
                if address.path
                else self._remote(str(address), mirror.branch, mirror.token_env, start_shallow=False)
            )
        return self._upstreams[key]

    def sources(self, mirror: Mirror) -> Sources:
        """All that a run of the mirror reads from, to file its notes under."""
        return self.destination.label, str(self.address(mirror.upstream)), mirror.repo

    def poll(self, mirrors: Sequence[Mirror]) -> None:
        """Asks all sides for their tips at once. An upstream's failure is kept for `polled` to raise."""
        fresh = [each for each in {self.destination, *map(self.upstream, mirrors)} if each not in self._polled]
        self._polled.update(zip(fresh, at_once([repository.poll for repository in fresh]), strict=True))
        if error := self._polled[self.destination]:
            raise error

    def polled(self, mirror: Mirror) -> Repository:
        upstream = self.upstream(mirror)
        self.poll([mirror])
        if error := self._polled[upstream]:
            raise error
        if not upstream.tip:
            raise UsageError(f"{upstream.label} has no commits.")
        return upstream

    def pin(self, revision: str) -> None:
        """Reads a local monorepo at `revision`. It need be on no branch, as the checkout of a pull request is."""
        if isinstance(own := self._as_configured, LocalRepository):
            own.open()
            own.tip = own.resolve(revision)
            self.destination, self._polled[own] = own, None

    def forget_tips(self, only: Repository | None = None) -> None:
        """The next use polls again. Tokens and connections stay."""
        self._polled = {each: error for each, error in self._polled.items() if only not in (None, each)}

    @property
    def has_tips(self) -> bool:
        return self.destination in self._polled

    def upstream_api(self, mirror: Mirror) -> "github.Repository | None":
        url = self.address(mirror.upstream).url
        if mirror.token_env and url and not url.startswith("file:"):
            return self.api(url, mirror.token_env)  # A named token is meant for that host alone.
        return self.api(mirror.repo or url, mirror.token_env)

    @cached_property
    def destination_api(self) -> "github.Repository | None":
        if not self._has_token():
            return None
        own = self._as_configured
        url = own.remote_url() if isinstance(own, LocalRepository) else own.label
        return self.api(self._config.destination.repo or url)

    def required_api(self, purpose: str) -> "github.Repository":
        if api := self.destination_api:
            return api
        raise UsageError(
            f"{purpose} needs GitHub's API. Set GITHUB_TOKEN or GH_TOKEN, and for an Enterprise host "
            "GITHUB_SERVER_URL. If the destination's address is not on that host, set `repo` under [destination]."
        )

    def api(self, location: str | None, token_env: str | None = None) -> "github.Repository | None":
        """None without a token for that host: then no call is made."""
        return self.github.repository(location, token_env) if location and (token_env or self._has_token()) else None

    @cached_property
    def github(self) -> "github.GitHub":
        from bot.github import GitHub

        return GitHub()

    def _has_token(self) -> bool:
        return any(map(os.environ.get, _TOKEN_VARIABLES))

    @cached_property
    def _as_configured(self) -> Repository:
        wanted = self._config.destination
        push = self._push and wanted.deliver == "push"
        if not wanted.url:
            return LocalRepository(self._config.file.parent, wanted.branch, may_be_inside=True, push=push)
        address = self.address(wanted.url)
        if address.path:
            return LocalRepository(address.path, wanted.branch, push=push)
        return self._remote(str(address), wanted.branch, None, start_shallow=True)

    def _remote(self, url: str, branch: str | None, token_env: str | None, *, start_shallow: bool) -> RemoteRepository:
        def token() -> Sequence[tuple[str, str]]:
            api = self.api(url, token_env) if url.startswith("http") else None
            return api.git_config() if api else ()

        return RemoteRepository(url, branch, start_shallow=start_shallow, token=token)


def at_once(tasks: Sequence[Callable[[], None]]) -> list[MirrorError | None]:
    def attempt(task: Callable[[], None]) -> MirrorError | None:
        try:
            task()
        except MirrorError as error:
            return error
        return None

    if len(tasks) < 2:
        return [attempt(task) for task in tasks]
    from concurrent.futures import Future, ThreadPoolExecutor, wait

    futures: list[Future[MirrorError | None]] = []
    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        try:
            futures += [pool.submit(attempt, task) for task in tasks]
            # A signal that another thread takes does not wake this one, so it looks up now and then.
            while wait(futures, timeout=0.1).not_done:
                pass
        except KeyboardInterrupt:
            pool.shutdown(wait=False, cancel_futures=True)
            terminate_all()
            while wait([future for future in futures if not future.cancelled()], timeout=0.1).not_done:
                terminate_all()  # A task may have started another git meanwhile.
            raise
    return [future.result() for future in futures]
