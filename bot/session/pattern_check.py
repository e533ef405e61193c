"""Refusing a pattern that was written with the monorepo's paths. It would match nothing, and the file would cross."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile

from bot.errors import UsageError
from bot.git import decode, encode, translate
from bot.repos import Repos
from bot.rules import Layout, Rules, glob_matcher

_WILDCARD = re.compile(r"[*?\[\\]")


def check_patterns(
    repos: Repos, rules: Rules, moves: Mapping[bytes, bytes | None] = {}, *, only_tests: bool = False
) -> None:
    mirror, upstream = rules.mirror, _Upstream(repos, rules, moves)
    settings = {"tests": mirror.tests}
    if not only_tests:
        files = tuple(pattern for rule in mirror.replace for pattern in rule.files)
        settings = {"exclude": mirror.exclude, "replace.files": files} | settings
    for key, patterns in settings.items():
        for written in patterns:
            sign, pattern = "!" * written.startswith("!"), written.removeprefix("!")
            if pattern != "*" and (meant := upstream.meant_by(pattern)) and not upstream.ever_matched(pattern):
                raise UsageError(
                    f"`{key}` of `{rules.name}` has the pattern `{written}`, which matches nothing that upstream has. "
                    f"Patterns take upstream's paths, not the monorepo's. Write `{sign}{meant}`."
                )


class _Upstream:
    """Upstream's paths, as patterns see them."""

    def __init__(self, repos: Repos, rules: Rules, moves: Mapping[bytes, bytes | None]) -> None:
        self._history, self._tip, self._tree = repos.upstream, repos.upstream_tip, repos.tree(repos.upstream_tip)
        self._rules, backward = rules, {path: root for root, path in rules.paths.items()}
        places = [*rules.paths.items(), *((translate(backward, old), new) for old, new in moves.items() if new)]
        # The longest place first, as it explains the most of a pattern.
        self._places = sorted(((root, path) for root, path in places if root != path), key=lambda x: -len(x[1]))

    def meant_by(self, pattern: str) -> str | None:
        """The pattern in upstream's paths, if it can be read as one in the monorepo's."""
        guesses = list(self._guesses(pattern))
        if matching := next((meant for meant, _ in guesses if self._matches(meant)), None):
            return matching
        return next((meant for meant, is_sure in guesses if is_sure), None) or self._renamed(pattern)

    def ever_matched(self, pattern: str) -> bool:
        if self._matches(pattern):
            return True
        return any(map(glob_matcher([pattern]), self._paths_ever(_fixed_part(pattern))))

    def _paths_ever(self, within: bytes) -> Iterator[bytes]:
        commits = self._history.commits(self._history.newest_first(self._tip), [within])
        return (change.path for commit in commits for change in commit.changes)

    def _guesses(self, pattern: str) -> Iterator[tuple[str, bool]]:
        """Each reading, and whether it holds even with no file to show for it: upstream has no such place."""
        names, end = _names(pattern), "/" if pattern.endswith("/") else ""
        for root, path in self._places:
            if not path and names[0] == "**":
                continue  # It matches the same files on both sides.
            for rest in _rests(names, decode(path).split("/") if path else [], is_anchored=_is_anchored(pattern)):
                meant = "/".join([*([re.sub(r"([*?\[\\])", r"\\\1", decode(root))] if root else []), *rest])
                anchor = "" if "/" in meant and meant[0] not in "!#" else "/"
                is_sure = (_fixed_part(pattern) + b"/").startswith(path + b"/") and not self._tree.has(path)
                yield (anchor + meant + end if meant else "*"), is_sure

    def _matches(self, pattern: str) -> bool:
        fixed = _fixed_part(pattern)
        if fixed and (not (exists := self._tree.has(fixed)) or not _WILDCARD.search(pattern)):
            return exists
        return any(map(glob_matcher([pattern]), self._history.files(self._tip, [fixed]) if fixed else self._files))

    def _renamed(self, pattern: str) -> str | None:
        """An upstream file that matches only under the name that `rename` gives it."""
        if not self._rules.mirror.rename or self._matches(pattern):
            return None
        matches, place = glob_matcher([pattern]), Layout(self._rules.mirror, self._rules.paths, {}).rule_path
        return next((f"/{decode(each)}" for each in self._files if (path := place(each)) and matches(path)), None)

    @cached_property
    def _files(self) -> list[bytes]:
        return list(self._history.files(self._tip))


def _names(pattern: str) -> list[str]:
    return pattern.removeprefix("./").strip("/").split("/")


def _is_anchored(pattern: str) -> bool:
    return "/" in pattern.rstrip("/")


def _fixed_part(pattern: str) -> bytes:
    """The file or folder under which all that the pattern matches lies."""
    names = _names(pattern) if _is_anchored(pattern) else []
    return encode("/".join(takewhile(lambda name: not _WILDCARD.search(name), names)))


def _rests(names: Sequence[str], place: Sequence[str], *, is_anchored: bool = True) -> Iterator[Sequence[str]]:
    """What is left of a pattern's names, for each way in which its first ones spell the names of `place`."""
    if not is_anchored:  # It matches at any depth, so only the name of the place itself can be the monorepo's.
        yield from [[]] if names == place else []
    elif not place or not names:
        yield names
    elif names[0] == "**":
        yield from (rest for start in range(len(place)) for rest in _rests(names[1:], place[start:]))
    elif fnmatchcase(place[0], names[0]):
        yield from _rests(names[1:], place[1:])
