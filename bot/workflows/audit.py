"""`mirror audit` and `mirror trace`. They change nothing.

What reads and renders history is imported on use, so that the other commands start no slower for it.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from typing import Literal

from bot.audit.records import Audit, AuditEvent, EventKind, FileHistory, Sites, SummaryLine, Trace
from bot.config import Config, Mirror
from bot.errors import UsageError
from bot.git.address import Address, github_server
from bot.git.local import LocalRepository
from bot.workflows.session import Options, Session, once_more_if_damaged

Format = Literal["summary", "table", "jsonl", "csv", "markdown", "html"]


@once_more_if_damaged
def audit_log(
    config: Config,
    names: Sequence[str] = (),
    *,
    paths: Sequence[str] = (),
    events: Collection[EventKind] = (),
    pulls: Collection[int] = (),
    since: date | None = None,
    until: date | None = None,
    revisions: str | None = None,
    options: Options | None = None,
) -> Audit:
    """The events that pass every given filter, oldest first for each mirror. Both dates are included."""
    from bot.audit.summary import summarize
    from bot.audit.trace import is_within, path_of
    from bot.workflows.hindsight import Hindsight

    if not all(paths):
        raise UsageError("--path is empty. Give a file or a folder.")
    mirrors, folders = config.select(list(names)), [path_of(path) for path in paths]
    hindsight = Hindsight(config, mirrors, revisions, options)
    commits = None
    if revisions:
        with hindsight.context(mirrors[0]) as context:
            commits = hindsight.commits_in_range(context)

    def is_wanted(event: AuditEvent) -> bool:
        day, places = (event.date or "")[:10], (event.path, event.from_path, event.upstream_path)
        return (
            (not events or event.event in events)
            and (not pulls or event.pull in pulls)
            and (not since or day >= since.isoformat()[:10])
            and (not until or day <= until.isoformat()[:10])
            and (commits is None or event.commit in commits)
            and (not folders or any(is_within(place, folder) for place in places for folder in folders))
        )

    found: list[AuditEvent] = []
    tests: list[FileHistory] = []
    notes: list[str] = []
    for log in map(hindsight.log, mirrors):
        wanted = [(number, event) for number, event in log.test_events() if is_wanted(event)]
        found += [event for _, event in wanted]
        tests += [log.files[number] for number in dict.fromkeys(number for number, _ in wanted)]
        notes += log.notes
    return Audit(found, summarize(found), tests, _sites(hindsight.session, mirrors), notes)


@once_more_if_damaged
def trace(config: Config, query: str, *, mirror: str | None = None, options: Options | None = None) -> Trace:
    """`query` is a commit id or a path of either side, or an upstream pull request: `#N`, `owner/repo#N` or a URL."""
    from bot.audit.trace import from_log, from_upstream, pull_of
    from bot.workflows.hindsight import Hindsight

    if not query.strip():
        raise UsageError("Give a commit id, a pull request or a path to trace. `.` is every file.")
    mirrors = config.select([mirror] if mirror else [])
    hindsight = Hindsight(config, mirrors, None, options)
    repo_of = hindsight.session.sides.repo_of
    cases = [(m, hindsight.log(m), pull_of(query, (m.name, repo_of(m)))) for m in mirrors]
    traces = [found for _, log, pull in cases if (found := from_log(log, query, pull))]
    for each, log, pull in () if traces else cases:
        with hindsight.context(each) as context:
            traces += filter(None, [from_upstream(context, log, query, pull)])
    return Trace(query, traces, [note for _, log, _ in cases for note in log.notes])


def render_audit(result: Audit, format: Format) -> str:
    if format == "html":
        from bot.audit.report import as_html

        return as_html(result)
    from bot.audit import formats

    return {
        "summary": formats.as_summary,
        "table": formats.as_table,
        "jsonl": formats.as_jsonl,
        "csv": formats.as_csv,
        "markdown": formats.as_markdown,
    }[format](result)


def summary_markdown(lines: Sequence[SummaryLine]) -> str:
    """A result's `tests` as a section for a pull request or a job summary. Empty if no test is affected."""
    from bot.audit import formats

    return formats.summary_markdown(lines)


def _sites(session: Session, mirrors: list[Mirror]) -> Sites:
    url = session.config.destination.url
    monorepo = _site(session.sides.address(url)) if url else None
    if isinstance(session.sides.destination, LocalRepository):
        origin = session.sides.destination.remote_url()
        with suppress(UsageError):
            monorepo = _site(session.sides.address(origin)) if origin else None
    upstreams = {each.name: _site(session.sides.address(each.upstream), each.repo) for each in mirrors}
    return Sites(monorepo, {name: site for name, site in upstreams.items() if site})


def _site(address: Address, repo: str | None = None) -> str | None:
    if address.repo:
        return f"https://{address.host}/{repo or address.repo}"
    return f"{github_server()}/{repo}" if repo else None
