"""A project whose test suite is edited, extended, renamed and pruned."""

from itertools import count
from pathlib import Path
from random import Random

from benchmarks.generate import text
from benchmarks.generate.writer import delete, put, writing
from benchmarks.repos import git

FOLDER = "tests"
HEADER_LINES = 4  # Upstream never edits them, so a local edit above them merges cleanly.
COMMITS_PER_ROUND = 6
MAINLINE_COMMITS_PER_ROUND = 2


def write_upstream(repo: Path, *, commits: int, files: int, merges: bool, seed: int) -> None:
    """The first commit holds `files` tests, and their number stays near that. Every commit changes some.

    With `merges` the very same changes arrive, two thirds of them on branches.
    """
    random = Random(seed)
    suite = _Suite(random)
    with writing(repo) as writer:
        tip = writer.commit("Add the test suite\n", [suite.add() for _ in range(files)])
        for first in range(1, commits, COMMITS_PER_ROUND):
            branch, branch_changes = tip, []
            for number in range(first, min(first + COMMITS_PER_ROUND, commits)):
                author, changes = text.person(random), suite.next_changes(number)
                message = text.message(random, number, author)
                if merges and number - first >= MAINLINE_COMMITS_PER_ROUND:
                    branch = writer.commit(message, changes, [branch], author)
                    branch_changes += changes
                else:
                    tip = writer.commit(message, changes, [tip], author)
            if branch_changes:
                tip = writer.commit(f"Merge pull request #{first} from example/topic\n", branch_changes, [tip, branch])
            suite.end_round()
    # fast-import finds poor deltas between the versions of a file.
    git(repo, "repack", "-a", "-d", "-f", "-q")


class _Suite:
    """No file changes twice in a round, so that a round's branch merges without conflict. No path is used twice."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._numbers = count()
        self._untouched: list[tuple[str, list[str]]] = []
        self._touched: list[tuple[str, list[str]]] = []

    def add(self) -> bytes:
        path = self._new_path()
        header = [f"// RUN: %compile {path} -o %t\n", "// RUN: %t\n", "\n", "int main() {\n"]
        length = 10 + int(self._random.expovariate(1 / 60))
        return self._keep(path, header + [text.code_line(self._random) for _ in range(length)])

    def next_changes(self, number: int) -> list[bytes]:
        if number == 1:
            self.end_round()
        size = self._random.randint(10, 40) if self._random.random() < 0.01 else self._random.choice((1, 1, 1, 2, 3))
        changes = [self._change() for _ in range(size)]
        if self._random.random() < 0.2:
            changes.append(put(f"src/part{number % 100}.cpp", text.code_line(self._random).encode()))
        return changes

    def end_round(self) -> None:
        self._untouched += self._touched
        self._touched.clear()

    def _change(self) -> bytes:
        [kind] = self._random.choices(("edit", "add", "delete", "rename"), (86, 6, 6, 2))
        if kind == "add" or not self._untouched:
            return self.add()
        path, lines = self._untouched.pop(self._random.randrange(len(self._untouched)))
        if kind == "delete":
            return delete(path)
        if kind == "rename":
            return delete(path) + self._keep(self._new_path(), lines)
        start = self._random.randrange(HEADER_LINES, len(lines))
        added = [text.code_line(self._random) for _ in range(self._random.randint(1, 5))]
        lines[start : start + self._random.randint(1, 5)] = added
        return self._keep(path, lines)

    def _keep(self, path: str, lines: list[str]) -> bytes:
        self._touched.append((path, lines))
        return put(path, "".join(lines).encode())

    def _new_path(self) -> str:
        area, name = self._random.choices(text.WORDS, k=2)
        return f"{FOLDER}/{area}/{self._random.choice(text.WORDS[:4])}/{name}_{next(self._numbers)}.cpp"
