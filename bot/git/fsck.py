"""Asking `git fsck` about one of the files whose content it checks: `.gitmodules` and `.gitattributes`."""

import re
import tempfile
from pathlib import Path

from bot.git.cache import lay_out_bare
from bot.git.objects import Entry, blob_id
from bot.git.process import Git
from bot.git.workbench import Workbench

LONGEST_ATTRIBUTES_LINE = 2048  # Git has nothing against a shorter file.


def fsck_objection(bench: Workbench, name: bytes, entry: Entry) -> str | None:
    """What `git fsck --strict` has against a file of this name, as the id of its message."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        # A repository of its own, or fsck would check both sides whole.
        lay_out_bare(Path(folder), "")
        git = Git.sealed(Path(folder))
        git.run("hash-object", "-w", "--stdin", stdin=bench.objects.read(blob_id(entry)))
        tree = b"%s %s\0%s" % (entry[:6], name, bytes.fromhex(blob_id(entry)))
        git.run("hash-object", "-w", "--stdin", "--literally", "-t", "tree", stdin=tree)
        outcome = git.attempt("fsck", "--strict", "--no-dangling")
    if not outcome.code:
        return None
    # The rest of the message quotes the file, which may hold a credential.
    found = re.search(r"error in \w+ \w+: (\w+)", outcome.error)
    return f"`git fsck --strict` refuses it ({found[1] if found else 'malformed'})"
