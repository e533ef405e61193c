"""`mirror move`: moves mirrored files and updates the rules, in one commit."""

import posixpath
from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from bot import config as configs
from bot.config import Config, Mirror, clean_path
from bot.errors import NeedsPersonError, UsageError
from bot.git.objects import LINK, blob_id
from bot.provenance.position import ROOT, Marker, Position
from bot.replay.given import given_files
from bot.replay.moves import after_rule_change, pinned
from bot.rules.paths import Layout, ancestors, is_under, stored, table_of, translate
from bot.rules.patterns import decode, shown
from bot.workflows.prepare import require_certainty
from bot.workflows.results import Report
from bot.workflows.session import Options, Run, Session
from bot.workflows.stops import GuidedError


class Moved(Report, frozen=True):
    mentions: Sequence[str] = ()  # The files that still name the old path.


class _Outcome(Struct):
    config: bytes | None = None  # The new `mirror.toml`.
    mentions: list[str] = []


def move(config: Config, old: str, new: str, *, mirror: str | None = None, options: Options | None = None) -> Moved:
    """`old` and `new` are paths from the monorepo's root. The monorepo's own files under `old` go along."""
    from bot.workflows import config_edit  # tomlkit is slow to import.

    try:
        source, target = stored(clean_path(old)), stored(clean_path(new))
    except ValueError as error:
        raise UsageError(str(error)) from error
    if not source or not target or source == target:
        raise UsageError("OLD and NEW must be two paths below the monorepo's root.")
    session, chosen = Session(config, options), _owner(config, mirror, source)
    original, outcome = config.file.read_bytes(), _Outcome()

    def job(run: Run) -> None:
        before = run.lander.position
        require_certainty(run)
        if run.context.rules_changed(before):
            raise GuidedError("The rules have changed since the last sync.", [("Apply that first", ["sync"])])
        after = _position_after(run, source, target)
        paths = {decode(key) or ".": decode(place) or "." for key, place in after.paths.items()}
        outcome.config = config_edit.edited(
            original, lambda document: config_edit.set_paths(document, chosen.name, paths)
        )
        configs.parse(outcome.config.decode("utf-8-sig"), config.file)
        outcome.mentions = _mentions(run, source, target)
        _move_files(run, source, target)
        _commit_config(run, original, outcome.config)
        marker = Marker("rules", before.base or ROOT, before.rules, paths=after.paths, moves=after.moves)
        # Links that point into or out of what moves get their new text.
        links = {
            path: entry
            for path, entry in given_files(run.context, before, list(before.paths)).items()
            if entry.startswith(LINK)
        }
        texts = {edit[0]: edit[3] for edit in run.context.view(before).listing(links)}
        edits = [
            (s, place, texts[s], text)
            for s, place, _, text in run.context.view(after).listing(links)
            if texts[s] != text
        ]
        run.lander.decide(f"Move {decode(source)} to {decode(target)}", marker, edits)

    result = session.run(chosen, job)
    if outcome.config and not (result.stop or session.options.dry_run) and config.file.read_bytes() == original:
        config_edit.save(config.file, outcome.config)
    return Moved([result], session.options.dry_run, [] if result.stop else outcome.mentions)


def _owner(config: Config, name: str | None, old: bytes) -> Mirror:
    homes = {mirror.name: table_of(mirror).values() for mirror in config.mirrors}
    inside = [name for name, places in homes.items() if any(is_under(place, old) for place in places)]
    around = [name for name, places in homes.items() if any(is_under(old, place) for place in places)]
    if len(inside) > 1:
        raise UsageError(f"{shown(old)} holds the mirrors {', '.join(inside)}. Move them one at a time.")
    owners = inside or around
    return config.one(name or (owners[0] if len(owners) == 1 else None))


def _position_after(run: Run, old: bytes, new: bytes) -> Position:
    context, before = run.context, run.lander.position
    layout = context.view(before).layout
    places = {
        source: place for source in given_files(context, before, layout.sources) if (place := layout.place(source))
    }
    moving = [source for source, place in places.items() if is_under(place, old)]
    if not moving:
        raise UsageError(
            f"No file of `{context.mirror.name}` is at {shown(old)}. Give a path from the monorepo's root."
        )
    paths = dict(before.paths)
    for key in {*paths, *(_outermost(layout, source, old) for source in moving)}:
        if (place := layout.folder_place(key)) is not None and is_under(place, old):
            paths[key] = translate({old: new}, place)
    after = replace(before, paths=paths, moves=after_rule_change(before.moves, before.paths, paths))
    ruled = context.view(after).layout.ruled
    wanted = {ruled(source) or b"": translate({old: new}, place) for source, place in places.items()}
    return replace(after, moves=pinned(after.moves, wanted))


def _outermost(layout: Layout, source: bytes, old: bytes) -> bytes:
    """The highest upstream folder above `source` that lies wholly within `old`."""
    inside = takewhile(
        lambda folder: is_under(layout.folder_place(folder) or b"", old), ancestors(posixpath.dirname(source))
    )
    return [source, *inside][-1]


def _move_files(run: Run, old: bytes, new: bytes) -> None:
    context, tree = run.context, run.lander.tree
    files = context.monorepo.files(context.monorepo_tip, [old])
    if not files:
        raise UsageError(f"The monorepo has nothing at {shown(old)}.")
    for path in files:
        tree.set(path, None)
    for path, entry in files.items():
        target = translate({old: new}, path)
        if tree.get(target) or tree.obstacle(target):
            raise UsageError(
                f"Cannot move {shown(path)} to {shown(target)}: something is in the way. NEW is the full new path."
            )
        tree.set(target, entry)


def _commit_config(run: Run, original: bytes, updated: bytes) -> None:
    """The rules join the commit if the monorepo tracks them."""
    context, path = run.context, run.context.config_path
    entry = run.lander.tree.get(path) if path else None
    if not path or not entry:
        return
    context.monorepo.need([entry])
    committed = context.objects.read(blob_id(entry))
    if committed.splitlines() == original.splitlines():
        # A checkout may have CRLF where the commit has not.
        content = updated if b"\r\n" in committed else updated.replace(b"\r\n", b"\n")
        run.lander.tree.set(path, entry[:7] + context.objects.write(content))
    elif not run.session.config.destination.url:
        raise NeedsPersonError(f"{run.session.config.file} has changes that are not committed. Commit them first.")


def _mentions(run: Run, old: bytes, new: bytes) -> list[str]:
    """By its full path anywhere, or by its bare name in a file beside it, as build files do."""
    context = run.context
    assert context.monorepo_tip
    folder, name = posixpath.split(old)
    beside = [
        path for path in context.monorepo.files(context.monorepo_tip, [folder]) if posixpath.dirname(path) == folder
    ]
    files = set(context.monorepo.mentioning(old, context.monorepo_tip))
    if beside:
        files |= set(context.monorepo.mentioning(name, context.monorepo_tip, beside)) & set(beside)
    return sorted(shown(translate({old: new}, path)) for path in files - {context.config_path})
