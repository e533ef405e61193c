"""Reading the position from the monorepo's commits since the last checkpoint."""

from msgspec.structs import replace

from bot.engine import CHECKPOINT_EVERY
from bot.git import CacheEntry, digest
from bot.history.trail import SquashedMessages, read_trail
from bot.history.walk import Reading, Walk
from bot.provenance import Position, read_checkpoints, state_line
from bot.repos import Repos
from bot.rules import Rules

LONG_WALK = 1000  # Commits. The position after a longer walk is worth caching.


def read_history(repos: Repos, rules: Rules, squashed: SquashedMessages | None = None) -> Reading:
    """Finds the position at the monorepo's tip. `squashed` restores the messages that squash merges have lost."""
    tip, monorepo, initial = repos.monorepo_tip, repos.monorepo.repository, Position.initial(rules)
    if not tip:
        return Reading(initial)
    # A mirror with nothing new writes no checkpoint, so the cache keeps one. It holds while the rules are the same
    # and, if commits were compared with upstream's pending ones, while upstream's tip is.
    cached = CacheEntry(bytes, f"position {monorepo.branch} {rules.name}", [monorepo.label])
    same_rules, same_tip = digest(rules.mirror), digest(rules.mirror, repos.upstream_tip)
    for_this_tip = cached.read(same_tip)
    checkpoint = b"" if squashed else for_this_tip or cached.read(same_rules) or b""
    trail = read_trail(repos, rules.name, tip, squashed or {}, checkpoint)
    if not trail.start:
        walk = Walk(repos, rules, Position(trail.stated.rules, trail.stated.paths) if trail.stated else initial)
        walk.from_the_beginning(trail.line, trail.markers, tip)
        return walk.reading(CHECKPOINT_EVERY)
    walk = Walk(repos, rules, trail.start)
    walk.over(trail.line, trail.markers)
    is_cached = any(position == trail.start for _, position in read_checkpoints(checkpoint, rules.name))
    # What was judged by content needs a checkpoint at once, or a later run could judge it otherwise.
    reading = walk.reading(len(trail.line))
    if walk.has_inferred or walk.has_compared or squashed or is_cached:
        reading = replace(reading, age=CHECKPOINT_EVERY)
    if len(trail.line) > LONG_WALK and not (reading.ambiguity or reading.is_found or squashed):
        inputs = same_tip if walk.has_compared or (is_cached and for_this_tip) else same_rules
        cached.write(state_line(rules.name, tip, reading.position), inputs)
    return reading
