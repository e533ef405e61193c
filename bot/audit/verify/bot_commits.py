"""Telling the bot's own commits from squash merges, and from commits that only quote or forge a marker."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from bot.audit.verify.findings import Proof
from bot.engine import Pick, Shape, commit_text, view_at
from bot.engine.plan import commits_in
from bot.forge import pull_in_subject
from bot.git import Commit
from bot.history import CommitRecord
from bot.provenance import ROOT, Kind, Marker, Position, Span, commit_or_none
from bot.rules import split_trailers

_NO_CHANGE = "it has none of the claimed change"


class BotCommits:
    """Compares monorepo commits with what the bot would have written."""

    def __init__(self, proof: Proof) -> None:
        self._repos, self._rules, self._history = proof.repos, proof.rules, proof.history

    def is_bot_commit(self, record: CommitRecord, commit: Commit | None, marker: Marker) -> bool:
        """A pick is the bot's if it has upstream's date, or both its author and subject. A squash merge has not."""
        if record.merged or not commit:
            return False
        if marker.kind == Kind.RULES:  # It has no upstream date, but a squash merge would add to its message.
            text, trailers = split_trailers(commit.message.strip())
            return bool(trailers) and b"\n" not in text and not pull_in_subject(text)
        if not marker.is_pick:
            return record.looks_bot_written
        return self._history.dates.date_fits(commit.id, marker) or any(
            text.author
            and _is_same_person(text.author, commit.author)
            and _subject(text.message) == _subject(commit.message)
            for text in (commit_text(self._repos, self._rules, pick) for pick in self._possible_picks(record, marker))
        )

    def _possible_picks(self, record: CommitRecord, marker: Marker) -> Iterator[Pick]:
        """The picks that may be behind a marker, as far as author and subject go."""
        repos, rev, base = self._repos, marker.span.commit, marker.span.base
        if not all(map(self._history.can_read, (rev, base or rev))):
            return
        pick = Pick(self._upstream_commits[marker.rev], [], None, rev, pull=marker.pull)
        yield pick
        if base or marker.merge == rev:
            start = commit_or_none(base) if base else next(iter(repos.objects.header(rev).parents), None)
            graph = repos.upstream.graph(rev, beyond=start)
            if members := commits_in(repos, view_at(repos, self._rules, record.before), graph, rev):
                yield from (replace(pick, shape=shape, members=members) for shape in (Shape.MERGE, Shape.SQUASH))

    @cached_property
    def _upstream_commits(self) -> dict[str, Commit]:
        records = (record for record in self._history.records if not (record.looks_bot_written or record.merged))
        named = {marker.rev for x in records for marker in (*x.confirmed, *x.unconfirmed) if marker.is_pick}
        commits = self._repos.upstream.commits(filter(self._history.can_read, named - {ROOT}), empty_too=True)
        return {commit.id: commit for commit in commits}


def check_quotes(
    proof: Proof, record: CommitRecord, is_bots: Callable[[Marker], bool], spans: Mapping[Span, Commit]
) -> CommitRecord:
    """Reports the unconfirmed markers. In the record returned, so are those that only repeat what the monorepo had."""
    final, pending = proof.final, _still_pending(proof, proof.final, record.unconfirmed)
    for marker in record.unconfirmed:
        origin, layout = spans.get(marker.span), view_at(proof.repos, proof.rules, record.before).layout
        path = next(filter(None, (layout.path_of(change.path) for change in origin.changes)), None) if origin else None
        # A false change of rules is put right by any later one, so it fails only until then.
        matters = marker.kind != Kind.RULES or record.before.has_rules_of(final)
        if is_bots(marker) and matters:
            proof.add("mismatch", record.commit, marker.rev, path, _NO_CHANGE)
        elif marker in pending and marker.rev not in final.skipped:
            detail = f"{_NO_CHANGE}. It passes as a quotation once `mirror sync` has brought that"
            proof.add("mismatch", record.commit, marker.rev, path, detail)
        else:
            proof.add("quoted", record.commit, marker.rev, None, _NO_CHANGE)
    _, loose = record.sorted_markers()
    quotes = [each for each in loose if each.is_pick and each.rev in proof.on_branch and not is_bots(each)]
    new = _still_pending(proof, record.before, quotes)
    stale = [marker for marker in quotes if marker not in new and marker.rev not in record.before.skipped]
    if not stale:
        return record
    if not (confirmed := [each for each in record.confirmed if each not in stale]) and not record.merged:
        proof.add("quoted", record.commit, stale[0].rev, None, "the monorepo already had the commit that it names")
    return replace(record, confirmed=confirmed, unconfirmed=[*record.unconfirmed, *stale])


def _still_pending(proof: Proof, position: Position, markers: Sequence[Marker]) -> list[Marker]:
    """The markers whose commit is on upstream's branch, and has not come at `position`."""
    commits = {marker.span.commit for marker in markers if marker.is_pick}
    commits = {each for each in commits if each in proof.on_branch and each not in position.picked_commits}
    if commits and position.at in proof.on_branch:
        commits &= proof.repos.upstream.graph(*commits, beyond=position.at).keys()
    return [marker for marker in markers if marker.is_pick and marker.span.commit in commits]


def _subject(message: bytes) -> bytes:
    return message.lstrip().partition(b"\n")[0].rstrip()


def _is_same_person(one: bytes, other: bytes) -> bool:
    """Whether the names or the addresses are equal."""
    (name, _, address), (other_name, _, other_address) = (each.lower().partition(b" <") for each in (one, other))
    return name == other_name or address == other_address
