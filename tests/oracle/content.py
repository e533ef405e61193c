"""The files of a round, and random changes to them."""

import itertools
from random import Random

from tests.oracle.store import Files

LICENCE = "".join(f"# Copyright Example Inc. Licensed under the example licence, clause {n}.\n" for n in range(6))
MODULES = ("src/core", "src/net", "src/util")


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def is_within(path: str, *places: str) -> bool:
    return any(f"{path}/".startswith(f"{place}/") for place in places)


def moved(path: str, old: str, new: str) -> str:
    return new + path[len(old) :] if is_within(path, old) else path


def below(files: Files, folder: str) -> list[str]:
    return sorted(path for path in files if path.startswith(f"{folder}/"))


class Writer:
    """Makes text in which every line is unique, so that a merge has one alignment. Look-alikes are the exception."""

    def __init__(self, random: Random) -> None:
        self.random, self._numbers = random, itertools.count(1)
        self._hot: list[str] = []

    def number(self) -> int:
        return next(self._numbers)

    def text(self, length: int = 14) -> str:
        number = self.number()
        # The word `alpha` is there for the `replace` rules.
        return "".join(
            f"value_{number}_{n} = {'alpha' if n == 6 else 'plain'}({number * 97 + n})\n" for n in range(length)
        )

    def first_files(self, *, look_alikes: bool) -> Files:
        paths = ["setup.txt", "docs/guide.txt", "docs/notes.md", "src/main.py"]
        paths += [
            f"{module}/{name_of(module)}_{n}.{kind}" for module in MODULES for n, kind in enumerate(["py", "txt"])
        ]
        files = {path: self.text() for path in paths}
        if look_alikes:
            shared = self.text()
            for module in MODULES:
                files[f"{module}/__init__.py"] = LICENCE
                files[f"{module}/rules_test.py"] = LICENCE + shared + self.text(1)
                files[f"{module}/short_{name_of(module)}.py"] = LICENCE + self.text(2)
        return files

    def pick(self, paths: list[str] | Files) -> str:
        """Prefers the files that were picked before, on either side, so that changes meet."""
        paths = sorted(paths)
        hot = [path for path in paths if name_of(path) in self._hot]
        path = self.random.choice(hot if hot and self.random.random() < 0.6 else paths)
        self._hot.append(name_of(path))
        return path

    def edited(self, text: str, at: int | None = None) -> str:
        lines, new = text.splitlines(keepends=True), f"edit_{self.number()} = True\n"
        at = self.random.randrange(len(lines)) if at is None else at
        kind = self.random.choice(["replace", "replace", "insert", "delete" if len(lines) > 10 else "insert"])
        lines[at : at + (kind != "insert")] = [] if kind == "delete" else [new]
        return "".join(lines)

    def edit(self, files: Files, among: list[str] | None = None) -> Files:
        paths = dict.fromkeys(self.pick(among or files) for _ in range(self.random.choice([1, 1, 2])))
        return files | {path: self.edited(files[path]) for path in paths}

    def new_path(self, folder: str) -> str:
        return f"{folder}/file_{self.number()}.{self.random.choice(['py', 'txt'])}".lstrip("/")
