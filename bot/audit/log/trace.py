"""Answering "where did it go, and where did it come from" for a commit, a pull request or a path."""

import re
from contextlib import suppress

from bot.audit.log.origins import FILE_DECISIONS
from bot.audit.records import FileHistory, Log, MirrorTrace, TracedCommit
from bot.engine import view_at
from bot.engine.plan import commits_naming_pull, picks_of
from bot.errors import UsageError
from bot.forge import parse_pull
from bot.git import encode, longest_match, oldest_first, shown
from bot.history import read_history
from bot.provenance import Kind, Position, commit_or_none
from bot.repos import Repos
from bot.rules import Rules

_COMMIT = re.compile(r"[0-9a-f]{7,40}")


def pull_in_query(query: str, *names: str | None) -> int | None:
    """The number, if `query` is a pull request of the repository with one of these names."""
    pull = parse_pull(f"#{query}" if query.isdecimal() and len(query) < 7 else query)  # Longer, it is a commit id.
    return pull.number if pull and pull.is_of(*names) else None


def is_within(path: str | None, folder: str) -> bool:
    return path is not None and (folder == "." or path == folder or path.startswith(folder + "/"))


def path_in_query(query: str) -> str:
    return shown(encode(query)).removeprefix("./").strip("/") or "."


def trace_in_log(log: Log, query: str, pull: int | None) -> MirrorTrace | None:
    """What the monorepo's history alone answers."""
    commits = [each for each in log.commits if pull is not None and each.pull == pull]
    if not commits and _COMMIT.fullmatch(start := query.lower()):
        named = {id for c in log.commits for id in (c.commit, _origin(c)) if id and id.startswith(start)}
        if len(named) > 1:
            raise UsageError(f"`{query}` is ambiguous. Give the full commit id.")
        commits = [each for each in log.commits if named & {each.commit, _origin(each)}]
    if commits:
        return _of_commits(log, commits)
    path = path_in_query(query)
    files = [file for file in log.files if _was_at(file, path)]
    return MirrorTrace(log.mirror, files=_each_once(files)) if files else None


def trace_upstream(repos: Repos, rules: Rules, log: Log, query: str, pull: int | None) -> MirrorTrace | None:
    """Answers for what no marker names: it came inside another commit, or it never came."""
    position, commit = read_history(repos, rules).position, None
    if pull is not None:
        commit = next(iter(commits_naming_pull(repos, pull)), None)
    elif _COMMIT.fullmatch(query.lower()):
        with suppress(UsageError):
            commit = repos.upstream.repository.resolve(query.lower())
    if commit:
        return _of_upstream_commit(repos, rules, log, position, commit)
    path = encode(query).removeprefix(b"./").rstrip(b"/")
    reason = _why_not_path(repos, rules, position, path)
    if not reason and (upstream_path := view_at(repos, rules, position).layout.upstream_path_of(path)):
        reason = _why_not_path(repos, rules, position, upstream_path)
    return MirrorTrace(log.mirror, reason=reason) if reason else None


def _origin(traced: TracedCommit) -> str | None:
    """The upstream commit that it brings. A change of rules or a rewind only names one."""
    return None if traced.kind in FILE_DECISIONS else traced.upstream_commit


def _was_at(file: FileHistory, path: str) -> bool:
    return any(is_within(name, path) for e in file.events for name in (e.path, e.from_path, e.upstream_path)) or any(
        event.event == "left" and (event.detail or "").endswith(f" to {path}") for event in file.events
    )


def _each_once(files: list[FileHistory]) -> list[FileHistory]:
    """A skipped rename is logged under both names. Once it is replayed, the new name is no file of its own."""
    renames = {(e.upstream_commit, e.path) for file in files for e in file.events if e.event == "renamed"}
    return [
        file
        for file in files
        if not all(e.event == "skipped" and (e.upstream_commit, e.path) in renames for e in file.events)
    ]


