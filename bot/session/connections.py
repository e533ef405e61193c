"""The destination and the upstreams of one config, each as a git repository and, given a token, as an API."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from bot.config import Config, Mirror
from bot.errors import MirrorError, UsageError
from bot.forge import Address, Api, open_forge, parse_address
from bot.git import LocalRepository, RemoteRepository, Repository, Sources, in_parallel

Progress = Callable[[str, int, int | None], None]  # What is being done, how far it is, and of how much.


class Options(Struct, frozen=True, kw_only=True):
    """What any command that writes can be told."""

    dry_run: bool = False
    push: bool = False
    previous_config: Path | None = None
    progress: Progress | None = None


class Session:
    """A config and the options of one command, with the connections that they lead to. It remembers polled tips."""

    def __init__(self, config: Config, options: Options | None = None) -> None:
        self.config, self.options, self.forge = config, options or Options(), open_forge()
        self.pinned: str | None = None  # The revision at which the monorepo is read, if not its branch's tip.
        self._upstreams: dict[tuple[str, str | None, str | None], Repository] = {}
        self._polled: dict[Repository, MirrorError | None] = {}

    def progress(self, what: str, done: int = 0, total: int | None = None) -> None:
        if self.options.progress:
            self.options.progress(what, done, total)

    def address(self, text: str) -> Address:
        return parse_address(text, self.config.file.parent, self.forge)

    def repo_of(self, mirror: Mirror) -> str | None:
        """The upstream's owner/repo."""
        own_host = mirror.token_env and (api := self.upstream_api(mirror)) and api.full_name
        return mirror.repo or self.address(mirror.upstream).repo or own_host or None

    @cached_property
    def destination(self) -> Repository:
        return self.hosted_destination if self.config.destination.deliver == "pull-request" else self._as_configured

    @cached_property
    def hosted_destination(self) -> RemoteRepository:
        """Where pull requests' branches go: the destination's URL, or the remote of its checkout."""
        own = self._as_configured
        if isinstance(own, RemoteRepository):
            return own
        own.poll()
        return self._remote(own.remote_url() or own.path.as_uri(), own.branch, None, start_shallow=True)

    def upstream(self, mirror: Mirror) -> Repository:
        key = mirror.upstream, mirror.branch, mirror.token_env
        if key not in self._upstreams:
            address = self.address(mirror.upstream)
            if address.path:
                self._upstreams[key] = LocalRepository(address.path, mirror.branch)
            else:
                self._upstreams[key] = self._remote(str(address), mirror.branch, mirror.token_env, start_shallow=False)
        return self._upstreams[key]

    def sources(self, mirror: Mirror) -> Sources:
        """All that a run of the mirror reads from. Its cache entries are filed under these."""
        return self.destination.label, str(self.address(mirror.upstream)), mirror.repo

    def poll(self, mirrors: Sequence[Mirror]) -> None:
        """Asks all repositories for their tips at once. An upstream's failure is kept for `polled` to raise."""
        fresh = [each for each in {self.destination, *map(self.upstream, mirrors)} if each not in self._polled]
        self._polled.update(zip(fresh, in_parallel([repository.poll for repository in fresh]), strict=True))
        if error := self._polled[self.destination]:
            raise error

    def polled(self, mirror: Mirror) -> Repository:
        """The mirror's upstream, with its tip."""
        upstream = self.upstream(mirror)
        self.poll([mirror])
        if error := self._polled[upstream]:
            raise error
        if not upstream.tip:
            raise UsageError(f"{upstream.label} has no commits.")
        return upstream

    def pin(self, revision: str) -> None:
        """Reads the monorepo at `revision`. A local one need be on no branch, as the checkout of a pull request is."""
        self.pinned = revision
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

    def upstream_api(self, mirror: Mirror) -> Api | None:
        url = self.address(mirror.upstream).url
        if mirror.token_env and url and not url.startswith("file:"):
            return self.api(url, mirror.token_env)  # A named token is meant for that host alone.
        return self.api(mirror.repo or url, mirror.token_env)

    @cached_property
    def destination_api(self) -> Api | None:
        if not self.forge.has_token():
            return None
        own = self._as_configured
        url = own.remote_url() if isinstance(own, LocalRepository) else own.label
        return self.api(self.config.destination.repo or url)

    def required_api(self, purpose: str = "A pull request") -> Api:
        """The destination's API, for work that cannot do without it."""
        if api := self.destination_api:
            return api
        raise UsageError(
            f"{purpose} needs {self.forge.token_advice}. "
            "If the destination's address is not on that host, set `repo` under [destination]."
        )

    def api(self, location: str | None, token_env: str | None = None) -> Api | None:
        """The API of any repository, or None if there is no token for its host."""
        has_token = token_env or self.forge.has_token()
        return self.forge.repository(location, token_env) if location and has_token else None

    @cached_property
    def _as_configured(self) -> LocalRepository | RemoteRepository:
        wanted = self.config.destination
        push = self.forge.advise_on_push if self.options.push and wanted.deliver == "push" else None
        if not wanted.url:
            return LocalRepository(self.config.file.parent, wanted.branch, may_be_inside=True, push=push)
        address = self.address(wanted.url)
        if address.path:
            return LocalRepository(address.path, wanted.branch, push=push)
        return self._remote(str(address), wanted.branch, None, start_shallow=True)

    def _remote(self, url: str, branch: str | None, token_env: str | None, *, start_shallow: bool) -> RemoteRepository:
        def token() -> Sequence[tuple[str, str]]:
            api = self.api(url, token_env) if url.startswith("http") else None
            return api.git_config() if api else ()

        return RemoteRepository(url, branch, start_shallow=start_shallow, token=token, advise=self.forge.advise_on_push)
