"""A monorepo with a history of its own, and no mirror yet."""

from pathlib import Path
from random import Random

from benchmarks.generate import text
from benchmarks.generate.writer import put, writing

FILES_PER_FOLDER = 20


def write_monorepo(repo: Path, *, commits: int, files: int, seed: int) -> None:
    random = Random(seed)

    def new_version(number: int) -> bytes:
        return put(_path(number), "".join(text.code_line(random) for _ in range(4)).encode())

    with writing(repo) as writer:
        writer.commit("Start the monorepo\n", map(new_version, range(files)))
        for number in range(1, commits):
            author = text.person(random)
            writer.commit(text.message(random, number, author), [new_version(random.randrange(files))], author=author)


def _path(number: int) -> str:
    rest, project = divmod(number // FILES_PER_FOLDER, len(text.WORDS))
    module, library = divmod(rest, len(text.WORDS))
    return f"{text.WORDS[project]}/{text.WORDS[library]}/module{module}/source{number}.cpp"
