"""Signing commits, with the user's own git signing set-up or with an ssh key from the environment."""

import os
import re

from bot.errors import ExternalError
from bot.git.repository import Repository
from bot.git.scratch import Scratch

KEY_VARIABLE = "MIRROR_SIGNING_KEY"

_IDENTITY = re.compile(rb"\n(author|committer) ([^<\n]*) <([^>\n]*)> ([^\n]*)")


def sign(scratch: Scratch, repository: Repository, commits: list[str]) -> list[str]:
    """The same commits, signed. Parents come before children, and an id in a message follows its commit."""
    git = repository.git.using(GIT_OBJECT_DIRECTORY=str(scratch.folder / "objects"))
    git = git.configured({"i18n.commitEncoding": "UTF-8"})
    if key := os.environ.get(KEY_VARIABLE):
        file = scratch.folder / "signing-key"  # The folder is this user's alone, and is removed after the run.
        file.touch(0o600)
        file.write_text(key.replace("\\n", "\n").replace("\r", "").strip() + "\n")
        git = git.configured({"gpg.format": "ssh", "user.signingKey": str(file)})
    signed: dict[str, str] = {}
    for commit in commits:
        header = scratch.objects.header(commit)
        head, _, message = scratch.objects.read(commit.encode()).partition(b"\n\n")
        people = {
            f"GIT_{role.decode().upper()}_{field}": os.fsdecode(value)
            for role, name, email, date in _IDENTITY.findall(head)
            for field, value in (("NAME", name or b"unknown"), ("EMAIL", email), ("DATE", b"@" + date))
        }
        parents = []
        for parent in header.parents:
            parents += ["-p", signed.get(parent, parent)]
            message = message.replace(parent.encode(), parents[-1].encode())
        outcome = git.using(**people).attempt("commit-tree", "--gpg-sign", *parents, header.tree, stdin=message)
        if outcome.code:
            raise ExternalError(f"Cannot sign. Set up git's commit signing, or {KEY_VARIABLE}.\n  {outcome.error}")
        signed[commit] = outcome.out.decode().strip()
    return list(signed.values())
