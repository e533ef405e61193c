"""`mirror audit`. It changes nothing."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from typing import Literal

from bot.audit.log.cached import mirror_log
from bot.audit.log.trace import is_within, path_in_query
from bot.audit.records import Audit, AuditEvent, EventKind, FileHistory, Sites
from bot.audit.render.text import as_csv, as_jsonl, as_markdown, as_summary, as_table
from bot.audit.summary import summarize
from bot.config import Config, Mirror
from bot.errors import UsageError
from bot.forge import open_forge
from bot.git import LocalRepository
from bot.session import Options, Session, commits_in_range, once_more_if_damaged, open_read_only, read_only_session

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
    if not all(paths):
        raise UsageError("--path is empty. Give a file or a folder.")
    mirrors, folders = config.select(names), [path_in_query(path) for path in paths]
    session = read_only_session(config, mirrors, revisions, options)
    commits = None
    if revisions:
        with open_read_only(session, mirrors[0]) as (repos, _):
            commits = commits_in_range(repos, revisions)

    def is_wanted(event: AuditEvent) -> bool:
        day, names = (event.date or "")[:10], (event.path, event.from_path, event.upstream_path)
        return (
            (not events or event.event in events)
            and (not pulls or event.pull in pulls)
            and (not since or day >= since.isoformat()[:10])
            and (not until or day <= until.isoformat()[:10])
            and (commits is None or event.commit in commits)
            and (not folders or any(is_within(name, folder) for name in names for folder in folders))
        )

    found: list[AuditEvent] = []
    tests: list[FileHistory] = []
    notes: list[str] = []
    for log in (mirror_log(session, mirror) for mirror in mirrors):
        wanted = [(number, event) for number, event in log.test_events() if is_wanted(event)]
        found += [event for _, event in wanted]
        tests += [log.files[number] for number in dict.fromkeys(number for number, _ in wanted)]
        notes += log.notes
    return Audit(found, summarize(found), tests, _sites(session, mirrors), notes)


def render_audit(result: Audit, format: Format) -> str:
    if format == "html":
        from bot.audit.render.html import as_html  # Jinja is slow to import.

        return as_html(result, open_forge())
    renderers = {"summary": as_summary, "table": as_table, "jsonl": as_jsonl, "csv": as_csv, "markdown": as_markdown}
    return renderers[format](result)


def _sites(session: Session, mirrors: list[Mirror]) -> Sites:
    def site(location: str | None, repo: str | None = None) -> str | None:
        return (location and session.address(location).web_url(repo)) or (repo and session.forge.repo_url(repo))

    monorepo = site(session.config.destination.url)
    if isinstance(session.destination, LocalRepository):
        with suppress(UsageError):
            monorepo = site(session.destination.remote_url())
    return Sites(monorepo, {each.name: url for each in mirrors if (url := site(each.upstream, each.repo))})
