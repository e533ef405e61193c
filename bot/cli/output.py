"""Results as text on stdout, and problems on stderr."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import click

import bot
from bot.text import counted, visible

MOST_LINES = 20


def say(line: str, *, err: bool = False) -> None:
    click.echo(visible(line), err=err)


def problem(message: str) -> None:
    for line in f"error: {message}".split("\n"):
        say(line, err=True)


def as_json(result: object) -> None:
    import msgspec

    click.echo(msgspec.json.encode(result))


def stops(result: object) -> None:
    """Names on stderr what made the command fail."""
    for each in getattr(result, "mirrors", ()):
        # The status of a mirror that could be read has shown its stop already.
        if getattr(each, "stop", None) and not getattr(each, "upstream_tip", None):
            problem(f"{each.mirror}: {each.stop.message}")


def report(result: bot.Report) -> None:
    for each in result.mirrors:
        if each.commits:
            say(f"{each.mirror}: {counted(len(each.commits), 'commit')} {'would land' if result.dry_run else 'landed'}")
        elif not each.stop:
            say(f"{each.mirror}: nothing to do")
        if result.dry_run:
            for commit in each.commits:
                say(f"  {_origin(commit)}  {commit.subject}")
                for file in commit.files:
                    say(f"      {_file(file)}")
        else:
            if len(each.commits) > MOST_LINES:
                say(f"  ... {len(each.commits) - MOST_LINES} earlier")
            for commit in each.commits[-MOST_LINES:]:
                say(f"  {_origin(commit)} -> {(commit.commit or '')[:12]}  {commit.subject}")
        if each.pull_request:
            say(f"  Pull request: {each.pull_request}")
        if each.held:
            say(f"  Held: {each.held}")
        _some(each.notes, "  ")
        section("Upstream's open pull requests", map(str, each.pulls))
        section("Tests", map(str, each.tests))


def event(each: bot.Event) -> None:
    parts = each.time, each.event, each.mirror and f"{each.mirror}:", " ".join(each.message.split())
    say(" ".join(filter(None, parts)))


def moved(result: bot.Moved) -> None:
    report(result)
    if result.mentions:
        say("These files still mention the old path:")
        for path in result.mentions:
            say(f"  {path}")


def initialized(result: bot.Initialized | bot.Workflow) -> None:
    if isinstance(result, bot.Workflow):
        workflow(result)
        return
    if result.dry_run:
        for line in result.text.splitlines():
            say(line)
    say(f"{'Would write' if result.dry_run else 'Wrote'} the mirror `{result.mirror}` to {result.file}.")
    if result.position:
        say(f"The monorepo already has upstream's files as of {result.position[:12]}.")
    say(f"The first sync would bring {counted(result.commits, 'commit')}{', and then stop:' if result.stop else '.'}")
    if result.stop:
        _indented(result.stop.message, "  ")
    if result.workflow:
        workflow(result.workflow)


def workflow(result: bot.Workflow) -> None:
    if result.kept:
        say(f"Kept {result.file} as it is. Delete it to have it written anew.")
    elif result.dry_run:
        _indented(result.text, "")
        say(f"Would write the workflow to {result.file}.")
    else:
        say(f"Wrote the workflow to {result.file}.")
    for line in result.advice:
        say(f"- {line}")


def resolution(result: bot.Conflict | bot.Report) -> None:
    if isinstance(result, bot.Report):
        report(result)
    elif not result.folder:
        say(f"{result.mirror}: no conflict is laid out. For one in a replay, run `mirror resolve REV`")
    else:
        what = "a checkout with the conflict is" if result.is_worktree else "the conflicting files are"
        say(f"{result.mirror}: {what} in {result.folder}")
        for each in result.paths:
            say(f"  {each.path}: {each.cause}" if each.path else f"  {each.cause}")
            if commit := result.local_commits.get(each.path):
                say(f"    The monorepo's side is from {commit}")
        for note in result.notes:
            say(note)
        say(
            "Edit them there, or run `git mergetool` there. Delete a file to have it deleted. Then land it, or give up:"
        )
        for command in result.commands:
            say(f"  {command}")


def status(result: bot.Status) -> None:
    for each in result.mirrors:
        if not each.upstream_tip:
            continue
        position = f"at {each.position[:12]}" if each.position else "not started"
        pending = f"{counted(len(each.pending), 'commit')} pending" if each.pending else "nothing pending"
        say(f"{each.mirror}: {position}, {pending}")
        if each.pull_request:
            say(f"  Counting the commits of the open {each.pull_request}")
        if each.held:
            say(f"  Held: {each.held}")
        if each.rules_changed:
            say("  The rules have changed. The next sync applies them.")
        section("Pending", (f"{commit.commit[:12]}  {commit.subject}" for commit in each.pending))
        section("Replayed ahead", (commit[:12] for commit in each.ahead))
        section("Skipped", (f"{commit[:12]}  {reason}" for commit, reason in each.skipped.items()))
        section(
            "Followed moves",
            (f"{old or '.'} -> {'several places' if new is None else new or '.'}" for old, new in each.moves.items()),
        )
        section(
            "Possible moves, not followed",
            (f"{old or '.'} -> {new or '.'}" for old, new in each.possible_moves.items()),
        )
        section("Deleted for good", each.deleted)
        section("Local edits", (f"{edit.action:8}  {edit.path}" for edit in each.local_edits))
        if each.resolving:
            say(f"  A conflict is laid out in {each.resolving}")
        if each.stop:
            say("  The next sync will stop:")
            _indented(each.stop.message, "    ")


def section(title: str, lines: Iterable[str]) -> None:
    if listed := list(lines):
        say(f"  {title}:")
        _some(listed, "    ")


def _some(lines: Sequence[str], indent: str) -> None:
    for line in lines[:MOST_LINES]:
        say(indent + line)
    if len(lines) > MOST_LINES:
        say(f"{indent}... and {len(lines) - MOST_LINES} more; --json lists all")


def _indented(text: str, indent: str) -> None:
    for line in text.split("\n"):
        say(indent + line)


def _origin(commit: bot.Landed) -> str:
    return (commit.upstream_commit or "")[:12] if commit.kind in ("sync", "replay") else f"({commit.kind})".ljust(12)


def _file(file: bot.FileChange) -> str:
    return f"{file.action:8}  {file.upstream_path + ' -> ' if file.upstream_path else ''}{file.path}"
