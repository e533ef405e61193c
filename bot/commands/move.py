"""`mirror move`: moves mirrored files and updates the rules, in one commit."""

import posixpath
from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace

from bot.commands.arguments import owner_of, typed_path
from bot.config import Config, parse_config
from bot.config.remembered import remember
from bot.engine import ChangeRules, Edit, Move, expected_files, expected_paths, view_at
from bot.engine.plan import check_paths_match, plan_rule_change
from bot.errors import GuidedError, NeedsPersonError, UsageError
from bot.git import SYMLINK, Change, Entry, ancestors, decode, is_under, shown, translate
from bot.jobs import Operations, Series, require_certainty
from bot.provenance import Position
from bot.report import Report
from bot.repos import Repos
from bot.rules import Layout, fingerprint, moves_after_rule_change, smallest_moves, table_of
from bot.run import run
from bot.session import Options, Session


class Moved(Report, frozen=True):
    """The result of `mirror move`."""

    mentions: Sequence[str] = ()  # The files that still name the old path.


def move(config: Config, old: str, new: str, *, mirror: str | None = None, options: Options | None = None) -> Moved:
    """`old` and `new` are paths from the monorepo's root. The monorepo's own files under `old` go along."""
    from bot.config import edit  # tomlkit is slow to import.

    start, target = typed_path(old), typed_path(new)
    if not start or not target or start == target:
        raise UsageError("OLD and NEW must be two paths below the monorepo's root.")
    session, chosen = Session(config, options), owner_of(config, mirror, start)
    original = updated = config.file.read_bytes()
    mentions: list[str] = []

    def job(series: Series) -> Operations:
        nonlocal updated, mentions
        require_certainty(series.reading)
        if not series.position.follows(series.rules):
            raise GuidedError("The rules have changed since the last sync.", [("Apply that first", ["sync"])])
        after = _position_after(series, start, target)
        paths = {decode(root) or ".": decode(path) or "." for root, path in after.paths.items()}
        updated = edit.edited_config(original, lambda document: edit.set_paths(document, chosen.name, paths))
        parse_config(updated.decode("utf-8-sig"), config.file)
        mentions = _mentions(series, start, target)
        changes = _moved_files(series.repos, start, target)
        changes += _config_change(config, series, changes, original, updated)
        yield Move(after, old=start, new=target, direct_changes=changes, edits=_retargeted_links(series, after))

    result = run(session, chosen, job)
    if not (result.stop or session.options.dry_run) and config.file.read_bytes() == original:
        edit.save_config(config.file, updated)
    return Moved([result], session.options.dry_run, [] if result.stop else mentions)


def follow_rename(
    config: Config, old: str, new: str, *, mirror: str | None = None, options: Options | None = None
) -> Moved:
    """Points `paths` at upstream's new name for a folder. The next sync brings the rename, and moves no file."""
    from bot.config import edit  # tomlkit is slow to import.

    start, target, chosen = typed_path(old), typed_path(new), config.one(mirror)
    if not start or start == target or not any(is_under(root, start) for root in table_of(chosen)):
        raise UsageError(
            f"OLD must be on the left side of an entry in `paths` of `{chosen.name}`, and differ from NEW."
        )
    original, names = config.file.read_bytes(), (decode(start), decode(target))
    updated = edit.edited_config(original, lambda document: edit.rename_upstream_path(document, chosen.name, *names))
    session = Session(parse_config(updated.decode("utf-8-sig"), config.file), options)
    if not session.options.dry_run:
        remember(chosen, fingerprint(chosen))  # If the file is in no repository, nothing else has the earlier rules.

    def job(series: Series) -> Operations:
        repos, rules, position = series.repos, series.rules, series.position
        require_certainty(series.reading)
        check_paths_match(repos, rules, position)
        change = plan_rule_change(repos, rules, position, series.tree, None, series.echoes) or ChangeRules(position)
        yield replace(change, direct_changes=_config_change(config, series, [], original, updated))

    result = run(session, session.config.one(chosen.name), job)
    # `mirror resolve` needs the new rules to come to the same conflict.
    is_wanted = not result.stop or result.stop.paths
    if is_wanted and not session.options.dry_run and config.file.read_bytes() == original:
        edit.save_config(config.file, updated)
    return Moved([result], session.options.dry_run)


