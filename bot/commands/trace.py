"""`mirror trace`. It changes nothing."""

from bot.audit.log.cached import mirror_log
from bot.audit.log.trace import pull_in_query, trace_in_log, trace_upstream
from bot.audit.records import Trace
from bot.config import Config
from bot.errors import UsageError
from bot.session import Options, once_more_if_damaged, open_read_only, read_only_session


@once_more_if_damaged
def trace(config: Config, query: str, *, mirror: str | None = None, options: Options | None = None) -> Trace:
    """`query` is a commit id or a path of either side, or an upstream pull request: `#N`, `owner/repo#N` or a URL."""
    if not query.strip():
        raise UsageError("Give a commit id, a pull request or a path to trace. `.` is every file.")
    mirrors = config.select([mirror] if mirror else [])
    session = read_only_session(config, mirrors, None, options)
    cases = [(x, mirror_log(session, x), pull_in_query(query, x.name, session.repo_of(x))) for x in mirrors]
    traces = [found for _, log, pull in cases if (found := trace_in_log(log, query, pull))]
    for each, log, pull in () if traces else cases:
        with open_read_only(session, each) as (repos, rules):
            traces += filter(None, [trace_upstream(repos, rules, log, query, pull)])
    return Trace(query, traces, [note for _, log, _ in cases for note in log.notes])
