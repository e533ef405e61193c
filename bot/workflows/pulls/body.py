"""The title and text of the bot's pull requests. They describe the whole branch, and depend on nothing else."""

import shlex
from collections import Counter
from typing import TYPE_CHECKING

from msgspec.structs import replace

from bot.audit.affected import affected_tests
from bot.audit.formats import summary_markdown
from bot.git.gitmodules import GITMODULES
from bot.git.history import Commit
from bot.provenance.position import Position
from bot.provenance.trailers import read_markers
from bot.replay.compose import Composer
from bot.replay.context import Context
from bot.replay.write import Draft
from bot.rules.markdown import code, escaped
from bot.rules.messages import Messages
from bot.rules.paths import longest_match, translate
from bot.rules.patterns import encode, shown
from bot.workflows.pulls.flags import Flags
from bot.workflows.results import Stop
from bot.workflows.stops import Words, naming, ways_past

if TYPE_CHECKING:
    from bot.github import PullRequest

MOST_ROWS = 100


def describe(
    context: Context, position: Position, base: str, head: str, stopped: str, source: "PullRequest | None"
) -> tuple[str, str]:
    """`stopped` is the section on a conflict, if there is one."""
    monorepo, label = context.monorepo, context.repo or context.mirror.name
    fork = monorepo.merge_base(base, head)
    graph = monorepo.graph(head, beyond=base)
    ids = [id for id in reversed(graph) if len(graph[id]) < 2]
    commits = list(monorepo.commits([(id, None) for id in ids], empty_too=True))
    origins = {commit.id: read_markers(commit.message, context.mirror.name) for commit in commits}
    mirrored = [commit for commit in commits if origins[commit.id]]
    if source:
        title = f"PR {label}#{source.number}: {source.title}"
    elif len(mirrored) == 1:
        title = mirrored[0].subject
    else:
        title = f"Mirror {len(mirrored):,} commits from {label}" if mirrored else f"Mirror {label}: a conflict"
    sections = [
        f"Mirrors {source.url}, which upstream has not merged." if source else f"Mirrored from {escaped(label)}.",
        stopped,
        _commits(context, [commit for commit in commits if commit.changes or origins[commit.id]]),
        _paths(context, [path for path, _, _ in monorepo.diff(fork, head)]),
        summary_markdown(affected_tests(context, position, _as_drafts(context, position, commits))),
    ]
    messages, composer = Messages(context.mirror, context.repo), Composer(context)
    title = shown(messages.qualified(encode(title))) if source else title
    title, text = (
        shown(messages.unmentioned(composer.sealed(encode(text)))).strip()
        for text in (title, "\n\n".join(filter(None, sections)))
    )
    if context.view(context.fresh).content.objection(encode(title)):
        title = f"Mirror {label}"
    return title, text


def ended(text: str, why: str) -> str:
    """The text of a pull request that the bot itself closes."""
    return replace(Flags.of(text), ended=True).on(f"{why}\n\n{text}")


def _as_drafts(context: Context, position: Position, commits: list[Commit]) -> list[Draft]:
    """The branch's mirrored commits, as if one run had just made them all."""
    layout = context.view(position).layout
    unmoved = {place: ruled for ruled, place in layout.moves.items() if place is not None}
    unplaced = {place: source for table in (layout.table, context.fresh.paths) for source, place in table.items()}
    context.monorepo.need(entry for commit in commits for _, *entries in commit.changes for entry in entries)
    return [
        Draft(
            commit.message,
            marker,
            {path: (old, new) for path, old, new in commit.changes},
            [
                (translate(unplaced, translate(unmoved, path)), path, old, new)
                for path, old, new in commit.changes
                if path not in (context.config_path, GITMODULES)
            ],
        )
        for commit in commits
        for marker in read_markers(commit.message, context.mirror.name)[:1]
    ]


def conflict(context: Context, stop: Stop, job: Words) -> str:
    """The stop's own commands will not do: they may name files on the machine that ran it."""
    what = f"Upstream's commit {stop.upstream_commit}" if stop.upstream_commit else "The next step"
    lines = [f"- {code(each.path) + ': ' if each.path else ''}{escaped(each.cause)}" for each in stop.paths[:MOST_ROWS]]
    ways = [
        f"# {purpose}\n{shlex.join(['mirror', *naming(context.mirror.name, words)])}"
        for purpose, words in ways_past(stop.upstream_commit, job, is_resolvable=stop.is_resolvable)
    ]
    advice = ["", "```sh", *ways, "```"]
    return "\n".join(["### Stopped", "", f"{what} cannot be applied, and is not here.", "", *lines, *advice])


def _commits(context: Context, commits: list[Commit]) -> str:
    rows = []
    for commit in commits[:MOST_ROWS]:
        marker = next(iter(read_markers(commit.message, context.mirror.name)), None)
        origin = "" if not marker else f"({marker.kind})" if not marker.carries_change else marker.rev[:12]
        if marker and marker.carries_change and context.repo:
            origin = f"{context.repo}@{marker.rev}"
        author = shown(commit.author.rpartition(b" <")[0])
        rows.append(f"| {commit.id} | {origin} | {escaped(author)} | {escaped(commit.subject[:200])} |")
    more = [f"\nAnd {len(commits) - MOST_ROWS:,} more."] if len(commits) > MOST_ROWS else []
    return (
        "\n".join(["### Commits", "", "| Commit | Upstream | Author | Subject |", "|---|---|---|---|", *rows, *more])
        if rows
        else ""
    )


def _paths(context: Context, changed: list[bytes]) -> str:
    sources = {place: source for source, place in context.fresh.paths.items()}
    counts = Counter(longest_match(sources, path) for path in changed)
    rows = [
        f"| {code(shown(sources[place]) or '.')} | {code(shown(place) or '.')} | {count:,} |"
        if place is not None
        else f"| | elsewhere | {count:,} |"
        for place, count in counts.items()
    ]
    return "\n".join(["### Paths", "", "| Upstream | Here | Files changed |", "|---|---|--:|", *rows]) if rows else ""
