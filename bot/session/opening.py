"""Fetching both sides of one mirror, and opening them with its rules."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from typing import ParamSpec, TypeVar

from msgspec.structs import replace

from bot.config import Config, Mirror, read_text
from bot.errors import ExternalError, MirrorError, UsageError
from bot.git import GitError, LocalRepository, RemoteRepository, Repository, checkout_holding, in_parallel
from bot.repos import Repos, open_repos
from bot.rules import Rules, RulesFile
from bot.session.connections import Options, Session
from bot.session.pattern_check import check_patterns

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class DiscardedCacheError(ExternalError):
    """Git failed while reading cached clones, so they were thrown away."""


def once_more_if_damaged(action: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Repeats `action` once if `open_mirror` had to discard the cached clones."""

    @wraps(action)
    def act(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        with suppress(DiscardedCacheError):
            return action(*arguments, **keywords)
        return action(*arguments, **keywords)

    return act


@contextmanager
def open_mirror(
    session: Session, mirror: Mirror, destination: Repository | None = None, *, read_only: bool = False
) -> Iterator[tuple[Repos, Rules]]:
    """Fetches each side that is a URL, opens both in a scratch repository, and compiles the rules."""
    upstream, destination = session.polled(mirror), destination or session.destination
    remotes = [side for side in (upstream, destination) if isinstance(side, RemoteRepository)]
    try:
        session.progress(f"Fetching {mirror.name}")
        for error in filter(None, in_parallel([remote.fetch for remote in remotes])):
            raise error
        mailmap = read_text(file) if (file := session.config.authors_file(mirror)) else ""
        with open_repos(upstream, destination, session.forge, session.upstream_api(mirror)) as repos:
            yield repos, Rules(mirror, session.repo_of(mirror), mailmap, _rules_file(session, read_only))
    except (GitError, FileNotFoundError) as error:
        if not remotes:
            raise
        for remote in remotes:
            remote.discard_clone()
        raise DiscardedCacheError(str(error)) from error


def read_only_session(config: Config, mirrors: list[Mirror], revisions: str | None, options: Options | None) -> Session:
    """The session of `audit`, `trace` or `verify`. `revisions` is `B` or `A..B`, and the monorepo is read at B."""
    if revisions and "..." in revisions:
        raise UsageError(f"`{revisions}` is not supported. Write a range as A..B: what B has, and A does not.")
    session = Session(config, options)
    if end := (revisions or "").rpartition("..")[2]:
        session.pin(end)
    session.poll(mirrors)
    return session


def upstream_failure(session: Session, mirror: Mirror) -> MirrorError | None:
    try:
        session.polled(mirror)
    except (ExternalError, UsageError) as error:
        return error
    return None


@contextmanager
def open_read_only(session: Session, mirror: Mirror) -> Iterator[tuple[Repos, Rules]]:
    """Like `open_mirror`, but with all of the monorepo's history, and even if upstream cannot be reached."""
    destination = session.destination
    with ExitStack() as stack:
        if upstream_failure(session, mirror):
            destination.fetch()
            repos = stack.enter_context(open_repos(None, destination, session.forge, None))
            rules = Rules(replace(mirror, since=None), mirror.repo, file=_rules_file(session, read_only=True))
        else:
            repos, rules = stack.enter_context(open_mirror(session, mirror, read_only=True))
            check_patterns(repos, rules, only_tests=True)
        repos.monorepo.unshallow()
        if session.pinned and not isinstance(destination, LocalRepository):
            repos = replace(repos, monorepo_tip=destination.resolve(session.pinned))
        session.progress(f"Reading the history of {mirror.name}")
        yield repos, rules


def commits_in_range(repos: Repos, revisions: str | None) -> set[str] | None:
    """The monorepo's commits that the A of `A..B` does not have. None: there is no A."""
    start, monorepo = (revisions or "").rpartition("..")[0], repos.monorepo
    if not start or not repos.monorepo_tip:
        return None
    return set(monorepo.graph(repos.monorepo_tip, beyond=monorepo.repository.resolve(start)))


def _rules_file(session: Session, read_only: bool) -> RulesFile:
    file = session.config.file
    path = os.fsencode(file.relative_to(top).as_posix()) if (top := checkout_holding(file.parent)) else None
    return RulesFile(file, path, session.options.previous_config, may_be_unknown=read_only)
