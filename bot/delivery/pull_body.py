"""The title and body of the bot's pull requests. They describe the whole branch, and depend on nothing else."""

import re
import shlex
from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from bot.audit.log.run_summary import affected_tests
from bot.audit.render.text import summary_markdown
from bot.delivery.differences import differences
from bot.delivery.ending import Ending
from bot.delivery.pull_branch import BotBranch
from bot.engine import CommitText, Edit, NewCommit, as_quoted, disarmed
from bot.forge import PullRequest
from bot.git import GITMODULES, Change, Commit, encode, longest_match, shown, translate
from bot.provenance import Kind, Marker, Position, read_markers
from bot.report import Stop, with_mirror_name
from bot.report.markdown import code, escaped
from bot.rules import ContentRules, Rules

# Upstream's text cannot forge one: it has its angle brackets escaped.
_COMMENT = re.compile(r"<!-- mirror:([\w =]*)-->\s*")
MOST_ROWS = 100


class Flags(Struct, frozen=True):
    """What the bot remembers, in a comment in the body. If someone removes that, the defaults are the safe choice."""

    replaceable: str | None = None  # Up to this commit, the branch holds only what the bot can make again.
    drafted: bool = False  # The bot made it a draft, for a conflict.
    unasked: bool = False  # Reviews have yet to be requested.
    ended: bool = False  # The bot closed it.
    conflict: str | None = None  # A digest of the conflict that it tells of.

    @classmethod
    def of(cls, text: str) -> "Flags":
        found = _COMMENT.search(text)
        words = dict(word.partition("=")[::2] for word in found[1].split()) if found else {}
        return cls(
            words.get("replaceable"), "drafted" in words, "unasked" in words, "ended" in words, words.get("conflict")
        )

    def on(self, text: str) -> str:
        words = [name for name in ("drafted", "unasked", "ended") if getattr(self, name)]
        words += [f"{name}={value}" for name in ("conflict", "replaceable") if (value := getattr(self, name))]
        return f"<!-- mirror: {' '.join(words)} -->\n{_COMMENT.sub('', text)}"


def describe_pull(
    branch: BotBranch, position: Position, head: str, stopped: str, mirrored_pull: PullRequest | None
) -> tuple[str, str]:
    """The title and body for `head`. `position` is that of the base branch, and `stopped` any `stopped_section`."""
    repos, rules, base = branch.repos, branch.rules, branch.base
    monorepo, label = repos.monorepo, rules.label
    graph = monorepo.graph(head, beyond=base)
    commits = list(monorepo.commits([id for id in reversed(graph) if len(graph[id]) < 2], empty_too=True))
    markers = {commit.id: marker for commit in commits for marker in read_markers(commit.message, rules.name)[:1]}
    mirrored = [commit for commit in commits if commit.id in markers]
    if mirrored_pull:
        title = shown(as_quoted(rules, encode(f"PR {label}#{mirrored_pull.number}: {mirrored_pull.title}")))
    elif len(mirrored) == 1:
        title = mirrored[0].subject
    else:
        title = f"Mirror {len(mirrored):,} commits from {label}" if mirrored else f"Mirror {label}: a conflict"
    monorepo.prefetch_changes(change for commit in commits for change in commit.changes)
    as_new = _as_new_commits(rules, position, mirrored, markers)
    unmerged = mirrored_pull and f"Mirrors {mirrored_pull.url}, which upstream has not merged."
    sections = [
        unmerged or f"Mirrored from {escaped(label)}.",
        stopped,
        _differences(branch, position, head, as_new),
        _commits(rules, [commit for commit in commits if commit.changes or commit.id in markers], markers),
        _paths(rules, monorepo.diff(monorepo.merge_base(base, head), head)),
        summary_markdown(affected_tests(repos, rules, position, as_new)),
    ]
    body = "\n\n".join(filter(None, sections))
    title, body = (shown(rules.messages.unmentioned(disarmed(rules, encode(text)))).strip() for text in (title, body))
    return f"Mirror {label}" if ContentRules(rules.mirror).forbidden(encode(title)) else title, body


