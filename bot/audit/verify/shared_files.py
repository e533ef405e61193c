"""The two files outside a mirror that its commits may change: the root `.gitmodules` and `mirror.toml`."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.config import Config, Mirror, parse_config
from bot.errors import UsageError
from bot.git import Change, Entry, is_under_any
from bot.provenance import read_markers
from bot.repos import Repos
from bot.rules import Rules, fingerprint, table_of


def differing_settings(repos: Repos, one: Entry | None, other: Entry | None) -> set[bytes | None]:
    """The keys in which two versions of `.gitmodules` differ. None stands for a difference that no key shows."""
    old, new = _settings(repos, one), _settings(repos, other)
    if old is None or new is None or old == new:
        return set() if one == other else {None}
    return {key for key, _ in old.items() ^ new.items()}


def only_changes_submodules_in(repos: Repos, change: Change, roots: Sequence[bytes]) -> bool:
    """Whether the change to `.gitmodules` is only to the entries of submodules under `roots`."""
    versions = [_settings(repos, entry) or {} for entry in (change.old, change.new)]
    return all(
        key and (paths := [x[name] for x in versions if (name := key.rpartition(b".")[0] + b".path") in x])
        and all(is_under_any(path, roots) for path in paths)
        for key in differing_settings(repos, change.old, change.new)
    )  # fmt: skip


def only_states_rules(repos: Repos, rules: Rules, change: Change, message: bytes) -> bool:
    """Whether all that the change does to `mirror.toml` is to give mirrors the rules that the markers state."""
    old, new = _config(repos, rules, change.old), _config(repos, rules, change.new)
    if not (old and new and change.old and change.new) or change.old.mode != change.new.mode:
        return False
    if old.destination != new.destination or len(old.mirrors) != len(new.mirrors) or old == new:
        return False
    return all(was == now or _is_stated(was, now, message) for was, now in zip(old.mirrors, new.mirrors, strict=True))


def _is_stated(old: Mirror, new: Mirror, message: bytes) -> bool:
    # A marker may keep an earlier entry of `paths` until upstream's rename of that folder has come.
    return new == replace(old, paths=new.paths, exclude=new.exclude, rename=new.rename, replace=new.replace) and any(
        marker.paths and marker.rules == fingerprint(new) and table_of(new).items() <= marker.paths.items()
        for marker in read_markers(message, new.name)
    )


def _settings(repos: Repos, entry: Entry | None) -> dict[bytes, bytes] | None:
    repos.monorepo.prefetch([entry])
    return {} if not entry else repos.scratch.read_config(entry) if entry.is_regular else None


def _config(repos: Repos, rules: Rules, entry: Entry | None) -> Config | None:
    if not entry or not entry.is_regular:
        return None
    repos.monorepo.prefetch([entry])
    try:
        return parse_config(repos.objects.read(entry.oid).decode("utf-8-sig", "replace"), rules.file.location)
    except UsageError:
        return None
