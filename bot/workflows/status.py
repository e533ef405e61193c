"""`mirror status`: where each mirror stands. It changes nothing."""

from collections.abc import Sequence

from msgspec import Struct

from bot.config import Config, Mirror
from bot.errors import MirrorError
from bot.provenance.position import Position
from bot.replay.adoption import Pending
from bot.replay.context import Context
from bot.replay.declared import redeclaration
from bot.replay.given import given_files
from bot.rules.paths import is_under, table_of
from bot.rules.patterns import shown
from bot.workflows.resolve import folder_of
from bot.workflows.results import FileChange, Held, Stop, action_of
from bot.workflows.session import Options, Session, once_more_if_damaged
from bot.workflows.sync import catch_up


class PendingCommit(Struct, frozen=True):
    commit: str
    subject: str


class MirrorStatus(Struct, frozen=True):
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


class Status(Struct, frozen=True):
    mirrors: list[MirrorStatus]

    @property
    def exit_code(self) -> int:
        """A conflict is news that `status` was asked for. Failing to find out is an error."""
        return max((each.stop.exit_code for each in self.mirrors if each.stop and not each.upstream_tip), default=0)


def status(config: Config, names: Sequence[str] = (), *, options: Options | None = None) -> Status:
    mirrors = config.select(list(names))
    session = Session(config, options)
    session.sides.poll(mirrors)
    statuses = []
    for mirror in mirrors:
        try:
            statuses.append(_status_of(session, mirror))
        except MirrorError as error:
            statuses.append(MirrorStatus(mirror.name, stop=session.stop(mirror, error)))
    return Status(statuses)


@once_more_if_damaged
def _status_of(session: Session, mirror: Mirror) -> MirrorStatus:
    with session.context(mirror) as context:
        delivery = session.delivery(mirror)
        run = session.rehearse(context, delivery, catch_up)
        position, stop = run.located.position, session.stop(mirror, run.error) if run.error else None
        pending: list[PendingCommit] = []
        reached = position
        for step, edits in Pending(context, position).steps:
            if edits or (redeclaration(step.changes) and not run.lander.echoes.exports(step)):
                pending += [PendingCommit(commit.id, commit.subject) for commit in step.originals]
            elif not pending:  # It has nothing to bring, so no commit records that it was passed.
                reached = reached.advanced(step.reaches, step.reached)
        folder = folder_of(session.config, mirror)
        return MirrorStatus(
            mirror.name,
            reached.base,
            context.upstream_tip,
            pending,
            [ahead.commit for ahead in reached.ahead],
            position.skipped,
            context.rules_changed(position),
            local_edits(session.config, context, position),
            {shown(ruled): None if place is None else shown(place) for ruled, place in position.moves.items()},
            str(folder) if folder.exists() else None,
            run.held,
            delivery.open_pull_request,
            stop,
        )


def local_edits(config: Config, context: Context, position: Position) -> list[FileChange]:
    view = context.view(position)
    # After a rewrite, only some caches could tell what was given.
    if not (position.base or position.ahead) or not context.upstream.reaches(context.upstream_tip, position.base):
        return []
    given = {edit[1]: edit for edit in view.listing(given_files(context, position, view.layout.sources))}
    files = context.monorepo.files(context.monorepo_tip, view.layout.homes)
    # The monorepo's own files count where they lie among this mirror's: not at its root, nor in another mirror.
    homes = [home for home in position.paths.values() if home]
    homes += [place for ruled, place in position.moves.items() if place and any(is_under(ruled, h) for h in homes)]
    others = [
        home for other in config.mirrors if other is not context.mirror for home in table_of(other).values() if home
    ]
    edits = [
        FileChange(shown(place), shown(source), action_of(entry, files.get(place)))
        for source, place, _, entry in given.values()
        if files.get(place) != entry
    ]
    edits += [
        FileChange(shown(path), None, "added")
        for path in files.keys() - given.keys()
        if any(is_under(path, home) for home in homes) and not any(is_under(path, home) for home in others)
    ]
    return sorted(edits, key=lambda edit: edit.path)
