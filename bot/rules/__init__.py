"""A mirror's rules for paths, content, messages and authors. They are pure: they read no repository."""

from bot.rules.authors import mended_date
from bot.rules.compiled import Rules, RulesFile
from bot.rules.content import NO_RULES, ContentRules, fingerprint
from bot.rules.messages import co_authors, dependencies, split_trailers
from bot.rules.moves import moves_after_commit, moves_after_rule_change, place_of, smallest_moves
from bot.rules.paths import Layout, Moves, PathTable, Placement, git_path, mirror_roots, table_of
from bot.rules.patterns import glob_matcher
from bot.rules.submodule_urls import UnfitError, carried_url, public_address
