"""Making operations from upstream's history. Only `rule_change.py` and `batches.py` look at the monorepo's files."""

from bot.engine.plan.batches import in_batches, prepared
from bot.engine.plan.commits import (
    commits_in, commits_naming_pull, out_of_order, pick_of_pull, picks_of, with_original_commits, with_pull_numbers,
)  # fmt: skip
from bot.engine.plan.pending import Plan, RewrittenError
from bot.engine.plan.rule_change import check_paths_match, plan_rule_change, with_rule_edits
from bot.engine.plan.squash import squash_groups, squashed
from bot.engine.plan.unfold import premerge_unfolding, unfold
