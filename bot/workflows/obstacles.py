"""Asking, on a dry run, whether the destination would take the delivery."""

from collections.abc import Sequence

from bot.config import Config
from bot.errors import ExternalError, MirrorError
from bot.git.local import LocalRepository
from bot.git.remote import RemoteRepository
from bot.replay.write import Draft
from bot.workflows.results import Stop
from bot.workflows.sides import Sides


def obstacles(config: Config, sides: Sides, push: bool, drafts: Sequence[Draft]) -> Stop | None:
    """What would keep the real run from delivering, as far as can be told without a write."""
    wanted, destination = config.destination, sides.destination
    by_pull = wanted.deliver == "pull-request"
    paths = {path for draft in drafts for path in draft.files}
    if isinstance(destination, LocalRepository) and (objection := destination.objection_to(paths)):
        return Stop(objection.exit_code, str(objection))
    if not (isinstance(destination, RemoteRepository) or push):
        return None
    try:
        api = sides.required_api("A pull request") if by_pull else sides.destination_api
    except MirrorError as error:
        return Stop(error.exit_code, str(error))
    if not api:
        return None
    auto_merge = wanted.pull_request.auto_merge if by_pull else None
    found = api.access.obstacles(
        str(destination.branch), pull_request=by_pull, signed=wanted.sign, auto_merge=auto_merge
    )
    if not found and isinstance(destination, RemoteRepository) and not destination.may_push():
        found = [f"the token cannot push to {api.address.full_name}; give it the permission `contents: write`"]
    return Stop(ExternalError.exit_code, "\n  ".join(["Delivery would fail:", *found])) if found else None
