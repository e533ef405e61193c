"""The commits that Copybara made before the mirror began. To find the position, only the last of them is read."""

from bot.forge import pull_in_subject
from bot.git import Link
from bot.history import CommitRecord, WholeHistory, copybara_messages
from bot.provenance import ROOT, Kind, Marker, read_origins
from bot.repos import Repos
from bot.rules import Rules


def with_copybara_past(repos: Repos, rules: Rules, history: WholeHistory) -> list[CommitRecord]:
    """All records, from Copybara's first commit on. Its commits get the markers that the bot would have written."""
    markers, unmarked = _markers(repos, rules, history), history.unmarked_past
    copied = [n for n, link in enumerate(unmarked) if any(each in markers for each in link.commits)]
    past: list[CommitRecord] = []

    def add(link: Link, branch: list[CommitRecord]) -> CommitRecord:
        own, before = markers.get(link.commit, []), past[-1].after if past else history.start
        after = before.advanced(own[-1].rev) if own else before
        # Files may have come before its first commit, or under other rules, so all files are listed at both ends.
        is_end = link.commit in (next(iter(markers)), next(reversed(markers)))
        past.append(CommitRecord(link.commit, link.previous, before, after, own, merged=branch, is_restated=is_end))
        return past[-1]

    for link in unmarked[copied[0] : copied[-1] + 1] if copied else ():
        add(link, [add(each, []) for each in history.branch_of(link)])
    done = {record.commit for record in past}
    return past + [record for record in history.records if record.commit not in done]


def _markers(repos: Repos, rules: Rules, history: WholeHistory) -> dict[str, list[Marker]]:
    """By monorepo commit, oldest first."""
    past = history.unmarked_past
    if not (past and history.mainline and history.mainline[0].has_jumped):
        return {}  # Nothing came before the mirror, so that history need not be searched.
    if not (messages := copybara_messages(repos, rules, history.start, past[-1].commit)):
        return {}
    ages = {commit: age for age, commit in enumerate(repos.upstream.newest_first(repos.upstream_tip))}
    markers: dict[str, list[Marker]] = {}
    base = ROOT
    for commit in (each for link in past for each in link.commits if each in messages):
        origins = ages.keys() & read_origins(messages[commit], rules.mirror.trailer)
        for origin in sorted(origins, key=lambda each: -ages[each]):
            if base == ROOT or ages[origin] < ages[base]:  # Otherwise it is a quotation, as in a revert.
                pull = _pull(repos, origin, messages[commit])
                marker = Marker(Kind.SYNC, origin, history.start.rules, base=base, pull=pull, note="Copybara")
                markers.setdefault(commit, []).append(marker)
                base = origin
    return markers


def _pull(repos: Repos, origin: str, message: bytes) -> int | None:
    """None if the message does not start as upstream's does, since the commit may then hold many pull requests."""
    theirs = repos.objects.read(origin.encode()).partition(b"\n\n")[2]
    return pull_in_subject(theirs) if message.startswith(theirs.partition(b"#")[0].removesuffix(b" (")) else None