def _position_after(series: Series, old: bytes, new: bytes) -> Position:
    before, layout = series.position, series.view.layout
    files = expected_paths(series.repos, series.rules, before)
    moving = [upstream_path for upstream_path, path in files.items() if is_under(path, old)]
    if not moving:
        raise UsageError(f"No file of `{series.rules.name}` is at {shown(old)}. Give a path from the monorepo's root.")
    paths = dict(before.paths)
    for root in {*paths, *(_outermost(layout, upstream_path, old) for upstream_path in moving)}:
        if (path := layout.folder_of(root)) is not None and is_under(path, old):
            paths[root] = translate({old: new}, path)
    after = replace(before, paths=paths, moves=moves_after_rule_change(before.moves, before.paths, paths))
    rule_path = view_at(series.repos, series.rules, after).layout.rule_path
    wanted = {rule_path(upstream_path) or b"": translate({old: new}, path) for upstream_path, path in files.items()}
    return replace(after, moves=smallest_moves(after.moves, wanted))


def _outermost(layout: Layout, upstream_path: bytes, old: bytes) -> bytes:
    """The highest upstream folder above the file that lies wholly within `old`."""
    above = ancestors(posixpath.dirname(upstream_path))
    return [upstream_path, *takewhile(lambda folder: is_under(layout.folder_of(folder) or b"", old), above)][-1]


def _moved_files(repos: Repos, old: bytes, new: bytes) -> list[Change]:
    files, rest = repos.monorepo.files(repos.monorepo_tip, [old]), repos.tree(repos.monorepo_tip)
    if not files:
        raise UsageError(f"The monorepo has nothing at {shown(old)}.")
    changes = [Change(path, entry, None) for path, entry in files.items()]
    rest.update(changes)
    for path, entry in files.items():
        target = translate({old: new}, path)
        if rest.get(target) or rest.in_the_way(target):
            advice = "something is in the way. NEW is the full new path."
            raise UsageError(f"Cannot move {shown(path)} to {shown(target)}: {advice}")
        changes.append(Change(target, None, entry))
    return changes


def _config_change(
    config: Config, series: Series, moved: list[Change], original: bytes, updated: bytes
) -> list[Change]:
    """The new `mirror.toml` joins the commit if the monorepo tracks it."""
    path, objects = series.rules.file.path, series.repos.objects
    entry = {change.path: change.new for change in moved}.get(path, series.tree.get(path)) if path else None
    if not path or not entry:
        return []
    series.repos.monorepo.prefetch([entry])
    committed = objects.read(entry.oid)
    if committed.splitlines() == original.splitlines():
        # A checkout may have CRLF where the commit has not.
        content = updated if b"\r\n" in committed else updated.replace(b"\r\n", b"\n")
        return [Change(path, entry, Entry(entry.mode, objects.write(content)))]
    if not config.destination.url:
        raise NeedsPersonError(f"{config.file} has changes that are not committed. Commit them first.")
    return []


def _retargeted_links(series: Series, after: Position) -> list[Edit]:
    """Links that point into or out of what moves get their new text."""
    files = expected_files(series.repos, series.rules, series.position)
    symlinks = {upstream_path: entry for upstream_path, entry in files.items() if entry.mode == SYMLINK}
    old = {edit.upstream_path: edit.new for edit in series.view.additions(symlinks)}
    new = view_at(series.repos, series.rules, after).additions(symlinks)
    return [replace(edit, old=old[edit.upstream_path]) for edit in new if old[edit.upstream_path] != edit.new]


def _mentions(series: Series, old: bytes, new: bytes) -> list[str]:
    """The files that name `old`: by its full path anywhere, or by its bare name beside it, as build files do."""
    monorepo, tip = series.repos.monorepo, series.repos.monorepo_tip
    assert tip
    folder, name = posixpath.split(old)
    beside = [path for path in monorepo.files(tip, [folder]) if posixpath.dirname(path) == folder]
    files = set(monorepo.mentioning(old, tip))
    if beside:
        files |= set(monorepo.mentioning(name, tip, beside)) & set(beside)
    return sorted(shown(translate({old: new}, path)) for path in files - {series.rules.file.path})
