"""Asking, on a dry run, whether the destination would take the delivery."""

from collections.abc import Sequence

from bot.engine import NewCommit
from bot.errors import ExternalError, MirrorError
from bot.git import LocalRepository, RemoteRepository
from bot.report import Stop
from bot.session import Session


def preflight(session: Session, commits: Sequence[NewCommit]) -> Stop | None:
    """What would keep the real run from delivering, as far as can be told without a write."""
    wanted, destination = session.config.destination, session.destination
    by_pull = wanted.deliver == "pull-request"
    paths = {path for commit in commits for path in commit.changes}
    local = destination if commits and isinstance(destination, LocalRepository) else None
    if local and (error := local.unfinished_work() or local.uncommitted_work_in(paths)):
        return Stop(error.exit_code, str(error))
    if not (isinstance(destination, RemoteRepository) or session.options.push):
        return None
    try:
        api = session.required_api() if by_pull else session.destination_api
    except MirrorError as no_token:
        return Stop(no_token.exit_code, str(no_token))
    if not api:
        return None
    auto_merge = wanted.pull_request.auto_merge if by_pull else None
    branch = str(destination.branch)
    found = api.access.preflight(branch, pull_request=by_pull, signed=wanted.sign, auto_merge=auto_merge)
    if not found and isinstance(destination, RemoteRepository) and not destination.may_push():
        found = [f"the token cannot push to {api.full_name}; give it {session.forge.push_permission}"]
    return Stop(ExternalError.exit_code, "\n  ".join(["Delivery would fail:", *found])) if found else None
