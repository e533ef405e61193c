"""The HTML report: one file that loads nothing. Names reach the page only as JSON, and the DOM only as text."""

import base64
import hashlib
from collections import Counter
from importlib.resources import files
from typing import get_args

import jinja2
import msgspec

from bot.audit.records import Audit, AuditEvent, EventKind
from bot.audit.render.flows import flows
from bot.forge import Forge
from bot.text import visible


def as_html(audit: Audit, forge: Forge) -> str:
    page = files("bot.audit.render") / "page"
    template, style, script = (page.joinpath(f"report.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    counts = Counter(event.event for event in audit.events)
    environment = jinja2.Environment(autoescape=True, keep_trailing_newline=True)
    return environment.from_string(template).render(
        mirrors=sorted({event.mirror for event in audit.events}),
        present=sum(bool(test.now) for test in audit.tests),
        totals=[(kind, counts[kind]) for kind in get_args(EventKind)],
        notes=[visible(note) for note in audit.notes],
        data=_data(audit, forge),
        style=style,
        script=script,
        style_hash=_digest(style),
        script_hash=_digest(script),
    )


def _data(audit: Audit, forge: Forge) -> str:
    """Each string is stored once, and events refer to it by number: most of them repeat."""
    strings: dict[object, int] = {}
    listed = {id(event): rank for rank, event in enumerate(audit.events)}

    def row(event: AuditEvent) -> list[int]:
        numbers = [strings.setdefault(value, len(strings)) for value in msgspec.structs.astuple(event)]
        return [listed.get(id(event), -1), *numbers]

    tests = [[test.now, list(map(row, test.events))] for test in audit.tests]
    fields = audit.events[0].__struct_fields__ if audit.events else ()
    data = {
        "fields": fields,
        "values": list(strings),
        "tests": tests,
        "flows": flows(audit.events),
        "sites": audit.sites,
        "pages": {"commit": forge.commit_page, "pull": forge.pull_page},
    }
    return msgspec.json.encode(data).decode().replace("<", "\\u003c")


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
