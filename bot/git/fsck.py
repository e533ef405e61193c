"""Asking `git fsck` about one of the files whose content it checks: `.gitmodules` and `.gitattributes`."""

import re
import tempfile
from pathlib import Path

from bot.git.cache import lay_out_bare
from bot.git.entries import Entry
from bot.git.process import Git
from bot.git.scratch import Scratch

LONGEST_ATTRIBUTES_LINE = 2048  # A shorter file cannot hold a line that is too long for git.


def fsck_refusal(scratch: Scratch, name: bytes, entry: Entry) -> str | None:
    """What `git fsck --strict` has against a file of this name, as the id of its message."""
    with tempfile.TemporaryDirectory(dir=scratch.folder) as folder:
        # A repository of its own, or fsck would check both sides whole.
        lay_out_bare(Path(folder), "")
        git = Git.sealed(Path(folder))
        git.run("hash-object", "-w", "--stdin", stdin=scratch.objects.read(entry.oid))
        tree = b"%s %s\0%s" % (entry.mode, name, bytes.fromhex(entry.oid.decode()))
        git.run("hash-object", "-w", "--stdin", "--literally", "-t", "tree", stdin=tree)
        outcome = git.attempt("fsck", "--strict", "--no-dangling")
    if not outcome.code:
        return None
    # The rest of the message quotes the file, which may hold a credential.
    found = re.search(r"error in \w+ \w+: (\w+)", outcome.error)
    return f"`git fsck --strict` refuses it ({found[1] if found else 'malformed'})"
