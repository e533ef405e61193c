"""Plans operations, applies them to the monorepo's files in memory, and writes the commits. Start at `apply.py`."""

from bot.engine.apply import ApplyOptions, apply, reapply
from bot.engine.cherry_pick import cherry_pick
from bot.engine.earlier_rules import are_superseded, unknown_rules
from bot.engine.expected import (
    Listing, expected_files, expected_listing, expected_paths, has_mirrored_files, local_edits,
)  # fmt: skip
from bot.engine.exports import Export, Exports
from bot.engine.fixups.gitmodules import touches_submodules
from bot.engine.former_names import former_names
from bot.engine.message import as_quoted, commit_text, disarmed
from bot.engine.operations import (
    Adopt, ChangeRules, ConfirmDeletion, ConfirmMove, Decision, Edit, Move,
    Operation, Pick, Recall, Record, Rewind, Shape, Skip,
)  # fmt: skip
from bot.engine.outcomes import Blocked, BlockedError, CommitText, NewCommit, Problem, Resolutions
from bot.engine.renames import Renames, leaving, moved_along, moved_folders, pair_renames, rename_targets
from bot.engine.skips import Skips
from bot.engine.spans import changes_of, commits_inside, read_spans
from bot.engine.view import View, gitmodules_change, view_at
from bot.engine.write import CHECKPOINT_EVERY, write
