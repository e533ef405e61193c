"""A mirror's log, from the cache if neither side has moved since it was made."""

from bot.audit.records import Log
from bot.config import Mirror
from bot.engine import unknown_rules
from bot.git import CacheEntry, digest
from bot.history import WholeHistory
from bot.session import Session, open_read_only, upstream_failure

LOG_VERSION = 6  # Raise it whenever the same history gives another log, or the log's types change.


def mirror_log(session: Session, mirror: Mirror) -> Log:
    failure = upstream_failure(session, mirror)
    inputs = digest(LOG_VERSION, session.destination.tip, None if failure else session.upstream(mirror).tip, mirror)
    may_cache = not (session.pinned or session.options.previous_config or mirror.authors)
    cached = CacheEntry(Log, f"audit {session.config.file} {mirror.name}", session.sources(mirror))
    if not (log := cached.read(inputs) if may_cache else None):
        from bot.audit.log.follow import read_log  # An answer from the cache does not pay for this import.

        with open_read_only(session, mirror) as (repos, rules):
            log, unknown = read_log(repos, rules, WholeHistory(repos, rules)), unknown_rules(repos)
        if unknown:
            log.notes.append(
                f"{mirror.name}: earlier rules ({', '.join(sorted(unknown))}) are not known, and today's "
                "stand in for them. Give the earlier file with --previous-config."
            )
        elif may_cache:
            cached.write(log, inputs)
    if failure:
        log.notes.append(f"{mirror.name}: told without upstream, so `left` shows as `deleted`. {failure}")
    return log
