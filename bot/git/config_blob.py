"""Files in git's config syntax, such as `.gitmodules`, read and edited by git itself."""

from collections.abc import Sequence

from bot.git.objects import Entry, blob_id
from bot.git.workbench import Workbench


def read_config(bench: Workbench, entry: Entry) -> dict[bytes, bytes] | None:
    """The last value of each key. None if git cannot parse the file."""
    outcome = bench.git.attempt("config", "--no-includes", "--blob", blob_id(entry), "-z", "--list")
    if outcome.code:
        return None
    return dict(record.partition(b"\n")[::2] for record in outcome.out.split(b"\0")[:-1])


def edit_config(bench: Workbench, text: bytes, commands: Sequence[Sequence[bytes]]) -> bytes:
    """Runs `git config` on `text` once for each command, which keeps its comments and layout."""
    file = bench.folder / "edited-config"
    file.write_bytes(text)
    for command in commands:
        bench.git.run("config", "--file", str(file), *command)
    return file.read_bytes()
