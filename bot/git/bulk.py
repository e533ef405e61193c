"""Questions about many objects, each answered by one git process."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from bot.git.entries import FILE, Entry, Files
from bot.git.objects import MAX_READ_BYTES, SNIFF_BYTES, discard, is_binary
from bot.git.paths import shown
from bot.git.process import GitError
from bot.git.scratch import Scratch

RENAME_LIMIT = 7000  # Git compares no more than this many deleted files with as many added ones.
_PAIR_LINE = 82  # Two ids, a space and a newline.


class RenamedTo(Struct, frozen=True, gc=False):
    """Where a deleted file went."""

    path: bytes
    similarity: int | None  # In percent. None: git did not compare the two.


def read_texts(scratch: Scratch, entries: Iterable[Entry]) -> Iterator[tuple[Entry, bytes]]:
    """The content of each file, but for binary ones and those past the size limit."""
    if not (wanted := list(entries)):
        return
    with tempfile.TemporaryFile(dir=scratch.folder) as request:
        request.write(b"".join([entry.oid + b"\n" for entry in wanted]))
        request.seek(0)
        with scratch.git.start("cat-file", "--batch=%(objectsize)", "--buffer", stdin=request) as process:
            assert process.stdout
            for entry in wanted:
                if not (reply := process.stdout.readline().strip()).isdigit():
                    raise GitError(
                        f"Cannot read the object {shown(entry.oid)}: the repository is incomplete or corrupt."
                    )
                head = process.stdout.read(min(int(reply), SNIFF_BYTES))
                rest = int(reply) + 1 - len(head)
                if int(reply) > MAX_READ_BYTES or is_binary(head):
                    discard(process.stdout, rest)
                else:
                    yield entry, head + process.stdout.read(rest)


def git_renames(scratch: Scratch, groups: Sequence[tuple[Files, Files]]) -> list[dict[bytes, RenamedTo]]:
    """What `git diff -M` sees between each group's deleted and added files, whose blobs must be present."""
    results: list[dict[bytes, RenamedTo]] = [{} for _ in groups]
    asked = [index for index, (deleted, added) in enumerate(groups) if deleted and added]
    if not asked:
        return results
    request = b"".join(b"%s %s\n" % tuple(map(scratch.objects.write_tree, groups[index])) for index in asked)
    options = ("--stdin", "-r", "-z", "-M", f"-l{RENAME_LIMIT}", "--diff-filter=R", "--name-status")
    fields = scratch.git.run("diff-tree", *options, stdin=request).split(b"\0")
    answered = 0
    for status, old, new in zip(fields[:-1:3], fields[1::3], fields[2::3], strict=True):
        answered += len(status) // _PAIR_LINE  # Git echoes each request before its answer.
        results[asked[answered - 1]][old] = RenamedTo(new, int(status[-3:]))
    return results


def merged_blobs(scratch: Scratch, cases: Sequence[Sequence[bytes]]) -> list[bytes | None]:
    """What `git merge` makes of each base, ours and theirs, all by id. None: a conflict."""
    objects = scratch.objects

    def commit(side: int, parent: bytes = b"") -> bytes:
        tree = objects.write_tree({b"%d" % index: Entry(FILE, case[side]) for index, case in enumerate(cases)})
        return objects.write_commit(tree, parent)

    base = commit(0)
    options = ("--write-tree", "-z", "--name-only", "--no-messages")
    outcome = scratch.git.attempt("merge-tree", *options, commit(1, base), commit(2, base))
    if outcome.code not in (0, 1) or not outcome.out:
        raise scratch.git.failure("merge-tree", outcome.error)
    tree, *conflicts = outcome.out.split(b"\0")
    merged = {name: entry.oid for name, entry in objects.tree(tree).items()} | dict.fromkeys(conflicts)
    return [merged[b"%d" % index] for index in range(len(cases))]


def author_times(scratch: Scratch, commits: Iterable[str]) -> dict[str, bytes]:
    """The author date, in seconds, of each of `commits` that is present."""
    request = "".join(f"{commit}\n" for commit in commits).encode()
    if not request:
        return {}
    options = ("--ignore-missing", "--no-walk=unsorted", "--no-commit-header", "--format=%H%at", "--stdin")
    return {line[:40].decode(): line[40:] for line in scratch.git.run("rev-list", *options, stdin=request).splitlines()}
