"""The results of `audit`, `trace` and `verify` as text."""

from __future__ import annotations

import click

import bot
from bot.cli.output import MOST_LINES, problem, say, section
from bot.text import counted

_ALWAYS_NAMED = ("unexplained", "quoted", "resolved")


def audit(result: bot.Audit, format: bot.Format) -> None:
    click.echo(bot.render_audit(result, format).encode(), nl=False)
    _notes(result.notes)


def trace(result: bot.Trace) -> None:
    for each in result.mirrors:
        say(f"{each.mirror}: {each.reason or ''}".rstrip())
        for traced in each.commits:
            origin = f"{traced.upstream_commit[:12]} -> " if traced.upstream_commit else ""
            how = ": ".join(filter(None, (traced.kind, traced.note)))
            say(f"  {origin}{traced.commit[:12]}  ({how})  {traced.subject}")
        for file in each.files[:MOST_LINES]:
            last = file.events[-1].path or "(unknown)"
            say(f"  {file.now}" if file.now else f"  {last} (not in the monorepo)")
            for event in file.events:
                say(f"    {_event(event)}")
        if len(each.files) > MOST_LINES:
            say(f"  ... and {len(each.files) - MOST_LINES} more files; --json lists all")
    _notes(result.notes)
    if not result.mirrors:
        problem(f"No mirror knows `{result.query}` as a commit, a pull request or a path from a repository's root.")


def verdict(result: bot.Verdict) -> None:
    for each in result.mirrors:
        outcome = "not verified" if each.error else "FAILED" if each.failures else "verified"
        say(f"{each.mirror}: {outcome}, {counted(each.checked, 'commit')} recomputed")
        for finding in each.failures:
            say(f"  {_finding(finding)}")
        _whole_section("Decisions for a person to review", [x for x in each.remarks if x.kind == "review"])
        _whole_section("These fail with --strict", [x for x in each.remarks if x.kind in _ALWAYS_NAMED])
        section("Not counted as failures", (_finding(x) for x in each.remarks if x.kind in ("local-edit", "dropped")))
        if each.error:
            problem(f"{each.mirror}: {each.error}")


def _whole_section(title: str, findings: list[bot.Finding]) -> None:
    """It is never cut short, so that many findings cannot hide one."""
    if findings:
        say(f"  {title}:")
    for finding in findings:
        say(f"    {_finding(finding)}")


def _event(event: bot.AuditEvent) -> str:
    origin = event.upstream_path if event.event == "imported" else event.from_path
    parts = (
        (event.date or "")[:10],
        f"{event.event:8}",
        " -> ".join(commit[:12] for commit in (event.upstream_commit, event.commit) if commit),
        f"#{event.pull}" if event.pull else None,
        (event.author or "").partition(" <")[0],
        f"{origin} -> {event.path}" if origin else None,
        f"{event.similarity}% alike" if event.similarity not in (None, 100) else None,
        event.detail,
    )
    return "  ".join(filter(None, parts))


def _finding(finding: bot.Finding) -> str:
    origin = finding.upstream_commit and f"(upstream {finding.upstream_commit[:12]})"
    where = " ".join(filter(None, ((finding.commit or "")[:12], origin, finding.path)))
    return f"{finding.kind}: {where}: {finding.detail}"


def _notes(notes: list[str]) -> None:
    for note in notes:
        for line in f"note: {note}".split("\n"):
            say(line, err=True)
