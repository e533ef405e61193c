"""Writing new commits into the scratch repository, with their markers and checkpoints."""

from collections.abc import Iterator
from itertools import chain, pairwise

from bot.engine.outcomes import Applied
from bot.git import FastImport
from bot.provenance import ROOT, Kind, checksum_of, source_line, state_line
from bot.repos import Repos
from bot.rules import Rules

CHECKPOINT_EVERY = 100  # Commits.


def write(repos: Repos, rules: Rules, applied: Iterator[Applied], age: int) -> list[str]:
    """Writes each commit while the next is being made, and returns their ids. Each of `applied` must have commits.

    `age` is the number of commits since the last checkpoint.
    """
    first = next(applied, None)
    if not first:
        return []
    committer, trailer = repos.monorepo.repository.committer(), rules.mirror.trailer
    identity, _, now = committer.rpartition(b"> ")
    output = FastImport(repos.scratch, repos.monorepo_tip, committer, rewrites=bool(rules.mirror.replace))
    for unit, following in pairwise(chain([first], applied, [None])):
        assert unit
        checkpoint = b""
        # A checkpoint needs its parent's id, which stalls fast-import, so a long run has one only at each end.
        needs_checkpoint = age >= CHECKPOINT_EVERY and (unit is first or not following)
        if needs_checkpoint or not unit.commits[0].marker.is_pick:
            checkpoint, age = state_line(rules.name, output.head(), unit.before), 0
        for commit in unit.commits:
            marker, text, message = commit.marker, commit.text, commit.text.message
            if (marker.is_pick or marker.kind == Kind.ADOPT) and marker.rev != ROOT:
                message += f"{trailer}: {marker.rev}\n".encode()
            message += source_line(rules.name, rules.repo, marker, checksum_of(commit.changes)) + checkpoint
            author = b"%s %s" % (text.author or identity + b">", text.date or now)
            output.commit(author, message, commit.changes.values())
            checkpoint = b""
        age += len(unit.commits)
    return output.finish()