def _of_commits(log: Log, commits: list[TracedCommit], reason: str | None = None) -> MirrorTrace:
    numbers = dict.fromkeys(number for each in commits for number in log.touched.get(each.commit, ()))
    if all(each.kind == Kind.SKIP for each in commits):
        reason = f"It was skipped: {commits[-1].note}"
    return MirrorTrace(log.mirror, commits, _each_once([log.files[number] for number in numbers]), reason)


def _of_upstream_commit(repos: Repos, rules: Rules, log: Log, position: Position, commit: str) -> MirrorTrace:
    upstream = repos.upstream
    if named := [each for each in log.commits if _origin(each) == commit]:
        return _of_commits(log, named)
    if not picks_of(repos, view_at(repos, rules, position), [commit])[0].changes:
        return MirrorTrace(log.mirror, reason="It touches nothing that is mirrored.")
    if len(parents := repos.objects.header(commit).parents) > 1:
        branch = upstream.graph(commit, beyond=parents[0])
        if parts := [each for each in log.commits if _origin(each) in branch]:
            return _of_commits(log, parts, f"The merge {commit[:12]} came as the commits of its branch.")
    inside = f"{commit[:12]} has no commit of its own. It came as part of this one."
    for each in log.commits:
        if each.kind == Kind.REPLAY and each.base and _includes(repos, each, commit):
            return _of_commits(log, [each], inside)
    if not upstream.is_ancestor(commit, repos.upstream_tip):
        return MirrorTrace(log.mirror, reason="It is not on the upstream branch, and was never replayed.")
    if not position.at or not upstream.is_ancestor(commit, position.at):
        return MirrorTrace(log.mirror, reason="It is pending. `mirror sync` brings it.")
    in_order = [each for each in log.commits if each.kind in (Kind.SYNC, Kind.ADOPT) and each.upstream_commit]
    later, reaching = upstream.graph(position.at, beyond=commit), {commit}
    for each_id in oldest_first(later, position.at, set()) if later else ():
        if not reaching.isdisjoint(later[each_id]):
            reaching.add(each_id)
    # The first to reach it may be a later commit of its branch, while it was itself folded into the merge.
    for number, each in enumerate(x for x in in_order if x.upstream_commit in reaching):
        start = each.base or next(iter(later.get(each.upstream_commit or "", ())), None)
        if (number == 0) if each.kind == Kind.ADOPT else (start not in reaching):
            return _of_commits(log, [each], inside)
    return MirrorTrace(log.mirror, reason="It had nothing new for the monorepo, under the rules of that time.")


def _includes(repos: Repos, traced: TracedCommit, commit: str) -> bool:
    assert traced.upstream_commit
    base, is_ancestor = commit_or_none(traced.base or f"{traced.upstream_commit}^"), repos.upstream.is_ancestor
    return is_ancestor(commit, traced.upstream_commit) and not (base and is_ancestor(commit, base))


def _why_not_path(repos: Repos, rules: Rules, position: Position, path: bytes) -> str | None:
    is_plain = path and not path.startswith(b"/") and b".." not in path.split(b"/")
    if not is_plain or not (touching := repos.upstream.touching(repos.upstream_tip, path, 1)):
        return None
    if longest_match(rules.paths, path) is None:
        return "Upstream has had it, but no `paths` entry covers it."
    if not view_at(repos, rules, Position.initial(rules)).layout.placement(path):
        return "Upstream has had it, but `exclude` leaves it out."
    if not position.at or not repos.upstream.is_ancestor(touching[0], position.at):
        return f"It is pending, with upstream's {touching[0][:12]}. `mirror sync` brings it."
    if repos.tree(position.at).has(path):
        return "Upstream has it, and no commit brought it. `mirror sync` applies changed rules; `mirror verify` checks."
    return f"Upstream removed it in {touching[0][:12]}, and no commit in the log had brought it."
