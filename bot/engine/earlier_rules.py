"""Finding the rules that a fingerprint stands for. Commits never hold them, since the monorepo may be public."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product

from msgspec.structs import replace

from bot.config import Mirror, load, parse_config
from bot.config.remembered import recall
from bot.errors import NeedsPersonError, UsageError
from bot.git import History, Tree, checkout_holding, head_of, open_scratch
from bot.repos import Repos
from bot.rules import Rules, fingerprint

MOST_VERSIONS = 200
MOST_GUESSES = 2000


def rules_version(repos: Repos, rules: Rules, wanted: str) -> Mirror:
    """The mirror's settings that have the fingerprint `wanted`."""
    if wanted == rules.fingerprint:
        return rules.mirror
    if wanted not in repos.rule_versions:
        candidates = _candidates(repos, rules, wanted)
        repos.rule_versions[wanted] = next((x for x in candidates if fingerprint(x) == wanted), None)
    if (found := repos.rule_versions[wanted]) or rules.file.may_be_unknown:
        return found or rules.mirror
    raise NeedsPersonError(
        f"The exclude, rename or replace rules of `{rules.name}` have changed, and the earlier ones "
        f"(fingerprint {wanted}) are not in the git history of {rules.file.location}.\n"
        "Run `mirror sync` with --previous-config and a copy of the earlier file."
    )


def unknown_rules(repos: Repos) -> set[str]:
    """The fingerprints met so far for which today's rules had to stand in."""
    return {wanted for wanted, found in repos.rule_versions.items() if not found}


def are_superseded(repos: Repos, rules: Rules) -> bool:
    """Whether the monorepo once had these very rules in its `mirror.toml`, and has other ones now."""
    if not rules.file.path or not repos.monorepo_tip:
        return False
    versions = _versions(rules, repos.monorepo, repos.monorepo_tip, rules.file.path)
    own = [(fingerprint(each), each.paths) for each in versions if each.name == rules.name]
    today = rules.fingerprint, rules.mirror.paths
    return today in own[1:] and today != own[0]


def _candidates(repos: Repos, rules: Rules, wanted: str) -> Iterator[Mirror]:
    now, file = rules.mirror, rules.file
    if file.previous:
        yield from load(file.previous).mirrors
    if remembered := recall(now, wanted):
        yield remembered
    # The usual edit adds rules at the end of a list.
    lengths = product(*(range(len(entries), -1, -1) for entries in (now.exclude, now.rename, now.replace)))
    for excludes, renames, replaces in islice(lengths, MOST_GUESSES):
        yield replace(now, exclude=now.exclude[:excludes], rename=now.rename[:renames], replace=now.replace[:replaces])
    top = checkout_holding(file.location.parent)
    if file.path and top and (checkout := head_of(top)) and checkout.tip:
        with open_scratch(checkout) as scratch:
            yield from _versions(rules, History(scratch, checkout), checkout.tip, file.path)
    while repos.monorepo_tip:
        yield from _versions(rules, repos.monorepo, repos.monorepo_tip, file.path or os.fsencode(file.location.name))
        if not repos.monorepo.shallow_boundary:
            break
        repos.monorepo.deepen()


def _versions(rules: Rules, history: History, tip: str, path: bytes) -> Iterator[Mirror]:
    """The mirrors of each committed version of the file, the tip's first."""
    objects, commits = history.scratch.objects, [tip, *history.touching(tip, path, MOST_VERSIONS)]
    entries = [entry for entry in dict.fromkeys(Tree(objects, commit).get(path) for commit in commits) if entry]
    history.prefetch(entries)
    for entry in entries:
        with suppress(UsageError):  # A version that is not valid never ran.
            yield from parse_config(objects.read(entry.oid).decode("utf-8-sig", "replace"), rules.file.location).mirrors