def closed_body(body: str, why: str) -> str:
    """The body of a pull request that the bot itself closes."""
    return replace(Flags.of(body), ended=True).on(f"{why}\n\n{body}")


def stopped_section(rules: Rules, stop: Stop) -> str:
    """Tells of a conflict. It makes its own commands, since the stop's may name files on the machine that ran it."""
    what = f"Upstream's commit {stop.upstream_commit}" if stop.upstream_commit else "The next step"
    rows = [(_unless_forbidden(rules, x.path), _unless_forbidden(rules, x.cause)) for x in stop.paths[:MOST_ROWS]]
    lines = [f"- {code(path) + ': ' if path else ''}{escaped(cause)}" for path, cause in rows]
    ways = [
        f"# {purpose}\n{shlex.join(['mirror', *with_mirror_name(words, rules.name)])}" for purpose, words in stop.ways
    ]
    advice = ["", "```sh", *ways, "```"]
    return "\n".join(["### Stopped", "", f"{what} cannot be applied, and is not here.", "", *lines, *advice])


def _as_new_commits(
    rules: Rules, position: Position, commits: list[Commit], markers: dict[str, Marker]
) -> list[NewCommit]:
    """The branch's mirrored commits, as if one run had just made them all."""
    unmoved = {path: rule_path for rule_path, path in position.moves.items() if path is not None}
    backward = {path: root for table in (position.paths, rules.paths) for root, path in table.items()}
    own = rules.file.path, GITMODULES

    def as_new(commit: Commit) -> NewCommit:
        changes = {change.path: change for change in commit.changes}
        edits = [Edit(translate(backward, translate(unmoved, p)), p, x.old, x.new) for p, x in changes.items()]
        return NewCommit(CommitText(b""), markers[commit.id], changes, [edit for edit in edits if edit.path not in own])

    return list(map(as_new, commits))


def _differences(branch: BotBranch, position: Position, head: str, commits: list[NewCommit]) -> str:
    repos, rules, after = replace(branch.repos, monorepo_tip=branch.base), branch.rules, position
    for commit in commits:
        after = after.with_mapping_of(commit.marker) if commit.marker.kind == Kind.RULES else after
    notes = differences(Ending(repos, rules, after, commits, repos.tree(head)), position.at)
    lines = [f"- {escaped(_unless_forbidden(rules, note))}" for note in notes]
    return "\n".join(["### What will differ from upstream", "", *lines]) if lines else ""


def _unless_forbidden(rules: Rules, text: str) -> str:
    """For text that is in no commit, so that `forbid` has not seen it yet."""
    found = ContentRules(rules.mirror).forbidden(encode(text))
    return f"(left out: it {found})" if found else text


def _commits(rules: Rules, commits: list[Commit], markers: dict[str, Marker]) -> str:
    rows = []
    for commit in commits[:MOST_ROWS]:
        marker = markers.get(commit.id)
        origin = f"({marker.kind})" if marker else ""
        if marker and marker.is_pick:
            origin = f"{rules.repo}@{marker.rev}" if rules.repo else marker.rev[:12]
        author = shown(commit.author.rpartition(b" <")[0])
        rows.append(f"| {commit.id} | {origin} | {escaped(author)} | {escaped(commit.subject[:200])} |")
    more = [f"\nAnd {len(commits) - MOST_ROWS:,} more."] if len(commits) > MOST_ROWS else []
    head = ["### Commits", "", "| Commit | Upstream | Author | Subject |", "|---|---|---|---|"]
    return "\n".join([*head, *rows, *more]) if rows else ""


def _paths(rules: Rules, changes: list[Change]) -> str:
    backward = {path: root for root, path in rules.paths.items()}
    rows = [
        f"| {code(shown(backward[path]) or '.')} | {code(shown(path) or '.')} | {count:,} |"
        if path is not None
        else f"| | elsewhere | {count:,} |"
        for path, count in Counter(longest_match(backward, change.path) for change in changes).items()
    ]
    return "\n".join(["### Paths", "", "| Upstream | Here | Files changed |", "|---|---|--:|", *rows]) if rows else ""
