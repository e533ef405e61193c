"""The log as text. Upstream wrote the names in it, so each format keeps them from acting as anything else."""

import csv
import io
import re
from collections.abc import Sequence

import msgspec

from bot.audit.records import Audit, AuditEvent, SummaryLine
from bot.text import CONTROL, markdown_table, visible

MOST_SUMMARY_LINES = 60

_COLUMNS = ("date", "mirror", "event", "path", "commit", "upstream", "pull", "author", "detail")


def as_summary(audit: Audit) -> str:
    return "".join(visible(str(line)) + "\n" for line in audit.summary) or "No events.\n"


def as_table(audit: Audit) -> str:
    rows = [[name.upper() for name in _COLUMNS], *([visible(cell) for cell in _row(event)] for event in audit.events)]
    widths = [min(max(map(len, column)), 60) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)


def as_jsonl(audit: Audit) -> str:
    lines = (msgspec.json.encode(event).decode() for event in audit.events)
    return "".join(CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n" for line in lines)


def as_csv(audit: Audit) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(AuditEvent.__struct_fields__)
    writer.writerows([_cell(value) for value in msgspec.structs.astuple(event)] for event in audit.events)
    return out.getvalue()


def as_markdown(audit: Audit) -> str:
    if not audit.events:
        return "No events.\n"
    table = markdown_table([name.capitalize() for name in _COLUMNS], ([*map(_code, _row(e))] for e in audit.events))
    return f"{summary_markdown(audit.summary)}\n{table}\n"


def summary_markdown(lines: Sequence[SummaryLine]) -> str:
    """The affected tests, for a pull request or a job summary. Empty if there are none."""
    if not lines:
        return ""
    rows = [
        [
            line.event,
            f"{line.tests:,}",
            " → ".join(_code(path[:500]) for path in (line.from_path, line.path) if path),
            _code((line.detail or "")[:200]),
        ]
        for line in lines[:MOST_SUMMARY_LINES]
    ]
    more = f"\nAnd {len(lines) - len(rows):,} more; `mirror audit` lists all.\n" if len(lines) > len(rows) else ""
    return f"### Affected tests\n\n{markdown_table(['Event', 'Tests', 'Where', 'Detail'], rows)}\n{more}"


def _row(event: AuditEvent) -> list[str]:
    alike = f"{event.similarity}% alike" if event.similarity not in (None, 100) else None
    return [
        (event.date or "")[:10],
        event.mirror,
        event.event,
        " → ".join(filter(None, (event.from_path, event.path))),
        (event.commit or "")[:12],
        (event.upstream_commit or "")[:12],
        f"#{event.pull}" if event.pull else "",
        (event.author or "").partition(" <")[0],
        "; ".join(filter(None, (event.detail, alike))),
    ]


def _cell(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula."""
    if not isinstance(value, str):
        return value
    return f"'{visible(value)}" if value.lstrip().startswith(("=", "+", "-", "@")) else visible(value)


def _code(text: str) -> str:
    """A code span: in it nothing is markup, a mention or a reference."""
    if not text:
        return ""
    # Renderers differ on whether a backslash before the escape of a bar undoes that escape.
    text = visible(text).replace("\\|", "\\x5c|").replace("|", "\\|")
    fence = "`" * (max(map(len, re.findall(r"`+", text)), default=0) + 1)
    return f"`{text}`" if fence == "`" and not text.endswith("\\") else f"{fence} {text} {fence}"
