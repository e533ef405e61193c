"""Joining steps for `history = "squash"`: one for each pull request, and one for each run of other commits."""

from collections.abc import Iterable, Iterator

from bot.git.objects import Entry
from bot.replay.step import Step, compose


def groups(steps: Iterable[Step], limit: int | None, *, by_pull: bool = True) -> Iterator[list[Step]]:
    """`limit` counts upstream commits. A pull request is never cut."""
    group: list[Step] = []
    files: dict[bytes, Entry | None] = {}
    count = 0
    for step in steps:
        full = limit is not None and count >= limit
        # Joining across a skipped commit would bring its change in.
        follows = all(files.get(path, old) == old for path, old, _ in step.changes)
        belongs = group and group[0].shape != "snapshot" and (step.pull or not full)
        if by_pull and step.changes:
            belongs = belongs and step.pull == next((each.pull for each in group if each.changes), step.pull)
        if group and not (follows and belongs):
            yield group
            group, files = [], {}
        if full and not group:
            return
        group.append(step)
        files.update((path, new) for path, _, new in step.changes)
        count += bool(step.changes) and (len(step.members) or 1)
    if group:
        yield group


def squashed(group: list[Step]) -> Step:
    if group[0].shape == "snapshot":
        return group[0]
    real = [step for step in group if step.changes] or group
    members = [commit for step in real for commit in step.originals]
    changes = compose([step.changes for step in group])
    reached = [commit for step in group for commit in step.reached]
    merged = [commit for step in group for commit in step.merged]
    pull = real[0].pull if all(step.pull == real[0].pull for step in real) else None
    return Step(
        real[-1].commit, changes, group[0].previous, group[-1].reaches, "squash", members, reached, pull, merged
    )
