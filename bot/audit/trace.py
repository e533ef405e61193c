"""Answering "where did it go, and where did it come from" for a commit, a pull request or a path."""

import re
from collections.abc import Iterable

from bot.audit.origins import source_by_rules
from bot.audit.records import Carrier, FileHistory, Log, MirrorTrace
from bot.errors import UsageError
from bot.git.graph import oldest_first
from bot.names import parse_pull
from bot.provenance.position import Position, commit_or_none
from bot.replay.context import Context
from bot.replay.locate import locate
from bot.replay.plan import steps_of
from bot.rules.messages import pull_in_subject
from bot.rules.paths import longest_match
from bot.rules.patterns import encode, shown

_COMMIT = re.compile(r"[0-9a-f]{7,40}")


def pull_of(query: str, names: Iterable[str | None]) -> int | None:
    """The number, if `query` is a pull request of the repository with one of these names."""
    pull = parse_pull(f"#{query}" if query.isdecimal() and len(query) < 7 else query)  # Longer, it is a commit id.
    return pull.number if pull and pull.is_of(*names) else None


def is_within(path: str | None, folder: str) -> bool:
    return path is not None and (folder == "." or path == folder or path.startswith(folder + "/"))


def path_of(query: str) -> str:
    return shown(encode(query)).removeprefix("./").strip("/") or "."


def from_log(log: Log, query: str, pull: int | None) -> MirrorTrace | None:
    """What the monorepo's history alone answers."""
    carriers = [each for each in log.carriers if pull is not None and each.pull == pull]
    if not carriers and _COMMIT.fullmatch(start := query.lower()):
        named = {id for c in log.carriers for id in (c.commit, _origin(c)) if id and id.startswith(start)}
        if len(named) > 1:
            raise UsageError(f"`{query}` is ambiguous. Give the full commit id.")
        carriers = [each for each in log.carriers if named & {each.commit, _origin(each)}]
    if carriers:
        return _of_carriers(log, carriers)
    path = path_of(query)
    files = [file for file in log.files if _was_at(file, path)]
    return MirrorTrace(log.mirror, files=files) if files else None


def from_upstream(context: Context, log: Log, query: str, pull: int | None) -> MirrorTrace | None:
    """What no marker names: it came inside another commit, or never came."""
    position, upstream = locate(context).position, context.upstream
    commit = None
    if pull is not None:
        mentions = upstream.search(f"#{pull}", context.upstream_tip)
        commit = next((id for id, message in mentions if pull_in_subject(message) == pull), None)
    elif _COMMIT.fullmatch(query.lower()):
        try:
            commit = upstream.repository.resolve(query.lower())
        except UsageError:
            commit = None
    if commit:
        return _of_commit(context, log, position, commit)
    path = encode(query).removeprefix(b"./").rstrip(b"/")
    reason = _why_not_path(context, position, path)
    if not reason and (source := source_by_rules(context.view(position).layout, path)):
        reason = _why_not_path(context, position, source)
    return MirrorTrace(log.mirror, reason=reason) if reason else None


def _origin(carrier: Carrier) -> str | None:
    """A change of rules names the position, which it does not bring."""
    return None if carrier.kind in ("rules", "rewind") else carrier.upstream_commit


def _was_at(file: FileHistory, path: str) -> bool:
    return any(is_within(name, path) for e in file.events for name in (e.path, e.from_path, e.upstream_path)) or any(
        event.event == "left" and (event.detail or "").endswith(f" to {path}") for event in file.events
    )


def _of_carriers(log: Log, carriers: list[Carrier], reason: str | None = None) -> MirrorTrace:
    numbers = dict.fromkeys(number for each in carriers for number in log.touched.get(each.commit, ()))
    if all(each.kind == "skip" for each in carriers):
        reason = f"It was skipped: {carriers[-1].note}"
    return MirrorTrace(log.mirror, carriers, [log.files[number] for number in numbers], reason)


def _of_commit(context: Context, log: Log, position: Position, commit: str) -> MirrorTrace:
    upstream = context.upstream
    if named := [each for each in log.carriers if _origin(each) == commit]:
        return _of_carriers(log, named)
    if not steps_of(context, position, [commit])[0].changes:
        return MirrorTrace(log.mirror, reason="It touches nothing that is mirrored.")
    if len(parents := context.objects.header(commit).parents) > 1:
        branch = upstream.graph(commit, beyond=parents[0])
        if parts := [each for each in log.carriers if _origin(each) in branch]:
            return _of_carriers(log, parts, f"The merge {commit[:12]} came as the commits of its branch.")
    inside = f"{commit[:12]} has no commit of its own. It came as part of this one."
    for each in log.carriers:
        if each.kind == "replay" and each.base and _spans(context, each, commit):
            return _of_carriers(log, [each], inside)
    if not upstream.reaches(context.upstream_tip, commit):
        return MirrorTrace(log.mirror, reason="It is not on the upstream branch, and was never replayed.")
    if not position.base or not upstream.reaches(position.base, commit):
        return MirrorTrace(log.mirror, reason="It is pending. `mirror sync` brings it.")
    in_order = [each for each in log.carriers if each.kind in ("sync", "adopt") and each.upstream_commit]
    later, reaching = upstream.graph(position.base, beyond=commit), {commit}
    for each_id in oldest_first(later, position.base, set()) if later else ():
        if not reaching.isdisjoint(later[each_id]):
            reaching.add(each_id)
    first = next((each for each in in_order if each.upstream_commit in reaching), None)
    if first and (first.kind == "adopt" or _spans(context, first, commit)):
        return _of_carriers(log, [first], inside)
    return MirrorTrace(log.mirror, reason="It had nothing new for the monorepo, under the rules of that time.")


def _spans(context: Context, carrier: Carrier, commit: str) -> bool:
    assert carrier.upstream_commit
    base, reaches = commit_or_none(carrier.base or f"{carrier.upstream_commit}^"), context.upstream.reaches
    return reaches(carrier.upstream_commit, commit) and not (base and reaches(base, commit))


def _why_not_path(context: Context, position: Position, path: bytes) -> str | None:
    is_plain = path and not path.startswith(b"/") and b".." not in path.split(b"/")
    if not is_plain or not (touching := context.upstream.touching(context.upstream_tip, path, 1)):
        return None
    if longest_match(context.fresh.paths, path) is None:
        return "Upstream has had it, but no `paths` entry covers it."
    if context.view(context.fresh).layout.place(path) is None:
        return "Upstream has had it, but `exclude` leaves it out."
    if not position.base or not context.upstream.reaches(position.base, touching[0]):
        return f"It is pending, with upstream's {touching[0][:12]}. `mirror sync` brings it."
    if context.tree(position.base).has(path):
        return "Upstream has it, and no commit brought it. `mirror sync` applies changed rules; `mirror verify` checks."
    return f"Upstream removed it in {touching[0][:12]}, and no commit in the log had brought it."
