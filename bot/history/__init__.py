"""What the monorepo's commits say: the position, moves, exports and force-pushes. Start at `read.py`."""

from bot.history.copies import added_differences
from bot.history.echoes import Echoes
from bot.history.force_push import dropped_commits, is_rewritten, kept_and_received, rewind_edits
from bot.history.read import read_history
from bot.history.renamed_roots import RenamedRoots
from bot.history.returning_skips import require_skips_settled
from bot.history.reworks import by_upstream_path, had_before, needs_decision, once_had
from bot.history.trail import SquashedMessages, copybara_messages, marked_commits
from bot.history.unmarked import PendingEdits
from bot.history.walk import Reading
from bot.history.whole import CommitRecord, WholeHistory, own_changes
