"""`mirror confirm`: a person says what became of mirrored files that are gone from their place."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.commands.arguments import owner_of, typed_path
from bot.config import Config
from bot.engine import ConfirmDeletion, ConfirmMove, expected_paths, view_at
from bot.errors import UsageError
from bot.git import ancestors, is_under, is_under_any, shown, translate
from bot.history import PendingEdits, dropped_commits, is_rewritten, kept_and_received
from bot.jobs import Operations, Series, require_certainty
from bot.provenance import Position
from bot.report import Report
from bot.rules import place_of, smallest_moves
from bot.run import run
from bot.session import Options, Session


def confirm_move(
    config: Config, old: str, new: str, *, mirror: str | None = None, options: Options | None = None
) -> Report:
    """Declares that the monorepo has moved a file or a folder from `old` to `new`. It changes no file."""
    start, target = typed_path(old), typed_path(new)

    def job(series: Series) -> Operations:
        require_certainty(series.reading)
        if series.position.moves.get(start) == target:
            series.remarks.notes.append(f"The move to {shown(target)} is followed already.")
            return
        position, layout = _without_moves_from(series, [start])[0], series.view.layout
        files = _mirrored_paths(series, position)
        gone = [upstream_path for upstream_path, path in files.items() if is_under(path, start)]
        places = (each for upstream_path in gone for each in ancestors(layout.rule_path(upstream_path) or b""))
        rule_path = next((each for each in places if place_of(position.moves, each) == start), None)
        if rule_path is None:
            raise UsageError(f"No file of `{series.rules.name}` belongs at {shown(start) or '.'}.")
        _require_gone(series, [files[each] for each in gone])
        if target and not series.tree.has(target):
            raise UsageError(f"The monorepo has nothing at {shown(target)}.")
        if taken := set(files.values()).intersection(translate({start: target}, files[each]) for each in gone):
            raise UsageError(f"{shown(min(taken))} is the place of another mirrored file.")
        # A file in the folder that has a look-alike of its own stays where it is, until that is answered too.
        open_ones = {x: place_of(position.moves, x) for x in position.possible_moves if is_under(x, rule_path)}
        decision = ConfirmMove(start, target, {**open_ones, rule_path: target})
        after = view_at(series.repos, series.rules, decision.after(position)).layout
        if refusal := next(filter(None, map(after.refusal_of, gone)), None):
            raise UsageError(f"Nothing can be written to {shown(target)}: {refusal}.")
        yield decision

    session = Session(config, options)
    return Report([run(session, owner_of(config, mirror, start), job)], session.options.dry_run)


def confirm_deletion(
    config: Config, paths: Sequence[str], *, mirror: str | None = None, options: Options | None = None
) -> Report:
    """Declares that the mirrored files that are missing at or below `paths` are to stay deleted."""
    named = tuple(map(typed_path, paths))
    if not named:
        raise UsageError("Name at least one file or folder.")

    def job(series: Series) -> Operations:
        require_certainty(series.reading)
        position, mistaken = _without_moves_from(series, named)
        files = _missing_files(series, position, named)
        rule_paths = (series.view.layout.rule_path(each) or b"" for each in files)
        keys = {position.possible_move_of(each) for each in rule_paths}
        refuted = sorted(x for x in keys if x is not None and is_under_any(place_of(position.moves, x), named))
        if refuted or mistaken or files - set(position.deleted):
            yield ConfirmDeletion(named, tuple(sorted(files)), tuple(refuted), mistaken)
        else:
            series.remarks.notes.append("That deletion is confirmed already.")

    session = Session(config, options)
    return Report([run(session, owner_of(config, mirror, named[0]), job)], session.options.dry_run)


def _mirrored_paths(series: Series, position: Position) -> dict[bytes, bytes]:
    """The monorepo's path of each file, by upstream's path. After a force-push: of the files received."""
    repos, rules = series.repos, series.rules
    if (dropped := dropped_commits(repos, position)) or is_rewritten(repos, rules, position):
        _, received = kept_and_received(repos, rules, position, dropped)
        path_of = view_at(repos, rules, position).layout.path_of
        return {x.upstream_path: path for path, x in received.items() if path_of(x.upstream_path) == path}
    return expected_paths(repos, rules, position)


def _without_moves_from(series: Series, named: Sequence[bytes]) -> tuple[Position, dict[bytes, bytes | None]]:
    """To name the place that a followed move started from is to take it back. Returns the entries for that too."""
    position = series.position
    back: dict[bytes, bytes | None] = {x: x for x in named if x in position.moves and not series.tree.has(x)}
    return replace(position, moves=smallest_moves(position.moves, back)), back


def _missing_files(series: Series, position: Position, named: Sequence[bytes]) -> set[bytes]:
    """Their upstream paths. A file may also be named by the path that a pending commit gives it."""
    repos, rules = series.repos, series.rules
    files, missing = _mirrored_paths(series, position), set()
    for name in named:
        found = {upstream_path: path for upstream_path, path in files.items() if is_under(path, name)}
        if not found:
            pending = PendingEdits(repos, rules, position).edits_by_end.values()
            found = {edit.upstream_path: edit.path for edits in pending for edit in edits if edit.path == name}
        if not found:
            raise UsageError(f"No file of `{rules.name}` belongs at {shown(name) or '.'}.")
        if not (absent := {upstream_path for upstream_path, path in found.items() if not series.tree.get(path)}):
            _require_gone(series, list(found.values()))
        missing |= absent
    return missing


def _require_gone(series: Series, paths: list[bytes]) -> None:
    if present := next(filter(series.tree.get, paths), None):
        raise UsageError(f"The monorepo still has {shown(present)}. Commit its move or its deletion first.")
