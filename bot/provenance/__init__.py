"""The stored format of docs/provenance.md: markers, checkpoints, the position and the bot's branches."""

from bot.provenance.branches import bot_branch, is_bots_branch
from bot.provenance.foreign import defused, without_bookkeeping
from bot.provenance.position import ROOT, Chain, CherryPicked, Kind, Marker, Position, Rework, Span, commit_or_none
from bot.provenance.trailers import (
    COPYBARA_TRAILER, MOST_REWORKS, SOURCE, STATE, checksum_of, mirrors_named, read_checkpoints,
    read_markers, read_origins, source_line, state_line, stated_checksum,
)  # fmt: skip
