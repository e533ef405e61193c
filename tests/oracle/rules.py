"""A mirror's rules as docs/config.md describes them, and random changes to them."""

from dataclasses import dataclass, replace
from fnmatch import fnmatch
from random import Random

from tests.oracle.content import is_within, name_of

Pairs = tuple[tuple[str, str], ...]
LAYOUTS = (((".", "lib"),), (("src", "lib"), ("docs", "manual")))


def relocated(path: str, table: dict[str, str]) -> tuple[str, str] | None:
    """The place that the longest matching entry names, and the rest of the path."""
    for old in sorted(table, key=lambda old: (old == ".", -len(old))):
        if old == "." or is_within(path, old):
            return table[old], f"/{path}" if old == "." else path[len(old) :]
    return None


@dataclass(frozen=True)
class Rules:
    """`exclude` holds patterns for a file's name only."""

    paths: Pairs
    exclude: tuple[str, ...] = ()
    rename: Pairs = ()
    replace: Pairs = ()

    def path(self, upstream_path: str) -> str | None:
        found = relocated(upstream_path, dict(self.paths))
        if not found or any(fnmatch(name_of(upstream_path), pattern) for pattern in self.exclude):
            return None
        return found[0] + _replaced(found[1], self.rename)

    def text(self, text: str) -> str:
        return _replaced(text, self.replace)

    def as_config(self) -> dict[str, object]:
        lists = {"rename": self.rename, "replace": self.replace}
        tables = {key: [{"old": old, "new": new} for old, new in pairs] for key, pairs in lists.items() if pairs}
        return {"exclude": list(self.exclude), "paths": dict(self.paths), **tables}

    def with_other(self, kind: str, random: Random) -> "Rules":
        """The rules after one of this kind was added, removed or changed."""
        choices = {
            "exclude": [(), (), ("*.txt",), ("*.md", "core_*"), ("net_*", "util_*")],
            "rename": [(), ((".txt", ".rst"),), (("core_", "kernel_"),)],
            "replace": [(), (("alpha", "beta"),), (("alpha", "gamma"), ("True", "1"))],
            "paths": self._other_paths(),
        }[kind]
        return replace(self, **{kind: random.choice([each for each in choices if each != getattr(self, kind)])})

    def _other_paths(self) -> list[Pairs]:
        (top, place), *others = self.paths
        toggled = [
            tuple(x for x in self.paths if x != entry) if entry in self.paths else (*self.paths, entry)
            for entry in (("docs", "manual"), ("src/net", "network"))
        ]
        return [((top, "vendor/lib" if place == "lib" else "lib"), *others), *toggled]


def _replaced(text: str, pairs: Pairs) -> str:
    for old, new in pairs:
        text = text.replace(old, new)
    return text
