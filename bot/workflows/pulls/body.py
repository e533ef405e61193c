"""The title and text of the bot's pull requests. They describe the whole branch, and depend on nothing else."""

import re
from collections import Counter
from typing import TYPE_CHECKING

from bot.git.history import Commit
from bot.provenance.trailers import read_markers
from bot.replay.compose import Composer
from bot.replay.context import Context
from bot.rules.markdown import code, escaped
from bot.rules.messages import Messages
from bot.rules.paths import longest_match
from bot.rules.patterns import encode, shown
from bot.workflows.results import Stop

if TYPE_CHECKING:
    from bot.github import PullRequest

MOST_ROWS = 100

# What the bot has to remember about a pull request is in the first line of its text, where nothing else can get.
_FLAGS = re.compile(r"<!-- mirror:([\w =]*)-->")


def describe(
    context: Context, base: str, head: str, stop: Stop | None, source: "PullRequest | None", *, replaceable: bool
) -> tuple[str, str]:
    monorepo, label = context.monorepo, context.repo or context.mirror.name
    fork = monorepo.merge_base(base, head)
    graph = monorepo.graph(head, beyond=base)
    ids = [id for id in reversed(graph) if len(graph[id]) < 2]
    commits = list(monorepo.commits([(id, None) for id in ids], empty_too=True))
    origins = {commit.id: read_markers(commit.message, context.mirror.name) for commit in commits}
    mirrored = [commit for commit in commits if origins[commit.id]]
    blocked = stop if stop and stop.paths else None
    if source:
        title = f"PR {label}#{source.number}: {source.title}"
    elif len(mirrored) == 1:
        title = mirrored[0].subject
    else:
        title = f"Mirror {len(mirrored):,} commits from {label}" if mirrored else f"Mirror {label}: a conflict"
    sections = [
        f"Mirrors {source.url}, which upstream has not merged." if source else f"Mirrored from {escaped(label)}.",
        _conflict(context, blocked, source) if blocked else "",
        _commits(context, [commit for commit in commits if commit.changes or origins[commit.id]]),
        _paths(context, [path for path, _, _ in monorepo.diff(fork, head)]),
    ]
    flags = [f"replaceable={head}"] * replaceable + ["blocked"] * bool(blocked)
    messages, composer = Messages(context.mirror, context.repo), Composer(context)
    title = shown(messages.qualified(encode(title))) if source else title
    title, text = (
        shown(messages.unmentioned(composer.sealed(encode(text)))).strip()
        for text in (title, "\n\n".join(filter(None, sections)))
    )
    if context.view(context.fresh).content.objection(encode(title)):
        title = f"Mirror {label}"
    return title, f"<!-- mirror: {' '.join(flags)} -->\n{text}"


def ended(text: str, why: str) -> str:
    """The text of a pull request that the bot itself closes."""
    return f"<!-- mirror: ended -->\n{why}\n\n{_FLAGS.sub('', text, count=1).strip()}"


def has_ended(text: str) -> bool:
    return "ended" in _flags(text)


def is_blocked(text: str) -> bool:
    return "blocked" in _flags(text)


def replaceable_head(text: str) -> str | None:
    """The commit up to which the branch holds only what the bot can make again."""
    return next((flag.removeprefix("replaceable=") for flag in _flags(text) if flag.startswith("replaceable=")), None)


def _flags(text: str) -> list[str]:
    found = _FLAGS.match(text)
    return found[1].split() if found else []


def _conflict(context: Context, stop: Stop, source: "PullRequest | None") -> str:
    what = f"Upstream's commit {stop.upstream_commit}" if stop.upstream_commit else "The next step"
    lines = [f"- {code(each.path) + ': ' if each.path else ''}{escaped(each.cause)}" for each in stop.paths[:MOST_ROWS]]
    which = f"--mirror {context.mirror.name}"
    ways = [f"mirror resolve '#{source.number}' {which}" if source else f"mirror resolve {which}"]
    if stop.upstream_commit and not source:
        ways.append(f"mirror skip {stop.upstream_commit} {which} --reason 'not wanted here'")
    advice = "Finish it by hand, or pass over it:" if len(ways) > 1 else "Finish it by hand:"
    return "\n".join(
        [
            "### Stopped",
            "",
            f"{what} cannot be applied, and is not here.",
            "",
            *lines,
            "",
            advice,
            "",
            "```sh",
            *ways,
            "```",
        ]
    )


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
