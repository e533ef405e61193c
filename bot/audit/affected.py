"""What one run does to the tests, all in all.

Only tests that were there before are read, so the largest runs, which are first imports, read nothing.
"""

from collections.abc import Sequence

from bot.audit.claims import read_spans, span_of
from bot.audit.directives import Directives
from bot.audit.pairing import RULES_CHANGED, departures, split
from bot.audit.records import AuditEvent, EventKind, SummaryLine
from bot.audit.summary import summarize
from bot.git.bulk import scored_renames
from bot.git.objects import Entry
from bot.provenance.position import Position
from bot.replay.context import Context
from bot.replay.write import Draft
from bot.rules.paths import Layout
from bot.rules.patterns import glob_matcher, shown


def affected_tests(context: Context, position: Position, drafts: Sequence[Draft]) -> list[SummaryLine]:
    return summarize(_Run(context, position, drafts).events())


class _Run:
    def __init__(self, context: Context, position: Position, drafts: Sequence[Draft]) -> None:
        self._context = context
        self._position = position
        self._drafts = drafts
        self._is_test = glob_matcher(context.mirror.tests)
        self._before = {place: pair[0] for draft in reversed(drafts) for place, pair in draft.files.items()}
        self._after = {place: pair[1] for draft in drafts for place, pair in draft.files.items()}
        self._sources = {edit[1]: edit[0] for draft in drafts for edit in draft.edits}
        self._now = {place: place for place, entry in self._before.items() if entry}  # By where it was.
        self._last: dict[bytes, Draft] = {}  # What moved or deleted it, likewise.

    def events(self) -> list[AuditEvent]:
        self._follow_renames()
        kept = {old: new for old, new in self._now.items() if self._counts(old) or self._counts(new)}
        edited = [(old, new) for old, new in kept.items() if self._before[old] != self._after[new]]
        self._fetch([self._before[old] for old, _ in edited] + [self._after[new] for _, new in edited])
        directives = Directives(self._context, (e for a, b in edited for e in (self._before[a], self._after[b])))
        taken = set(self._now.values())
        added = [place for place, entry in self._after.items() if entry and place not in taken and self._counts(place)]
        events = [self._event("imported", place) for place in added]
        for old, new in kept.items():
            if old != new:
                events.append(self._event("moved" if self._last[old].marker.kind == "rules" else "renamed", new, old))
        for old, new in edited:
            switches = directives.switches(self._before[old], self._after[new])
            events += [self._event(kind, new, detail=detail) for kind, detail in switches]
        return events + self._deletions() + self._skips()

    def _follow_renames(self) -> None:
        deleting = (
            [draft for draft in self._drafts if any(not new for _, new in draft.files.values())] if self._now else []
        )
        if not any(not new and place in self._now for draft in deleting for place, (_, new) in draft.files.items()):
            return
        groups = [split((place, *pair) for place, pair in draft.files.items()) for draft in deleting]
        self._fetch([entry for group in groups if all(group) for files in group for entry in files.values()])
        was = dict(self._now)
        for draft, (deleted, added), renames in zip(
            deleting, groups, scored_renames(self._context.bench, groups), strict=True
        ):
            targets = {old: new for old, (new, _) in renames.items()}
            if draft.marker.kind == "rules":  # The same upstream file, however much its rewrites differ.
                places = {edit[0]: edit[1] for edit in draft.edits if edit[1] in added}
                targets |= {e[1]: places[e[0]] for e in draft.edits if e[1] in deleted and e[0] in places}
            for place in deleted.keys() & was.keys():
                first = was.pop(place)
                self._last[first] = draft
                if place in targets:
                    was[targets[place]] = first
        self._now = {first: place for place, first in was.items()}

    def _deletions(self) -> list[AuditEvent]:
        gone = {place: draft for place, draft in self._last.items() if place not in self._now and self._counts(place)}
        markers = [draft.marker for draft in gone.values() if draft.marker.carries_change]
        spans, layout = read_spans(self._context, map(span_of, markers)), self._layout()
        sources = set(map(self._sources.get, gone))
        found = departures(self._context, [(layout, commit.changes, sources) for commit in spans.values()])
        left = {source: departure.detail for each in found for source, departure in each.items()}
        details = {
            place: RULES_CHANGED if draft.marker.kind == "rules" else left.get(self._sources.get(place))
            for place, draft in gone.items()
        }
        return [self._event("left" if detail else "deleted", place, detail=detail) for place, detail in details.items()]

    def _skips(self) -> list[AuditEvent]:
        reasons = {span_of(draft.marker): draft.marker.reason for draft in self._drafts if draft.marker.kind == "skip"}
        return [
            self._event("skipped", place, detail=reasons[span])
            for span, commit in read_spans(self._context, reasons).items()
            for source, _, _ in commit.changes
            if self._is_test(source) and (place := self._layout().place(source))
        ]

    def _layout(self) -> Layout:
        return self._context.view(self._position).layout

    def _counts(self, place: bytes) -> bool:
        if place in self._sources:
            return self._is_test(self._sources[place])
        return place not in (b".gitmodules", self._context.config_path) and self._is_test(place)

    def _fetch(self, entries: list[Entry | None]) -> None:
        """Each from the side that has it: the monorepo what it had before, upstream the rest."""
        own = set(self._before.values())
        self._context.monorepo.need(entry for entry in entries if entry in own)
        self._context.upstream.need(entry for entry in entries if entry not in own)

    def _event(self, kind: EventKind, place: bytes, old: bytes | None = None, detail: str | None = None) -> AuditEvent:
        return AuditEvent(self._context.mirror.name, kind, shown(place), shown(old) if old else None, detail=detail)
