"""Turning drafts into commits, with their markers and checkpoints."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from bot.git.fast_import import FastImport
from bot.git.objects import Entry
from bot.provenance.position import ROOT, Marker, Position
from bot.provenance.trailers import change_sum, source_line, state_line
from bot.replay.context import Context
from bot.replay.locate import CHECKPOINT_EVERY
from bot.replay.view import Edit

Files = dict[bytes, tuple[Entry | None, Entry | None]]  # Old and new, by monorepo path.


class Draft(Struct, gc=False):
    message: bytes  # Ends where the markers go.
    marker: Marker
    files: Files = {}
    edits: Sequence[Edit] = ()
    author: bytes | None = None  # None: the committer.
    date: bytes | None = None  # None: now.


class Writer:
    """Keeps the drafts, and unless this is a dry run writes them while the next are being made."""

    def __init__(self, context: Context, age: int, *, dry_run: bool) -> None:
        self._context = context
        self._age = age
        self._dry_run = dry_run
        self._last: tuple[Sequence[Draft], Position] | None = None
        self._written = 0
        self.drafts: list[Draft] = []

    def add(self, drafts: Sequence[Draft], before: Position) -> None:
        """Commits that land together. The last such unit is held back, in case it has to carry a checkpoint."""
        self.drafts += drafts
        if not self._dry_run:
            self._flush(may_restate=not self._written)
            self._last = drafts, before

    def finish(self) -> list[str]:
        """The id of each draft's commit. None on a dry run."""
        self._flush(may_restate=True)
        return self._output.finish() if self._written else []

    @cached_property
    def _committer(self) -> bytes:
        return self._context.monorepo.repository.committer()

    @cached_property
    def _output(self) -> FastImport:
        return FastImport(
            self._context.bench,
            self._context.monorepo_tip,
            self._committer,
            rewrites=bool(self._context.mirror.replace),
        )

    def _flush(self, *, may_restate: bool) -> None:
        if not self._last:
            return
        (drafts, before), self._last = self._last, None
        mirror, checkpoint = self._context.mirror, b""
        if not drafts[0].marker.carries_change or (may_restate and self._age >= CHECKPOINT_EVERY):
            checkpoint, self._age = state_line(mirror.name, self._output.head(), before), 0
        for draft in drafts:
            marker, message = draft.marker, draft.message
            if marker.kind in ("sync", "replay", "adopt") and marker.rev != ROOT:
                message += f"{mirror.trailer}: {marker.rev}\n".encode()
            message += source_line(mirror.name, self._context.repo, marker, change_sum(draft.files)) + checkpoint
            self._output.commit(self._author(draft), message, draft.files)
            checkpoint = b""
        self._written += len(drafts)
        self._age += len(drafts)

    def _author(self, draft: Draft) -> bytes:
        if draft.author and draft.date:
            return b"%s %s" % (draft.author, draft.date)
        identity, _, now = self._committer.rpartition(b"> ")
        return b"%s> %s" % (identity, draft.date or now)
