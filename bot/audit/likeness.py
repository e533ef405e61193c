"""Whether a commit passes for one that the bot wrote. A squash merge does not, nor does a quotation."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from bot.audit.claims import span_of
from bot.audit.ledger import Ledger, Line
from bot.git.history import Commit
from bot.provenance.position import ROOT, Marker, commit_or_none
from bot.replay.compose import Composer
from bot.replay.context import Context
from bot.replay.plan import commits_in
from bot.replay.step import Step
from bot.rules.messages import pull_in_subject, split_trailers


class Likeness:
    def __init__(self, context: Context, ledger: Ledger) -> None:
        self._context = context
        self._ledger = ledger
        self._composer = Composer(context)

    def passes_for_the_bots(self, line: Line, commit: Commit | None, marker: Marker) -> bool:
        """By upstream's date, or by the author and subject together. A squash merge changes one of those two."""
        if line.merged or not commit:
            return False
        if marker.kind == "rules":  # No date tells it from a squash merge, but that adds to the message.
            text, trailers = split_trailers(commit.message.strip())
            return bool(trailers) and b"\n" not in text and not pull_in_subject(text)
        if not marker.carries_change:
            return line.is_original
        return self._ledger.has_own_date(commit.id, marker) or any(
            author and _is_same_person(author, commit.author) and _subject(message) == _subject(commit.message)
            for author, _, message in map(self._composer.of_step, self._shapes(line, marker))
        )

    def _shapes(self, line: Line, marker: Marker) -> Iterator[Step]:
        """The steps that may be behind a marker, as far as author and subject go."""
        context, (rev, base) = self._context, span_of(marker)
        if not all(map(self._ledger.has, (rev, base or rev))):
            return
        step = Step(self._origins[marker.rev], [], None, rev, pull=marker.pull)
        yield step
        if base or marker.merge == rev:
            start = commit_or_none(base) if base else next(iter(context.objects.header(rev).parents), None)
            graph = context.upstream.graph(rev, beyond=start)
            if members := commits_in(context, context.view(line.before), graph, rev):
                yield from (replace(step, shape=shape, members=members) for shape in ("merge", "squash"))

    @cached_property
    def _origins(self) -> dict[str, Commit]:
        lines = (line for line in self._ledger.all_lines() if not (line.is_original or line.merged))
        named = {marker.rev for line in lines for marker in (*line.held, *line.unheld) if marker.carries_change}
        pairs = [(rev, None) for rev in named - {ROOT} if self._ledger.has(rev)]
        return {commit.id: commit for commit in self._context.upstream.commits(pairs, empty_too=True)}


def _subject(message: bytes) -> bytes:
    return message.lstrip().partition(b"\n")[0].rstrip()


def _is_same_person(one: bytes, other: bytes) -> bool:
    """By name, or by address."""
    (name, _, address), (other_name, _, other_address) = (each.lower().partition(b" <") for each in (one, other))
    return name == other_name or address == other_address
