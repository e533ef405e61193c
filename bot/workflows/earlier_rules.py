"""Finding the rules that a fingerprint stands for. Commits never hold them, since the monorepo may be public."""

import os
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

from msgspec.structs import replace

from bot import config as configs
from bot.config import Config, Mirror
from bot.errors import NeedsPersonError, UsageError
from bot.git.history import History
from bot.git.local import checkout_holding, head_of
from bot.git.objects import Objects, blob_id
from bot.git.tree import Tree
from bot.git.workbench import open_workbench
from bot.replay.context import Context
from bot.rules.content import fingerprint

MOST_VERSIONS = 200
MOST_GUESSES = 2000


def find_rules(config: Config, previous: Path | None, context: Context, wanted: str) -> Mirror:
    for mirror in _candidates(config, previous, context):
        if fingerprint(mirror) == wanted:
            return mirror
    raise NeedsPersonError(
        f"The exclude, rename or replace rules of `{context.mirror.name}` have changed, and the earlier ones "
        f"(fingerprint {wanted}) are not in the git history of {config.file}.\n"
        "Run `mirror sync` with --previous-config and a copy of the earlier file."
    )


def is_outdated(config: Config, context: Context) -> bool:
    """Whether the monorepo has replaced these very rules with the ones that its files now follow."""
    if not context.config_path or not context.monorepo_tip:
        return False
    versions = _versions(config, context.monorepo, context.objects, context.monorepo_tip, context.config_path)
    own = [_shape(mirror) for version in versions for mirror in version if mirror.name == context.mirror.name]
    return _shape(context.mirror) in own[1:] and _shape(context.mirror) != own[0]


def path_in_checkout(config: Config) -> bytes | None:
    top = checkout_holding(config.file.parent)
    return os.fsencode(config.file.relative_to(top).as_posix()) if top else None


def _shape(mirror: Mirror) -> tuple[str, dict[str, str]]:
    return fingerprint(mirror), mirror.paths


def _candidates(config: Config, previous: Path | None, context: Context) -> Iterator[Mirror]:
    if previous:
        yield from configs.load(previous).mirrors
    # The usual edit adds rules at the end of a list.
    now = context.mirror
    lengths = product(*(range(len(rules), -1, -1) for rules in (now.exclude, now.rename, now.replace)))
    for excludes, renames, replacements in islice(lengths, MOST_GUESSES):
        yield replace(
            now, exclude=now.exclude[:excludes], rename=now.rename[:renames], replace=now.replace[:replacements]
        )
    path, top = context.config_path, checkout_holding(config.file.parent)
    if path and top and (checkout := head_of(top)) and checkout.tip:
        with open_workbench(checkout) as bench:
            for version in _versions(config, History(bench, checkout), bench.objects, checkout.tip, path):
                yield from version
    while context.monorepo_tip:
        path = path or os.fsencode(config.file.name)
        for version in _versions(config, context.monorepo, context.objects, context.monorepo_tip, path):
            yield from version
        if not context.monorepo.cut:
            break
        context.monorepo.deepen()


def _versions(
    config: Config, history: History, objects: Objects, tip: str, path: bytes
) -> Iterator[tuple[Mirror, ...]]:
    """The mirrors of each committed version of the file, the tip's first."""
    commits = [tip, *history.touching(tip, path, MOST_VERSIONS)]
    entries = [entry for entry in dict.fromkeys(Tree(objects, commit).get(path) for commit in commits) if entry]
    history.need(entries)
    for entry in entries:
        try:
            yield configs.parse(objects.read(blob_id(entry)).decode("utf-8-sig", "replace"), config.file).mirrors
        except UsageError:
            continue  # A version that never ran.
