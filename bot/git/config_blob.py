"""Files in git's config syntax, such as `.gitmodules`, read and edited by git itself."""

from collections.abc import Sequence

from bot.git.entries import Entry
from bot.git.scratch import Scratch


def read_config(scratch: Scratch, entry: Entry) -> dict[bytes, bytes] | None:
    """The last value of each key. None if git cannot parse the file."""
    outcome = scratch.git.attempt("config", "--no-includes", "--blob", entry.oid, "-z", "--list")
    if outcome.code:
        return None
    return dict(record.partition(b"\n")[::2] for record in outcome.out.split(b"\0")[:-1])


def edit_config(scratch: Scratch, text: bytes, commands: Sequence[Sequence[bytes]]) -> bytes:
    """Runs `git config` on `text` once for each command, which keeps its comments and layout."""
    file = scratch.folder / "edited-config"
    file.write_bytes(text)
    for command in commands:
        scratch.git.run("config", "--file", str(file), *command)
    return file.read_bytes()
