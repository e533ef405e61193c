"""`mirror replay`: just the named commits and pull requests, in any order, and safe to repeat."""

from collections.abc import Sequence

from bot.config import Config, Mirror
from bot.forge import parse_pull
from bot.jobs import Replay
from bot.pulls.lookup import split_head
from bot.report import Report
from bot.run import run
from bot.session import Options, Session


def replay_commits(
    config: Config,
    revisions: Sequence[str],
    *,
    mirror: str | None = None,
    squash: bool = False,
    delayed: bool = False,
    options: Options | None = None,
) -> Report:
    """Replays commits, `A..B` ranges and pull requests. Those that are already there are passed over.

    With `squash`, each range or pull request is one commit. `delayed` is for a request that waited in a queue:
    an unmerged pull request may have moved since, so it has to be given as `#N@HEAD`.
    """
    session = Session(config, options)
    job = Replay(session, revisions, squash, delayed=delayed)
    result = run(session, _chosen(session, mirror, revisions), job, [*revisions, *["--squash"] * squash])
    return Report([result], session.options.dry_run)


def _chosen(session: Session, name: str | None, revisions: Sequence[str]) -> Mirror:
    """A pull request's URL says which mirror is meant."""
    mirrors = session.config.mirrors
    if not name and len(mirrors) > 1:
        pulls = [parse_pull(split_head(revision)[0]) for revision in revisions]
        fitting = [x for x in mirrors if all(pull and pull.is_of(session.repo_of(x), x.name) for pull in pulls)]
        name = fitting[0].name if len(fitting) == 1 else None
    return session.config.one(name)
