"""What the monorepo has been given of upstream at a position. All that differs from it there is a local edit."""

from bot.git.objects import Entry
from bot.provenance.position import Position
from bot.replay.ahead import Overlay, changes_of, commits_inside
from bot.replay.context import Context
from bot.replay.skips import Skips


def given_files(context: Context, position: Position, sources: list[bytes]) -> dict[bytes, Entry]:
    """Upstream's files under `sources`, with what was replayed ahead, and without what was skipped."""
    upstream, base = context.upstream, position.base
    files: dict[bytes, Entry | None] = {**upstream.files(base, sources)}
    aheads = [ahead for ahead in position.ahead if upstream.obtain(ahead.commit)]
    if aheads:
        files |= Overlay(context, base, changes_of(context, context.view(position), aheads)).planned
    if position.skipped:
        skips = Skips(context, position)
        ahead = {commit for each in aheads for commit in commits_inside(context, each)}
        passed = [commit for commit in skips.commits if commit in ahead or (base and upstream.reaches(base, commit))]
        skips.undo(passed, files, lambda path: True)
    return {path: entry for path, entry in files.items() if entry}
