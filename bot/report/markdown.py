"""Results as Markdown, for a job summary or a comment. Upstream's text is escaped, so that it only shows."""

import re
from collections.abc import Sequence

from bot.audit.records import Finding, Verdict
from bot.audit.render.text import summary_markdown
from bot.report.results import MirrorResult, Report
from bot.text import counted, markdown_table

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&$]")
_BARE_REFERENCE = re.compile(r"(?<!\w)#(?=\d)")  # It would link to the monorepo's own.
_ROUTINE = ("local-edit", "dropped")
MOST_ROWS = 50
LONGEST_TEXT = 300


def report_markdown(report: Report) -> str:
    """Mirrors that stopped come first, so that a text that is cut short still has them."""
    ordered = sorted(report.mirrors, key=lambda result: not result.stop)
    return "\n\n".join(_mirror(result, report.dry_run) for result in ordered)


def verdict_markdown(verdict: Verdict) -> str:
    sections = []
    for each in verdict.mirrors:
        outcome = "not verified" if each.error else "failed" if each.failures else "verified"
        sections += [
            f"## {code(each.mirror)}: {outcome}, {counted(each.checked, 'commit')} recomputed",
            fenced(each.error) if each.error else "",
            _findings("Failure", each.failures),
            _findings("To review", [x for x in each.remarks if x.kind not in _ROUTINE]),
            _findings("Remark", [x for x in each.remarks if x.kind in _ROUTINE]),
        ]
    return "\n\n".join(filter(None, sections))


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", _BARE_REFERENCE.sub("#\N{WORD JOINER}", " ".join(text.split())))


def code(text: str) -> str:
    return f"<code>{escaped(text)}</code>"


def fenced(text: str) -> str:
    """A code block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _mirror(result: MirrorResult, dry_run: bool) -> str:
    verb = "would land" if dry_run else "landed"
    landed = f"{counted(len(result.commits), 'commit')} {verb}" if result.commits else ""
    ending = "stopped" if result.stop else "held" if result.held else ""
    outcome = ", then ".join(filter(None, [landed, ending]))
    commits = [[(x.commit or "")[:12], _code((x.upstream_commit or "")[:12]), _code(x.subject)] for x in result.commits]
    remarks = [*map(str, filter(None, [result.held])), *result.notes, *map(str, result.pulls)]
    sections = [
        f"## {code(result.mirror)}: {outcome or 'nothing to do'}",
        fenced(result.stop.message) if result.stop else "",
        result.pull_request and f"Pull request: {result.pull_request}",
        _table(["Commit", "Upstream", "Subject"], commits),
        _table(["Note"], [[_code(remark)] for remark in remarks]),
        summary_markdown(result.tests).strip(),
    ]
    return "\n\n".join(filter(None, sections))


def _findings(title: str, findings: Sequence[Finding]) -> str:
    """Only routine findings are cut short, so that many of the others cannot hide one."""
    titles = [title, "Commit", "Upstream", "Path", "Detail"]
    rows = [
        [x.kind, (x.commit or "")[:12], _code((x.upstream_commit or "")[:12]), _code(x.path or ""), _code(x.detail)]
        for x in findings
    ]
    return _table(titles, rows) if all(x.kind in _ROUTINE for x in findings) else markdown_table(titles, rows)


def _table(titles: list[str], rows: list[list[str]]) -> str:
    more = f"\n\nAnd {len(rows) - MOST_ROWS:,} more." if len(rows) > MOST_ROWS else ""
    return markdown_table(titles, rows[:MOST_ROWS]) + more if rows else ""


def _code(text: str) -> str:
    return text and code(text[:LONGEST_TEXT])
