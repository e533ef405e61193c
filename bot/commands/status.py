"""`mirror status`: where each mirror stands. It changes nothing."""

from collections.abc import Sequence

from msgspec import Struct

from bot.commands.resolve import conflict_folder
from bot.config import Config, Mirror
from bot.engine import local_edits
from bot.errors import MirrorError
from bot.git import shown
from bot.history import PendingEdits
from bot.jobs import Sync
from bot.report import FileChange, Held, Stop, file_change, stop_for
from bot.run import delivery_for, find_base, rehearse
from bot.session import Options, Session, once_more_if_damaged, open_mirror


class PendingCommit(Struct, frozen=True):
    commit: str
    subject: str


class MirrorStatus(Struct, frozen=True):
    """Where one mirror stands."""

    mirror: str
    position: str | None = None  # All that this upstream commit reaches is accounted for.
    upstream_tip: str | None = None
    pending: list[PendingCommit] = []
    ahead: list[str] = []  # Replayed out of order.
    skipped: dict[str, str] = {}
    rules_changed: bool = False
    local_edits: list[FileChange] = []
    moves: dict[str, str | None] = {}  # None: to more than one place.
    resolving: str | None = None  # The folder where `mirror resolve` has laid out a conflict.
    held: Held | None = None
    pull_request: str | None = None  # The bot's open one. The rest counts its commits as landed.
    stop: Stop | None = None  # Where the next sync will stop.
    possible_moves: dict[str, str] = {}  # Only a look-alike suggests them. `confirm_move` makes one count.
    deleted: list[str] = []  # The files that are to stay deleted.


class Status(Struct, frozen=True):
    """The result of `mirror status`."""

    mirrors: list[MirrorStatus]

    @property
    def exit_code(self) -> int:
        """A coming conflict is an answer, and exits with 0. Only a failure to find out is an error."""
        return max((each.stop.exit_code for each in self.mirrors if each.stop and not each.upstream_tip), default=0)


def status(config: Config, names: Sequence[str] = (), *, options: Options | None = None) -> Status:
    """Finds where the named mirrors stand, or all, by rehearsing a sync."""
    mirrors = config.select(names)
    session = Session(config, options)
    session.poll(mirrors)
    statuses = []
    for mirror in mirrors:
        try:
            statuses.append(_status_of(session, mirror))
        except MirrorError as error:
            statuses.append(MirrorStatus(mirror.name, stop=stop_for(session, mirror, error)))
    return Status(statuses)


@once_more_if_damaged
def _status_of(session: Session, mirror: Mirror) -> MirrorStatus:
    with open_mirror(session, mirror) as (repos, rules):
        delivery = delivery_for(session)
        base = find_base(session, repos, rules, delivery)
        series, position = rehearse(base, Sync(session)), base.reading.position
        planned, error = PendingEdits(base.repos, rules, position), series.error
        news, reached = filter(planned.has_news, planned.picks), planned.reached()
        pending = [PendingCommit(commit.id, commit.subject) for pick in news for commit in pick.originals]
        edits = local_edits(base.repos, rules, reached, session.config.mirrors)
        folder = conflict_folder(session.config, mirror)
        return MirrorStatus(
            mirror.name,
            reached.at,
            repos.upstream_tip,
            pending,
            reached.picked_commits,
            position.skipped,
            not position.follows(rules),
            [file_change(edit.path, edit.upstream_path, edit.change.action) for edit in edits],
            {shown(old): None if new is None else shown(new) for old, new in position.moves.items()},
            str(folder) if folder.exists() else None,
            series.remarks.held,
            delivery.open_pull_request,
            stop_for(session, mirror, error) if error else None,
            {shown(old): shown(new) for old, new in position.possible_moves.items()},
            [shown(edit.path) for edit in edits if not edit.new and edit.upstream_path in position.deleted],
        )
