"""Markers that bring nothing: someone quoted them, or emptied or forged the commit that carries them."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from bot.audit.claims import Span, span_of
from bot.audit.findings import Findings
from bot.audit.ledger import Line
from bot.audit.likeness import Likeness
from bot.git.history import Commit
from bot.provenance.position import Marker, Position
from bot.replay.context import Context

_NONE = "it has none of the claimed change"


class Quotes:
    def __init__(
        self, context: Context, likeness: Likeness, findings: Findings, on_branch: Collection[str], final: Position
    ) -> None:
        self._context = context
        self._likeness = likeness
        self._findings = findings
        self._on_branch = on_branch
        self._final = final

    def check(self, line: Line, commit: Commit | None, spans: Mapping[Span, Commit]) -> Line:
        """Returns the line without the markers that only repeat what the monorepo had."""
        final, owed = self._final, self._owed(self._final, line.unheld)
        for marker in line.unheld:
            origin, layout = spans.get(span_of(marker)), self._context.view(line.before).layout
            place = next(filter(None, (layout.place(change[0]) for change in origin.changes)), None) if origin else None
            is_fake = self._likeness.passes_for_the_bots(line, commit, marker)
            if marker.kind == "rules":  # It is under nobody's name, so a later change of rules settles it.
                is_fake = is_fake and (line.before.rules, line.before.paths) == (final.rules, final.paths)
            if is_fake:
                self._findings.add("mismatch", line.commit, marker.rev, place, _NONE)
            elif marker in owed and marker.rev not in final.skipped:
                detail = f"{_NONE}. It passes as a quotation once `mirror sync` has brought that"
                self._findings.add("mismatch", line.commit, marker.rev, place, detail)
            else:
                self._findings.add("quoted", line.commit, marker.rev, None, _NONE)
        copies = [marker for marker in line.in_order()[1] if marker.carries_change and marker.rev in self._on_branch]
        copies = [marker for marker in copies if not self._likeness.passes_for_the_bots(line, commit, marker)]
        new = self._owed(line.before, copies)
        stale = [marker for marker in copies if marker not in new and marker.rev not in line.before.skipped]
        return replace(line, held=[marker for marker in line.held if marker not in stale]) if stale else line

    def _owed(self, position: Position, markers: Sequence[Marker]) -> list[Marker]:
        """Those whose commit is on upstream's branch, and has not come at `position`."""
        commits = {span_of(marker)[0] for marker in markers if marker.carries_change}
        commits = {each for each in commits if each in self._on_branch} - {each.commit for each in position.ahead}
        if commits and position.base in self._on_branch:
            commits &= self._context.upstream.graph(*commits, beyond=position.base).keys()
        return [marker for marker in markers if marker.carries_change and span_of(marker)[0] in commits]
