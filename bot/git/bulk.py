"""Questions about many objects, each answered by one git process."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bot.git.objects import MAX_READ_BYTES, SNIFF_BYTES, Entry, blob_id, discard, is_binary
from bot.git.process import GitError
from bot.git.workbench import Workbench

Files = Mapping[bytes, Entry]
Renames = dict[bytes, tuple[bytes, int]]  # By old path: the new one, and how alike they are in percent.

_PAIR_LINE = 82  # Two ids, a space and a newline.


def read_texts(bench: Workbench, entries: Iterable[Entry]) -> Iterator[tuple[Entry, bytes]]:
    """The content of each file, but for binary ones and those past the size limit."""
    if not (wanted := list(entries)):
        return
    with tempfile.TemporaryFile(dir=bench.folder) as request:
        request.write(b"".join([entry[7:] + b"\n" for entry in wanted]))
        request.seek(0)
        with bench.git.start("cat-file", "--batch=%(objectsize)", "--buffer", stdin=request) as process:
            assert process.stdout
            for entry in wanted:
                if not (reply := process.stdout.readline().strip()).isdigit():
                    raise GitError(f"Cannot read the object {blob_id(entry)}: the repository is incomplete or corrupt.")
                head = process.stdout.read(min(int(reply), SNIFF_BYTES))
                rest = int(reply) + 1 - len(head)
                if int(reply) > MAX_READ_BYTES or is_binary(head):
                    discard(process.stdout, rest)
                else:
                    yield entry, head + process.stdout.read(rest)


def scored_renames(bench: Workbench, groups: Sequence[tuple[Files, Files]]) -> list[Renames]:
    """What `git diff -M` sees between each group's deleted and added files, whose blobs must be present."""
    results: list[Renames] = [{} for _ in groups]
    asked = [index for index, (deleted, added) in enumerate(groups) if deleted and added]
    if not asked:
        return results
    request = "".join("{} {}\n".format(*map(bench.objects.write_tree, groups[index])) for index in asked)
    options = ("--stdin", "-r", "-z", "-M", "-l7000", "--diff-filter=R", "--name-status")
    fields = bench.git.run("diff-tree", *options, stdin=request.encode()).split(b"\0")
    answered = 0
    for status, old, new in zip(fields[:-1:3], fields[1::3], fields[2::3], strict=True):
        answered += len(status) // _PAIR_LINE  # Git echoes each request before its answer.
        results[asked[answered - 1]][old] = new, int(status[-3:])
    return results


def merged_blobs(bench: Workbench, cases: Sequence[tuple[bytes, bytes, bytes]]) -> list[bytes | None]:
    """What `git merge` makes of each base, ours and theirs, all by id. None: a conflict."""
    objects = bench.objects

    def commit(side: int, parent: bytes = b"") -> bytes:
        tree = objects.write_tree({b"%d" % index: b"100644 " + case[side] for index, case in enumerate(cases)})
        return objects.write_commit(tree, parent)

    base = commit(0)
    options = ("--write-tree", "-z", "--name-only", "--no-messages")
    outcome = bench.git.attempt("merge-tree", *options, commit(1, base), commit(2, base))
    if outcome.code not in (0, 1) or not outcome.out:
        raise bench.git.failure("merge-tree", outcome.error)
    tree, *conflicts = outcome.out.split(b"\0")
    merged = {name: id.hex().encode() for _, name, id in objects.tree(tree.decode())} | dict.fromkeys(conflicts)
    return [merged[b"%d" % index] for index in range(len(cases))]


def author_times(bench: Workbench, commits: Iterable[str]) -> dict[str, bytes]:
    """For those of `commits` that are there."""
    request = "".join(f"{commit}\n" for commit in commits).encode()
    if not request:
        return {}
    options = ("--ignore-missing", "--no-walk=unsorted", "--no-commit-header", "--format=%H%at", "--stdin")
    return {line[:40].decode(): line[40:] for line in bench.git.run("rev-list", *options, stdin=request).splitlines()}
