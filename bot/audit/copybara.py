"""The commits that Copybara made before the mirror began. The engine reads only the last of them."""

from bot.audit.ledger import Ledger, Line
from bot.git.graph import Link
from bot.provenance.position import ROOT, Marker
from bot.provenance.trailers import COPYBARA_TRAILER, SOURCE, read_origins
from bot.replay.context import Context
from bot.rules.messages import pull_in_subject


def with_copybara_past(context: Context, ledger: Ledger) -> list[Line]:
    """All lines of the ledger, from Copybara's first commit on. Each of its commits gets the markers that it lacks."""
    markers = _markers(context, ledger)
    unmarked = ledger.unmarked_past
    copied = [n for n, link in enumerate(unmarked) if any(each in markers for each in (*link.merged, link.commit))]
    past: list[Line] = []

    def add(link: Link, branch: list[Line]) -> Line:
        held, before = markers.get(link.commit, []), past[-1].after if past else ledger.start
        after = before.advanced(held[-1].rev) if held else before
        past.append(Line(link.commit, link.previous, before, after, held, merged=branch))
        return past[-1]

    for link in unmarked[copied[0] : copied[-1] + 1] if copied else ():
        add(link, [add(each, []) for each in ledger.branch_of(link)])
    # Files may have come before the first, or under other rules than the mirror's.
    marked = [line for line in past if line.held]
    for line in marked[:1] + marked[-1:]:
        line.is_restated = True
    told = {line.commit for line in past}
    return past + [line for line in ledger.all_lines() if line.commit not in told]


def _markers(context: Context, ledger: Ledger) -> dict[str, list[Marker]]:
    start, trailer = ledger.start, context.mirror.trailer
    if not (ledger.unmarked_past and ledger.lines and ledger.lines[0].is_adopted):
        return {}  # Nothing came before the mirror, so that history need not be searched.
    found = context.monorepo.search(
        f"{trailer}\n{COPYBARA_TRAILER}", ledger.unmarked_past[-1].commit, within=list(start.paths.values())
    )
    messages = {commit: message for commit, message in found if SOURCE.encode() not in message}
    if not messages:
        return {}
    ages = {commit: age for age, commit in enumerate(context.upstream.newest_first(context.upstream_tip))}
    markers: dict[str, list[Marker]] = {}
    base = ROOT
    for commit in (each for link in ledger.unmarked_past for each in (*link.merged, link.commit) if each in messages):
        for origin in sorted(ages.keys() & read_origins(messages[commit], trailer), key=lambda each: -ages[each]):
            if base == ROOT or ages[origin] < ages[base]:  # Else it is a quotation, as in a revert.
                pull = _pull(context, origin, messages[commit])
                marker = Marker("sync", origin, start.rules, base=base, pull=pull, note="Copybara")
                markers.setdefault(commit, []).append(marker)
                base = origin
    return markers


def _pull(context: Context, origin: str, message: bytes) -> int | None:
    """A commit that does not start as upstream's does may hold many pull requests."""
    theirs = context.objects.read(origin).partition(b"\n\n")[2]
    subject = theirs.partition(b"#")[0].removesuffix(b" (")
    return pull_in_subject(theirs) if message.startswith(subject) else None
